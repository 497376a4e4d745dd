"""The interface that every kind of outcome implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy.special import logit

from omicsgp.errors import InputError, listing
from omicsgp.gp.cox import Baseline
from omicsgp.gp.prediction import Margins
from omicsgp.options.settings import Settings
from omicsgp.outcomes.labelling import Labelling
from omicsgp.outcomes.measure import AUROC, Measure
from omicsgp.stats.adjusted_tests import Unexplained
from omicsgp.stats.adjustment import Balance
from omicsgp.stats.association import (
    category_test,
    class_difference,
    rank_test,
    subject_rank_test,
    subject_weights,
    with_both_classes,
)
from omicsgp.stats.intervals import FEWEST, Bootstrap, Estimate
from omicsgp.stats.metrics import METRICS, score
from omicsgp.stats.shuffled_sums import ShuffledSum
from omicsgp.stats.significance import shuffle_labels
from omicsgp.stats.splits import (
    Split,
    as_classes,
    cross_validation,
    leave_one_study_out,
    smaller_class,
)
from omicsgp.utils.arrays import Array

LEAST = 1e-6  # a probability
OTHER_CLASSES = "The studies have different classes. Give each the same ones."


class Reading(NamedTuple):
    """The result of reading an outcome from a column of text."""

    outcome: "Outcome"  # with no rows yet
    values: Sequence[Any]  # each row's y, or the reason why it has none
    warnings: list[str]


class Wording(NamedTuple):
    """An outcome's phrases, for the terminal and the report."""

    task: str  # completes "Can these data ...?"
    size: str  # follows the number of samples
    counts: list[str]  # lines in the account of what was read
    trained: str  # of a {model} or {configuration}, with its {label} or {threshold}
    method: str  # for the methods paragraph
    metrics: dict[str, str]  # those that a printed summary shows, with their titles
    more_metrics: dict[str, str]  # those that a terminal shows too
    question: str  # completes "For ..., the score is"
    null: str = "they are alike"  # what a lack of signal does not show
    side: str = "class"  # one of the parts that samples are compared between
    alike: str = "share their label"  # completes "samples that share a column ..."
    score: str = "log odds"  # what a panel's formula gives


@dataclass(frozen=True)
class Association:
    """The way in which a variable differs with the outcome.

    Only the fields that apply are set.
    """

    levels: int = 0  # of a category
    shares: tuple[float, ...] = ()  # the lowest and highest share of positives in those
    means: tuple[float, ...] = ()  # the lowest and highest mean outcome in those
    # Of a number, among the positives and the negatives. None where it is missing.
    quartiles: tuple[tuple[float | None, float | None], ...] = ()
    correlation: float | None = None  # Spearman's


class MarkerScore(NamedTuple):
    """The score of one feature's association with the outcome."""

    name: str  # of its column
    title: str
    null: float  # its value without association
    span: float  # the width of its range


