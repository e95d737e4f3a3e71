"""Fit the token model of --auto, and measure it leave-one-set-out.

python benchmarks/auto_train.py DATA [--write] [--variants]

Each set is scored by a model that was fitted without that set and its variants.
--write also fits to all the sets, and replaces the parameters in the package.
"""

import json
from argparse import ArgumentParser
from collections import Counter
from copy import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np
from auto_sets import compare_candidates, load_set
from timing import print_header, print_row

from linklab.core.arrays import Floats
from linklab.models.unsupervised import model as unsupervised
from linklab.models.unsupervised.competition import Competition
from linklab.models.unsupervised.token_model import PARAMETER_FILE, TokenModel

# Each set that has text, and variants of it with other overlaps, fields and numbers of files.
VARIANTS = {
    "patstat": "columns=Name; columns=Lat,Lng,Name,Class; sample=30; split sample=60; reference",
    "settlements": "merge; columns=name; merge columns=name; merge sample=40; reference; "
    "sample=50; reference overlap=20",
    "transactions size=12000": "overlap=30; overlap=5; merge; columns=memo,amount; columns=memo",
    "amazon-google": "columns=title; columns=title,manufacturer,price; overlap=20; merge; "
    "concatenate; merge columns=title,price",
    "cora": "concatenate; sample=30; sample=10; split; reference; columns=author,title; "
    "columns=author,title,venue,year",
    "dblp-acm": "columns=title; overlap=30; overlap=5; merge; concatenate; overlap=20 merge; "
    "columns=title,authors overlap=50",
    "abt-buy": "columns=name; overlap=50; overlap=20; overlap=5; merge; concatenate; "
    "overlap=30 merge; columns=name overlap=40",
    "restaurants": "concatenate; columns=name; columns=name,addr; columns=name,addr,city; "
    "reference",
    "inventors size=4000": "sample=30",
    "historical size=5000 concatenate": "reference; sample=25",
    "febrl3 size=2500 concatenate": "reference overlap=50",
    "bundled size=5000 concatenate": "overlap=20 merge",
    "generated-products": "overlap=30; overlap=3; overlap=3 merge; overlap=40 merge",
}
HIDDEN_UNITS, STEPS, BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 16, 1500, 256, 0.02, 1e-3
MAX_TASK_PAIRS = 6000
ROUNDS = 2  # competition depends on the model, so the two are fitted in turn


class Examples(NamedTuple):
    """Pairs whose log2 odds are offset + scale * the token model's output."""

    features: Floats
    is_match: Floats
    offset: Floats
    scale: Floats
    sample_weight: Floats


class Task:
    """One set or variant, scored up to the token model."""

    def __init__(self, data: Path, specification: str) -> None:
        self.specification, self.family = specification, specification.split()[0]
        self.data_set = load_set(data, specification)
        self.pairs = compare_candidates(self.data_set)
        self.scoring = unsupervised.fit(self.pairs).score_pairs(self.pairs)
        masks = self.data_set.mask_matches(*self.data_set.get_record_numbers(self.pairs))
        self.is_match, self.is_labelled = (mask[self.scoring.graph.order] for mask in masks)

    def score_with(self, token_model: TokenModel) -> unsupervised.Scoring:
        """Return the scoring by another token model."""
        scoring = copy(self.scoring)
        scoring.token_model, scoring.competition = token_model, Competition(scoring.graph)
        return scoring

    def sample_examples(self, token_model: TokenModel | None) -> Examples:
        """Return pairs with their true prior, so that the model learns only a likelihood ratio."""
        scoring, graph = self.scoring, self.scoring.graph
        scale, unique_weight = scoring.text_proportion, np.log2(len(graph.records))
        weights = unique_weight + 12 * (scoring.token_features["primary cosine"] - 0.6)
        if token_model:
            weights = self.score_with(token_model).match_weights
        offset = Competition(graph).compute_known_offset(weights, self.is_match, scale)
        offset += (1 - scale) * scoring.totals + scale * unique_weight
        labelled = np.flatnonzero(self.is_labelled)
        indices = np.random.default_rng(0).permutation(labelled)[:MAX_TASK_PAIRS]
        importance = len(labelled) / len(indices) / (self.is_match.sum() + 0.03 * len(labelled))
        features = np.array([each[indices] for each in scoring.token_features.values()]).T
        columns = self.is_match, offset, scale, importance * scale
        return Examples(features, *(each[indices].astype(np.float32) for each in columns))

    def measure(self, token_model: TokenModel) -> tuple[float, float, float]:
        """Return the pairwise F-measure, the calibration error and the model's estimate of F."""
        scoring = self.score_with(token_model)
        probabilities = scoring.graph.to_input_order(scoring.probabilities)
        labels = self.data_set.label_matches(self.pairs, probabilities >= 0.5)
        calibration = self.data_set.measure_calibration(self.pairs, probabilities)
        return (
            self.data_set.measure_pairs(labels)[0],
            calibration,
            scoring.expected_f_measure,
        )


