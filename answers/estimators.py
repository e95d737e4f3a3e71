"""Lab 5's last exercise: other scikit-learn classifiers."""

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import classification
from answers.common import (
    QUALITY_COLUMNS,
    TemplateValues,
    check_claim,
    format_table,
    get_true_matches,
    link_bundled,
    measure_quality,
)

ESTIMATORS = {
    "logistic": LogisticRegression(),
    "bayes": GaussianNB(),
    "svm": SVC(),
    "neighbours": KNeighborsClassifier(),
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(n_estimators=30, random_state=0),
}


def compute_values() -> TemplateValues:
    """Return what the template's section needs."""
    run = link_bundled("very-dirty")
    vectors, truth = run.sim_vec_dict, get_true_matches(run)
    labels = np.array([pair in truth for pair in vectors])
    held_out, resubstituted = {}, {}
    for name, estimator in ESTIMATORS.items():
        matches = classification.sklearnClassify(vectors, truth, estimator)[0]
        held_out[name] = measure_quality(run, matches)
        is_match = clone(estimator).fit(vectors.matrix, labels).predict(vectors.matrix)
        resubstituted[name] = measure_quality(run, vectors.to_set(is_match)).f
    default, ceiling = measure_quality(run, run.links), measure_quality(run, truth & vectors.keys())
    scores = [quality.f for quality in held_out.values()]
    optimism = {name: resubstituted[name] - held_out[name].f for name in ESTIMATORS}
    check_claim(min(scores) > default.f, "every estimator beats the default weights")
    check_claim(max(scores) == held_out["forest"].f, "the forest is best")
    check_claim(max(optimism, key=optimism.__getitem__) == "tree", "the tree overfits most")
    rows = ([f"`{ESTIMATORS[name]!r}`", *held_out[name], resubstituted[name]] for name in held_out)
    return {
        "table": format_table(f"Estimator | {QUALITY_COLUMNS} | F on its own training pairs", rows),
        "range": [min(scores), max(scores)],
        "default": default.f,
        "ceiling": ceiling.f,
    }
