"""An outcome of three or more classes, each of which is fitted against the rest."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from omicsgp.errors import InputError, counted, in_words, listing
from omicsgp.options.settings import Settings, flag
from omicsgp.outcomes.binary import Binary, name_class
from omicsgp.outcomes.labelling import Labelling, listed_values
from omicsgp.outcomes.outcome import OTHER_CLASSES, Outcome, Reading, Wording
from omicsgp.stats.intervals import Bootstrap, Estimate
from omicsgp.stats.multiclass import LEAST, class_metrics
from omicsgp.stats.splits import Split, most_folds, scored_studies
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import (
    fold_text,
    has_no_class,
    is_missing,
    matcher,
    parse_number,
    tally,
)

MOST_CLASSES = 20
MOST_NAMED = 5  # in a question
# The most probable class is called, so there is no threshold to set or to move.
MEANINGLESS = (
    "prevalence",
    "cost_fp",
    "cost_fn",
    "threshold_metric",
    "borrow",
    "rules",
)


def _check_not_continuous(counts: dict[str, int], place: str) -> None:
    are_numbers = all(parse_number(value) is not None for value in counts)
    are_many = len(counts) > min(MOST_CLASSES, max(sum(counts.values()) / 3, 5))
    if are_numbers and are_many:
        raise InputError(
            f"The label looks continuous: {place} has {len(counts)} different numbers. "
            "To predict the number, give it to --outcome in place of --label."
        )
    if len(counts) > MOST_CLASSES:
        raise InputError(
            f"The {place} has {len(counts)} values, and a run takes {MOST_CLASSES} "
            f"classes at most: {listing(counts)}. Choose some with --classes, or name "
            "--positive."
        )


def _chosen_classes(column: pd.Series, labelling: Labelling, source: str) -> list[str]:
    """Return the classes of --classes, each as the column first spells it."""
    if labelling.positive or labelling.negative:
        raise InputError(
            "--classes replaces --positive and --negative. Give one or the other."
        )
    names = listed_values(labelling.classes, column, "--classes", source)
    if not 3 <= len(set(names)) == len(names) <= MOST_CLASSES:
        raise InputError(
            f"--classes takes 3 to {MOST_CLASSES} different values, not "
            f"{listing(names)}. For two classes, use --positive and --negative."
        )
    return names


def several_classes(column: pd.Series, labelling: Labelling, source: str) -> list[str]:
    """Return the names of three or more classes, or none if there are two."""
    if labelling.classes:
        return _chosen_classes(column, labelling, source)
    if labelling.positive or labelling.negative:
        return []
    counts = tally([value for value in column if not has_no_class(value)])
    _check_not_continuous(counts, f"column {column.name!r} of {source}")
    if len(counts) < 3:
        return []
    return sorted(counts, key=lambda name: (parse_number(name) or 0, fold_text(name)))


def _classify_among(column: pd.Series, classes: Sequence[str]) -> list[int | str]:
    """Return each row's position among the classes, or the reason why it has none."""
    key = matcher(column, classes)
    position = {key(name): k for k, name in enumerate(classes)}

    def class_of(value: str) -> int | str:
        if is_missing(value) and key(value) not in position:
            return "no label"
        return position.get(key(value), f"label {value!r} is in no class")

    return list(map(class_of, column))