def fit_network(examples: Examples) -> TokenModel:
    """Minimise the log loss with Adam, on standardised features."""
    random = np.random.default_rng(0)
    mean, spread = examples.features.mean(axis=0), examples.features.std(axis=0) + 0.1
    features = (examples.features - mean) / spread
    shapes = [(len(mean), HIDDEN_UNITS), HIDDEN_UNITS, HIDDEN_UNITS, len(mean), 1]
    parameters = [
        random.normal(0, s, shape) for s, shape in zip((0.1, 0, 0.3, 0, 0), shapes, strict=True)
    ]
    inner, inner_bias, outer, linear, bias = parameters
    moments = [np.zeros((2, *each.shape)) for each in parameters]
    probabilities = examples.sample_weight / examples.sample_weight.sum(dtype=float)
    batches = random.choice(
        len(features), (STEPS, BATCH_SIZE), p=probabilities / probabilities.sum(dtype=float)
    )
    for step, batch in enumerate(batches):
        inputs, scale = features[batch], examples.scale[batch]
        hidden = (inputs @ inner + inner_bias).clip(0)
        log_odds = examples.offset[batch] * np.log(2) + scale * (
            hidden @ outer + inputs @ linear + bias
        )
        errors = (
            scale
            * (1 / (1 + np.exp(-log_odds.clip(-30, 30))) - examples.is_match[batch])
            / BATCH_SIZE
        )
        back = np.outer(errors, outer) * (hidden > 0)
        gradients = (
            inputs.T @ back,
            back.sum(axis=0),
            errors @ hidden,
            errors @ inputs,
            errors.sum(),
        )
        rate = LEARNING_RATE * (1 - step / STEPS) * min((step + 1) / 50, 1)
        for value, moment, gradient in zip(parameters, moments, gradients, strict=True):
            gradient = gradient + WEIGHT_DECAY * value * (value is not bias)
            moment[0] += 0.1 * (gradient - moment[0])
            moment[1] += 0.01 * (gradient**2 - moment[1])
            value -= rate * moment[0] / (np.sqrt(moment[1]) + 1e-7)
    shift, bits = mean / spread, 1 / np.log(2)
    return TokenModel(
        inner / spread[:, None],
        inner_bias - shift @ inner,
        outer * bits,
        linear / spread * bits,
        (bias - shift @ linear) * bits,
    )


def fit_token_model(tasks: list[Task]) -> TokenModel:
    """Fit to the tasks that have text. A set with more variants weighs only a little more."""
    tasks = [task for task in tasks if task.scoring.token_features]
    counts = Counter(task.family for task in tasks)
    token_model = None
    for _ in range(ROUNDS):
        parts = [task.sample_examples(token_model) for task in tasks]
        for task, part in zip(tasks, parts, strict=True):
            part.sample_weight[:] /= counts[task.family] ** 0.7
        token_model = fit_network(Examples(*map(np.concatenate, zip(*parts, strict=True))))
    assert token_model
    return token_model


def write_parameters(token_model: TokenModel) -> None:
    """Replace the package's parameters."""
    lines = (
        f' "{name}": {json.dumps(value.round(4).tolist())}'
        for name, value in vars(token_model).items()
    )
    PARAMETER_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def list_specifications() -> list[str]:
    """Return every training set and variant."""
    return [
        f"{name} {each.strip()}".strip()
        for name, variants in VARIANTS.items()
        for each in ["", *variants.split(";")]
    ]


def main() -> None:
    """Print a row for each set."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--variants", action="store_true", help="print a row for each variant too")
    options = parser.parse_args()
    tasks = [Task(options.data, each) for each in list_specifications()]
    if options.write:
        write_parameters(fit_token_model(tasks))
    whole = [Task(options.data, name) for name in ("transactions", "inventors")]
    print_header("Set", "F, held out", "Calibration error", "Expected F")
    for family in dict.fromkeys(task.family for task in tasks):
        names = family, f"{family} overlap=5"
        shown = [
            task
            for task in whole + tasks
            if task.family == family and (options.variants or task.specification in names)
        ]
        if shown:
            token_model = fit_token_model([task for task in tasks if task.family != family])
            for task in shown:
                print_row([task.specification, *(f"{x:.3f}" for x in task.measure(token_model))])


if __name__ == "__main__":
    main()
