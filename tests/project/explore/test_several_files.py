"""Sweeps, profiles and explanations of three files, whose ids overlap."""

import pytest

import comparison
from linklab import explore
from linklab.errors import UserError
from recordLinkage import STEPS, MySettings

FILES = {
    "A": ["1,mira,lee", "2,oren,smith", "7,tom,"],
    "B": ["1,mina,lee", "2,oren,smyth"],
    "C": ["1,mira,lee", "9,nina,ng"],
}
TRUTH = ["A,1,x", "B,1,x", "C,1,x", "A,2,y", "B,2,y", "A,7,z", "C,9,w"]


@pytest.fixture
def settings(tmp_path):
    tables = {name: ["id,first,last", *rows] for name, rows in FILES.items()}
    for name, lines in (tables | {"T": ["file,rec_id,entity_id", *TRUTH]}).items():
        (tmp_path / f"{name}.csv").write_text("\n".join(lines), encoding="utf-8")
    return MySettings().changed(
        files=[tmp_path / f"{name}.csv" for name in FILES],
        truth=tmp_path / "T.csv",
        blocking="simple:last",
        comparisons=[(comparison.edit_dist_sim_comp, "first"), (comparison.exact_comp, "last")],
        weights=[3, 1],
    )


def test_a_sweep_by_hand(settings):
    # A1-C1 scores 1, and B1 scores 0.8125 with each. Blocking loses A2-B2.
    rows = explore.sweep(settings, STEPS, threshold=[0.8, 0.9], clustering=["none", "closure"]).rows
    assert [(row["links"], row["recall"]) for row in rows] == [(3, 0.75)] * 2 + [(1, 0.25)] * 2
    data = ",".join(map(str, [*settings.files, settings.truth]))
    assert explore.sweep(settings, STEPS, data=data).rows[0]["recall"] == 0.75


def test_a_profile_has_each_files_missing_values(settings):
    profile = explore.profile(settings, STEPS, "simple:last")
    last = profile.attributes.rows[1]
    assert [last[f"missing_{file}"] for file in "abc"] == [1 / 3, 0, 0]
    assert last["agreement"] == 3 / 4 and "missing C" in str(profile)
    assert [profile.keys.rows[0][key] for key in ("pairs", "pairs_completeness")] == [3, 0.75]


def test_an_id_needs_its_file_only_if_several_have_it(settings):
    result = STEPS.run(settings)
    explanation = explore.explain(result, "c:1", "B:1")
    assert (explanation.id_a, explanation.id_b, explanation.score) == ("B:1", "C:1", 0.8125)
    assert explore.explain(result, "A:2", "B:2").lost_in == "blocking"
    assert explore.explain(result, 9, 7).id_a == "A:7"
    with pytest.raises(UserError, match="Give A:2 or B:2"):
        explore.explain(result, 2, 7)
