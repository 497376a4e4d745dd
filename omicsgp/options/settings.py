"""The settings of a run, each declared with its option, and their presets."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import chain, count
from typing import Any, NamedTuple

from omicsgp.errors import InputError, choose, closest_first, in_words
from omicsgp.options.arguments import convert_fields
from omicsgp.options.option import (
    CROSS_VALIDATING,
    FITTING,
    NOT_SCORING,
    PREPROCESSING,
    READING_DATA,
    SCORING_NEW,
    Title,
    check_ranges,
    declare,
    declared_in,
    default_flag,
)

AXES = ("models", "graphs", "samplers", "rules")
# The settings that only the models before gp-stack have a use for.
NOT_FOR_STACK = (
    *("transform", "max_nodes", "kernel", "inference", "prior", "constant", "draws"),
    *("inducing", "optimize_inducing"),
)
# By kind of outcome, what replaces the preset's grid. The first model is the default.
GRID_BY_KIND: dict[str, dict[str, Any]] = {
    "binary": {},
    "number": {
        "models": ("gp-stack", "random-forest", "elastic-net"),
        "samplers": ("none",),
        "graphs": ("vector",),
        "rules": ("0.5",),
        "baseline_rules": ("0.5",),
    },
}
GRID_BY_KIND["time"] = GRID_BY_KIND["number"] | {
    "models": ("gp-stack", "random-forest", "ridge-cox")
}
PANEL, LARGEST_PANEL = "panel-", 200

log = logging.getLogger(__name__)


def flag(name: str) -> str:
    """Return the flag of a setting, or of another option of this name."""
    return SETTINGS[name].flag if name in SETTINGS else default_flag(name)


def names_in(given: str | float | Iterable[object] | None) -> tuple[str, ...]:
    """Return the distinct entries of a sequence or a comma list."""
    if given is None:
        return ()
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = str(given).split(",")
    stripped = (str(entry).strip() for entry in given)
    return tuple(dict.fromkeys(filter(None, stripped)))


def split_models(text: str) -> list[str]:
    """Split a list of models at the commas that are outside brackets and quotes."""
    names, depth = [""], 0
    for piece in re.findall(r"""'[^']*'|"[^"]*"|.""", text, re.DOTALL):
        depth += (piece in "([{") - (piece in ")]}")
        if piece == "," and depth <= 0:
            names.append("")
        else:
            names[-1] += piece
    return names


