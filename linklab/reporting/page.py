"""Prepare the context of `templates/page.html`, the self-contained page that explains a run."""

from base64 import b64encode
from functools import partial
from hashlib import sha256
from heapq import nsmallest
from pathlib import Path
from typing import Any

import numpy as np

from linklab import rules
from linklab.core.pairs import PairSet
from linklab.explore.explanations import format_key, get_function_name, list_blocking_passes
from linklab.explore.table import Table, truncate_text
from linklab.graph.hierarchy import LINKAGES
from linklab.indexing.candidates import Blocks
from linklab.pipeline import LinkageResult, tabulate_overlap
from linklab.reporting import charts
from linklab.reporting.curve import MEASURE_NAMES
from linklab.reporting.model_charts import SAMPLED_PAIR_COUNT
from linklab.reporting.rendering import render_template
from linklab.reporting.report_data import ReportData

MAX_BLOCKS = 7
MAX_RULES = 64
MAX_FILE_COMBINATIONS = 64
# Within these limits a browser opens the page in well under two seconds.
MAX_RECORDS, MAX_CHARACTERS, MAX_VALUE_LENGTH = 100_000, 10_000_000, 200
LEVEL_COLUMNS = {"attribute": ("Attribute", ""), "level": ("Level", ""), "m": ("m", ".4g")}
LEVEL_COLUMNS |= {"u": ("u", ".4g"), "weight": ("Match weight", "+.2f")}


def render_page(data: ReportData) -> str:
    """Return the HTML. It loads nothing, and may run no script but its own."""
    result, levels = data.result, data.scoring.levels
    builders = charts.BUILDERS | {
        "dendrogram": partial(charts.build_dendrogram_chart, shows_values=False)
    }
    names = [Path(source.name).name for source in result.recA_dict.table.sources]
    return render_template(
        "page.html",
        data=data,
        title=f"Linking {', '.join(names[:-1])} and {names[-1]}"
        if names[1:]
        else f"Duplicates in {names[0]}",
        charts={name: build_chart(data) for name, build_chart in builders.items()},
        settings=_describe_settings(data),
        warnings=_list_warnings(data),
        sampled_pair_count=SAMPLED_PAIR_COUNT,
        measure_names=MEASURE_NAMES,
        overlap_tables=_build_overlap_tables(result) if len(names) > 2 else [],
        largest_blocks=_build_block_table(result),
        levels=Table(levels, LEVEL_COLUMNS) if levels else None,
        rules=_build_rule_table(data),
        records=_serialize_records(data),
        script_hash=b64encode(sha256(render_template("page.js").encode()).digest()).decode(),
    )


