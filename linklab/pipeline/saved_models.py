"""--save-model and --load-model: a whole method as JSON, with no record in it."""

import json
import sys
from pathlib import Path
from typing import Any

from linklab import fast
from linklab.core.classification import Classification, classify_by_score
from linklab.core.pairs import ComparisonVectors
from linklab.errors import UserError
from linklab.io.outputs import FileName, write_text
from linklab.models import serialization
from linklab.models.adapters import as_model
from linklab.pipeline.result import LinkageResult
from linklab.settings import Settings

FORMAT, VERSION = "linklab-linkage-model", 1
# The settings that are saved if the run read them, and their types in JSON.
SAVED_SETTINGS: dict[str, Any] = {
    "blocking": str,
    "block_on": dict | list | str,
    "window": int,
    "loose": float | int,
    "tight": float | int,
    "classifier": str,
    "threshold": float | int | None,
    "lower": float | int | None,
    "clustering": str,
    "cut": float | int | None,
    "seed": int,
}
UNFITTED_CLASSIFIERS = ("exact", "threshold", "min", "weighted", "rules")


def find_comparator(name: str) -> Any:
    """Return a function of linklab.fast or of the driver's comparison module, or else None."""
    module_name, _, function_name = name.partition(".")
    module = {"fast": fast, "comparison": sys.modules.get("comparison")}.get(module_name)
    function = getattr(module, function_name, None)
    return function if callable(function) and _get_name(function) == name else None


def _get_name(function: Any) -> str:
    if hasattr(function, "__qualname__"):
        return f"{function.__module__}.{function.__qualname__}"
    return repr(function)


def check_savable(settings: Settings) -> None:
    """Raise UserError, before the work, if the settings use a function that a file cannot name."""
    entries = settings.comparisons
    entries = settings.comparison_lists.get(entries, []) if isinstance(entries, str) else entries
    for function in (entry[0] for entry in entries):
        if find_comparator(_get_name(function)) is not function:
            raise UserError(
                f"--save-model cannot name the comparator {_get_name(function)}. "
                "Define it at the top level of comparison.py, or use one of linklab.fast."
            )
    if not isinstance(settings.blocking, str):
        raise UserError("--save-model needs blocking by name. Put the function in blocking.py.")


def save_model(file_name: FileName, result: LinkageResult, comparisons: list[tuple]) -> None:
    """Write the schema, blocking, comparisons, parameters and cut of a finished run."""
    settings, decision, schema = result.settings, result.decision, result.recA_dict.table.schema
    names_read = {*call.settings_read for call in result.calls} | {"classifier"}
    saved = {name: getattr(settings, name) for name in SAVED_SETTINGS if name in names_read}
    saved["threshold"], model = decision.threshold, None
    names = [column.name for column in result.sim_vec_dict.columns]
    if settings.classifier == "rules":
        model = as_model(list(settings.rules), names)
    elif decision.model is not None:
        model = as_model(decision.model, names)
    if settings.classifier not in UNFITTED_CLASSIFIERS:
        if model is None or decision.threshold is None:
            raise UserError(f"--save-model: classifier {settings.classifier!r} fitted no model.")
        saved["classifier"] = "saved"
    used_columns = sorted({column for _, *columns in comparisons for column in columns})
    document = {
        "format": FORMAT,
        "version": VERSION,
        "schema": {
            field.name: {"type": field.semantic_type, "data_type": field.data_type}
            for field in map(schema.fields.__getitem__, used_columns)
        },
        "comparisons": [
            [_get_name(function), *(schema.names[column] for column in dict.fromkeys(columns))]
            for function, *columns in comparisons
        ],
        "settings": saved,
        "has_potential_matches": len(decision) == 3,
        "gives_probabilities": decision.is_probability,
        "model": serialization.to_dict(model),
    }
    write_text(file_name, json.dumps(document, indent=1, ensure_ascii=False) + "\n")


def load_model(settings: Settings) -> Settings:
    """Return the settings with the method of the file `load_model`. Flags that were given stand."""
    name = settings.load_model or ""
    if conflicts := settings.given & {"classifier", "comparisons", "model"}:
        raise UserError(f"--{min(conflicts)} has no effect with --load-model, which decides it.")
    try:
        document = json.loads(Path(name).read_bytes())
        if document["format"] != FORMAT:
            raise ValueError(f"its format is {document['format']!r}")
        if document["version"] != VERSION:
            raise UserError(
                f"it has version {document['version']!r}, and this linklab reads version {VERSION}"
            )
        changes = _read_settings(document)
    except OSError as error:
        raise UserError(f"Cannot read the model {name}: {error.strerror}.") from None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise UserError(f"Cannot load the model {name}: {reason}. Save it again.") from None
    if isinstance(settings.schema, dict):
        changes["schema"] |= settings.schema
    given = settings.given - {"schema"} if isinstance(settings.schema, dict) else settings.given
    return settings.with_defaults(**{k: v for k, v in changes.items() if k not in given})


def _read_settings(document: dict[str, Any]) -> dict[str, Any]:
    changes: dict[str, Any] = {
        "threshold": None,
        "lower": None,
        "cut": None,
        **document["settings"],
    }
    for name, value in changes.items():
        if not isinstance(value, SAVED_SETTINGS.get(name, ())):
            raise ValueError(f"the setting {name} is {value!r:.40}")
    changes["comparisons"] = []
    for name, *columns in document["comparisons"]:
        if (function := find_comparator(name)) is None or not columns:
            raise ValueError(f"there is no comparator {name!r}")
        changes["comparisons"].append((function, *map(str, columns)))
    if changes["classifier"] in ("weighted", "rules", "saved"):
        model: Any = serialization.from_dict(document["model"])
        model.check_names([columns[0] for _, *columns in changes["comparisons"]])
        if changes["classifier"] == "weighted":
            changes["weights"] = model.weights.tolist()
        elif changes["classifier"] == "rules":
            changes["rules"] = model.rule_list
        else:
            options = document["has_potential_matches"], document["gives_probabilities"]
            changes["saved_model"] = model, *options
    return changes | {"schema": dict(document["schema"])}


def classify_by_saved_model(pairs: ComparisonVectors, settings: Settings) -> Classification:
    """Score the pairs by the loaded model, with no fitting."""
    model, has_potential_matches, is_probability = settings.saved_model
    try:
        scores = model.predict_proba(pairs) if pairs else pairs.matrix[:, 0]
    except UserError:
        raise
    except (ValueError, TypeError, LookupError) as error:
        raise UserError(f"The model {settings.load_model} is damaged: {error}") from None
    lower = settings.band[0] if has_potential_matches else None
    return classify_by_score(
        pairs, scores, settings.min_score, lower=lower, model=model, is_probability=is_probability
    )
