"""What a run is asked to do: the presets, and the settings that change them."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

from omicsgp.errors import InputError, choose


@dataclass(frozen=True)
class Settings:
    """Everything that can change a result.

    The defaults are the `paper` preset; build others with `of`.
    """

    preset: str = "paper"
    models: tuple[str, ...] = (
        "gp",
        "naive-bayes",
        "linear-svm",
        "logistic",
        "random-forest",
        "knn",
    )
    samplers: tuple[str, ...] = ("none", "smote", "adaloras")
    graphs: tuple[str, ...] = ("vector", "lioness", "bootstrap")
    rules: tuple[str, ...] = ("0.5", "adaptive", "confusion-matrix")
    baseline_rules: tuple[str, ...] = ("0.5",)
    transform: str = "none"
    min_prevalence: float = 0.0
    steps: int = 5
    max_nodes: int = 600
    kernel: str = "rbf"
    inference: str = "laplace"
    prior: str = "lognormal"
    constant: float = 0.0
    draws: int = 1000
    inducing: int | None = None
    optimize_inducing: bool = False
    recalibrate: str = "none"
    threshold_metric: str = "f1"
    cost_fp: float = 1.0
    cost_fn: float = 1.0
    folds: int = 5
    repeats: int = 1
    seed: int = 42
    use_groups: bool = True
    permutations: int = 0
    covariates: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(field.default, tuple):
                value = getattr(self, field.name)
                names = value.split(",") if isinstance(value, str) else value
                cleaned = tuple(
                    dict.fromkeys(filter(None, (str(name).strip() for name in names)))
                )
                if field.default and not cleaned:
                    raise InputError(
                        f"The list of {field.name} is empty. Name at least one."
                    )
                object.__setattr__(self, field.name, cleaned)
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not (
                low <= value <= high and math.isfinite(value)
            ):
                bounds = (
                    f"at least {low}" if high == math.inf else f"from {low} to {high}"
                )
                raise InputError(
                    f"--{name.replace('_', '-')} must be {bounds}, not {value}."
                )

    @classmethod
    def of(cls, preset: str = "paper", **changes: Any) -> "Settings":
        """A preset with some settings replaced.

        A change of None keeps the preset's value.
        """
        changes = {name: value for name, value in changes.items() if value is not None}
        if "inducing" in changes:
            changes.setdefault("inference", "variational")
        if "rules" in changes:
            changes.setdefault("baseline_rules", changes["rules"])
        return replace(choose(PRESETS, preset, "preset"), **changes)

    def first_configuration(self) -> "Settings":
        """These settings with only the first model, graph, sampler and rule."""
        first: dict[str, Any] = {
            axis: getattr(self, axis)[:1] for axis in (*AXES, "baseline_rules")
        }
        return replace(self, **first)

    @property
    def default_views(self) -> slice:
        """The paper uses the first view only."""
        return slice(1) if self.preset == "paper" else slice(None)

    def changes(self) -> dict[str, Any]:
        """The settings that differ from the preset's."""
        base = PRESETS[self.preset]
        changed = {
            name: value
            for name, value in vars(self).items()
            if value != getattr(base, name)
        }
        if self.baseline_rules == self.rules and changed.pop("baseline_rules", None):
            changed["rules"] = self.rules
        return changed


_RANGES: dict[str, tuple[float, float]] = {
    "min_prevalence": (0, 1),
    "steps": (0, math.inf),
    "max_nodes": (2, math.inf),
    "draws": (10, math.inf),
    "cost_fp": (1e-9, math.inf),
    "cost_fn": (1e-9, math.inf),
    "folds": (2, math.inf),
    "repeats": (1, math.inf),
    "permutations": (0, math.inf),
    "seed": (0, 2**32 - 1),
}

AXES = ("models", "graphs", "samplers", "rules")
PRESETS = {
    "paper": Settings(),
    "recommended": Settings(
        preset="recommended",
        models=("gp-ensemble", "gp", "random-forest", "lasso"),
        samplers=("none",),
        graphs=("vector",),
        rules=("0.5", "adaptive"),
        baseline_rules=("0.5", "adaptive"),
        transform="log",
        min_prevalence=0.1,
        constant=1.0,
        threshold_metric="balanced-accuracy",
        repeats=3,
    ),
}
