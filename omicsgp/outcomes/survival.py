"""An outcome that is a time to an event, which is censored for some samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy.special import ndtri

from omicsgp.errors import InputError, in_words, rounded
from omicsgp.gp.cox import Baseline
from omicsgp.options.settings import Settings, flag
from omicsgp.outcomes.continuous import MEANINGLESS
from omicsgp.outcomes.follow_up import event_column, follow_up_in, split_event
from omicsgp.outcomes.labelling import Labelling
from omicsgp.outcomes.measure import CONCORDANCE
from omicsgp.outcomes.outcome import MarkerScore, Outcome, Reading, Wording
from omicsgp.stats import survival_metrics
from omicsgp.stats.adjusted_tests import Unexplained
from omicsgp.stats.adjustment import Balance, NumberBalance, normal_scores
from omicsgp.stats.association import subject_weights
from omicsgp.stats.intervals import FEWEST, Bootstrap, Estimate, Z, averaged
from omicsgp.stats.shuffled_sums import ShuffledSum
from omicsgp.stats.significance import shuffle_labels
from omicsgp.stats.splits import (
    Split,
    as_classes,
    cross_validation,
    leave_one_study_out,
    most_folds,
)
from omicsgp.stats.survival import (
    FOLLOW_UP,
    KaplanMeier,
    as_follow_up,
    cox_by_column,
    harrell,
    martingale_residuals,
    score_test,
)
from omicsgp.stats.survival_metrics import SurvivalBootstrap
from omicsgp.utils.aggregates import smooth_quantiles
from omicsgp.utils.arrays import Array, Standardizer

ROUND = np.array([1, 1.2, 1.5, 2, 2.4, 3, 3.6, 4, 5, 6, 8, 10])  # times a power of ten
INTEGRATED, CURVE_POINTS = 10, 41
FEWEST_FOLLOWED = 5  # samples, at a horizon


def _round_down(time: float) -> float:
    """Return a time of two significant digits, which is no one sample's."""
    unit = 10.0 ** (np.floor(np.log10(time)) - 1) if time > 0 else 1.0
    return float(f"{np.floor(time / unit + 1e-9) * unit:.2g}")


def _last_followed(y: Array) -> float:
    """Return the last time at which a horizon has enough samples without the event."""
    order = np.lexsort((~y["event"], y["time"]))
    time, is_event = (
        y[name][order][-min(FEWEST_FOLLOWED, len(y))] for name in ("time", "event")
    )
    return float(np.nextafter(time, 0) if is_event else time)


def _default_horizon(y: Array) -> str:
    """Return a round time near the median event, with events before it."""
    events = y["time"][y["event"]]
    middle = float(np.median(events)) or float(y["time"].mean())
    times = np.outer(
        10.0 ** (np.floor(np.log10(middle)) + np.arange(-1, 1)), ROUND
    ).ravel()
    usable = times[(times <= _last_followed(y)) & (times >= events.min())]
    if not len(usable):
        return f"{middle:.2g}"
    return f"{usable[np.abs(np.log(usable / middle)).argmin()]:g}"


class _CoxBalance(NumberBalance):
    """An adjustment that regresses a basis out of the scores alone."""

    def weighted(self, bootstrap: Bootstrap) -> Bootstrap:
        return replace(bootstrap, weights=self.weights)


