"""Read every metadata column as a possible confounder, and give it a tier.

Data cannot tell a confounder from a consequence of the disease, so names decide.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd

from omicsgp.checks.findings import Advice, Fact, Seen, Source, Step, Variable
from omicsgp.checks.suspects import Suspect, Threat, Tier
from omicsgp.data.columns import MOST_CODES, categories
from omicsgp.data.dataset import Dataset
from omicsgp.data.vocabulary import (
    BATCH,
    COUNTER,
    PLACES,
    READ_DEPTH,
    SAMPLE_ID,
    SCALE_FACTOR,
    SEQUENTIAL,
    SUBJECT,
    TECHNICAL,
    shape,
)
from omicsgp.options.settings import Settings
from omicsgp.outcomes.outcome import Outcome
from omicsgp.stats.adjustment import category_basis, number_basis, stretch_bases
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import (
    dates_in,
    fold_text,
    has_no_class,
    is_among,
    parse_number,
    words,
)

# Each kind of background, with the words for it and those for its values.
BACKGROUND = {
    "age": ({"age"}, {"young", "younger", "old", "older", "elderly", "adult", "child"}),
    "sex": ({"sex", "gender"}, {"male", "female", "m", "f", "man", "woman"}),
    "place": (PLACES, set()),
}

MOST_PIECES = 10
_PIECE = re.compile(r"\d+|[^\W\d_]+")

MOSTLY = 0.8  # of the cells; the others, such as words, count as missing
FEWEST_RECORDED = 10  # subjects, for a column to be tested on its recorded rows
SAME_RANKS = 0.98  # a correlation
SUBJECTS_WITH_A_PIECE = 5
DAY = 86400  # seconds
MOST_DATES = 4  # columns, of which each two are subtracted
# What stands for a value in the class that has none, as a control has no stage.
_NOTHING = re.compile(r"none|no|never|nd|healthy|controls?|0")


def _is_cut_from(outcome: Outcome, kind: str) -> bool:
    """Tell whether the outcome is itself this kind of background, as `age_group` is."""
    names, values = BACKGROUND[kind]
    is_named = bool(words(outcome.label) & names)
    return is_named or all(words(name) & values for name in outcome.names)


def tier_by_name(name: str, outcome: Outcome, is_date: bool = False) -> Tier:
    """Return the tier that a column's name suggests.

    A column that shares its telling word with the label is taken to be what the label
    was derived from.
    """
    of_name, of_label = words(name), words(outcome.label)
    technical = of_name & TECHNICAL - of_label
    if technical or name in SCALE_FACTOR or (is_date and not of_name & of_label):
        return Tier.TECHNICAL
    for kind, (names, _) in BACKGROUND.items():
        if of_name & names:
            return Tier.OTHER if _is_cut_from(outcome, kind) else Tier.BACKGROUND
    if name in BATCH | SUBJECT | READ_DEPTH and not of_name & of_label:
        return Tier.TECHNICAL
    return Tier.OTHER


def pieces_of(text: str) -> list[str]:
    """Split text at separators and around digits."""
    return _PIECE.findall(text)


def id_pieces(samples: Sequence[str]) -> Iterator[list[str]]:
    """Yield each run of consecutive pieces of the sample IDs, as a column.

    Pieces are counted from the start and from the end, as IDs may differ in length.
    """
    pieces = list(map(pieces_of, samples))
    count = min(max(map(len, pieces)), MOST_PIECES)
    cuts = [slice(start, stop) for start, stop in combinations(range(count + 1), 2)]
    cuts += [slice(-cut.stop, -cut.start or None) for cut in cuts]
    cuts += [slice(None, -k) for k in range(1, count)]
    cuts += [slice(k, None) for k in range(1, count)]
    seen = set()
    for cut in cuts:
        column = [" ".join(of_sample[cut]) for of_sample in pieces]
        partition = pd.factorize(pd.Series(column))[0].tobytes()
        if partition not in seen:
            seen.add(partition)
            yield column


def id_stems(samples: Sequence[str]) -> Iterator[list[str]]:
    """Yield the IDs without their last character, and without their last two.

    1071 and 1072 may be two visits of subject 107.
    """
    for length in (1, 2):
        yield [sample[:-length] for sample in samples]


def _numbers(name: str, cells: list[str]) -> list[Array]:
    """Return the cells as numbers, or nothing if too few are numbers.

    In a column that is named as a sequence, `inj_17` and `3 months` give their digits.
    """
    if words(name) & SEQUENTIAL and len(set(map(shape, cells))) <= 2:
        digits = [re.findall(r"\d+(?:[.,]\d+)?", cell) for cell in cells]
        if all(len(found) == 1 for found in digits) and parse_number(cells[0]) is None:
            cells = [found[0] for found in digits]
    numbers = np.array(
        [parse_number(cell.lstrip("<>=≤≥ ")) for cell in cells], dtype=float
    )
    return [numbers] if np.isfinite(numbers).mean() >= MOSTLY else []


def _are_apart(values: Array, keys: Array) -> bool:
    """Tell whether a few `keys` cut the values into ranges that do not overlap."""
    levels, codes = np.unique(keys, return_inverse=True)
    if not 2 <= len(levels) <= len(values) / 4 or not np.ptp(values):
        return False
    low, high = np.full(len(levels), np.inf), np.full(len(levels), -np.inf)
    np.minimum.at(low, codes, values)
    np.maximum.at(high, codes, values)
    points, is_range = np.unique(low[low == high]), low < high
    low, high = np.r_[points, low[is_range]], np.r_[points, high[is_range]]
    order = np.argsort(low)
    return bool((low[order][1:] > high[order][:-1]).all())


def _restate_each_other(values: Array, y: Array) -> bool:
    """Tell whether one of the two determines the other, or both have one order."""
    if _are_apart(y, values) or _are_apart(values, y):
        return True
    if len(np.unique(y)) <= MOST_CODES:
        return False
    ranks = pd.DataFrame({"values": values, "y": y}).corr("spearman")
    return bool(abs(ranks.iloc[0, 1]) > SAME_RANKS)


class Column:
    """One metadata column, in each way that it can be read."""

    def __init__(self, dataset: Dataset, text: pd.Series) -> None:
        self.dataset = dataset
        self.name = str(text.name)
        self.declared = dataset.column_types.get(self.name)
        codes, cells = pd.factorize(categories(text))
        self.as_typed = text.fillna("").astype(str).to_numpy()
        folded = np.array([fold_text(cell) for cell in cells])
        is_known = np.array([not has_no_class(cell) for cell in cells])
        self.cells = np.where(is_known, folded, "")[codes]
        self.levels = int(is_known.sum())
        known = folded[is_known].tolist()
        readings = dates_in(known) if known else []
        self.is_date = bool(readings)
        if known and not readings and self.declared != "categorical":
            readings = _numbers(self.name, known)
        self.numbers = []
        for reading in readings:
            by_cell = np.full(len(cells), np.nan)
            by_cell[is_known] = reading
            self.numbers.append(by_cell[codes])

    @property
    def is_sequential(self) -> bool:
        return self.is_date or bool(words(self.name) & SEQUENTIAL)

    @property
    def is_free_text(self) -> bool:
        return not self.numbers and self.levels > len(self.cells) / 2

    def is_identifier(self) -> bool:
        """Tell whether the column only names samples or subjects.

        Labs often spell the class in a subject's name.
        """
        is_named = self.name in SAMPLE_ID | SUBJECT or "id" in words(self.name)
        return self.is_free_text and is_named and "file" not in self.name.lower()

    def is_counter(self) -> bool:
        """Tell whether the column only counts the rows.

        A plain 1…n is associated with the outcome wherever a lab sorts its file.
        """
        if not self.numbers or self.levels < MOSTLY * len(self.cells):
            return False
        steps = np.diff(self.numbers[0])
        is_named = self.name in COUNTER | SAMPLE_ID | SUBJECT
        return is_named or bool((steps == 1).mean() > 0.5)

    def is_a_queue(self) -> bool:
        """Tell whether its numbers are places in a queue: whole, and dense."""
        numbers = pd.Series(self.numbers[0]).dropna()
        is_dense = numbers.max() - numbers.min() < 2 * self.levels
        return is_dense and self.levels > MOST_CODES and not (numbers % 1).any()

    def names_samples(self) -> bool:
        """Tell whether the column has IDs, which may hide an order or a place."""
        is_group = self.name == self.dataset.group
        return is_group or self.is_counter() or self.is_identifier()

    def names_the_groups(self) -> bool:
        """Tell whether the column is that of the subjects, which are groups already."""
        dataset = self.dataset
        if self.name == dataset.group:
            return not (self.is_sequential and self.numbers)
        if dataset.shared_groups is None or self.name not in SUBJECT:
            return False
        holders = pd.Series(dataset.subjects).groupby(self.cells).nunique()
        return bool(holders.drop("", errors="ignore").max() == 1)

    @property
    def is_recorded(self) -> Array:
        return self.cells != ""

    def restates_the_outcome(self) -> bool:
        """Tell whether it determines the outcome, as a stage does, or a class lacks it.

        Free text does if one of its words does.
        """
        if self.lacks_a_class():
            return True
        readings = self.numbers or [
            np.where(self.is_recorded, pd.factorize(self.cells)[0], np.nan)
        ]
        if self.is_free_text:
            readings = list(self._by_its_pieces()[0].T)
        outcome = self.dataset.outcome
        return any(
            _restate_each_other(values[known], y[known])
            for values in readings
            for known in [~np.isnan(values)]
            for y in (outcome.whole_y, outcome.y)
        )

    def is_the_outcome(self) -> bool:
        """Tell whether it is a column of sex with one value for each class.

        No study compares male patients with female controls, so the label is sex.
        """
        if not words(self.name) & BACKGROUND["sex"][0] or self.levels != 2:
            return False
        y = self.dataset.outcome.whole_y[self.is_recorded]
        return len(set(zip(self.cells[self.is_recorded], y, strict=True))) == 2

    def coarse_codes(self) -> Array | None:
        """Return a few codes to cross it by: its values, or a sequence's thirds."""
        if self.names_samples() or self.is_free_text or self.restates_the_outcome():
            return None
        if self.levels <= MOST_CODES:
            return self.cells
        if not (self.numbers and self.is_sequential):
            return None
        return np.ceil(3 * pd.Series(self.numbers[0]).rank(pct=True).fillna(0)).values

    def spells_the_label(self) -> bool:
        metadata, label = self.dataset.metadata, self.dataset.label
        assert metadata is not None
        if label not in metadata or self.numbers:  # codes agree by accident
            return False
        return list(self.cells) == [fold_text(str(cell)) for cell in metadata[label]]

    def lacks_a_class(self) -> bool:
        """Tell whether some class has no values, as with a date of diagnosis."""
        is_blank = self.cells == ""
        if self.is_sequential and self.numbers:
            is_blank |= np.isnan(self.numbers[0])
        if self.is_date:
            is_blank |= [bool(_NOTHING.fullmatch(cell)) for cell in self.cells]
        shares = pd.Series(is_blank).groupby(self.dataset.outcome.strata).mean()
        return bool(shares.max() >= 0.95 and shares.min() < 0.95)

    def is_dismissed(self, settings: Settings) -> bool:
        """Tell whether an option says that the column is no confounder.

        A test is meant to follow from the outcome, unless it is age or the like.
        """
        if is_among(self.name, settings.not_confounders):
            return True
        is_test = is_among(self.name, settings.compare)
        return (
            is_test
            and not self.is_asked_for(settings)
            and tier_by_name(self.name, self.dataset.outcome) is Tier.OTHER
        )

    def is_asked_for(self, settings: Settings) -> bool:
        """Tell whether an option says that the column is a possible confounder."""
        named = (settings.batch, settings.injection, *settings.confounders)
        return is_among(self.name, [*filter(None, named), *settings.adjust])

    def tier(self, settings: Settings) -> Tier:
        if self.is_dismissed(settings):
            return Tier.OTHER
        if is_among(self.name, [settings.batch or "", settings.injection or ""]):
            return Tier.TECHNICAL
        named = tier_by_name(self.name, self.dataset.outcome, self.is_date)
        if self.is_asked_for(settings):
            return Tier.BACKGROUND if named is Tier.OTHER else named
        # Nothing shows that a class without a plate was handled like the other. But
        # only patients have a date of diagnosis.
        if named is Tier.TECHNICAL and words(self.name) & TECHNICAL - {"date"}:
            return named
        is_plain = not (self.lacks_a_class() or self.is_free_text)
        return named if is_plain and not self.is_the_outcome() else Tier.OTHER

    def _by_its_pieces(self) -> list[Array]:
        """Return a basis with an indicator for each common word or number.

        Notes, file names and wells hardly repeat, but their words and numbers do.
        """
        subjects = self.dataset.subjects
        pieces = pd.Series(
            [" ".join(pieces_of(cell)) or "(blank)" for cell in self.cells]
        )
        has_piece = pieces.str.get_dummies(" ")
        holders = has_piece.groupby(subjects).max().sum()
        common = holders[holders >= SUBJECTS_WITH_A_PIECE].nlargest(
            len(set(subjects)) // 4
        )
        return [has_piece[common.index].to_numpy(float)]

    def as_category(self, tier: Tier) -> list[Array]:
        """Return the bases that read the column as categories.

        Whole numbers with few values may be codes.
        """
        may_be_sparse = not self.numbers or tier is Tier.TECHNICAL
        most = len(self.cells) / (2 if may_be_sparse else 4)
        has_fractions = any((np.nan_to_num(x) % 1).any() for x in self.numbers)
        if self.numbers and (self.declared == "numeric" or has_fractions):
            return []
        if self.levels > most:
            return [] if self.numbers else self._by_its_pieces()
        return [category_basis(self.cells, self.dataset.subjects)]

    def as_number(self, tier: Tier) -> list[Array]:
        """Return the bases that read the column as numbers, and as their stretches."""
        bases = [number_basis(numbers) for numbers in self.numbers]
        for numbers in () if tier is Tier.BACKGROUND else self.numbers:
            bases += stretch_bases(numbers, self.dataset.subjects)
        return bases


