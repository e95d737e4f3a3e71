"""Each vectorized classifier makes the decisions of its plain loop in lab_answers.md."""

import random

import pytest
from sklearn.linear_model import RidgeClassifier

import classification
from answers import loops
from linklab.rules import MATCH, NON_MATCH, POTENTIAL, Rule, sim

NAMES = ["x", "y", "z"]


def sample_arguments(name, rng):
    """Sample tenths, so that ties are frequent."""

    def sample_tenth():
        return rng.randint(0, 10) / 10

    pairs = [(f"a{n}", f"b{n % 7}") for n in range(rng.choice([0, 1, 200]))]
    vectors = {pair: [rng.choice([1.0, sample_tenth()]) for _ in NAMES] for pair in pairs}
    rules = [
        Rule((sim(rng.choice(NAMES)) >= sample_tenth()) & (sim("x") < sample_tenth()), outcome)
        for outcome in rng.sample([MATCH, MATCH, NON_MATCH, POTENTIAL], 4)
    ]
    return {
        "exactClassify": [vectors],
        "thresholdClassify": [vectors, sample_tenth()],
        "minThresholdClassify": [vectors, sample_tenth()],
        "weightedSimilarityClassify": [vectors, rng.sample(range(5), 3), sample_tenth()],
        "costClassify": [{pair: sample_tenth() for pair in pairs}, *rng.sample(range(10), 4)],
        "sklearnClassify": [
            vectors if len(pairs) > 1 else {},
            {pair for pair in pairs if rng.random() < 0.5},
            RidgeClassifier(),
            rng.randint(2, 3),
        ],
        "ruleClassify": [vectors, rules, NAMES],
    }[name]


@pytest.mark.parametrize("loop", loops.LOOPS, ids=lambda loop: loop.__name__)
def test_the_solution_equals_its_loop(loop):
    solution = getattr(classification, loop.__name__)
    for seed in range(60):
        arguments = sample_arguments(loop.__name__, random.Random(seed))
        assert tuple(map(set, solution(*arguments))) == loop(*arguments), seed
