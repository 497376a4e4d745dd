"""The user's own scikit-learn estimators: importing, fitting and recognising them."""

import ast
import hashlib
import inspect
import io
import os
import pickle
import sys
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from omicsgp.errors import InputError
from omicsgp.learners.baselines import BALANCED, fit_estimator, groups_of_all_rows
from omicsgp.learners.learner import Fit
from omicsgp.learners.survival import OwnSurvival
from omicsgp.options.settings import Settings
from omicsgp.preprocessing.design import Design
from omicsgp.utils.arrays import Array, single_threaded
from omicsgp.utils.files import distinct
from omicsgp.utils.lazy import sklearn

RAW_PREFIX = "raw:"
# Their code changes only with their versions, and reads no file of the user's.
LIBRARIES = ("numpy", "scipy", "pandas", "sklearn", "imblearn", "omicsgp")
STANDARD_MODULES = ("builtins", "copyreg", "collections", "functools")
FROZEN = "sklearn.frozen"  # its estimators hold a fit, which no parameter shows


def is_raw(name: str) -> bool:
    """Return whether the model of this name prepares its own input."""
    return name.startswith(RAW_PREFIX)


@dataclass(frozen=True)
class _Adapted:
    """The user's estimator, with its groups. A raw one gets DataFrames of its own."""

    estimator: Any
    columns: list[str] | None  # of a raw model
    to_fit: dict[str, Array]  # keyword arguments

    def _frame(self, x: Array) -> Any:
        if self.columns is None:
            return x
        return pd.DataFrame(x, copy=True).set_axis(self.columns, axis=1)

    def fit(self, x: Array, y: Array) -> None:
        self.estimator.fit(self._frame(x), y, **self.to_fit)

    def predict(self, x: Array) -> Array:
        return self.estimator.predict(self._frame(x))

    def predict_proba(self, x: Array) -> Array:
        return self.estimator.predict_proba(self._frame(x))

    def predict_survival_function(self, x: Array) -> Any:
        return self.estimator.predict_survival_function(self._frame(x))


def _column_names(design: Design) -> list[str]:
    return distinct(
        name
        for block in design.blocks
        for name in block.columns or [block.name] * block.values.shape[1]
    )


def _literal_arguments(name: str, call: str) -> dict[str, Any]:
    """Read the keyword arguments of `function(C=0.1)`, without running any code."""
    try:
        node = ast.parse(call, mode="eval").body
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
            raise ValueError(call)
        given = {k.arg: ast.literal_eval(k.value) for k in node.keywords if k.arg}
        if node.args or len(given) < len(node.keywords):
            raise ValueError(call)
    except (SyntaxError, ValueError, TypeError):
        raise InputError(
            f"Cannot read the arguments of the model {name!r}. Name each once, with a "
            "literal value, as in \"mine:build(C=0.1,kernel='rbf')\"."
        ) from None
    if {"/", "\\"} & set(call):
        raise InputError(
            f"The model {name!r} has a slash, and a report, which shows its name, must "
            "hold no path. Put that argument in your function."
        )
    return given


def import_estimator(name: str) -> Any:
    """Return the estimator that `package.module:function` makes.

    It may name a class or an estimator too, and end in literal keyword arguments.
    """
    module_name, colon, attribute = name.removeprefix(RAW_PREFIX).partition(":")
    if not colon:
        raise InputError(
            f"The model {name!r} names no function. For untouched values, write "
            f"{RAW_PREFIX}module:function. If your module is called raw, rename it."
        )
    arguments = _literal_arguments(name, attribute) if "(" in attribute else {}
    attribute = attribute.partition("(")[0].strip()
    # Last, so that a file such as statistics.py cannot hide a library from omicsgp.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = getattr(import_module(module_name), attribute)
        is_estimator = hasattr(found, "fit") and not isinstance(found, type)
        if not is_estimator:
            return found(**arguments)
        return sklearn.base.clone(found).set_params(**arguments) if arguments else found
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"Cannot make the model {name!r} ({type(error).__name__}: {error}). Name a "
            "module that is installed or in the working folder, without .py, and a "
            "function in it that takes just the arguments given."
        ) from error


def check_estimator(name: str, estimator: Any) -> None:
    if isinstance(estimator, str):
        raise InputError(
            f"The model {name!r} was read from a file, and a file never names code to "
            "run. Give the model yourself, in Settings.of(models=...)."
        )
    if isinstance(estimator, type):
        raise InputError(f"The model {name!r} is a class. Give an instance of it.")


def check_regressor(name: str, estimator: Any) -> None:
    if hasattr(estimator, "predict_proba") or not hasattr(estimator, "predict"):
        raise InputError(
            f"The model {name!r} is a {type(estimator).__name__}. For a number, give "
            "a scikit-learn regressor."
        )


def check_survival_model(name: str, estimator: Any) -> None:
    for method in ("fit", "predict", "predict_survival_function"):
        if not hasattr(estimator, method):
            raise InputError(
                f"The model {name!r} is a {type(estimator).__name__} with no {method} "
                "method. For a time to an event, give an estimator in the form of "
                "scikit-survival's."
            )


