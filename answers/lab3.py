"""Lab 3: blocking."""

from itertools import product

import blocking
from answers.common import (
    CORRUPTION_LEVELS,
    TemplateValues,
    check_claim,
    format_table,
    link_bundled,
)
from answers.figures import Chart, Panel

KEYS = [
    *("simple:gender", "simple:postcode", "simple:last_name", "simple:last_name,gender"),
    *("phonetic:last_name", "phonetic:middle_name", "slk", "sorted", "canopy"),
    "phonetic:last_name+simple:postcode+simple:birth_date",
]


def list_soundex_steps(name: str) -> list[str]:
    """Return the working for one name."""
    coded = [letter for letter in name[1:] if letter in blocking.SOUNDEX_DIGITS]
    digits = [blocking.SOUNDEX_DIGITS[letter] for letter in coded]
    merged = [digit for index, digit in enumerate(digits) if digits[index - 1 : index] != [digit]]
    code = blocking.soundex(name)
    check_claim(code == "".join([name[0], *merged, "000"])[:4], "the steps give the Soundex code")
    return [name, name[0], *map(" ".join, (coded, digits, merged)), f"**{code}**"]


def chart_keys() -> Chart:
    """Plot the pairs and the pairs completeness as attributes join one key."""
    attributes = ["last_name", "gender", "state", "postcode", "birth_date"]
    pair_counts: dict[str, list] = {}
    completeness: dict[str, list] = {}
    for level, count in product(CORRUPTION_LEVELS, range(1, len(attributes) + 1)):
        key = "simple:" + ",".join(attributes[:count])
        result = link_bundled(level, blocking=key, comparisons="fast")
        pair_counts.setdefault(level, []).append((count, len(result.sim_vec_dict)))
        completeness.setdefault(level, []).append((count, result.measures["pairs_completeness"]))
    check_claim(completeness["clean"][-1][1] == 1, "a long key loses nothing on clean data")
    check_claim(completeness["very-dirty"][-1][1] < 0.5, "a long key loses most dirty matches")
    x_label = "Attributes in the key"
    return Chart(
        "lab3-keys",
        f"A key of the first attributes of {', '.join(attributes)}",
        [
            Panel(x_label, "Candidate pairs", pair_counts),
            Panel(x_label, "Pairs completeness", completeness, y_limits=(0, 1.05)),
        ],
    )


def compute_values() -> TemplateValues:
    """Return what the template's section needs."""
    (key,) = blocking.slkBlocking({"a1": ["schmidt", "brian", "24/2/1967", "m"]}, 0, 1, 2, 3)
    rows, pairs, completeness = [], {}, {}
    for method in KEYS:
        run = link_bundled("very-dirty", blocking=method, comparisons="fast")
        sizes = list(map(len, run.blockA_dict.values()))
        pairs[method], completeness[method] = (
            len(run.sim_vec_dict),
            run.measures["pairs_completeness"],
        )
        rows.append([f"`{method}`", len(sizes), max(sizes), pairs[method], completeness[method]])

    exact, sound, union = "simple:last_name", "phonetic:last_name", KEYS[-1]
    middle = link_bundled("very-dirty", blocking="phonetic:middle_name", comparisons="fast")
    empty = len(middle.blockA_dict["z000"]) * len(middle.blockB_dict["z000"])
    check_claim(pairs["simple:gender"] == max(pairs.values()), "gender leaves the most pairs")
    check_claim(completeness["simple:gender"] < 1, "gender loses matches")
    check_claim(
        completeness[sound] > completeness[exact] and pairs[sound] > pairs[exact],
        "Soundex keeps more",
    )
    check_claim(
        min(pairs, key=pairs.__getitem__)
        == min(completeness, key=completeness.__getitem__)
        == "slk",
        "SLK is strictest",
    )
    check_claim(
        completeness[union] == max(completeness.values()), "the union keeps the most matches"
    )
    check_claim(empty > pairs["phonetic:middle_name"] / 2, "empty middle names make most pairs")
    return {
        "soundex": format_table(
            "Name | First letter | Coded letters of the rest | Digits | Merged | Padded or cut",
            map(list_soundex_steps, ["brian", "schmidt"]),
        ),
        "chart": chart_keys(),
        "slk": key,
        "slk_parts": [key[:3], key[3:5], key[5:13], key[13]],
        "blocks": format_table(
            "`--blocking` | Blocks in A | Largest | Pairs | True matches kept", rows
        ),
        "empty_proportion": empty / pairs["phonetic:middle_name"],
        "union_kept": completeness[union],
        "union_proportion": pairs[union] / middle.all_comparisons,
    }
