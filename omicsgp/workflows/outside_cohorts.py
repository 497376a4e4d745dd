"""Read labelled outside cohorts for a model, without the samples that it has seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from omicsgp.catalog.fetching import Store
from omicsgp.catalog.named import load_entry
from omicsgp.catalog.study_lists import labelled_like, with_shared_subjects
from omicsgp.data.columns import NOT_CHOSEN, categories
from omicsgp.data.dataset import Dataset
from omicsgp.data.read_depth import rarefied
from omicsgp.data.studies import stacked_studies
from omicsgp.errors import InputError
from omicsgp.models.alignment import aligned, matching_table
from omicsgp.models.model import Model, ViewSchema
from omicsgp.models.new_metadata import NewMetadata
from omicsgp.models.new_samples import NewSamples, read_new_samples
from omicsgp.models.recognition import CANNOT_RECOGNISE
from omicsgp.models.unfamiliar import on_the_models_scale
from omicsgp.options.data import kind_asked
from omicsgp.options.settings import Settings
from omicsgp.outcomes.labelling import Labelling
from omicsgp.preprocessing.views import View
from omicsgp.readers.joining import row_orders
from omicsgp.readers.lists import Entry
from omicsgp.readers.loading import checksums_of
from omicsgp.readers.sources import MetadataFile, TableFile
from omicsgp.utils.arrays import Array

SEEN = "the model was trained on them, or on their subjects"
GROUPS = "subject or family"


@dataclass(frozen=True)
class CohortFiles:
    """One cohort's tables and metadata, and what to take as its outcome."""

    name: str
    tables: Sequence[TableFile]
    metadata: MetadataFile | None
    labelling: Labelling

    @classmethod
    def of_entry(cls, model: Model, entry: Entry, store: Store) -> "CohortFiles":
        """Return the files of a list's row. A named dataset gives the model's views."""
        if not entry.get("dataset"):
            assert entry.folder is not None
            tables, metadata = entry.named_files(entry.folder.joinpath)
            return cls(entry.name, tables, metadata, entry.labelling)
        options = {"views": ",".join(view.name for view in model.views)}
        if not kind_asked(entry.options):
            options |= model.outcome.options_elsewhere()
        entry = replace(entry, options={**options, **entry.options})
        named = load_entry(entry, slice(None), store)
        assert named.metadata is not None
        frames = (
            pd.DataFrame(view.as_given, named.samples, view.features)[view.is_measured]
            for view in named.views
        )
        labelling = replace(
            named.outcome.labelling(),
            group=GROUPS,
            pair=None if named.pairs is None else GROUPS,
            partial_views=entry.labelling.partial_views,
        )
        return cls(
            entry.name,
            [TableFile(frame, name=named.name) for frame in frames],
            MetadataFile(named.metadata.assign(**{GROUPS: named.subjects})),
            labelling,
        )


@dataclass(frozen=True)
class OutsideCohort:
    """Labelled samples that a model has not seen, and how they suit that model."""

    dataset: Dataset
    matching: pd.DataFrame
    is_off_scale: Array  # for each of the dataset's samples
    scale_notes: tuple[str, ...]


def _unusable(
    new: NewSamples, metadata: NewMetadata, y: Sequence[float | str]
) -> dict[str, str]:
    reasons, seen = {}, metadata.seen(new, y)
    for i, (sample, value) in enumerate(zip(new.samples, y, strict=True)):
        if not metadata.chosen[i]:
            reasons[sample] = NOT_CHOSEN
        elif seen[i]:
            reasons[sample] = SEEN
        elif isinstance(value, str):
            reasons[sample] = value
    return reasons


