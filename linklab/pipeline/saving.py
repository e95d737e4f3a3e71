"""Write the files that the settings name."""

from collections import Counter
from types import ModuleType

from linklab.io import links, outputs
from linklab.pipeline.result import LinkageResult
from linklab.settings import Settings
lazy from linklab.io import history, merging


def write_outputs(result: LinkageResult, settings: Settings, writers: ModuleType) -> list[str]:
    """Write the tables, those of the labs with the functions of `writers`. Return any warnings."""
    records, warnings = (result.recA_dict, result.recB_dict), []
    if settings.output:
        writers.save_links(settings.output, result.link_scores, *records)
    if settings.review:
        scores = links.score_links(result.potential_matches, result.scores)
        writers.save_for_review(settings.review, scores, *records)
    if settings.clusters and settings.previous:
        history.write_changes(settings.clusters, result.changes)  # first: it holds the last id
        outputs.write_columns(
            settings.clusters, links.format_clusters(result.cluster_ids, *records)
        )
        counts = Counter(change[0] for change in result.changes)
        warnings.append(
            f"{counts['merged']:,} merges, {counts['split']:,} splits and {counts['retired']:,} "
            f"retired ids are listed in {outputs.get_changes_path(settings.clusters)}. "
            "Keep that file beside the clusters for the next run."
        )
    elif settings.clusters:
        writers.save_clusters(settings.clusters, result.entities, *records)
    if settings.merged:
        table = result.recA_dict.table
        strategies = merging.parse_strategies(settings.merge_by, table)
        columns = merging.merge_records(table, result.cluster_ids, strategies)
        outputs.write_columns(settings.merged, columns)
    return warnings
