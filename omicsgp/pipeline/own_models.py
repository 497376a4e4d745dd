"""The user's own scikit-learn estimators: importing, fitting and recognising them."""

import hashlib
import inspect
import os
import sys
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import cloudpickle
import pandas as pd
from sklearn.base import clone

from omicsgp.errors import InputError
from omicsgp.features.design import Design
from omicsgp.helpers.arrays import Array
from omicsgp.helpers.names import distinct
from omicsgp.pipeline.baselines import BALANCED, fit_estimator
from omicsgp.pipeline.learner import Fit
from omicsgp.settings import Settings

RAW_PREFIX = "raw:"


def is_raw(name: str) -> bool:
    """Whether it is `raw:package.module:function`, which prepares its own input."""
    return name.startswith(RAW_PREFIX) and name.count(":") > 1


@dataclass(frozen=True)
class _OnFrames:
    """An estimator that is given DataFrames. Each is a copy, which it may change."""

    estimator: Any
    columns: list[str]

    def _frame(self, x: Array) -> pd.DataFrame:
        return pd.DataFrame(x, columns=self.columns, copy=True)

    def fit(self, x: Array, y: Array) -> None:
        self.estimator.fit(self._frame(x), y)

    def predict(self, x: Array) -> Array:
        return self.estimator.predict(self._frame(x))

    def predict_proba(self, x: Array) -> Array:
        return self.estimator.predict_proba(self._frame(x))


def _column_names(design: Design) -> list[str]:
    return distinct(
        name
        for block in design.blocks
        for name in block.columns or [block.name] * block.values.shape[1]
    )


def import_estimator(name: str) -> Any:
    """What `package.module:function` returns.

    It may name a class or an estimator too.
    """
    path = name.removeprefix(RAW_PREFIX) if is_raw(name) else name
    module_name, _, attribute = path.partition(":")
    # Last, so that a file such as statistics.py cannot hide a library from omicsgp.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = getattr(import_module(module_name), attribute)
        is_estimator = hasattr(found, "fit") and not isinstance(found, type)
        return found if is_estimator else found()
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"Cannot make the model {name!r} ({type(error).__name__}: {error}). Name a "
            "module that is installed or in the working folder, without .py, and a "
            "function in it that takes no argument."
        ) from error


def check_estimator(name: str, estimator: Any, regresses: bool = False) -> None:
    if isinstance(estimator, str):
        raise InputError(
            f"The model {name!r} was read from a file, and a file never names code to "
            "run. Give the model yourself, in Settings.of(models=...)."
        )
    if isinstance(estimator, type):
        raise InputError(f"The model {name!r} is a class. Give an instance of it.")
    if regresses:
        if hasattr(estimator, "predict_proba") or not hasattr(estimator, "predict"):
            raise InputError(
                f"The model {name!r} is a {type(estimator).__name__}. For a number, "
                "give a scikit-learn regressor."
            )
        return
    for method in ("fit", "predict_proba"):
        if not hasattr(estimator, method):
            raise InputError(
                f"The model {name!r} is a {type(estimator).__name__} with no {method} "
                "method. Give a scikit-learn classifier that states probabilities, or "
                "wrap it in CalibratedClassifierCV."
            )


def _parameters(estimator: Any, name: str) -> dict[str, Any]:
    """The parameters of this name, in the estimator and in those inside it."""
    every = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return {key: value for key, value in every.items() if key.split("__")[-1] == name}


def fit_own(name: str, design: Design, y: Array, settings: Settings, seed: int) -> Fit:
    """A `random_state` that was left unset gets a seed, so that a run can be
    repeated.
    """
    given = settings.estimators[name]
    states = _parameters(given, "random_state")
    unset = [key for key, state in states.items() if state is None]

    def build(design: Design, y: Array) -> Any:
        estimator = clone(given, safe=False)
        for offset, key in enumerate(unset):
            estimator.set_params(**{key: (seed + offset) % 2**32})
        if is_raw(name):
            return _OnFrames(estimator, _column_names(design))
        return estimator

    balanced = "balanced" in _parameters(given, "class_weight").values()
    return fit_estimator(build, design, y, BALANCED if balanced else None)


def _source(code: Any) -> str:
    """The text of the module that defines it; nothing for a notebook's cell."""
    try:
        return inspect.getsource(sys.modules[code.__module__])
    except (OSError, TypeError, KeyError):
        return ""


def _pickled(value: Any) -> str:
    return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()


def identity(value: Any) -> Any:
    """JSON that changes with an estimator's parameters, and with its code."""
    if isinstance(value, type):
        return [value.__qualname__, _source(value) or _pickled(value)]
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