def check_classifier(name: str, estimator: Any) -> None:
    for method in ("fit", "predict_proba"):
        if not hasattr(estimator, method):
            raise InputError(
                f"The model {name!r} is a {type(estimator).__name__} with no {method} "
                "method. Give a scikit-learn classifier that states probabilities, or "
                "wrap it in CalibratedClassifierCV."
            )


def _parameters(estimator: Any, name: str) -> dict[str, Any]:
    """Return the parameters of this name, in the estimator and those inside it."""
    every = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return {key: value for key, value in every.items() if key.split("__")[-1] == name}


def _groups_keyword(estimator: Any) -> str | None:
    """Return the keyword by which an estimator's `fit` takes groups, if it does."""
    if isinstance(estimator, sklearn.pipeline.Pipeline):
        step, last = estimator.steps[-1]
        resamples = any(hasattr(part, "fit_resample") for _, part in estimator.steps)
        inner = None if resamples else _groups_keyword(last)
        return inner and f"{step}__{inner}"
    takes = inspect.signature(estimator.fit).parameters
    # scikit-learn's searches take them among their **params.
    is_search = "params" in takes and {"cv", "refit"} <= set(dir(estimator))
    return "groups" if "groups" in takes or is_search else None


def _fresh(name: str, design: Design, y: Array, settings: Settings, seed: int) -> Any:
    """Return a copy of the user's estimator, to fit to this design.

    A `random_state` that was left unset gets a seed, so that a run can be repeated.
    """
    given = settings.estimators[name]
    states = _parameters(given, "random_state")
    unset = [key for key, state in states.items() if state is None]
    estimator = sklearn.base.clone(given, safe=False)
    for offset, key in enumerate(unset):
        estimator.set_params(**{key: (seed + offset) % 2**32})
    to_fit: dict[str, Any] = {}
    if keyword := _groups_keyword(estimator):
        if design.groups is None:  # each sample is a group
            design = replace(design, groups=np.arange(design.real))
        to_fit[keyword] = groups_of_all_rows(design, y)
    return _Adapted(estimator, _column_names(design) if is_raw(name) else None, to_fit)


def fit_own(name: str, design: Design, y: Array, settings: Settings, seed: int) -> Fit:
    weights = _parameters(settings.estimators[name], "class_weight").values()
    prior = BALANCED if "balanced" in weights else None
    return fit_estimator(
        lambda rows, labels: _fresh(name, rows, labels, settings, seed),
        design,
        y,
        prior,
    )


def fit_own_survival(
    name: str, design: Design, y: Array, settings: Settings, seed: int
) -> Fit:
    """Fit the user's estimator, whose own curves need no held-out scores."""
    estimator = _fresh(name, design, y, settings, seed)
    with single_threaded():
        estimator.fit(design.inputs(), y)
    return Fit(OwnSurvival(estimator), 0.0, None)


def _source(code: Any) -> str:
    """Return the text of the module that defines `code`; none for a notebook's."""
    try:
        return inspect.getsource(sys.modules[code.__module__])
    except (OSError, TypeError, KeyError):
        return ""


def _pickled(value: Any) -> str:
    return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()


def identity(value: Any) -> Any:
    """Return JSON that changes with an estimator's parameters and its own module.

    It cannot see what that module imports or reads; see `unverifiable_models`.
    """
    if isinstance(value, type):
        versions = [import_module(name).__version__ for name in LIBRARIES]
        return [value.__qualname__, _source(value) or _pickled(value), versions]
    if hasattr(value, "get_params"):
        return [identity(type(value)), identity(value.get_params(deep=False))]
    if hasattr(value, "fit"):
        return [identity(type(value)), identity(vars(value))]
    if isinstance(value, dict):
        return {str(key): identity(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [identity(item) for item in value]
    if inspect.isfunction(value):
        return [_source(value), _pickled(value)]
    return _pickled(value)


class _LibraryPickler(pickle.Pickler):
    """A pickler that refuses any code from outside the known libraries."""

    def reducer_override(self, value: Any) -> Any:
        module = getattr(value, "__module__", None) or "builtins"
        is_known = module.partition(".")[0] in (*LIBRARIES, *STANDARD_MODULES)
        if not is_known or module.startswith(FROZEN):
            raise pickle.PicklingError(module)
        return NotImplemented


def _is_verifiable(estimator: Any) -> bool:
    try:
        _LibraryPickler(io.BytesIO()).dump(estimator)
    except Exception:  # the user's code may raise anything
        return False
    return True


def unverifiable_models(settings: Settings) -> list[str]:
    """Name the user's models that may have changed although their `identity` has not.

    Any code from outside the known libraries could import a module, read a file or use
    a package at any time. No earlier command's fit of such a model may be reused.
    """
    return [
        name for name, model in settings.estimators.items() if not _is_verifiable(model)
    ]


def fit_identities(settings: Settings, attempt: str) -> dict[str, Any]:
    """Return, for each of the user's models, what a saved fit must match to be reused.

    An unverifiable model's fits are reused only within the `attempt` that made them.
    """
    unverifiable = unverifiable_models(settings)
    return {
        name: attempt if name in unverifiable else identity(model)
        for name, model in settings.estimators.items()
    }