def _bases(column: Column, tier: Tier, settings: Settings) -> list[Array]:
    if not is_among(column.name, settings.adjust):
        return column.as_category(tier) + column.as_number(tier)
    # A covariate is not tested again, unless it may be a code and went in as a number.
    covariates = column.dataset.covariates
    assert covariates is not None
    levels = covariates.recipe["levels"][covariates.features.index(column.name)]
    may_be_code = not levels and 2 < column.levels <= MOST_CODES
    return column.as_category(tier) if may_be_code else []


def _time_between(
    first: Column, second: Column, settings: Settings
) -> Iterator[Suspect]:
    """Yield the delay between two columns of dates, if it varies.

    A delay of hours before freezing hides in two dates that each span a year.
    """
    # Where day and month could be swapped, the right readings give the steadiest delay.
    readings = product(first.numbers, second.numbers)
    delays = [pd.Series(later - earlier) / DAY for earlier, later in readings]
    days = min(delays, key=pd.Series.std).to_numpy()
    tiers = {first.tier(settings), second.tier(settings)}
    if pd.Series(days).nunique() > 1:
        yield Suspect(
            Variable(Source.DELAY, second.name, first.name),
            Tier.OTHER if Tier.OTHER in tiers else Tier.TECHNICAL,
            [number_basis(days)],
            days,
            restates=first.lacks_a_class() or second.lacks_a_class(),
            is_dismissed=first.is_dismissed(settings) or second.is_dismissed(settings),
        )


