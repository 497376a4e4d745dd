"""An outcome that is a number, and reading one from a column of text."""

import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from omicsgp.errors import InputError, in_words, listing, rounded
from omicsgp.gp.prediction import Margins
from omicsgp.options.settings import GPOptions, Settings, flag
from omicsgp.outcomes.labelling import Labelling, listed_values
from omicsgp.outcomes.measure import CONCORDANCE
from omicsgp.outcomes.outcome import Association, MarkerScore, Outcome, Reading, Wording
from omicsgp.stats.adjusted_tests import Unexplained
from omicsgp.stats.adjustment import Balance, NumberBalance, normal_scores
from omicsgp.stats.association import rank_correlation, subject_weights
from omicsgp.stats.intervals import Bootstrap, Estimate
from omicsgp.stats.number_metrics import (
    NUMBER_METRICS,
    number_metrics,
    weighted_number_metrics,
)
from omicsgp.stats.shuffled_sums import ShuffledSum
from omicsgp.stats.splits import (
    Split,
    as_classes,
    cross_validation,
    leave_one_study_out,
    most_folds,
    quantile_bins,
    smaller_class,
)
from omicsgp.utils.aggregates import RUN, smooth_quantiles
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import ambiguous_mark, has_no_class, matcher, parse_number

NO_VALUE = "no value of the outcome"
# What labs type for a missing number, beyond the words for a missing label.
_NO_NUMBER = re.compile(
    r"\.|n\.?[ad]\.?|none|not (measured|recorded|done|determined)", re.IGNORECASE
)
_CODE = re.compile(r"-1|-9|-?(9{2,}(\.9+)?|8{3,}|7{3,})")

SKEWED = 2
MOST_BINS = 5  # over which folds are balanced
QUARTILES = np.linspace(0, 1, 5)
MEANINGLESS = (
    *("samplers", "graphs", "rules", "recalibrate", "threshold_metric", "max_nodes"),
    *("cost_fp", "cost_fn", "prevalence", "borrow", *vars(GPOptions())),
)


def _is_blank(cell: str) -> bool:
    return has_no_class(cell) or bool(_NO_NUMBER.fullmatch(cell.strip()))


def _listed_cells(cells: pd.Series) -> str:
    shown = [f"{cell!r} for {sample!r}" for sample, cell in cells.head(3).items()]
    return ", ".join(shown) + (f" and {len(cells) - 3} more" if len(cells) > 3 else "")


def _is_missing_code(numbers: pd.Series) -> pd.Series:
    """Tell which numbers are codes for missing, such as a 999 far from the others."""
    may_be = numbers.map(lambda number: bool(_CODE.fullmatch(f"{number:.10g}")))
    low, high = numbers[~may_be].min(), numbers[~may_be].max()
    is_far = (numbers > 2 * high - low) | (numbers < 2 * low - high)
    is_lone_negative = (low >= 0) & (numbers < min(low - 2, 0))
    return may_be & (is_far | is_lone_negative)


def _refuse_words(stray: pd.Series, known: pd.Series, place: str) -> InputError:
    words = list(dict.fromkeys(stray.str.strip()))
    remedy = (
        "Write plain numbers, or leave those out with --missing "
        f"{shlex.quote(','.join(words[:5]))}."
    )
    if len(stray) == len(known):
        remedy = (
            "Write plain numbers. For words, list them in rising order with --order, "
            "or use --label."
        )
    return InputError(
        f"The {place} has cells that are no number: {_listed_cells(stray)}. {remedy}"
    )


def numbers_in(
    column: pd.Series, place: str, must_be_positive: bool
) -> list[float | str]:
    """Return each row's number, or the reason why it has none."""
    is_blank = column.map(_is_blank).to_numpy(bool)
    known = column[~is_blank]
    if doubtful := ambiguous_mark(list(known), ","):
        raise InputError(
            f"In the {place}, the comma of {doubtful!r} could mark decimals or "
            "thousands. Write the numbers without commas."
        )
    # Beside 850.5, the comma of 1,200.5 or of 1,200 groups thousands.
    has_points = known.str.contains(r"\.\d+$").any()
    numbers = known.map(
        lambda cell: parse_number(cell, "point") if has_points else None
    )
    numbers = numbers.astype(float).where(
        numbers.notna(), known.map(parse_number).astype(float).to_numpy()
    )
    if (is_stray := numbers.isna().to_numpy()).any():
        raise _refuse_words(known[is_stray], known, place)
    if len(known) and len(codes := known[_is_missing_code(numbers).to_numpy()]):
        raise InputError(
            f"The {place} has {_listed_cells(codes)}, far from its other values. If "
            "that is a code for no value, give "
            f"--missing={shlex.quote(codes.iloc[0].strip())}. If it is a true one, "
            "change its last digit."
        )
    if must_be_positive and len(low := known[(numbers <= 0).to_numpy()]):
        raise InputError(
            f"--log-outcome needs numbers above 0, and the {place} has "
            f"{_listed_cells(low)}. Leave the option out, or those samples with "
            "--where."
        )
    values = np.full(len(column), NO_VALUE, object)
    values[~is_blank] = numbers.tolist()
    return values.tolist()