@dataclass(frozen=True, repr=False)
class Survival(Outcome):
    """A time to an event. Its y is the martingale residual, which orders by risk.

    Models are fitted to `follow_up`, which has each sample's `event` and `time`.
    """

    follow_up: Array = field(default_factory=lambda: np.empty(0, FOLLOW_UP))
    event: str = ""  # as in --event
    horizons: tuple[str, ...] = ()  # as they were typed
    integrated: tuple[float, ...] = ()  # the times of the integrated Brier score
    recorded: tuple[int, float | None] | None = (
        None  # a manifest's events and follow-up
    )

    measure = CONCORDANCE
    kind = "time"
    marker_score = MarkerScore("log_hazard_ratio", "log hazard ratio", 0, 2)
    repeated_test = "Cox score, weighted by subject"
    option = "--event"
    noun = "outcome"
    change_column = "change"
    unsupported = (*MEANINGLESS, "audit", "class_names")
    default_preset = "recommended"
    compared_metrics = ("concordance", "integrated_brier")
    score_columns = ("score",)

    @property
    def metrics(self) -> tuple[str, ...]:  # type: ignore[override]
        by_time = (f"{name}_{t}" for t in self.horizons for name in ("auroc", "brier"))
        return "concordance", "integrated_brier", *by_time

    # Reading

    @classmethod
    def read(
        cls, column: pd.Series, metadata: pd.DataFrame, asked: Labelling, source: str
    ) -> Reading:
        outcome = cls(column.name, np.empty(0), horizons=tuple(asked.horizon))
        return outcome.read_like(column, metadata, asked, source)

    def read_like(
        self, column: pd.Series, metadata: pd.DataFrame, asked: Labelling, source: str
    ) -> Reading:
        if asked.stated or asked.negative or asked.continuous:
            raise InputError(
                "The model predicts a time to an event. Name its columns with --time "
                "and --event."
            )
        event = asked.event or self.event
        events, (_, values) = event_column(event, metadata, source), split_event(event)
        outcome = replace(
            self, label=column.name, event=f"{events.name}={','.join(values)}"
        )
        return Reading(outcome, follow_up_in(column, events, values, source), [])

    def labelling(self) -> Labelling:
        return Labelling(self.label, event=self.event)

    def options_elsewhere(self) -> dict[str, str]:
        return {"time": self.label, "event": self.event}

    @property
    def columns(self) -> tuple[str, ...]:
        return self.label, split_event(self.event)[0]

    def checked_y(self, samples: int) -> Array:
        if len(self.follow_up) != samples:
            raise InputError(
                f"Each of the {samples} samples needs a time and an event."
            )
        return self.y

    @property
    def target(self) -> Array:
        return self.follow_up

    @property
    def regressand(self) -> Array:
        return self.y

    @property
    def guess(self) -> float:
        return 0.0

    def _with(self, follow_up: Array) -> Self:
        y = martingale_residuals(follow_up)
        return replace(self, y=y, follow_up=follow_up, recorded=None)

    def observed(self, y: Array, labels: Sequence[str] | None) -> Self:
        """Take each sample's (time, event). A cohort with `labels` is checked too."""
        if not y.dtype.names:
            y = as_follow_up(*np.reshape(y, (-1, 2)).T)
        outcome = self._with(y)
        return outcome if labels is None else outcome._checked()

    def _checked(self) -> Self:
        """Settle the horizons, and refuse a cohort that cannot show a risk at them."""
        y = self.follow_up
        if (events := int(y["event"].sum())) < FEWEST:
            raise InputError(
                f"Only {events} of the {len(y)} usable samples have the event "
                f"({self.event}), and at least {FEWEST} are needed."
            )
        if not np.ptp(y["time"]):
            raise InputError(f"Every sample has the same {self.label!r}. Use --label.")
        horizons, last = self.horizons or (_default_horizon(y),), _last_followed(y)
        first = y["time"][y["event"]].min()
        for name in self.horizons:
            if not first <= float(name) <= last:
                why = "no event has happened"
                if float(name) > last:
                    why = f"fewer than {FEWEST_FOLLOWED} samples are still followed"
                raise InputError(
                    f"At the horizon {name}, {why}. Give one in the unit of "
                    f"{self.label!r}, such as --horizon {_default_horizon(y)}."
                )
        ends = np.minimum(smooth_quantiles(y["time"][:, None], [0.1, 0.8])[:, 0], last)
        times = np.unique(
            np.linspace(_round_down(ends[0]), _round_down(ends[1]), INTEGRATED)
        )
        return replace(
            self, horizons=horizons, integrated=self.integrated or tuple(times.tolist())
        )

    def take(self, rows: Array, labels: Sequence[str] | None = None) -> Self:
        return self._with(self.follow_up[rows])

    def absent(self) -> list[str]:
        return [] if self.follow_up["event"].any() else ["uncensored"]

    def joined(self, studies: Sequence[Outcome]) -> tuple[Outcome, list[str]]:
        alike = [study for study in studies if isinstance(study, Survival)]
        if len(alike) < len(studies):
            raise InputError("The studies' outcomes differ in kind. Read each alike.")
        spans = [study.follow_up["time"].mean() for study in alike]
        warnings = []
        if max(spans) > 6 * min(spans):
            warnings.append(
                f"{self.label!r} is over six times as long in one study as in another. "
                "Check that they have one unit."
            )
        horizons = (
            self.horizons if all(s.horizons == self.horizons for s in alike) else ()
        )
        whole = replace(self, horizons=horizons, integrated=())
        if all(study.integrated == self.integrated for study in alike):
            whole = replace(whole, integrated=self.integrated)
        return whole._with(
            np.concatenate([s.follow_up for s in alike])
        )._checked(), warnings

    def identity(self) -> list[Any]:
        return [[self.follow_up.tolist(), self.horizons, self.integrated]]

    @property
    def events(self) -> int:
        """The number of samples that had the event."""
        return self.recorded[0] if self.recorded else int(self.follow_up["event"].sum())

    @property
    def median_follow_up(self) -> float | None:
        """The reverse Kaplan-Meier median to two digits, if enough are censored."""
        if self.recorded:
            return self.recorded[1]
        median = KaplanMeier.fit(self.follow_up, of_censoring=True).median
        return None if np.isnan(median) else float(f"{median:.2g}")

    def record(self) -> dict[str, Any]:
        return {
            "class_names": [],
            "event": self.event,
            "events": self.events,
            "median_follow_up": self.median_follow_up,
            "horizons": list(self.horizons),
            "integrated": list(self.integrated),
        }

    # Folds, shuffles and tests

    @property
    def strata(self) -> Array:
        return as_classes(self.follow_up)

    @property
    def bands(self) -> Array:
        return np.searchsorted(np.quantile(self.y, [1 / 3, 2 / 3]), self.y)

    def counts(self, rows: Array) -> dict[str, int]:
        return {"events": int(self.follow_up["event"][rows].sum())}

    def splits(
        self, groups: Array | None, studies: Array | None, settings: Settings
    ) -> list[Split]:
        """Return folds that share out the events, or if few are censored, the risks."""
        if studies is not None:
            return leave_one_study_out(self.y, groups, studies)
        for strata in (self.strata, as_classes(self.y)):
            has_enough = self.fewest_subjects(groups) >= settings.folds
            if (
                has_enough
                and most_folds(strata, groups, settings, settings.folds)
                == settings.folds
            ):
                return cross_validation(strata, groups, settings)
        events = self.fewest_subjects(groups)
        folds = most_folds(self.strata, groups, settings, min(events, settings.folds))
        raise InputError(
            f"Cannot make {settings.folds} folds that each test an event: {events} "
            f"subjects have one. {f'Use --folds {folds}.' if folds else 'Add samples.'}"
        )

    def shuffled(self, groups: Array | None, studies: Array | None, seed: int) -> Self:
        distinct, codes = np.unique(self.follow_up, return_inverse=True)
        return self._with(distinct[shuffle_labels(codes, groups, seed, studies)])

    def fewest_subjects(self, groups: Array | None) -> int:
        is_event = self.follow_up["event"]
        return int(is_event.sum()) if groups is None else len(set(groups[is_event]))

    def bootstrap(self, plain: Bootstrap) -> Bootstrap:
        given: dict[str, Any] = {f.name: getattr(plain, f.name) for f in fields(plain)}
        given |= {"y": self.y, "follow_up": self.follow_up}
        return SurvivalBootstrap(**given)

    def binary_labels(self) -> list[Array]:
        return [self.strata, as_classes(self.y)]

    def balance(self, basis: Array, subjects: Array, cells: Array | None) -> Balance:
        """Test a basis by Cox's score test. The weights add up to the events left."""
        plain = NumberBalance.fit(basis, self.y, subjects, cells)
        shares = subject_weights(subjects, self.follow_up["time"])
        p_value = score_test(basis, self.follow_up, shares, cells)
        weights = 2 * plain.weights * self.follow_up["event"].mean()
        return _CoxBalance(basis, plain.cells, weights, p_value)

    def linear(self, scores: Array) -> Array:
        return normal_scores(scores)

    # Markers

    def subject_weights(self, subjects: Array, studies: Array | None) -> Array:
        return subject_weights(subjects, studies)

    def test_markers(
        self, x: Array, groups: Array | None, studies: Array | None, pairs: Array | None
    ) -> tuple[Array, Array]:
        """Fit a Cox model to each column's standardised normal scores."""
        weights = (
            np.ones(len(x)) if groups is None else subject_weights(groups, studies)
        )
        scores = normal_scores(x)
        scores = Standardizer.fit(scores).apply(scores)
        cells = studies if pairs is None else pairs
        slopes, p_values = cox_by_column(scores, self.follow_up, weights, cells)
        residuals = martingale_residuals(self.follow_up, weights, cells)
        shuffled = ShuffledSum.of(scores, residuals, groups, cells)
        # Cox's information nears zero if a rare feature's few samples leave early.
        p_values = np.maximum(p_values, shuffled.normal_p_values)
        return slopes, shuffled.allowing_for_skew(p_values)

    def marker_columns(self, scores: Array, p_values: Array) -> dict[str, Array]:
        """Add the hazard ratio, with the interval that agrees with its score test."""
        z = np.maximum(-ndtri(np.maximum(p_values, 1e-300) / 2), 1e-9)
        half = np.where(p_values < 1, np.minimum(Z * np.abs(scores) / z, 20), np.nan)
        ends = {"": scores, "_low": scores - half, "_high": scores + half}
        ratios = {f"hazard_ratio{end}": np.exp(x) for end, x in ends.items()}
        return super().marker_columns(scores, p_values) | ratios

    def unexplained(
        self, basis: Array, subjects: Array, cells: Array | None
    ) -> Unexplained:
        return Unexplained.of_number(self.y, basis, subjects, cells)

    def describe_markers(self, x: Array, is_present: Array) -> dict[str, Array]:
        return {"median": np.median(x, axis=0), "prevalence": is_present.mean(axis=0)}

    def fold_changes(
        self, logs: Array, weights: Array, studies: Array | None
    ) -> dict[str, Array]:
        return {}

    # Predictions

    def check_options(self, options: Iterable[str], remedy: str = "") -> None:
        if refused := [name for name in options if name in MEANINGLESS]:
            raise InputError(
                f"{flag(refused[0])} has no meaning for a time to an event, which has "
                "no classes to balance or to call. Leave it out."
            )

    def adapted(self, settings: Settings) -> Settings:
        adapted = settings.for_kind(self.kind)
        self.check_options(adapted.changes())
        return adapted

    def margins(self, held_out: Array | None, groups: Array | None) -> Baseline:
        stated = [*map(float, self.horizons), *self.integrated]
        last = _round_down(_last_followed(self.follow_up))
        times = np.union1d(np.linspace(0, last, CURVE_POINTS), stated)
        scores = np.zeros(len(self.y)) if held_out is None else held_out
        named = self.horizons, self.integrated
        return Baseline.fit(scores, self.follow_up, groups, times, named)

    def values(self, rows: Array | slice = slice(None)) -> dict[str, Array]:
        y = self.follow_up[rows]
        return {"time": y["time"], "event": y["event"].astype(int)}

    def column_of(self, values: Sequence[Any]) -> ExtensionArray:
        return pd.Series(list(values), dtype=object).array

    def labels_written(self, y: pd.Series) -> dict[str, pd.Series]:
        return {
            "time": y.str[0].astype("Float64"),
            "event": y.str[1].astype("boolean").astype("Int64"),
        }

    def _metrics(self, y: Array, columns: Sequence[Array], weights: Array) -> Array:
        """Return `metrics` from the scores, the horizons' risks and any later ones."""
        score, *risks = columns
        later = risks[len(self.horizons) :]
        found = [
            harrell(y, score, weights),
            survival_metrics.integrated_brier(
                y, later, self.integrated if later else (), weights
            ),
        ]
        for name, risk in zip(self.horizons, risks, strict=False):
            found.append(survival_metrics.auroc(y, score, float(name), weights))
            found.append(survival_metrics.brier(y, risk, float(name), weights))
        return np.array(found)

    def estimates(
        self, bootstrap: Bootstrap, repeats: Sequence[Sequence[Array]]
    ) -> dict[str, Estimate]:
        assert isinstance(bootstrap, SurvivalBootstrap)

        def of_one_repeat(
            rows: Array, weights: Array, repeat: Sequence[Array]
        ) -> Array:
            return self._metrics(
                bootstrap.follow_up[rows], [x[rows] for x in repeat], weights
            )

        estimates = bootstrap.estimates(averaged(of_one_repeat, repeats))
        found = {
            name: e.clipped() for name, e in zip(self.metrics, estimates, strict=True)
        }
        return found | {
            "concordance": found["concordance"].with_width(2 * bootstrap.subjects)
        }

    def fold_scores(self, rows: Array, columns: Sequence[Array]) -> dict[str, float]:
        found = self._metrics(self.follow_up[rows], columns, np.ones((1, len(rows))))
        return dict(zip(self.metrics, found[:, 0].tolist(), strict=True))

    def second_score(
        self, bootstrap: Bootstrap, repeats: Sequence[Array]
    ) -> dict[str, float]:
        return {}

    def scores(
        self, bootstrap: Bootstrap, predictions: pd.DataFrame
    ) -> dict[str, Estimate]:
        names = ("score", *(f"risk_{name}" for name in self.horizons))
        found = self.estimates(bootstrap, [[predictions[n].to_numpy() for n in names]])
        del found["integrated_brier"]  # the table has too few times for it
        return found

    # Words

    @property
    def names(self) -> tuple[str, ...]:
        return "an early event", "a late event or none"

    @property
    def sizes(self) -> dict[str, int]:
        return {}

    @property
    def wording(self) -> Wording:
        size = f"{self.events} with the event"
        if self.median_follow_up is not None:
            size += f", over a median follow-up of {rounded(self.median_follow_up, 2)}"
        first = self.horizons[0]
        return Wording(
            task=f"predict the time to {self.event}",
            size=size,
            counts=[
                f"{size} ({self.event}); any other value counts as censored",
                f"risk is stated at {self.label} {in_words(self.horizons)}",
            ],
            trained="{model} for the time to an event, in {label}",
            method=(
                f"The event was {self.event}, and any other value, a competing cause "
                "too, counted as censored. Risks come from Breslow's baseline hazard "
                "of the scores of training subjects that were left out in turn. "
            ),
            metrics={
                "concordance": "concord.",
                "integrated_brier": "int. Brier",
                f"auroc_{first}": f"AUROC {first}",
                f"brier_{first}": f"Brier {first}",
            },
            more_metrics={},
            question=f"the time to {self.event}",
            null="there is no relation",
            side="half",
            alike="share their event",
            score="log hazard ratio",
        )

    def calls(self, predictions: pd.DataFrame) -> str:
        low, high = predictions[f"risk_{self.horizons[0]}"].quantile([0, 1])
        return (
            f"The predicted risk of {len(predictions)} samples, by {self.label} "
            f"{self.horizons[0]}, is from {low:.0%} to {high:.0%}."
        )
