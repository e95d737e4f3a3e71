"""Estimate a run's precision and recall from the random sample in its labels file."""

from linklab.errors import UserError
from linklab.explore.reruns import Rerunner
from linklab.io.label_file import LabelFile
from linklab.models.estimation import Interval, estimate_quality
from linklab.pipeline import LinkageResult, Pipeline, warn
from linklab.pipeline.learning import to_label_rows


def estimate_from_sample(result: LinkageResult, steps: Pipeline) -> dict[str, Interval]:
    """Link again without the sample's labels, which would otherwise make every one look right."""
    settings = result.settings
    file = LabelFile(settings.labels, result.recA_dict, result.recB_dict, settings.shared_encoding)
    sample = {
        pair: (label.is_match, label.sample_weight)
        for pair, label in file.labels.items()
        if label.sample_weight and label.is_match is not None
    }
    if not sample:
        return {}
    original = result.calls[0].arguments["settings"]  # as they were before --auto chose any
    held_out = original.with_defaults(labels=to_label_rows(file.labels))
    try:
        links = Rerunner(steps, result.calls).run(held_out).links
    except UserError as error:
        warn(f"No estimate of precision and recall: without the random sample, {error}")
        return {}
    precision, recall = estimate_quality(sample, links, settings.seed)
    return {"estimated_precision": precision, "estimated_recall": recall}