@dataclass(frozen=True, repr=False)
class Outcome(ABC):
    """The quantity to predict, with each sample's value of it.

    It is fitted in one or more parts. Its members may change between releases.

    Parameters
    ----------
    label : str
        The name of its column.
    y : ndarray of shape (samples,)
        Each sample's number, 0 or 1, or position among three or more classes.
    is_logged : bool
        Whether models are fitted to the log of `y`.
    """

    label: str
    y: Array
    is_logged: bool = field(default=False, kw_only=True)
    # From a manifest: values with the recorded class sizes or quartiles. They belong to
    # no sample, and serve only to describe the outcome.
    _recorded: Array | None = field(default=None, kw_only=True)

    # The key of the tables that give a kind its learners, columns and report sections.
    kind: ClassVar[str]
    measure: ClassVar[Measure] = AUROC
    marker_score: ClassVar[MarkerScore] = MarkerScore("auroc", "AUROC", 0.5, 1)
    # The name of the test of markers, where subjects were sampled repeatedly.
    repeated_test: ClassVar[str] = "mean ranks of subjects"
    option: ClassVar[str]  # the one that names its values
    noun: ClassVar[str] = "label"
    change_column: ClassVar[str] = "log_odds_change"  # of a table of explanations
    # The settings, and the uses such as "audit", that have no meaning for it.
    unsupported: ClassVar[tuple[str, ...]] = ()
    default_preset: ClassVar[str] = "paper"
    metrics: ClassVar[tuple[str, ...]] = METRICS
    compared_metrics: ClassVar[tuple[str, ...]] = ("auroc", "brier", "f1")
    # Those of a table of predictions that the metrics read. The first orders samples.
    score_columns: ClassVar[tuple[str, ...]] = ("probability", "predicted")

    # Reading

    @abstractmethod
    def read_like(
        self, column: pd.Series, metadata: pd.DataFrame, asked: Labelling, source: str
    ) -> Reading:
        """Read new samples' labels by this outcome's values, or those `asked` for."""

    @abstractmethod
    def labelling(self) -> Labelling:
        """Return the labelling that reads this outcome from its column."""

    def options_elsewhere(self) -> dict[str, str]:
        """Return the options that find it in a dataset that has a label of its own."""
        return {}

    def named_like(self, first: "Outcome", asked: Labelling) -> Self:
        """Take the names of the `first` study's values, where `asked` lists its own."""
        return self

    def renamed(self, names: Sequence[str]) -> Self:
        """Rename the positive and the negative class, if the outcome has those."""
        return self

    def checked_y(self, samples: int) -> Array:
        """Return `y` as integers, after checking that each sample has a class."""
        y, codes = np.asarray(self.y), range(len(self.names))
        if y.shape != (samples,):
            raise InputError(f"y needs one value for each of the {samples} samples.")
        if strange := [value for value in pd.unique(y) if value not in codes]:
            raise InputError(
                f"y has {listing(strange, 3)}. It takes 0 and 1, or with three or more "
                "`classes` the positions among those."
            )
        return y.astype(int, copy=False)

    @property
    def target(self) -> Array:
        """The values that the models are fitted to."""
        return np.log(self.y) if self.is_logged else self.y

    @property
    def regressand(self) -> Array:
        """One number for each sample, for a learner that takes no other target."""
        return self.target

    @property
    def guess(self) -> float:
        """The prediction of no model: the mean of `target`."""
        return float(self.target.mean())

    @property
    def columns(self) -> tuple[str, ...]:
        """The metadata columns that it is read from."""
        return (self.label,)

    def observed(self, y: Array, labels: Sequence[str] | None) -> Self:
        """Return the outcome with this `y`, read from `labels` if those are known."""
        return replace(self, y=y, _recorded=None)

    def take(self, rows: Array, labels: Sequence[str] | None = None) -> Self:
        return self.observed(self.y[rows], labels)

    @abstractmethod
    def absent(self) -> list[str]:
        """Return the classes that have no samples; for a constant, "differing"."""

    @abstractmethod
    def joined(self, studies: "Sequence[Outcome]") -> "tuple[Outcome, list[str]]":
        """Join the studies' outcomes, this being the first, and add any warnings."""

    def identity(self) -> list[Any]:
        """Return what a checksum must cover beside `y`."""
        return []

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """Return the outcome's entries in a manifest."""

    # Folds, shuffles and tests

    @property
    def strata(self) -> Array:
        """The classes or bins that folds are balanced over."""
        return self.y

    @property
    def whole_y(self) -> Array:
        """The values of `y`; for one class against the rest, each sample's class."""
        return self.y

    @property
    def bands(self) -> Array:
        """Each sample's class, or for a number its third of the samples."""
        return self.whole_y

    @property
    def sides(self) -> dict[str, Array]:
        """The samples of the positive and of the negative class, if it has those."""
        return {}

    def counts(self, rows: Array) -> dict[str, int]:
        """Return what a table says of these rows' outcome, beside their number."""
        return {"positives": int(self.y[rows].sum())}

    def splits(
        self, groups: Array | None, studies: Array | None, settings: Settings
    ) -> list[Split]:
        if studies is not None:
            return leave_one_study_out(self.strata, groups, studies)
        return cross_validation(self.strata, groups, settings)

    def shuffled(self, groups: Array | None, studies: Array | None, seed: int) -> Self:
        return replace(self, y=shuffle_labels(self.y, groups, seed, studies))

    def fewest_subjects(self, groups: Array | None) -> int:
        """Count the subjects of the smallest class."""
        return smaller_class(self.y, groups)

    def has_enough_subjects(self, bootstrap: Bootstrap) -> bool:
        """Tell whether this bootstrap counts enough pairs to claim signal."""
        return bootstrap.subjects >= FEWEST

    def bootstrap(self, plain: Bootstrap) -> Bootstrap:
        """Return a bootstrap of the same samples that compares them by this outcome."""
        return replace(plain, y=self.y)

    def binary_labels(self) -> list[Array]:
        """Return the 0/1 labels to test a column against."""
        return [part.y for part in self.parts.values()]

    def p_value(self, column: Array, studies: Array | None) -> float:
        """Test a column of numbers or categories for association with the outcome."""
        y = as_classes(self.y)
        if column.dtype == float:
            return float(rank_test(column, y, studies)[1])
        return category_test(column, y, studies)

    def balance(self, basis: Array, subjects: Array, cells: Array | None) -> Balance:
        """Test a basis for association, and find weights that adjust for it."""
        return Balance.fit(basis, self.y, subjects, cells)

    def linear(self, scores: Array) -> Array:
        """Put held-out scores on the scale at which a column is regressed out."""
        return logit(np.clip(scores, LEAST, 1 - LEAST))

    # Markers

    def subject_weights(self, subjects: Array, studies: Array | None) -> Array:
        """Return weights with which a subject counts once in each study and class."""
        return subject_weights(subjects, studies, self.y)

    def test_markers(
        self, x: Array, groups: Array | None, studies: Array | None, pairs: Array | None
    ) -> tuple[Array, Array]:
        """Return each column's `marker_score` and p-value."""
        if groups is None:
            aurocs, p_values = rank_test(x, self.y, studies)
        else:
            is_paired = pairs is not None
            aurocs, p_values = subject_rank_test(x, self.y, groups, studies, is_paired)
        cells = studies if pairs is None else pairs
        shuffled = ShuffledSum.of_ranks(x, self.y, groups, cells)
        return aurocs, shuffled.allowing_for_skew(p_values)

    def unexplained(
        self, basis: Array, subjects: Array, cells: Array | None
    ) -> Unexplained:
        """Return what a basis of confounders leaves of the outcome."""
        balance = self.balance(basis, subjects, cells)
        shares = subject_weights(subjects, self.y)
        misses = balance.weights / shares  # between a label and its fitted probability
        variances = misses * (1 - misses)
        return Unexplained(
            replace(balance, weights=shares * variances),
            (2 * self.y - 1) * balance.weights,
            shares**2 * variances,
            self.y,
        )

    def marker_columns(self, scores: Array, p_values: Array) -> dict[str, Array]:
        """Return the results of `test_markers` as a table's columns."""
        return {self.marker_score.name: scores, "p_value": p_values}

    def describe_markers(self, x: Array, is_present: Array) -> dict[str, Array]:
        """Return each column's median and prevalence, by class where there are two."""
        found = {}
        for name, rows in self.sides.items():
            found[f"median_{name}"] = np.median(x[rows], axis=0)
            found[f"prevalence_{name}"] = is_present[rows].mean(axis=0)
        return found

    def fold_changes(
        self, logs: Array, weights: Array, studies: Array | None
    ) -> dict[str, Array]:
        """Return each column's difference of mean `logs`, averaged over the studies."""
        changes = [
            class_difference(logs[rows], self.y[rows], weights[rows])
            for rows in with_both_classes(self.y, studies)
        ]
        return {"log2_fold_change": np.mean(changes, axis=0)}

    def association(self, values: Array) -> Association | None:
        """Describe how these numbers or categories differ with it, if figures can."""
        return None

    # Parts

    @property
    def parts(self) -> "dict[str, Outcome]":
        """The outcomes that get a model each, by name. A lone part has no name."""
        return {"": self}

    @property
    def tests(self) -> int:
        """The number of verdicts that share one significance level with this one."""
        return 1

    def combined(self, parts: Sequence[pd.DataFrame], margin: float) -> pd.DataFrame:
        """Combine each part's predictions for new samples into one table."""
        return parts[0]

    def deciding_parts(self, predictions: pd.DataFrame) -> list[str]:
        """Return, for each sample, the part whose model explains its prediction."""
        return [""] * len(predictions)

    def by_itself(self) -> Self:
        """Return a part as an outcome of its own, with folds of its own."""
        return self

    def supports(self, use: str) -> bool:
        """Tell whether a setting, or a use such as "audit", has a meaning for it."""
        return use not in self.unsupported

    def check_options(self, options: Iterable[str], remedy: str = "") -> None:
        """Refuse the options that have no meaning for it."""
        return

    def adapted(self, settings: Settings) -> Settings:
        """Return the settings for its learners, without what it has no use for."""
        return replace(settings, outcome_kind="binary")

    # Predictions

    def written(self, y: pd.Series) -> pd.Series:
        """Return these values as a table of predictions shows them."""
        return y

    def labels_written(self, y: pd.Series) -> dict[str, pd.Series]:
        """Return the columns that give new samples' labels beside their predictions."""
        return {"y": self.written(y)}

    def values(self, rows: Array | slice = slice(None)) -> dict[str, Array]:
        """Return these samples' outcome, as the columns of a run's tables."""
        return {"y": self.y[rows]}

    def margins(
        self, held_out: Array | None, groups: Array | None
    ) -> Margins | Baseline | None:
        """Fit what turns a model's values into forecasts, unless it has classes.

        Without `held_out` values of the training samples, it is that of guessing.
        """
        return None

    def column_of(self, values: Sequence[Any]) -> ExtensionArray:
        """Return values of `y` as a column in which some may be missing."""
        return pd.array(values, "Int64")

    def estimates(
        self, bootstrap: Bootstrap, repeats: Sequence[Sequence[Array]]
    ) -> dict[str, Estimate]:
        """Estimate each of `metrics`, averaged over `repeats` of `score_columns`."""
        return bootstrap.metrics(repeats)

    def fold_scores(self, rows: Array, columns: Sequence[Array]) -> dict[str, float]:
        """Return each of `metrics` for one fold's rows, without intervals."""
        return score(self.y[rows], *columns)

    def second_score(
        self, bootstrap: Bootstrap, repeats: Sequence[Array]
    ) -> dict[str, float]:
        """Return a score of how near predictions are to y. The measure only ranks."""
        return {"brier": bootstrap.brier(repeats)}

    def scores(
        self, bootstrap: Bootstrap, predictions: pd.DataFrame
    ) -> dict[str, Estimate]:
        """Return each metric of new samples' predictions."""
        columns = [predictions[name].to_numpy() for name in self.score_columns]
        return self.estimates(bootstrap, [columns])

    # Words

    @property
    def _spread(self) -> Array:
        """Values in any order, from which to count classes or take quartiles."""
        return self.y if self._recorded is None else self._recorded

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The name of each class in a sentence."""

    @property
    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """The number of samples in each class. A number has no classes."""

    @property
    @abstractmethod
    def wording(self) -> Wording:
        """The outcome's phrases for the terminal and the report."""

    @abstractmethod
    def calls(self, predictions: pd.DataFrame) -> str:
        """Return a sentence on what new samples were predicted to be."""