def _as_dataset(
    name: str,
    new: NewSamples,
    metadata: NewMetadata,
    adjust: Sequence[str],
    unfamiliar: str,
) -> Dataset:
    outcome, values, _ = metadata.outcome()
    reasons = _unusable(new, metadata, values)
    used = np.array([sample not in reasons for sample in new.samples])
    samples = list(compress(new.samples, used))
    frame = metadata.frame.reindex(samples, fill_value="")
    y = np.array(list(compress(values, used)))
    outcome = outcome.observed(y, list(frame[outcome.label]))
    if outcome.absent():
        seen = list(reasons.values()).count(SEEN)
        cause = f" The model was trained on {seen} of the samples." if seen else ""
        raise InputError(
            f"{metadata.source} has too few samples that the model has not seen, to "
            f"compare their {outcome.label!r}.{cause} Give another cohort, or use "
            "`omicsgp predict`."
        )
    covariates, schema = None, metadata.model.covariates
    if (columns := metadata.covariates(adjust, unfamiliar)) is not None and schema:
        covariates = View(
            schema.name, "other", schema.features, columns[used], recipe=schema.recipe
        )
    groups = metadata.groups()[used] if metadata.group else None
    was_paired = metadata.model.dataset.paired and not metadata.asked.group
    return Dataset(
        name,
        samples,
        views=tuple(view.take(used) for view in new.views),
        groups=groups,
        pairs=groups if metadata.asked.pair or was_paired else None,
        column_types=metadata.column_types,
        group=metadata.group,
        left_out=new.left_out | reasons,
        warnings=(
            *new.warnings,
            *metadata.warnings,
            *[CANNOT_RECOGNISE] * metadata.model.is_blind,
        ),
        metadata=frame,
        row_orders=row_orders(
            samples, [metadata.frame.index, *(t.samples for t in new.tables)]
        ),
        covariates=covariates,
        outcome=outcome,
    )


def _judged_by_study(
    new: NewSamples, metadata: NewMetadata, study: str | None, choice: str
) -> NewSamples:
    """Judge each study's scale by itself, since each may have units of its own."""
    if not study:
        return on_the_models_scale(metadata.model, new, choice, metadata.chosen)
    studies = categories(metadata.column(study, "--study").reindex(new.samples))
    for name in filter(None, dict.fromkeys(studies[metadata.chosen].tolist())):
        chosen = metadata.chosen & (studies == name)
        new = on_the_models_scale(metadata.model, new, choice, chosen, name)
    return new


def read_cohort(
    model: Model,
    files: CohortFiles,
    settings: Settings,
    adjust: Sequence[str],
    unfamiliar: str,
) -> OutsideCohort:
    """Read one cohort as the model's own samples were read.

    `adjust` names the model's covariates here, and `unfamiliar` says what a table on
    another scale gets.
    """
    labelling = files.labelling
    asked = [*labelling.columns, *adjust, *settings.metadata_columns]
    new = read_new_samples(
        model,
        files.tables,
        asked,
        files.metadata,
        labelling.partial_views,
        labelling.label,
    )
    metadata = NewMetadata(model, new, labelling)
    new = _judged_by_study(new, metadata, settings.study, unfamiliar)
    dataset = _as_dataset(files.name, new, metadata, adjust, unfamiliar)
    dataset = replace(dataset, checksums=checksums_of(files.tables, files.metadata))
    if settings.rarefy:
        dataset = rarefied(dataset, settings.rarefy)
    is_off_scale = pd.Series(new.is_off_scale, new.samples)[dataset.samples].to_numpy()
    return OutsideCohort(
        dataset, matching_table(new.tables), is_off_scale, new.scale_notes
    )


def _stacked_view(views: Mapping[str, View], schema: ViewSchema) -> View:
    totals = [view.totals for view in views.values() if view.totals is not None]
    return View(
        schema.name,
        schema.kind,
        schema.features,
        np.vstack([aligned(view, schema) for view in views.values()]),
        "; ".join(f"in {name}, {view.description}" for name, view in views.items()),
        schema.lineages,
        recipe=next(iter(views.values())).recipe,
        totals=np.concatenate(totals) if len(totals) == len(views) else None,
    )


def joined_cohorts(
    model: Model, name: str, cohorts: Sequence[OutsideCohort]
) -> OutsideCohort:
    """Join cohorts as the studies of one dataset, with the model's own features."""
    if len(cohorts) == 1:
        return cohorts[0]
    studies = {
        cohort.dataset.name: labelled_like(cohort.dataset, cohorts[0].dataset)
        for cohort in cohorts
    }
    views = [
        _stacked_view({key: study.views[k] for key, study in studies.items()}, schema)
        for k, schema in enumerate(model.views)
    ]
    dataset = with_shared_subjects(
        stacked_studies(studies, views), list(studies.values())
    )
    covariates = [study.covariates for study in studies.values() if study.covariates]
    if covariates:
        values = np.vstack([view.values for view in covariates])
        dataset = replace(dataset, covariates=replace(covariates[0], values=values))
    return OutsideCohort(
        replace(dataset, name=name),
        pd.concat(
            (cohort.matching.assign(study=cohort.dataset.name) for cohort in cohorts),
            ignore_index=True,
        ),
        np.concatenate([cohort.is_off_scale for cohort in cohorts]),
        tuple(
            f"In the study {cohort.dataset.name!r}, {note}"
            for cohort in cohorts
            for note in cohort.scale_notes
        ),
    )
