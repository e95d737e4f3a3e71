"""Save the results: links, clusters, and potential matches for a clerk to review.

Every file is sorted, and is written whole or not at all.
"""

from collections.abc import Iterable

from linklab import lab
from linklab.lab import Clusters, FileName, Pair, RecDict, ScoreDict


def save_linkage_set(file_name: FileName, class_match_set: Iterable[Pair]) -> None:
    """Write one line `a, b` for each match, with no header, as the course asks."""
    lines = (f"{lab.quote_cell(a)}, {lab.quote_cell(b)}\n" for a, b in sorted(class_match_set))
    lab.write_text(file_name, "".join(lines))


def save_links(
    file_name: FileName, score_dict: ScoreDict, recA_dict: RecDict, recB_dict: RecDict
) -> None:
    """Write id_a,id_b,score for each link, with ids spelled as in the input."""
    lab.write_columns(file_name, lab.format_links(lab.as_scores(score_dict), recA_dict, recB_dict))


def save_clusters(
    file_name: FileName, clusters: Clusters, recA_dict: RecDict, recB_dict: RecDict
) -> None:
    """Write every record's cluster. Clusters are numbered from 1 in order of their first record."""
    cluster_ids = lab.number_clusters(clusters, recA_dict, recB_dict)
    lab.write_columns(file_name, lab.format_clusters(cluster_ids, recA_dict, recB_dict))


def save_for_review(
    file_name: FileName, score_dict: ScoreDict, recA_dict: RecDict, recB_dict: RecDict
) -> None:
    """Write potential matches with their values side by side, and `match` left for the clerk.

    Answers that are already in the file stay there.
    """
    scores = lab.as_scores(score_dict)
    columns = lab.format_links(scores, recA_dict, recB_dict) + [("match", [""] * len(scores))]
    getA, getB = (getattr(d, "get_spelled_record", d.__getitem__) for d in (recA_dict, recB_dict))
    records = [(getA(id_a), getB(id_b)) for id_a, id_b in scores]
    for number, name in find_shared_columns(recA_dict, recB_dict).items():
        columns.append((f"{name}_a", [recA[number] for recA, _ in records]))
        columns.append((f"{name}_b", [recB[number] for _, recB in records]))
    lab.write_columns(file_name, lab.keep_answers(file_name, columns), for_excel=True)


def find_shared_columns(recA_dict: RecDict, recB_dict: RecDict) -> dict[int, str]:
    """Return {number: name} for the columns that were loaded from both files."""
    width = min(len(next(iter(each.values()), ())) for each in (recA_dict, recB_dict))
    names = getattr(recA_dict, "header", [f"column_{number}" for number in range(width)])
    loaded_a, loaded_b = (getattr(each, "loaded", range(width)) for each in (recA_dict, recB_dict))
    return {number: names[number] for number in sorted(loaded_a) if number in loaded_b}
