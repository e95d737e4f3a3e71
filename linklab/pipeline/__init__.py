"""What the driver is built from: observable steps, helpers for them, and the result."""

from linklab.core.pairs import count_all_pairs
from linklab.graph.constraints import Constraints
from linklab.io.links import score_links
from linklab.io.truth import Truth
from linklab.pipeline.blockers import run_blockers
from linklab.pipeline.constraints import load_constraints
from linklab.pipeline.evaluation import (
    Measures,
    list_entities,
    list_true_entities,
    select_labelled,
    tabulate_overlap,
)
from linklab.pipeline.learning import learn_blocking, learn_from_labels
from linklab.pipeline.result import LinkageResult
from linklab.pipeline.steps import STAGES, Observer, Pipeline, StepCall, step, warn
from linklab.pipeline.wiring import (
    choose_settings,
    get_matches,
    get_training_options,
    get_weights,
    load_truth,
    resolve_comparisons,
    run_classifier,
)