def metadata_columns(dataset: Dataset, settings: Settings) -> list[Column]:
    """Return the columns that vary, other than those of the label and the study."""
    taken = [*dataset.outcome.columns, settings.study or ""]
    columns = (
        Column(dataset, text)
        for name, text in (() if dataset.metadata is None else dataset.metadata.items())
        if not is_among(name, taken)
    )
    return [c for c in columns if len(set(c.cells)) > 1 and not c.spells_the_label()]


def _as_suspect(column: Column, settings: Settings, grouping: Threat | None) -> Suspect:
    """Describe a column. One that `grouping` groups by is judged by that remedy."""
    tier, subjects = column.tier(settings), column.dataset.subjects
    bases, threat = _bases(column, tier, settings), None
    if grouping and column.name in grouping.columns:
        if column.is_sequential and column.numbers:
            bases = [number_basis(numbers) for numbers in column.numbers]
        else:
            bases, threat = [category_basis(column.cells, subjects)], grouping
    is_number = column.numbers and not column.is_date and column.levels > MOST_CODES
    # Tubes and libraries are often numbered or named by class, whatever was done.
    is_label = column.is_free_text or (column.is_counter() and not column.is_sequential)
    is_asked_for = column.is_asked_for(settings)
    is_gated = tier is Tier.TECHNICAL and is_label and not is_asked_for
    variable = Variable(Source.COLUMN, column.name)
    suspect = Suspect(
        variable,
        tier,
        [basis for basis in bases if basis.size and np.ptp(basis, axis=0).any()],
        column.numbers[0] if is_number else column.cells,
        threat=threat,
        is_gated=is_gated,
        restates=(is_gated or tier is Tier.OTHER) and column.restates_the_outcome(),
        is_dismissed=column.is_dismissed(settings),
    )
    if tier is Tier.OTHER and not suspect.is_dismissed and column.is_the_outcome():
        fact = Fact(Seen.IS_THE_OUTCOME, (variable,))
        advice = Advice(Step.NOT_THE_OUTCOME, (column.name,))
        return replace(suspect, reasons=(fact,), advice=(advice,))
    return suspect