def _name_estimators(
    models: Any, known: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Replace each estimator among the models by a name, and list it under that."""
    estimators = dict(known)
    if isinstance(models, str):
        return split_models(models), estimators
    if not (isinstance(models, Iterable) or hasattr(models, "fit")):
        return models, estimators
    names = []
    for model in [models] if hasattr(models, "fit") else models:
        if hasattr(model, "fit"):
            last = model.steps[-1][1] if hasattr(model, "steps") else model
            kind = type(last).__name__
            numbered = chain([kind], (f"{kind}_{number}" for number in count(2)))
            model = next(name for name in numbered if name not in estimators), model
        if isinstance(model, tuple):
            name, estimator = model
            estimators[name] = estimator
            model = name
        names.append(model)
    return names, estimators


@dataclass(frozen=True, kw_only=True)
class GPOptions:
    """The hybrid GP's settings, which its estimators take too."""

    kernel: str = declare(
        "rbf",
        Title.PAPERS,
        "{choices}.",
        "NAME",
        commands=FITTING,
        choices=("rbf", "matern12", "matern32", "matern52"),
    )
    inference: str = declare(
        "laplace",
        Title.PAPERS,
        "{choices}.",
        "NAME",
        commands=FITTING,
        choices=("laplace", "mcmc", "variational"),
    )
    prior: str = declare(
        "lognormal",
        Title.PAPERS,
        "{choices}.",
        "NAME",
        commands=FITTING,
        choices=("lognormal", "gamma", "inverse-gamma"),
    )
    constant: float = declare(
        0.0, Title.PAPERS, "The variance of the kernel's constant term.", "X", low=0
    )
    draws: int = declare(
        1000,
        Title.PAPERS,
        "Draws in each of the two MCMC chains.",
        "N",
        commands=FITTING,
        low=10,
    )
    inducing: int | None = declare(
        None,
        Title.PAPERS,
        "Variational inference on M points, for many samples.",
        "M",
        commands=FITTING,
        low=1,
    )
    optimize_inducing: bool = declare(
        False,
        Title.PAPERS,
        "Optimise the inducing points' locations.",
        commands=FITTING,
    )

    def __post_init__(self) -> None:
        convert_fields(self)
        check_ranges(self)


@dataclass(frozen=True, kw_only=True)
class Settings(GPOptions):
    """Everything that can change a result. Build one with `Settings.of`.

    The defaults are the `paper` preset. A list may be a sequence or a comma list. Each
    parameter is the option of `omicsgp run` of the same name.

    Parameters
    ----------
    preset : {"paper", "recommended", "quick"}
        The preset that the other settings started from.
    models : list
        Model names, "package.module:function", scikit-learn classifiers, or pairs of
        a name and a classifier.
    samplers, graphs, rules : list of str
        The other axes of the grid.
    baseline_rules : list of str
        The rules of the built-in models that are no GP.
    transform, min_prevalence
        How features are transformed, and in what share of samples they must occur.
    steps, max_nodes : int
        Diffusion steps, and the most nodes in a graph.
    kernel, inference, prior, constant, draws, inducing, optimize_inducing
        As in `GPClassifier`.
    recalibrate, threshold_metric : str
        The recalibration, and what the adaptive rule maximises.
    cost_fp, cost_fn : float
        The costs that set the confusion-matrix rule's threshold.
    folds, repeats, seed : int
        The cross-validation, and the seed of every random stream.
    splits : path, optional
        Your own folds, in the form of splits.csv. They set `folds` and `repeats`.
    use_groups : bool
        Whether groups are kept whole. False is `--no-groups`.
    permutations : int
        Reruns on shuffled labels, for p-values.
    covariates : list of str
        Metadata columns to describe in each class, and to score alone.
    views : list of str
        The dataset's views to use; by default, all that were loaded.
    estimators : dict
        Your own classifiers, under the names that they have in `models`.
    network : path or "taxonomy", optional
        A known network, for gp-stack and for the graph "network".
    network_column : str, optional
        The column that names each feature's set, where the network is a table.
    spare_small_class : bool
        Whether the preset's `min_prevalence` is lowered to half the smaller class's
        share. Stating `min_prevalence` turns that off.
    rarefy : int, optional
        The number of reads to draw from each sample's counts.
    batch : str, optional
        The metadata column of batches, for which the verdict adjusts.
    adjust : list of str
        Metadata columns that are inputs too.
    study : str, optional
        The metadata column of studies, which are left out one at a time.
    borrow : path, optional
        A model file of other studies, for gp-stack to start from.
    learning_curve : bool
        Whether to score the primary configuration on fewer training subjects too.
    confounders, not_confounders : list of str
        Metadata columns that make a verdict doubtful if they explain the signal, and
        that do not, whatever their names suggest.
    normalise : {"none", "total", "pqn"}
        How each sample's dilution is taken out of the views of the kind `other`.
    qc, blank : str, optional
        The pooled QC injections and the blanks, as "type=QC". With `batch` and
        `injection`, the column of their order, they correct `other` views.
    injection : str, optional
    max_rsd, blank_ratio : float
        A feature is dropped if its RSD in the QCs is over this many per cent, or if
        its mean there is under this many times that in the blanks.
    min_reads : int, optional
        Samples with fewer reads in a table of taxa are left out.
    outcome_kind : {"binary", "number", "time"}
        What each learner predicts. A run or a fit sets it from its dataset.
    panel : list of int
        The sizes of panels, which are formulas of so many features. A fit takes one.
    by : list of str
        Metadata columns, within whose subgroups the primary model is scored too.
    compare : list of str
        Metadata columns with the results of existing tests, to set the omics beside.
    """

    # Models and decisions
    preset: str = declare(
        "paper",
        Title.MODELS,
        "{choices}.",
        "NAME",
        commands=PREPROCESSING,
        unlisted=("inspect",),
        ignored_by=SCORING_NEW,
        choices=("paper", "recommended", "quick"),
    )
    models: tuple[str, ...] = declare(
        ("gp", "naive-bayes", "linear-svm", "logistic", "random-forest", "knn"),
        Title.MODELS,
        "{choices}, or your own as [raw:]package.module:function[(k=2)].",
        "LIST",
        flag="--model",
        commands=FITTING,
        choices=(
            *("gp-stack", "gp", "gp-sparse", "gp-ensemble", "naive-bayes"),
            *("linear-svm", "logistic", "random-forest", "knn", "lasso"),
            *("elastic-net", "ridge-cox", "pls", "boosting", "panel-K"),
        ),
    )
    estimators: Mapping[str, Any] = field(default_factory=dict, hash=False)
    outcome_kind: str = "binary"
    samplers: tuple[str, ...] = declare(
        ("none", "smote", "adaloras"),
        Title.PAPERS,
        "{choices}.",
        "LIST",
        flag="--sampler",
        commands=FITTING,
        choices=("none", "smote", "adaloras"),
    )
    graphs: tuple[str, ...] = declare(
        ("vector", "lioness", "bootstrap"),
        Title.PAPERS,
        "{choices}.",
        "LIST",
        flag="--graph",
        commands=FITTING,
        choices=("vector", "lioness", "bootstrap", "edges", "network"),
    )
    rules: tuple[str, ...] = declare(
        ("0.5", "adaptive", "confusion-matrix"),
        Title.DECISIONS,
        "{choices}.",
        "LIST",
        flag="--rule",
        commands=FITTING,
        choices=("0.5", "adaptive", "confusion-matrix"),
    )
    baseline_rules: tuple[str, ...] = ("0.5",)
    panel: tuple[str, ...] = declare(
        (),
        Title.MODELS,
        "A formula of K features. A run takes a list of sizes.",
        "K",
        commands=FITTING,
    )
    adjust: tuple[str, ...] = declare(
        (),
        Title.MODELS,
        "Metadata columns to use as inputs too.",
        "COLS",
        commands=("run", "fit"),
        unlisted=("inspect",),
    )
    borrow: str | None = declare(
        None,
        Title.MODELS,
        "A model of other studies, for gp-stack to start from.",
        "MODEL",
        commands=("run", "fit"),
    )
    recalibrate: str = declare(
        "none",
        Title.DECISIONS,
        "{choices}.",
        "NAME",
        commands=FITTING,
        choices=("none", "temperature", "platt", "isotonic"),
    )
    threshold_metric: str = declare(
        "f1",
        Title.DECISIONS,
        "What the adaptive rule maximises: {choices}.",
        "NAME",
        commands=FITTING,
        choices=("f1", "balanced-accuracy"),
    )
    cost_fp: float = declare(
        1.0,
        Title.DECISIONS,
        "The cost of a false positive.",
        "X",
        commands=(*CROSS_VALIDATING, *SCORING_NEW),
        ignored_by=("fit",),
        low=1e-9,
    )
    cost_fn: float = declare(
        1.0,
        Title.DECISIONS,
        "The cost of a false negative.",
        "X",
        commands=(*CROSS_VALIDATING, *SCORING_NEW),
        ignored_by=("fit",),
        low=1e-9,
    )

    # Features
    transform: str = declare(
        "none",
        Title.FEATURES,
        "{choices}.",
        "NAME",
        commands=PREPROCESSING,
        choices=("none", "log", "clr", "rank"),
    )
    min_prevalence: float = declare(
        0.0,
        Title.FEATURES,
        "Keep features that are non-zero in this share of training samples.",
        "SHARE",
        commands=PREPROCESSING,
        low=0,
        high=1,
    )
    spare_small_class: bool = False
    views: tuple[str, ...] = ()  # --views is a data option: it chooses what is read
    min_reads: int | None = declare(
        None,
        Title.FEATURES,
        "Leave out samples with fewer reads of taxa.",
        "N",
        commands=PREPROCESSING,
        low=1,
    )
    rarefy: int | None = declare(
        None,
        Title.FEATURES,
        "Draw N reads from each sample's counts.",
        "N",
        commands=(*PREPROCESSING, "validate"),
        low=1,
    )
    normalise: str = declare(
        "none",
        Title.FEATURES,
        "Against dilution: {choices}.",
        "NAME",
        commands=(*PREPROCESSING, "inspect"),
        choices=("none", "total", "pqn"),
    )
    network: str | None = declare(
        None,
        Title.FEATURES,
        "A known network: edges, sets or a Newick tree; or the word {choices}.",
        "FILE",
        commands=PREPROCESSING,
        choices=("taxonomy",),
    )
    network_column: str | None = declare(
        None,
        Title.FEATURES,
        "The column of that table that names each feature's set.",
        "COL",
        commands=PREPROCESSING,
    )
    steps: int = declare(
        5, Title.PAPERS, "Diffusion steps.", "N", commands=PREPROCESSING, low=0
    )
    max_nodes: int = declare(
        600,
        Title.PAPERS,
        "The most nodes in a graph.",
        "N",
        commands=PREPROCESSING,
        low=2,
    )

    # Cross-validation and checks
    seed: int = declare(
        42,
        Title.FOLDS,
        "The seed of every random stream.",
        "N",
        commands=PREPROCESSING,
        low=0,
        high=2**32 - 1,
    )
    folds: int = declare(
        5,
        Title.FOLDS,
        "Cross-validation folds.",
        "N",
        commands=FITTING,
        ignored_by=("graphs", *SCORING_NEW),
        low=2,
    )
    repeats: int = declare(
        1,
        Title.FOLDS,
        "Repeats of the cross-validation, each with new folds.",
        "N",
        commands=FITTING,
        ignored_by=("graphs", *SCORING_NEW),
        low=1,
    )
    splits: str | None = declare(
        None,
        Title.FOLDS,
        "Your own folds, in the form of splits.csv.",
        "FILE",
        commands=("run", "benchmark"),
        ignored_by=NOT_SCORING,
    )
    permutations: int = declare(
        0,
        Title.FOLDS,
        "Reruns on shuffled labels, for p-values.",
        "N",
        commands=("run",),
        ignored_by=NOT_SCORING,
        low=0,
    )
    covariates: tuple[str, ...] = declare(
        (),
        Title.FOLDS,
        "Metadata columns to describe and score alone.",
        "LIST",
        commands=("run",),
        unlisted=READING_DATA,
    )
    batch: str | None = declare(
        None,
        Title.FOLDS,
        "The column of batches; the signal must not rest on it.",
        "COL",
        commands=("run", "fit", "inspect", *SCORING_NEW),
        unlisted=READING_DATA,
    )
    confounders: tuple[str, ...] = declare(
        (),
        Title.FOLDS,
        "More columns that the signal must not rest on.",
        "COLS",
        commands=("run", "fit", "validate"),
        unlisted=READING_DATA,
    )
    not_confounders: tuple[str, ...] = declare(
        (),
        Title.FOLDS,
        "Columns, or checks such as depth, that are no confounders.",
        "COLS",
        commands=("run", "fit", "validate"),
        unlisted=READING_DATA,
    )
    learning_curve: bool = declare(
        False,
        Title.FOLDS,
        "Also score the primary model on fewer subjects.",
        commands=("run",),
        ignored_by=NOT_SCORING,
    )
    by: tuple[str, ...] = declare(
        (),
        Title.FOLDS,
        "Metadata columns; their subgroups are scored too.",
        "COLS",
        commands=("run", "validate"),
        unlisted=READING_DATA,
    )
    compare: tuple[str, ...] = declare(
        (),
        Title.FOLDS,
        "Columns of existing tests or scores, to set the omics beside.",
        "COLS",
        commands=("run", "validate"),
        unlisted=READING_DATA,
    )
    study: str | None = declare(
        None,
        Title.FOLDS,
        "The column of studies, each left out in turn.",
        "COL",
        commands=("run", "fit", "validate"),
        unlisted=("inspect",),
    )
    use_groups: bool = declare(
        True,
        Title.FOLDS,
        "Split by sample even where subjects repeat.",
        flag="--no-groups",
        commands=("run", "fit"),
    )

    # Raw peak tables
    qc: str | None = declare(
        None,
        Title.PEAKS,
        "The pooled QC injections, to correct by.",
        "COL=A,B",
        commands=("run", "fit", "inspect", *SCORING_NEW),
    )
    blank: str | None = declare(
        None,
        Title.PEAKS,
        "The blank injections.",
        "COL=A,B",
        commands=("run", "fit", "inspect", *SCORING_NEW),
        needs="qc",
    )
    injection: str | None = declare(
        None,
        Title.PEAKS,
        "The column of injection order, or of times.",
        "COL",
        commands=("run", "fit", "inspect", *SCORING_NEW),
    )
    max_rsd: float = declare(
        30.0,
        Title.PEAKS,
        "Drop features with a higher RSD in the QCs.",
        "PERCENT",
        commands=("run", "fit", "inspect"),
        low=1,
        needs="qc",
    )
    blank_ratio: float = declare(
        3.0,
        Title.PEAKS,
        "Drop features under X times their level in the blanks.",
        "X",
        commands=("run", "fit", "inspect"),
        low=0,
        needs="blank",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        choose(GRID_BY_KIND, self.outcome_kind, "outcome_kind")
        models, estimators = _name_estimators(self.models, self.estimators)
        object.__setattr__(self, "models", models)
        object.__setattr__(self, "estimators", estimators)
        for setting in fields(self):
            if isinstance(setting.default, tuple):
                names = names_in(getattr(self, setting.name))
                if setting.default and not names:
                    raise InputError(
                        f"The list of {setting.name} is empty. Name at least one."
                    )
                object.__setattr__(self, setting.name, names)
        for size in self.panel:
            if not (size.isdecimal() and 1 <= int(size) <= LARGEST_PANEL):
                raise InputError(
                    f"--panel takes sizes from 1 to {LARGEST_PANEL}, not {size!r}."
                )

    def __repr__(self) -> str:
        changes = [f"{name}={value!r}" for name, value in self.changes().items()]
        return f"Settings.of({', '.join([repr(self.preset), *changes])})"

    @classmethod
    def of(cls, preset: str = "paper", **changes: Any) -> "Settings":
        """Return the `preset`, with those of the `changes` that are not None."""
        base = choose(PRESETS, preset, "preset")
        changes = {name: value for name, value in changes.items() if value is not None}
        if unknown := [name for name in changes if name not in vars(base)]:
            raise InputError(
                f"There is no setting {unknown[0]!r}. Choose from "
                f"{closest_first(unknown[0], vars(base))}."
            )
        if "inducing" in changes:
            changes.setdefault("inference", "variational")
        if "min_prevalence" in changes:
            changes.setdefault("spare_small_class", False)
        if "rules" in changes:
            changes.setdefault("baseline_rules", changes["rules"])
        if "estimators" in changes:
            changes.setdefault("models", [*base.models, *changes["estimators"]])
        return replace(base, **changes)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Settings":
        """Return the settings in a file's `record`. Own models stay mere names."""
        imported = [name for name in names_in(record["models"]) if ":" in name]
        described = dict.fromkeys(imported, "") | dict(record.get("estimators", {}))
        return cls(**{**record, "estimators": described})

    def record(self) -> dict[str, Any]:
        """Return the settings as JSON holds them, each estimator as its description."""
        plain = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in vars(self).items()
        }
        described = {
            name: re.sub(" at 0x[0-9a-f]+", "", str(model))  # an address varies
            for name, model in self.estimators.items()
        }
        return plain | {"estimators": described}

    @property
    def default_models(self) -> tuple[str, ...]:
        """The models that a verdict rests on or `fit` trains, the preferred first."""
        of_kind = GRID_BY_KIND[self.outcome_kind].get("models", ())
        return of_kind[:1] or CONVENTIONS[self.preset].default_models

    @property
    def panels(self) -> tuple[str, ...]:
        """The names of the models that `panel` asks for, the smallest first."""
        return tuple(f"{PANEL}{size}" for size in sorted(set(map(int, self.panel))))

    def for_kind(self, kind: str) -> "Settings":
        """Return the settings with a `kind` of outcome's grid, but for changed axes."""
        if kind == self.outcome_kind:
            return self
        kept = {*self.changes()}
        if self.preset == "quick":  # its models take every kind
            kept.add("models")
        grid = {
            name: value
            for name, value in GRID_BY_KIND[kind].items()
            if name not in kept
        }
        return replace(self, outcome_kind=kind, **grid)

    def check_needs(self) -> None:
        """Refuse a setting that was changed without the one that it needs."""
        changes = self.changes()
        for option in SETTINGS.values():
            if option.name in changes and option.needs and option.needs not in changes:
                needed = SETTINGS[option.needs]
                raise InputError(f"{option.flag} needs {needed.flag} {needed.metavar}.")

    def first_configuration(self, stated: Collection[str] = ()) -> "Settings":
        """Return the settings with only the first model, graph, sampler and rule.

        The preset's gp-stack gives way to the next default, with a warning, if it has
        no use for a setting that was changed or is among the `stated` ones.
        """
        axes = (*AXES, "baseline_rules")
        first: dict[str, Any] = {axis: getattr(self, axis)[:1] for axis in axes}
        if self.panel:
            if len(self.panel) > 1 or "models" in self.changes():
                raise InputError(
                    "A fit is one model. Give --panel one size, and no --model."
                )
            first["models"], first["panel"] = self.panels, ()
            return replace(self, **first)
        unused = self._unused_by_stack([*stated, *self.changes()])
        has_presets_stack = (
            self.models[0] == "gp-stack" and "models" not in self.changes()
        )
        if unused and has_presets_stack and len(self.default_models) > 1:
            first["models"] = self.default_models[1:]
            log.warning(
                "gp-stack has no use for %s, so the model is %s. --model chooses it.",
                in_words(map(flag, unused)),
                *first["models"],
            )
        return replace(self, **first)

    def _unused_by_stack(self, stated: Collection[str]) -> list[str]:
        is_unused = {name: name in stated for name in NOT_FOR_STACK}
        is_unused["steps"] = "steps" in stated and self.network is None
        is_unused["samplers"] = self.samplers[0] != "none"
        is_unused["graphs"] = self.graphs[0] not in ("vector", "network")
        return [name for name in is_unused if is_unused[name]]

    def prevalence_filter(self, share: float) -> float:
        """Return the share of rows that a feature must occur in.

        `share` is that of the positive samples.
        """
        if self.spare_small_class and "min_prevalence" not in self.changes():
            return min(self.min_prevalence, min(share, 1 - share) / 2)
        return self.min_prevalence

    @property
    def metadata_columns(self) -> list[str]:
        """The metadata columns that these settings name."""
        named = [*self.covariates, *self.adjust, *self.compare, self.batch, self.study]
        named += [*self.confounders, *self.not_confounders, self.injection, *self.by]
        named += [
            text.partition("=")[0].strip() for text in (self.qc, self.blank) if text
        ]
        return [name for name in named if name]

    @property
    def default_views(self) -> slice:
        """The views that the command line loads unless it is told which."""
        return CONVENTIONS[self.preset].views

    def changes(self) -> dict[str, Any]:
        """Return the settings that differ from the preset's."""
        base = PRESETS.get(self.preset, PRESETS["paper"]).for_kind(self.outcome_kind)
        changed = {
            name: value
            for name, value in vars(self).items()
            if name != "estimators" and value != getattr(base, name)
        }
        if self.baseline_rules == self.rules and changed.pop("baseline_rules", None):
            changed["rules"] = self.rules
        if changed.get("spare_small_class") is False:
            del changed["spare_small_class"]
            changed["min_prevalence"] = self.min_prevalence
        return changed


SETTINGS = declared_in(Settings)


def upgraded_settings(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a run folder or model file under today's names."""
    settings = dict(record)
    if settings.pop("continuous", False):
        settings["outcome_kind"] = "number"
    return settings


class Conventions(NamedTuple):
    """The choices that a preset fixes beside its settings."""

    views: slice
    forest_trees: int
    forest_weights: str | None
    default_models: tuple[str, ...]


PRESETS = {
    "paper": Settings(),
    "recommended": Settings(
        preset="recommended",
        models=("gp-stack", "gp-ensemble", "gp", "random-forest", "lasso"),
        samplers=("none",),
        graphs=("vector",),
        rules=("0.5", "adaptive"),
        baseline_rules=("0.5", "adaptive"),
        transform="log",
        min_prevalence=0.1,
        constant=1.0,
        threshold_metric="balanced-accuracy",
        repeats=3,
        spare_small_class=True,
    ),
}

PRESETS["quick"] = replace(
    PRESETS["recommended"],
    preset="quick",
    models=("gp-stack", "pls"),
    rules=("0.5",),
    baseline_rules=("0.5",),
)

CONVENTIONS = {
    "paper": Conventions(slice(1), 400, "balanced_subsample", ("gp",)),
    "recommended": Conventions(slice(None), 500, None, ("gp-stack", "gp-ensemble")),
}
CONVENTIONS["quick"] = CONVENTIONS["recommended"]
