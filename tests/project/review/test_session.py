"""Labelling without the page: the file, undo, resuming, splits and the oracle."""

import csv

import pytest

from linklab.cli.label import main
from linklab.errors import UserError
from linklab.generate import write_inventors
from linklab.models.active_learning import LabelClosure
from recordLinkage import link


def get_pair(row):
    return row[0].lower(), row[1].lower()


def link_people(people, **settings):
    file_a, file_b = people.files
    return link(file_a=file_a, file_b=file_b, truth=people.truth, auto=True, **settings)


@pytest.fixture(scope="module")
def inventors(tmp_path_factory):
    return write_inventors(tmp_path_factory.mktemp("inventors"), 200, "little-dirty", 0)


def test_answers_are_saved_at_once_and_never_asked_again(start_session, read_rows):
    session, asked = start_session(), []
    for answer in True, False, None:
        asked.append(session.get_next_pair())
        session.answer(asked[-1], answer)
        assert get_pair(read_rows()[-1]) == asked[-1]
    assert [row[2] for row in read_rows()] == ["match", "yes", "no", "?"]
    resumed = start_session("--budget", "30")
    resumed.consult_oracle(asked.append)  # always unsure
    assert len(asked) == len(set(asked)) == len(read_rows()) - 1 == 30


def test_undo_erases_answers_and_shows_their_pairs_again(start_session, read_rows):
    session, asked = start_session(), []
    for _ in range(2):
        asked.append(session.get_next_pair())
        session.answer(asked[-1], True)
    session.refit()
    for pair in reversed(asked):
        session.undo()
        assert session.get_next_pair() == pair
    assert read_rows() == [["id_a", "id_b", "match"]] and not session.can_undo
    assert start_session().get_progress().answer_count == 0


def test_a_clerks_file_keeps_its_rows_and_columns(people, start_session, labels_path, read_rows):
    (a, b), (c, d), new = sorted(people.matches)[:3]
    text = f"id_a;id_b;score;match;note\r\n{a};{b};0.4;Y;zoë, sure\r\n{c};{d};0.3;;later\r\n"
    labels_path.write_text(text, encoding="utf-8-sig", newline="")
    session = start_session()
    session.answer((c, d), False)
    session.answer(new, True)
    first = [a, b, "0.4", "Y", "zoë, sure"]
    assert read_rows()[1:] == [
        first,
        [c, d, "0.3", "no", "later"],
        [*map(str.upper, new), "", "yes", ""],
    ]
    session.undo()
    session.undo()
    assert read_rows()[1:] == [first, [c, d, "0.3", "", "later"]]


def test_two_sessions_on_one_file_lose_nothing(people, start_session, read_rows):
    sessions, pairs = (start_session(), start_session()), sorted(people.matches)[:4]
    for number, pair in enumerate(pairs):
        sessions[number % 2].answer(pair, True)
    with pytest.raises(UserError, match="answered already"):
        sessions[0].answer(pairs[3], False)
    assert [get_pair(row) for row in read_rows()[1:]] == pairs


def test_an_answer_that_contradicts_others_is_not_saved(inventors, start_session, read_rows):
    session = start_session(files=inventors[:1])
    a, b, c = list(session.rec_a)[:3]
    session.answer((a, b), True)
    session.answer((c, b), True)
    with pytest.raises(UserError, match="Not saved"):
        session.answer((a, c), False)
    assert len(read_rows()) == 3


def test_label_closure():
    closure = LabelClosure({("a", "b"): True, ("b", "c"): True, ("c", "d"): False}, one_file=True)
    assert [closure.infer(tuple(pair)) for pair in ("ac", "ad", "ae")] == [True, False, None]
    assert LabelClosure({("1", "2"): True}, one_file=False).infer(("2", "1")) is None


def test_a_split_stands_in_later_runs(inventors, start_session, labels_path):
    session = start_session(files=inventors[:1])
    moved, *remaining = sorted(max(session.result.entities, key=len))
    session.answer((moved, remaining[0]), True)  # the split overrides this
    session.split_cluster([moved], remaining)
    for settings in {"auto": True}, {"auto": True, "clustering": "closure"}:
        entities = link(file_a=inventors[0], labels=labels_path, **settings).entities
        assert not any(moved in entity and entity & set(remaining) for entity in entities)
    session.undo()
    assert [label.is_match for label in session.file.labels.values()] == [True]


def test_the_oracle_is_repeatable_and_reads_only_the_pairs_asked(people, tmp_path):
    def run(truth, name):
        path = tmp_path / name
        main([*people.files, "--labels", str(path), "--budget", "12", "--oracle", str(truth)])
        return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))[1:]

    rows = run(people.truth, "first.csv")
    assert len(rows) == 12
    assert all((get_pair(row) in people.matches) == (row[2] == "yes") for row in rows)
    reduced = tmp_path / "reduced.csv"
    lines = [f"{a},{b}\n" for a, b, answer in rows if answer == "yes"]
    reduced.write_text("".join(["id_a,id_b\n", *lines]), encoding="utf-8")
    assert run(reduced, "second.csv") == rows


def test_it_says_when_labels_have_stopped_helping(people, start_session):
    session = start_session("--budget", "70")
    assert session.get_progress().link_change is None
    session.consult_oracle(people.matches.__contains__)
    assert session.get_progress().is_stable


def test_a_random_sample_gives_intervals_for_the_links_without_it(people, labels_path):
    main([*people.files, "--labels", str(labels_path), "--sample", "80", "--oracle", people.truth])
    truth, estimates = (
        link_people(people).measures,
        link_people(people, labels=labels_path).measures,
    )
    for name in "precision", "recall":
        estimate, lower, upper = estimates[f"estimated_{name}"]
        assert 0.5 < lower <= truth[name] <= upper and lower <= estimate <= upper


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--oracle", "t.csv"], "needs --budget"),
        (["--budget", "0"], "1 or more"),
        (["--budget", "5", "--sample", "5"], "exclude each other"),
        (["--labels", "l.xlsx"], "plain CSV"),
        (["--labels", "missing/l.csv"], "directory"),
    ],
)
def test_bad_options_are_named(start_session, flags, message):
    with pytest.raises(UserError, match=message):
        start_session(*flags)


def test_a_file_that_is_not_labels_is_left_alone(people, start_session, labels_path):
    with pytest.raises(UserError, match="already an input"):
        start_session("--labels", people.files[0])
    labels_path.write_text("name,town\nmira,yass\n", encoding="utf-8")
    with pytest.raises(UserError, match="no column 'match'"):
        start_session()
