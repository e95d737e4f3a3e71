"""Models as versioned JSON. Loading builds only known types, and runs no code from the file."""

import base64
import dataclasses
import importlib
import json
import zipfile
from typing import Any

import numpy as np

from linklab import rules
from linklab.errors import UserError
from linklab.models.base import Model

FORMAT, VERSION = "linklab-model", 1
MODEL_MODULES = "adapters", "fellegi_sunter", "semi_supervised", "unsupervised.model"
RULE_TYPES = rules.Rule, rules.Comparison, rules.Joined, rules.Not
# What an estimator may contain beyond the types that skops trusts.
TRUSTED_TYPES = ["sklearn.tree._tree.Tree", "preds.PREDS", "linklab.reference.preds.PREDS"]
MALFORMED = ValueError, TypeError, LookupError, AttributeError, RecursionError, zipfile.BadZipFile


def to_json(model: Model) -> str:
    """Return a model as the text of a file."""
    return json.dumps({"format": FORMAT, "version": VERSION, "model": to_dict(model)}, indent=1)


def from_json(text: str) -> Model:
    """Return the model in the text that `to_json` wrote."""
    try:
        document = json.loads(text)
        header, data = (document["format"], document["version"]), document["model"]
    except MALFORMED:
        raise UserError("This is not a saved model: it lacks format, version or model.") from None
    if header != (FORMAT, VERSION):
        raise UserError(f"A saved model must be {FORMAT} version {VERSION}; got {header}.")
    return from_dict(data)


def to_dict(value: Any) -> Any:
    """Return a model, or any of its fields, as JSON data. Fields with repr=False are omitted."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.repr]
        kind = getattr(value, "kind", type(value).__name__)
        return {"type": kind} | {name: to_dict(getattr(value, name)) for name in names}
    if isinstance(value, np.ndarray):
        return {"type": "array", "dtype": value.dtype.name, "values": value.tolist()}
    if isinstance(value, dict):
        return {"type": "dict", "items": {key: to_dict(item) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return list(map(to_dict, value))
    if hasattr(value, "get_params"):
        import skops.io

        archive = skops.io.dumps(value, compression=zipfile.ZIP_DEFLATED)
        _load_estimator(archive)  # fail now if it could not be loaded later
        return {"type": "skops", "repr": repr(value), "base64": base64.b64encode(archive).decode()}
    return value.item() if isinstance(value, np.generic) else value


def from_dict(data: Any) -> Model:
    """Undo `to_dict`."""
    for name in MODEL_MODULES:
        importlib.import_module(f"linklab.models.{name}")
    types: dict[str, Any] = {each.kind: each for each in Model.__subclasses__()}
    types |= {each.__name__: each for each in RULE_TYPES}

    def decode(value: Any) -> Any:
        match value:
            case list():
                return tuple(map(decode, value))
            case {"type": "array", "dtype": dtype, "values": values}:
                return np.array(values, dtype)
            case {"type": "dict", "items": items}:
                return {key: decode(item) for key, item in items.items()}
            case {"type": "skops", "base64": archive}:
                return _load_estimator(base64.b64decode(archive))
            case {"type": kind, **fields}:
                return types[kind](**{str(name): decode(field) for name, field in fields.items()})
        return value

    try:
        if not isinstance(model := decode(data), Model):
            raise TypeError("it has no model type")
    except MALFORMED as error:
        raise UserError(f"The saved model is invalid: {error}") from None
    return model


def _load_estimator(archive: bytes) -> Any:
    """Load an estimator, and check its trees: scikit-learn follows their indices unchecked."""
    import skops.io

    untrusted = skops.io.get_untrusted_types(data=archive)
    if unknown := sorted(set(untrusted) - set(TRUSTED_TYPES)):
        raise UserError(f"An estimator that contains {', '.join(unknown)} cannot be saved as JSON.")
    estimator = skops.io.loads(archive, trusted=untrusted)
    pending, visited = [estimator], set()
    while pending:
        if id(value := pending.pop()) in visited:
            continue
        visited.add(id(value))
        if hasattr(value, "children_left") and hasattr(value, "n_features"):
            nodes = np.flatnonzero(value.children_left != -1)
            children = np.stack([value.children_left[nodes], value.children_right[nodes]])
            has_features = np.isin(value.feature[nodes], np.arange(value.n_features)).all()
            if not (has_features and ((nodes < children) & (children < value.node_count)).all()):
                raise UserError("a decision tree has an index out of range.")
        elif isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
            pending.extend(np.ravel(value) if isinstance(value, np.ndarray) else value)
        elif hasattr(value, "get_params"):
            pending.extend(vars(value).values())
    return estimator