def _with_blanks_apart(suspect: Suspect, column: Column) -> Iterator[Suspect]:
    """Yield the column on its recorded rows, and being blank as a column of its own.

    A blank is unknown. As one more value, it would outvote a column's few records.
    """
    recorded = column.is_recorded
    if recorded.all() or suspect.threat or not suspect.bases:
        yield suspect
        return
    if len(set(column.dataset.subjects[recorded])) >= FEWEST_RECORDED:
        values = suspect.values if suspect.values is not column.cells else None
        yield replace(suspect, recorded=recorded, values=values)
    yield replace(
        suspect,
        variable=Variable(Source.BLANK, column.name),
        bases=[recorded[:, None].astype(float)],
        values=np.where(recorded, "recorded", "blank"),
        is_gated=False,
        restates=suspect.restates and suspect.tier is Tier.OTHER,
        reasons=(),
    )


def column_suspects(
    columns: Sequence[Column], settings: Settings, grouping: Threat | None
) -> Iterator[Suspect]:
    """Yield each metadata column that is a possible confounder."""
    dates = []
    for column in columns:
        only_names = column.is_counter() or column.is_identifier()
        if column.names_the_groups() or (
            only_names and column.tier(settings) is Tier.OTHER
        ):
            continue
        suspect = _as_suspect(column, settings, grouping)
        must_be_said = column.is_asked_for(settings) and not is_among(
            column.name, (*settings.adjust, settings.injection or "")
        )
        if suspect.bases or must_be_said:
            yield from _with_blanks_apart(suspect, column)
        if column.is_date:
            dates.append(column)
    for first, second in combinations(dates[:MOST_DATES], 2):
        yield from _time_between(first, second, settings)
