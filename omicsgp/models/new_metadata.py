"""Read new samples' covariates, labels and groups as a model knows them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from omicsgp.data.columns import coded, find_column, has_column
from omicsgp.errors import InputError, listing
from omicsgp.models.model import Model
from omicsgp.models.new_samples import NewSamples
from omicsgp.models.recognition import declared_subjects, namesakes_warning, seen_by
from omicsgp.models.unfamiliar import MANY_ODD
from omicsgp.outcomes.labelling import Labelling
from omicsgp.outcomes.near_misses import check_near_misses
from omicsgp.outcomes.outcome import Reading
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import fold_text, has_no_class, is_missing


class NewMetadata:
    """The new samples' metadata that --where chooses, as the model understands it."""

    def __init__(self, model: Model, new: NewSamples, asked: Labelling) -> None:
        found = new.metadata.of(new.tables, new.samples)
        self.model = model
        self.samples = new.samples
        self.asked = asked
        self.label = asked.label or model.outcome.label
        self.source = found.source
        self.warnings = list(found.warnings)
        self.column_types = found.column_types
        self.frame = frame = found.chosen_rows(asked)
        self.chosen = np.array(
            [not asked.where or s in frame.index for s in new.samples]
        )

    def has(self, name: str | None) -> bool:
        return bool(name and has_column(self.frame, name))

    def column(self, name: str, option: str) -> pd.Series:
        return self.frame[find_column(self.frame, name, option, self.source)]

    def covariates(self, names: Sequence[str], unfamiliar: str) -> Array | None:
        """Return the model's covariates, from columns with its own names or with these.

        A column on another scale is refused, unless `unfamiliar` is "score".
        """
        schema = self.model.covariates
        if schema is None:
            if names:
                raise InputError("The model has no covariates. Leave --adjust out.")
            return None
        if names and len(names) != len(schema.features):
            raise InputError(
                f"--adjust needs a column for each of {listing(schema.features)}, in "
                "that order."
            )
        if set(map(fold_text, names)) == set(map(fold_text, schema.features)):
            names = ()
        names = names or schema.features
        if not any(map(self.has, names)):
            raise InputError(
                f"The model also reads {listing(schema.features)}, which {self.source} "
                "lacks. Give --metadata, with --adjust if it names them otherwise."
            )
        columns = []
        for name, levels in zip(names, schema.recipe["levels"], strict=True):
            text = self.column(name, "--adjust").reindex(self.samples, fill_value="")
            columns.append(coded(text, levels))
            self._account_for_missing(text[np.isnan(columns[-1]) & self.chosen], levels)
        covariates = np.column_stack(columns)
        self._check_far_values(covariates, names, unfamiliar)
        return covariates

    def _check_far_values(
        self, covariates: Array, names: Sequence[str], unfamiliar: str
    ) -> None:
        side = self.model.classifier.preprocessor.side
        assert side is not None
        far = side.far_outside(covariates) & self.chosen[:, None]
        for name, values, is_far in zip(names, covariates.T, far.T, strict=True):
            if not is_far.any():
                continue
            first = is_far.argmax()
            finding = (
                f"{is_far.sum()} samples have {name!r} far outside its range in "
                f"training, such as {values[first]:g} for {self.samples[first]!r}"
            )
            known = (self.chosen & ~np.isnan(values)).sum()
            if unfamiliar != "score" and is_far.sum() >= max(MANY_ODD, known / 2):
                raise InputError(
                    f"{finding}. Give it in the unit of training, and name any code "
                    "for missing in --missing. --unfamiliar score takes it as it is."
                )
            self.warnings.append(
                f"{finding}, and count as unfamiliar. Check the unit, and any code for "
                "missing."
            )

    def _account_for_missing(self, missing: pd.Series, levels: Sequence[str]) -> None:
        if missing.empty:
            return
        text = f"{len(missing)} samples have no usable {missing.name!r}"
        text += ", and count as average"
        if strange := sorted(
            value for value in set(missing) if not has_no_class(value)
        ):
            text += f": the model knows {listing(levels)}, not {listing(strange)}"
            if len(missing) == self.chosen.sum():
                raise InputError(
                    f"In {missing.name!r}, the model knows {listing(levels)}, not "
                    f"{listing(strange)}. Spell the values as in training."
                )
        self.warnings.append(f"{text}.")

    def outcome(self) -> Reading:
        """Read the outcome, with each sample's value or the reason why it has none."""
        column = self.column(self.label, self.asked.option)
        if self.asked.stated:
            check_near_misses(column, self.asked, self.source)
        reading = self.model.outcome.read_like(
            column, self.frame, self.asked, self.source
        )
        self.warnings += reading.warnings
        known = dict(zip(self.frame.index, reading.values, strict=True))
        values = [known.get(sample, "not in the metadata") for sample in self.samples]
        if all(isinstance(value, str) for value in values):
            raise InputError(
                f"No sample has a usable label in column {column.name!r} of "
                f"{self.source}, which has the values {listing(column.unique())}. Give "
                f"{reading.outcome.option}."
            )
        return reading._replace(values=values)

    @property
    def group(self) -> str | None:
        """The column that was asked for, or else the model's own if it is here."""
        trained = self.model.dataset.group
        return self.asked.group or (trained if self.has(trained) else None)

    def seen(self, new: NewSamples, y: Sequence[object]) -> Array:
        """Tell whether the model was trained on each sample, or on its subject.

        `y` has each sample's outcome, or something else where it has none.
        """
        if not self.group:
            return new.seen
        groups, rows = self.groups(), self.chosen
        known = [value if isinstance(value, int | float) else np.nan for value in y]
        # Names are judged among the chosen samples, as the rest may be training's.
        same, namesakes = declared_subjects(
            self.model, groups[rows], np.array(known, float)[rows]
        )
        views = [view.take(rows) for view in new.views]
        same = same | seen_by(
            self.model, views, np.array(new.samples)[rows], groups[rows]
        )
        seen = np.isin(groups, groups[new.seen])
        seen[rows] |= same
        if (namesakes := namesakes & ~seen[rows]).any():
            self.warnings.append(namesakes_warning(groups[rows][namesakes]))
        return seen

    def groups(self) -> Array:
        """Return each sample's group. A sample with none is a group of its own."""
        stated = self.column(self.group, "--group").items() if self.group else ()
        groups = {s: fold_text(group) for s, group in stated if not is_missing(group)}
        return np.array([groups.get(sample, sample) for sample in self.samples])
