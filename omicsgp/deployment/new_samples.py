"""Read new samples as a model's own were read."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from omicsgp.datasets.ids import Match, reconcile, without_replicate
from omicsgp.datasets.join import check_distinct
from omicsgp.datasets.reading.merging import replicates_merged
from omicsgp.datasets.reading.own_samples import Clues, own_samples
from omicsgp.datasets.reading.pairing import Pairing, pair_with
from omicsgp.datasets.reading.roles import Evidence, wildcard
from omicsgp.datasets.reading.samples import guess_orientation
from omicsgp.datasets.reading.sources import (
    MetadataRows,
    TableFile,
    open_table,
    open_taxonomy,
    rows_by_sample,
)
from omicsgp.datasets.reading.tables import read_table
from omicsgp.deployment.alignment import (
    lineages_and_rank,
    with_overlap,
    with_the_models_names,
)
from omicsgp.deployment.contents import Model, ViewSchema
from omicsgp.deployment.evidence import evidence_by_view
from omicsgp.deployment.formula import check_is_whole
from omicsgp.deployment.new_batch import columns_of_runs, corrected_batch
from omicsgp.deployment.recognition import seen_by
from omicsgp.errors import InputError, listing
from omicsgp.features.recipe import Recipe
from omicsgp.features.twins import check_twins
from omicsgp.features.view import FeatureTable, View
from omicsgp.helpers.arrays import Array

NewTable: TypeAlias = str | Path | TableFile | pd.DataFrame


@dataclass(frozen=True)
class NewSamples:
    samples: list[str]
    views: list[View]  # with their own features, at the model's rank and depth
    tables: list[FeatureTable]  # with how each was read
    left_out: dict[str, str]
    warnings: list[str]
    seen: Array  # whether the model was trained on each


class _NewTable:
    """One file of new samples, and the view of the model that it is for."""

    def __init__(
        self,
        file: TableFile,
        schema: ViewSchema,
        asked: Sequence[str],
        metadata: MetadataRows | None,
    ) -> None:
        if file.kind not in (None, schema.kind):
            raise InputError(
                f"The model takes {file.source} as {schema.kind}, not {file.kind}. "
                "Leave --kind out."
            )
        self.file, self.schema, self.metadata = file, schema, metadata
        self.recipe = recipe = Recipe.of(schema)
        self.options = replace(
            file.options,
            rank=lineages_and_rank(schema)[1],
            names=file.options.names or recipe.names,
            missing=(*file.options.missing, *recipe.missing),
            drop=(*file.options.drop, *recipe.drop),
            keep=(*file.options.keep, *recipe.kept),
        )
        self.hidden = wildcard(self.options.drop)
        self.evidence = Evidence(
            asked=asked,
            taxonomy=open_taxonomy(self.options.taxonomy),
            features=schema.features,
            no_features=recipe.no_features,
            former_taxonomy=recipe.taxonomy,
        )
        self.sheet = open_table(file)

    def read(self, evidence: Array) -> FeatureTable:
        """With the model's features. It must have most of their `evidence`."""
        way, trained = self.options.orientation, self.recipe.orientation
        try:
            if way:
                return self._table(way, "as stated", None, evidence)
            known = [*self.schema.features, *self.recipe.taxonomy]
            return self._table(*guess_orientation(self.sheet, known), None, evidence)
        except InputError:
            # Metadata may have settled in training what the table alone leaves open.
            if trained and way in (None, trained):
                with suppress(InputError):
                    id_line = self.recipe.id_line
                    return self._table(trained, "as in training", id_line, evidence)
            raise

    def _pairing(self, way: str) -> Pairing | None:
        """What `run` would learn by matching the table with the metadata."""
        if self.metadata is None:
            return None
        _, frame, columns = self.metadata
        try:
            return pair_with(self.sheet, frame, columns, way, self.hidden)
        except InputError:  # the model's own clues may still settle it
            return None

    def _clues(self, way: str, id_line: int | None) -> Clues:
        pairing, is_kept = self._pairing(way), wildcard(self.file.options.keep)
        match = pairing.match if pairing else Match({})
        if id_line is not None and id_line >= self.sheet.facing(way).numbers.shape[1]:
            id_line = None
        return Clues(
            self.schema.features,
            self.recipe.annotations,
            match.quantity or self.recipe.quantity,
            lambda name: name in match.pairs or is_kept(name),
            pairing.line if pairing else id_line,
        )

    def _merged(self, table: FeatureTable) -> FeatureTable:
        """Technical replicates, if the training samples had some and as many at
        most.
        """
        stems = list(map(without_replicate, table.samples))
        if not 1 < max(Counter(stems).values()) <= self.recipe.replicates:
            return table
        return replicates_merged(replace(table, samples=stems, replicated=stems))

    def _table(
        self, way: str, grounds: str, id_line: int | None, evidence: Array
    ) -> FeatureTable:
        options, schema = self.options, self.schema
        sheet, clues = self.sheet.facing(way), self._clues(way, id_line)
        samples = own_samples(
            sheet, grounds, self.hidden, options.id_column, clues=clues
        )
        table = read_table(samples, options, self.evidence, schema.name)
        check_twins(table, schema.features, self.recipe.twins)
        if self.file.options.rank:
            how = f"at the rank {options.rank}" if options.rank else "by their names"
            table.warnings.append(
                f"--rank does not apply to {table.source}: the model reads its "
                f"features {how}, as it was trained to."
            )
        table = with_the_models_names(self._merged(self.recipe.settled(table)), schema)
        table = with_overlap(table, schema, evidence)
        if self.recipe.correction:
            rows = table.metadata
            if self.metadata is not None:
                rows = rows_by_sample(
                    self.metadata, list(dict.fromkeys(table.samples))
                )[0]
            table = corrected_batch(table, schema, rows)
        check_distinct(table, set(table.samples))
        return table