@dataclass(frozen=True, repr=False)
class Classes(Outcome):
    """An outcome of three or more classes, in which y holds positions among them."""

    classes: tuple[str, ...]

    kind = "classes"
    option = "--classes"
    unsupported = (*MEANINGLESS, "audit", "panel", "class_names")

    @classmethod
    def read(cls, column: pd.Series, classes: Sequence[str]) -> Reading:
        outcome = cls(column.name, np.empty(0, int), tuple(classes))
        return Reading(outcome, _classify_among(column, classes), [])

    def read_like(
        self, column: pd.Series, metadata: pd.DataFrame, asked: Labelling, source: str
    ) -> Reading:
        """Read new samples' labels. --classes may respell the classes, in order."""
        count = len(self.classes)
        is_other_kind = asked.positive or asked.negative or asked.continuous
        if is_other_kind or len(asked.classes) not in (0, count):
            raise InputError(
                f"The model's classes are {listing(self.classes, 20)}, so --positive, "
                "--negative and --outcome have no meaning. --classes takes one value "
                "for each."
            )
        known = set(map(fold_text, self.classes))
        is_respelled = not known.issuperset(map(fold_text, asked.classes))
        values = _classify_among(
            column, asked.classes if is_respelled else self.classes
        )
        return Reading(Classes(column.name, np.empty(0, int), self.classes), values, [])

    def absent(self) -> list[str]:
        return [name for name, size in self.sizes.items() if not size]

    def joined(self, studies: Sequence[Outcome]) -> tuple[Outcome, list[str]]:
        if any(set(study.parts) != set(self.classes) for study in studies):
            raise InputError(OTHER_CLASSES)
        y = [self.classes.index(study.names[k]) for study in studies for k in study.y]
        return replace(self, y=np.array(y)), []

    def labelling(self) -> Labelling:
        return Labelling(self.label, classes=self.classes)

    def named_like(self, first: Outcome, asked: Labelling) -> Self:
        """Match classes by their order, unless a shared name shows another order."""
        names = tuple(first.parts)
        if not asked.classes or len(names) != len(self.classes):
            return self
        shared = set(names) & set(self.classes)
        if any(self.classes.index(name) != names.index(name) for name in shared):
            return self
        return replace(self, classes=names)

    def identity(self) -> list[Any]:
        return [self.classes]

    def record(self) -> dict[str, Any]:
        return {"classes": self.sizes}

    @property
    def strata(self) -> Array:
        """The classes, numbered by first sample so that folds ignore their names."""
        return pd.factorize(self.y)[0]

    def splits(
        self, groups: Array | None, studies: Array | None, settings: Settings
    ) -> list[Split]:
        """Return the splits that all the parts share."""
        if studies is None:
            try:
                return super().splits(groups, None, settings)
            except InputError:
                raise self._too_small(groups, settings) from None
        splits = super().splits(groups, studies, settings)
        for name, part in self.parts.items():
            if not scored_studies(part.y, studies):
                raise InputError(
                    f"No study has {name!r} beside another class, so it cannot be told "
                    "from the study. Choose the others with --classes."
                )
        return splits

    def _too_small(self, groups: Array | None, settings: Settings) -> InputError:
        """Return an error that names the class too small for the folds, and a fix."""
        units = np.arange(len(self.y)) if groups is None else groups
        sizes = {
            name: len(set(units[self.y == k])) for k, name in enumerate(self.classes)
        }
        smallest = min(sizes.values())
        enough = max(settings.folds, smallest + 1, 4)
        large = [name for name, size in sizes.items() if size >= enough]
        remedies = []
        if len(large) > 2:
            remedies.append(f"--classes {shlex.quote(','.join(large))}")
        elif len(large) == 2:
            remedies.append(
                "--positive {} --negative {}".format(*map(shlex.quote, large))
            )
        if folds := most_folds(self.strata, groups, settings, settings.folds):
            remedies.append(f"--folds {folds}")
        small = listing([min(sizes, key=sizes.__getitem__)])
        remedy = f"Use {', or '.join(remedies)}." if remedies else "Add samples."
        return InputError(
            f"Cannot make {settings.folds} folds: {small} has only {smallest} "
            f"{'samples' if groups is None else 'groups'}. {remedy}"
        )

    @property
    def parts(self) -> dict[str, Outcome]:
        parts: dict[str, Outcome] = {}
        for k, name in enumerate(self.classes):
            rest = self.sizes
            parts[name] = Binary(
                self.label,
                (self.y == k).astype(int),
                positive={name: rest.pop(name)},
                negative=rest,
                class_names=(name_class(self.label, [name]), "the other classes"),
                one_of=len(self.classes),
                all_classes=self.strata,
                _recorded=None
                if self._recorded is None
                else (self._recorded == k).astype(int),
            )
        return parts

    @staticmethod
    def joint(against_the_rest: Sequence[Array]) -> Array:
        """Divide the classes' probabilities by their sum, as (samples, classes)."""
        positive = np.maximum(np.column_stack(against_the_rest), LEAST)
        return positive / positive.sum(axis=1, keepdims=True)

    def prediction_columns(self, joint: Array) -> dict[str, Array]:
        columns = {f"p_{name}": joint[:, k] for k, name in enumerate(self.classes)}
        called = np.array(self.classes, dtype=object)[joint.argmax(axis=1)]
        return columns | {"predicted": called}

    def combined(self, parts: Sequence[pd.DataFrame], margin: float) -> pd.DataFrame:
        """Join the predictions of each class against the rest.

        A sample is ambiguous if its two likeliest classes are within the margin.
        """
        joint = self.joint([part["probability"] for part in parts])
        second, first = np.sort(joint, axis=1).T[-2:]
        return pd.DataFrame(self.prediction_columns(joint)).assign(
            ambiguous=(first - second < margin).astype(int),
            unfamiliar=np.max([part["unfamiliar"] for part in parts], axis=0),
        )

    def deciding_parts(self, predictions: pd.DataFrame) -> list[str]:
        return list(predictions["predicted"])

    def check_options(self, options: Iterable[str], remedy: str = "") -> None:
        if refused := [name for name in options if name in MEANINGLESS]:
            raise InputError(
                f"{flag(refused[0])} has no meaning for three or more "
                f"classes. Leave it out{remedy}."
            )

    def adapted(self, settings: Settings) -> Settings:
        changes = settings.changes()
        if changes.get("rules") == ("0.5",):
            del changes["rules"]
        self.check_options(changes, ", or name a --positive class")
        settings = super().adapted(settings)
        return replace(settings, rules=("0.5",), baseline_rules=("0.5",))

    def written(self, y: pd.Series) -> pd.Series:
        return y.map(dict(enumerate(self.classes)))

    def scores(
        self, bootstrap: Bootstrap, predictions: pd.DataFrame
    ) -> dict[str, Estimate]:
        return class_metrics(bootstrap, [predictions.filter(regex="^p_").to_numpy()])

    @property
    def names(self) -> tuple[str, ...]:
        return self.classes

    @property
    def sizes(self) -> dict[str, int]:
        return {
            name: int((self._spread == k).sum()) for k, name in enumerate(self.classes)
        }

    @property
    def wording(self) -> Wording:
        count = len(self.classes)
        named = in_words(name_class(self.label, [name]) for name in self.classes)
        if count > MOST_NAMED:
            named = f"{count} classes of {self.label}"
        return Wording(
            task=f"tell {named} apart",
            size=f"{count} classes",
            counts=[f"classes: {counted(self.sizes)}"],
            trained=f"{{configuration}}, for each of {count} classes against the rest",
            method=(
                "Each class was fitted against the rest, and each sample's "
                "probabilities were divided by their sum. Verdicts have Bonferroni's "
                "correction."
            ),
            metrics={"auroc": "AUROC", "nll": "log loss", "accuracy": "acc."},
            more_metrics={},
            question=named,
        )

    def calls(self, predictions: pd.DataFrame) -> str:
        called = predictions["predicted"]
        counts = {name: int((called == name).sum()) for name in self.classes}
        return f"The {len(called)} samples are called {counted(counts)}."
