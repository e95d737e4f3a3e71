"""Every flag and keyword takes effect, or is an error that names it."""

import json
from pathlib import Path

import pytest
from pipeline.samples import TINY
from sklearn.linear_model import LogisticRegression

import blocking
from linklab.cli.options import build_driver_parser
from linklab.errors import UserError
from linklab.pipeline import Pipeline
from linklab.settings import CHOICES, NAMES
from recordLinkage import STEPS, MySettings, link

# For each setting of a method: a value, and the methods that use it.
PROBABILISTIC = {"probabilistic", "unsupervised"}
METHOD_SETTINGS = {
    "blocking": {
        "window": (2, {"sorted"}),
        "loose": (0.4, {"canopy"}),
        "tight": (0.9, {"canopy"}),
    },
    "classifier": {
        "threshold": (0.6, {"threshold", "min", "weighted", "tree", "preds", *PROBABILISTIC}),
        "lower": (0.2, PROBABILISTIC),
        "review": ("review.csv", {"rules", *PROBABILISTIC}),
        "weights": ("log2", {"weighted"}),
        "costs": ([0, 1, 2, 0], {"cost"}),
        "rules": (MySettings.rules, {"rules"}),
        "model": (LogisticRegression(), {"tree", "preds"}),
        "by_entity": (True, {"tree", "preds"}),
    },
    "clustering": {"cut": (0.4, {"single", "complete", "average"})},
}
CASES = [
    (stage, method, name)
    for stage, names in METHOD_SETTINGS.items()
    for method in CHOICES[stage]
    for name in names
]


@pytest.mark.parametrize("stage, method, name", CASES)
def test_a_setting_is_accepted_only_by_the_methods_that_use_it(directory, stage, method, name):
    value, users = METHOD_SETTINGS[stage][name]
    Path("b.csv").write_text(Path("b.csv").read_text("utf-8").split("\n")[0], "utf-8")  # no pairs
    settings = {"file_a": "a.csv", "file_b": "b.csv", "truth": [], stage: method, name: value}
    if stage == "blocking" and method not in MySettings.block_on and method != "none":
        settings["block_on"] = ["last_name"]
    if method in users:
        assert not link(**settings).links
    else:
        with pytest.raises(
            UserError, match=rf"--{name.replace('_', '-')} \({name}=\) has no effect with {stage}"
        ):
            link(**settings, output="links.csv")
        assert not Path("links.csv").exists()


def test_every_flag_is_a_setting_or_an_action():
    flags = {action.dest for action in build_driver_parser()._actions}
    assert flags - set(NAMES) == {"help", "json", "explain", "profile", "sweep", "table"}


def test_a_new_setting_that_no_step_reads_is_an_error(directory):
    class WithColour(MySettings):
        colour = None

    with pytest.raises(UserError, match="--colour"):
        STEPS.run(WithColour().changed(colour="red", output="links.csv"))
    assert not Path("links.csv").exists()


def test_an_ignored_flag_is_reported_before_the_next_step(drive):
    status, out, err = drive(*TINY, "--window", 5)
    assert status == 2 and "--window" in err and "compare" not in out


def test_the_settings_block_may_hold_settings_of_other_methods(drive):
    assert drive(*TINY, "--classifier", "exact")[0] == 0  # MySettings has weights and rules


def block_on_state(rec_dict):
    return blocking.simpleBlocking(rec_dict, [8])


def block_on_initial(rec_dict, blk_attr_list):
    block_dict = {}
    for rec_id, values in rec_dict.items():
        block_dict.setdefault(values[blk_attr_list[0]][:1], []).append(rec_id)
    return block_dict


def test_a_students_own_blocker_is_used(directory, monkeypatch):
    files = {"file_a": "a.csv", "file_b": "b.csv"}
    assert len(link(**files, blocking=block_on_state).sim_vec_dict) == 2 * 3 + 1
    result = link(**files, blocking=block_on_initial, block_on=["first_name"])
    assert set(result.sim_vec_dict) == {("a1", "b1"), ("a2", "b2"), ("a3", "b3")}

    monkeypatch.setattr(blocking, "initialBlocking", block_on_initial, raising=False)
    result = link(**files, blocking="initial")  # smith, jones and jonas
    assert set(result.sim_vec_dict) == {("a1", "b1"), ("a1", "b4"), ("a2", "b2")}
    assert "last_name" in result.notes[0]

    class OwnBlocker(MySettings):
        blocking = block_on_state

    assert len(STEPS.run(OwnBlocker().changed(**files)).sim_vec_dict) == 7


def test_a_plain_loop_classifier_gets_its_own_scores(drive, monkeypatch):
    def classify_by_loop(sim_vec_dict, weight_vec, sim_thres):
        matches = {pair for pair, vector in sim_vec_dict.items() if vector[2] >= sim_thres}
        return matches, sim_vec_dict.keys() - matches

    monkeypatch.setattr("classification.weightedSimilarityClassify", classify_by_loop)
    result = link(file_a="a.csv", file_b="b.csv", weights=[3, 0, 1, 0, 0, 0])
    assert result.scores["a1", "b4"] == pytest.approx(0.25)  # only the surname agrees
    status, _, err = drive(*TINY, "--weights", "1,2")
    assert status == 2 and "length 2" in err


def test_any_estimator_is_a_classifier(drive):
    result = link(classifier=LogisticRegression(), comparisons="fast")
    assert isinstance(result.decision.model, LogisticRegression)
    assert result.decision.threshold == 0.5 and result.measures["fmeasure"] > 0.85


def test_an_edit_between_two_steps_takes_effect(drive):
    def run_edited_steps(settings):
        return STEPS.run_steps(settings.with_defaults(blocking="none"))

    result = Pipeline(run_edited_steps, STEPS.writers).run(MySettings().changed(file_a="b.csv"))
    assert len(result.sim_vec_dict) == 6
    assert list(json.loads(drive(*TINY, "--json")[1])["seconds"]) == list(result.seconds)


def test_a_result_is_frozen_and_shows_itself():
    result = link()
    with pytest.raises(AttributeError):
        result.links = set()
    assert f"links {len(result.links)}," in repr(result) and len(repr(result)) < 200
    assert "pairs with first_name, middle_name" in repr(result.sim_vec_dict)
    assert result.sim_vec_dict._repr_html_().count("<tr>") == 11
    assert "<th>fmeasure</th>" in result._repr_html_()