def read_new_samples(
    model: Model,
    tables: Sequence[NewTable],
    asked: Sequence[str] = (),
    metadata: MetadataRows | None = None,
) -> NewSamples:
    """One table for each view, in the order of training.

    `asked` are columns that options name, which are no features.
    """
    trained, read_ones = model.about["dataset"], {view.name for view in model.views}
    if len(tables) == len(trained["views"]):  # a panel may read only some of them
        given_for = zip(tables, trained["views"], strict=True)
        tables = [table for table, view in given_for if view["name"] in read_ones]
    if len(tables) != len(model.views):
        names = listing(view.name for view in model.views)
        raise InputError(
            f"The model needs one --table for each of {names}, in that order; "
            f"{len(tables)} given."
        )
    if model.covariates:
        asked = [*asked, *model.covariates.features]
    asked = [
        *asked,
        *columns_of_runs(model),
        *filter(None, (trained["label"], trained["group"])),
    ]
    read: list[FeatureTable] = []
    warnings: list[str] = []
    left_out: dict[str, str] = {}
    by_view = zip(tables, model.views, evidence_by_view(model), strict=True)
    for given, schema, evidence in by_view:
        table = _NewTable(TableFile.of(given), schema, asked, metadata).read(evidence)
        if model.is_panel:
            check_is_whole(table, model, schema)
        first = read[0] if read else table
        samples, renamed = reconcile(
            table.samples, first.samples, table.source, first.source
        )
        table = replace(table, samples=samples)
        check_distinct(table, set(samples))
        read.append(table)
        warnings += table.warnings + renamed
        left_out |= Recipe.of(table).unusable(table, table.source)
    everyone = dict.fromkeys(sample for table in read for sample in table.samples)
    for table in read:
        absent = everyone.keys() - set(table.samples)
        left_out |= {s: f"not in {table.source}" for s in everyone if s in absent}
    samples = [sample for sample in everyone if sample not in left_out]
    if not samples:
        sample, reason = next(iter(left_out.items()))
        raise InputError(
            f"No sample can be scored: {sample!r}, for one, is left out as {reason}. "
            "Check the tables."
        )
    views = [Recipe.of(table).view(table, samples) for table in read]
    return NewSamples(
        samples, views, read, left_out, warnings, seen_by(model, views, samples)
    )