def positions_in(column: pd.Series, order: Sequence[str]) -> list[float | str]:
    """Return each row's place among the ordered words, or why it has none."""
    key = matcher(column, order)
    position = {key(word): float(k) for k, word in enumerate(order)}

    def reason(cell: str) -> str:
        return NO_VALUE if _is_blank(cell) else f"{listing([cell])} is not in --order"

    return [position.get(key(cell), reason(cell)) for cell in column]


def _skewness(values: Array) -> float:
    centred = values - values.mean()
    return np.mean(centred**3) / np.mean(centred**2) ** 1.5


def _suits_logs(y: Array) -> bool:
    """Tell whether the numbers are very skewed, and their logs far less so."""
    return y.min() > 0 and _skewness(y) > max(SKEWED, 2 * abs(_skewness(np.log(y))))


def check_has_meaning(options: Iterable[str]) -> None:
    if refused := [name for name in options if name in MEANINGLESS]:
        raise InputError(
            f"{flag(refused[0])} has no meaning for a number. Leave it out."
        )


@dataclass(frozen=True, repr=False)
class Continuous(Outcome):
    """An outcome that is a number. y keeps its units even if models fit its log."""

    order: tuple[str, ...] = ()  # the words that 0, 1, 2 stand for

    measure = CONCORDANCE
    kind = "number"
    marker_score = MarkerScore("spearman", "rank correlation", 0, 2)
    option = "--outcome"
    noun = "outcome"
    change_column = "change"
    unsupported = (*MEANINGLESS, "audit", "class_names")
    default_preset = "recommended"
    metrics = tuple(NUMBER_METRICS)
    compared_metrics = ("concordance", "r2")
    score_columns = ("predicted", "low", "high")

    @classmethod
    def read(cls, column: pd.Series, labelling: Labelling, source: str) -> Reading:
        order = listed_values(labelling.order, column, "--order", source)
        if len(set(order)) < len(order) or (order and labelling.log_outcome):
            raise InputError("--order takes each word once, and no --log-outcome.")
        outcome = cls(
            column.name, np.empty(0), tuple(order), is_logged=labelling.log_outcome
        )
        values = outcome._values(column, source)
        y = np.array([value for value in values if not isinstance(value, str)])
        if len(set(y)) == 2:
            raise InputError(
                f"The column {column.name!r} of {source} has only two values. Give "
                f"--label {shlex.quote(column.name)} in place of --outcome, with "
                "--positive."
            )
        warnings = []
        is_plain = len(set(y)) > 2 and not order and not outcome.is_logged
        if is_plain and _suits_logs(y):
            warnings.append(
                f"{column.name!r} is very skewed, so a few large values will dominate "
                "the fit. Consider --log-outcome."
            )
        return Reading(outcome, values, warnings)

    def _values(self, column: pd.Series, source: str) -> list[float | str]:
        if self.order:
            return positions_in(column, self.order)
        return numbers_in(column, f"column {column.name!r} of {source}", self.is_logged)

    def read_like(
        self, column: pd.Series, metadata: pd.DataFrame, asked: Labelling, source: str
    ) -> Reading:
        """Read new samples' outcomes. --order may respell the ordered words."""
        if asked.positive or asked.negative or asked.classes:
            raise InputError(
                "The model predicts a number. Name its column with --outcome, and no "
                "classes."
            )
        if asked.order and len(asked.order) != len(self.order):
            raise InputError(
                f"The model was fitted with {len(self.order)} words in --order."
            )
        if asked.log_outcome and not self.is_logged:
            raise InputError(
                "The model was fitted without --log-outcome. Leave it out."
            )
        outcome = replace(
            self,
            label=column.name,
            y=np.empty(0),
            order=tuple(asked.order or self.order),
        )
        return Reading(outcome, outcome._values(column, source), [])

    def checked_y(self, samples: int) -> Array:
        y = pd.to_numeric(np.ravel(self.y), "coerce").astype(float)
        if np.shape(self.y) != (samples,) or not np.isfinite(y).all():
            raise InputError(
                f"y needs a finite number for each of the {samples} samples."
            )
        if self.is_logged and (y <= 0).any():
            raise InputError("log_outcome needs every y above 0.")
        return y

    def absent(self) -> list[str]:
        return [] if len(set(self.y)) > 1 else ["differing"]

    def joined(self, studies: Sequence[Outcome]) -> tuple[Outcome, list[str]]:
        def scale(study: Outcome) -> list[Any]:
            return [study.record().get(name) for name in ("order", "log_outcome")]

        if any(scale(study) != scale(self) for study in studies):
            raise InputError("The studies' outcomes differ in kind. Read each alike.")
        warnings = []
        if max(study.y.min() for study in studies) > min(
            study.y.max() for study in studies
        ):
            warnings.append(
                f"the ranges of {self.label!r} in some studies do not overlap. Check "
                "that they have one unit."
            )
        return replace(self, y=np.concatenate([study.y for study in studies])), warnings

    def labelling(self) -> Labelling:
        return Labelling(self.label, continuous=True, order=self.order)

    def options_elsewhere(self) -> dict[str, str]:
        return {"outcome": self.label}

    def named_like(self, first: Outcome, asked: Labelling) -> Self:
        order = first.labelling().order
        is_listed_alike = asked.order and len(order) == len(self.order)
        return replace(self, order=tuple(order)) if is_listed_alike else self

    def identity(self) -> list[Any]:
        return [[self.order, self.is_logged]]

    def record(self) -> dict[str, Any]:
        return {
            "class_names": [],
            "quartiles": self._quartiles.tolist(),
            "order": list(self.order),
            "log_outcome": self.is_logged,
        }

    @property
    def _quartiles(self) -> Array:
        """The ends and the quartiles, smoothed so that none is one sample's value."""
        if self._recorded is not None:
            return self._recorded
        smoothed = smooth_quantiles(self.y[:, None], QUARTILES)[:, 0]
        return np.where(np.isnan(smoothed), self.y.mean(), smoothed)

    @property
    def strata(self) -> Array:
        return quantile_bins(self.y, 4)

    @property
    def bands(self) -> Array:
        return np.searchsorted(np.quantile(self.y, [1 / 3, 2 / 3]), self.y)

    def counts(self, rows: Array) -> dict[str, int]:
        return {}

    def splits(
        self, groups: Array | None, studies: Array | None, settings: Settings
    ) -> list[Split]:
        """Return folds balanced over as many quantiles as the samples allow."""
        if studies is not None:
            try:
                return leave_one_study_out(self.y, groups, studies)
            except InputError:
                raise InputError(
                    f"{self.label!r} must vary within a study to be scored there, and "
                    "within the other studies to train on. Check the column of --study."
                ) from None
        for bins in range(MOST_BINS, 2, -1):
            with suppress(InputError):
                if (
                    smaller_class(strata := quantile_bins(self.y, bins), groups)
                    >= settings.folds
                ):
                    return cross_validation(strata, groups, settings)
        halves = as_classes(self.y)
        folds = most_folds(halves, groups, settings, settings.folds)
        if folds == settings.folds:
            return cross_validation(halves, groups, settings)
        raise InputError(
            f"Cannot make {settings.folds} folds that each test high and low values of "
            f"{self.label!r}. {f'Use --folds {folds}.' if folds else 'Add samples.'}"
        )

    def binary_labels(self) -> list[Array]:
        return [as_classes(self.y)]

    def balance(self, basis: Array, subjects: Array, cells: Array | None) -> Balance:
        return NumberBalance.fit(basis, self.y, subjects, cells)

    def linear(self, scores: Array) -> Array:
        return normal_scores(scores)

    def subject_weights(self, subjects: Array, studies: Array | None) -> Array:
        return subject_weights(subjects, studies)

    def test_markers(
        self, x: Array, groups: Array | None, studies: Array | None, pairs: Array | None
    ) -> tuple[Array, Array]:
        cells = studies if pairs is None else pairs
        correlations, p_values = rank_correlation(x, self.y, cells, groups)
        shuffled = ShuffledSum.of_ranks(x, self.y, groups, cells)
        return correlations, shuffled.allowing_for_skew(p_values)

    def unexplained(
        self, basis: Array, subjects: Array, cells: Array | None
    ) -> Unexplained:
        return Unexplained.of_number(normal_scores(self.y), basis, subjects, cells)

    def describe_markers(self, x: Array, is_present: Array) -> dict[str, Array]:
        return {"median": np.median(x, axis=0), "prevalence": is_present.mean(axis=0)}

    def fold_changes(
        self, logs: Array, weights: Array, studies: Array | None
    ) -> dict[str, Array]:
        return {}

    def column_of(self, values: Sequence[float | None]) -> ExtensionArray:
        return pd.array(values, "Float64")

    def association(self, values: Array) -> Association | None:
        if values.dtype == float:
            is_known = ~np.isnan(values)
            (rho,), _ = rank_correlation(values[is_known], self.y[is_known])
            return None if np.isnan(rho) else Association(correlation=float(rho))
        by_value = pd.Series(self.y).groupby(values)
        means = by_value.mean()[by_value.size() >= RUN]
        if len(means) < 2:
            return None
        return Association(by_value.ngroups, means=(means.min(), means.max()))

    def check_options(self, options: Iterable[str], remedy: str = "") -> None:
        check_has_meaning(options)

    def adapted(self, settings: Settings) -> Settings:
        adapted = settings.for_kind(self.kind)
        self.check_options(adapted.changes())
        return adapted

    def estimates(
        self, bootstrap: Bootstrap, repeats: Sequence[Sequence[Array]]
    ) -> dict[str, Estimate]:
        return number_metrics(bootstrap, repeats, self.is_logged)

    def margins(self, held_out: Array | None, groups: Array | None) -> Margins:
        if held_out is None:
            return Margins.of_mean(self.target, self.is_logged, groups)
        return Margins.fit(self.target - held_out, self.is_logged, groups)

    def fold_scores(self, rows: Array, columns: Sequence[Array]) -> dict[str, float]:
        return self._plain_scores(self.y[rows], columns)

    def _plain_scores(self, y: Array, columns: Sequence[Array]) -> dict[str, float]:
        found = weighted_number_metrics(
            y, columns, np.ones((1, len(y))), self.is_logged
        )
        return dict(zip(self.metrics, found[:, 0].tolist(), strict=True))

    def second_score(
        self, bootstrap: Bootstrap, repeats: Sequence[Array]
    ) -> dict[str, float]:
        each = [
            self._plain_scores(bootstrap.y[rows], [predicted[rows]] * 3)["r2"]
            for predicted in repeats
            for rows in bootstrap.parts
        ]
        return {"r2": float(np.mean(each))}

    @property
    def names(self) -> tuple[str, ...]:
        return f"high {self.label}", f"low {self.label}"

    @property
    def sizes(self) -> dict[str, int]:
        return {}

    @property
    def wording(self) -> Wording:
        _, low, median, high, _ = map(rounded, self._quartiles)
        spread = f"half with {self.label} from {low} to {high}"
        counts, method = [f"{spread}, median {median}"], ""
        if self._recorded is None:  # for the analyst, who must notice a code like 999
            ends = f"{rounded(self.y.min())} to {rounded(self.y.max())}"
            counts = [f"{self.label} from {ends}, median {rounded(np.median(self.y))}"]
        if self.order:
            steps = in_words(f"{word} = {k}" for k, word in enumerate(self.order))
            counts.append(f"ordered as {steps}")
            method = f"The outcome was coded as {steps}. "
        if self.is_logged:
            counts.append("its log is fitted")
            method = "The log of the outcome was fitted, and R² is that of the logs. "
        return Wording(
            task=f"predict {self.label}",
            size=spread,
            counts=counts,
            trained="{model} for {label}",
            method=(
                f"{method}Each 90% prediction interval adds the 5th and 95th "
                "percentiles of the errors on training subjects that were left out in "
                "turn, widened where subjects are few or repeated."
            ),
            metrics={
                "concordance": "concord.",
                "r2": "R²",
                "mae": "MAE",
                "coverage": "cover.",
            },
            more_metrics={"rmse": "RMSE", "spearman": "Spearman"},
            question=self.label,
            null="there is no relation",
            side="half",
            alike="lie close in the outcome",
            score="outcome's log" if self.is_logged else "outcome",
        )

    def calls(self, predictions: pd.DataFrame) -> str:
        low, high = map(rounded, predictions["predicted"].quantile([0, 1]))
        return (
            f"The predicted {self.label} of {len(predictions)} samples is from {low} "
            f"to {high}."
        )