def _serialize_records(data: ReportData) -> dict[str, Any]:
    """Return the records that the page's script lists and searches, with their clusters' links."""
    clusters, forest = data.clusters, data.clusters.forest
    record_length = sum(min(column.length, MAX_VALUE_LENGTH) + 3 for column in data.pairs.columns)
    max_count = min(MAX_RECORDS, MAX_CHARACTERS // max(record_length, 1))
    numbers = clusters.sample_records(max_count, data.result.settings.seed)
    forest = forest.only(np.isin(forest.first, numbers) & np.isin(forest.second, numbers))
    ids, values = data.describe_records(numbers)
    labels = np.unique(clusters.labels[numbers])
    return {
        "ids": ids,
        "attributes": [
            [name, [truncate_text(value, MAX_VALUE_LENGTH) for value in column]]
            for name, column in values.items()
        ],
        "clusters": labels.searchsorted(clusters.labels[numbers]).tolist(),
        "sizes": clusters.size_by_label[labels].tolist(),
        "largest": labels.searchsorted(clusters.largest).tolist(),
        "weakest": labels.searchsorted(clusters.weakest).tolist(),
        "first": numbers.searchsorted(forest.first).tolist(),
        "second": numbers.searchsorted(forest.second).tolist(),
        "scores": forest.scores.round(4).tolist(),
    }


def _list_warnings(data: ReportData) -> list[str]:
    warnings = [*data.result.notes, data.scoring.warning]
    if not data.pairs:
        warnings.append("No two records share a block, so nothing was compared.")
    for file in data.result.settings.inputs:  # the page may be handed in, so omit directories
        warnings = [warning.replace(str(file), Path(file).name) for warning in warnings]
    return list(filter(None, warnings))


def _describe_settings(data: ReportData) -> dict[str, str]:
    result, settings, threshold = data.result, data.result.settings, data.scoring.threshold
    sources = result.recA_dict.table.sources
    records = ", ".join(
        f"{len(each):,} in {each.label} ({Path(each.name).name})" for each in sources
    )
    records += f"; {len(result.truth.matches):,} true matches" if result.truth else ""
    options = {"sorted": f" (window {settings.window})"}
    options["canopy"] = f" ({settings.loose:g}, {settings.tight:g})"
    passes = []
    for method, names in list_blocking_passes(settings):
        passes.append(method + options.get(method, "") + f" on {', '.join(names)}" * bool(names))
    comparisons = (f"{c.name} by {get_function_name(c.function)}" for c in data.pairs.columns)
    return {
        "Records": records,
        "Blocking": " + ".join(passes),
        "Comparisons": ", ".join(comparisons),
        "Classifier": f"{settings.classifier}"
        + ("" if threshold is None else f" at {threshold:.4g}"),
        "Clustering": settings.clustering
        + f", cut at {data.cut:.4g}" * (settings.clustering in LINKAGES),
        "Seed": f"{settings.seed}"
        + ("; the methods were chosen by --auto" if settings.auto else ""),
    }


def _build_overlap_tables(result: LinkageResult) -> list[Table]:
    """Return the number of clusters in each two files, and in each exact combination of files."""
    matrix = tabulate_overlap(result.overlap)
    rows = [{"file": f"File {label}", **counts} for label, counts in matrix.items()]
    by_pair = Table(rows, {"file": ("", "")} | {label: (label, ",") for label in matrix})
    rows = [{"files": ", ".join(files), "count": count} for files, count in result.overlap.items()]
    omitted_count = len(rows) - MAX_FILE_COMBINATIONS
    footnotes = [f"And {omitted_count:,} rarer combinations."] if omitted_count > 0 else []
    columns = {"files": ("In exactly these files", ""), "count": ("Clusters", ",")}
    return [by_pair, Table(rows[:MAX_FILE_COMBINATIONS], columns, footnotes)]


def _build_block_table(result: LinkageResult) -> Table | None:
    blocks = Blocks(result.blockA_dict, result.blockB_dict, result.one_file)
    if blocks.is_pairwise:
        return None
    counts = blocks.pair_counts
    min_count, total = min(sorted(counts.tolist())[-MAX_BLOCKS:], default=0), int(counts.sum())
    indices = (counts >= max(min_count, 1)).nonzero()[0].tolist()
    largest = nsmallest(
        MAX_BLOCKS, ((-counts.item(n), format_key(blocks.keys[n])) for n in indices)
    )
    rows = [{"key": key, "pairs": -negated, "part": -negated / total} for negated, key in largest]
    columns = {"key": ("Largest blocks", ""), "pairs": ("Pairs", ","), "part": ("Of all", ".1%")}
    return Table(rows, columns)


def _build_rule_table(data: ReportData) -> Table | None:
    """Return each rule's coverage and accuracy. A tree's rules are disjoint: widest first."""
    if not data.pairs or not (rule_list := data.scoring.list_rules()):
        return None
    matches, non_matches = (PairSet(data.pairs, mask) for mask in (data.is_true, data.is_false))
    rows: list[dict[str, Any]] = [
        row._asdict()
        | {"rule": truncate_text(repr(row.rule.condition), 1000), "outcome": row.rule.outcome}
        for row in rules.rule_quality(data.pairs, rule_list, matches, non_match_set=non_matches)
    ]
    if not rules.is_rule_list(data.scoring.model):
        rows.sort(key=lambda row: -row["pairs"])
    columns = {"rule": ("If", ""), "outcome": ("Then", ""), "pairs": ("Pairs", ",")}
    columns |= {"coverage": ("Coverage", ".2%"), "accuracy": ("Accuracy", ".2%")}
    footnotes = [f"And {len(rows) - MAX_RULES:,} more rules."] if len(rows) > MAX_RULES else []
    return Table(rows[:MAX_RULES], columns, footnotes)
