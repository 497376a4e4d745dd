"""Score new samples with a saved model, and write the predictions."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from omicsgp.models.alignment import matching_table
from omicsgp.models.explaining import explain_samples
from omicsgp.models.horizons import with_horizons
from omicsgp.models.model import Model
from omicsgp.models.model_file import load_model
from omicsgp.models.new_metadata import NewMetadata
from omicsgp.models.new_samples import (
    NewSamples,
    columns_of_runs,
    read_new_samples,
    with_run_columns,
)
from omicsgp.models.predicting import Policy, score_samples
from omicsgp.models.unfamiliar import on_the_models_scale
from omicsgp.options.data import OF_SAMPLES
from omicsgp.outcomes.labelling import Labelling
from omicsgp.outcomes.outcome import Outcome
from omicsgp.readers.lists import metadata_file, table_files
from omicsgp.stats.intervals import Bootstrap, Estimate
from omicsgp.utils.files import header_of, write_csv
from omicsgp.utils.output import OutputFolder
from omicsgp.workflows.choosing import named_paths

# The headers by which predictions, and the two files beside them, are known.
HEADERS = {
    "": r"sample,(probability,threshold,predicted,latent_mean,latent_sd,ambiguous"
    r"|predicted,low,high|p_.+,predicted,ambiguous|score,risk_.+),unfamiliar"
    r"(,y|,time,event)?",
    "explained": r"sample,rank,name,feature,view,\w+,value(,percentile\w*)+(,class)?",
    "matching": r"model_feature,new_feature,how,view",
}

log = logging.getLogger(__name__)


class Accuracy(NamedTuple):
    """The predictions' metrics against the new samples' own labels."""

    outcome: Outcome  # of the samples that count
    estimates: dict[str, Estimate]
    unlabelled: list[str]
    seen: list[str]  # left out, as the model was trained on them or their subjects
    is_in_training: bool  # whether it was trained on all, which then count after all


@dataclass(frozen=True)
class Predictions:
    """The result of `predict_to_file`."""

    model: Model
    table: pd.DataFrame  # with labels, it also has the columns y, group and seen
    files: dict[str, Path]  # those that were written, by their keys in HEADERS

    def accuracy(self) -> Accuracy | None:
        """Compare the predictions with the labels, if any were read."""
        table, trained = self.table, self.model.outcome
        if "y" not in table:
            return None
        unlabelled = list(table["sample"][table["y"].isna()])
        known, seen = table.dropna(subset="y"), []
        is_in_training = bool(known["seen"].all())
        if not is_in_training:
            known, seen = known[~known["seen"]], list(known["sample"][known["seen"]])
        outcome = trained.observed(np.array(known["y"].tolist()), None)
        # The model is fixed here, so there is no variation of training to allow for.
        plain = Bootstrap(outcome.y, known["group"].to_numpy(str), seed=0, allowance=1)
        bootstrap = outcome.bootstrap(plain)
        estimates = outcome.scores(bootstrap, known)
        return Accuracy(outcome, estimates, unlabelled, seen, is_in_training)


def _file(out: Path, kind: str) -> Path:
    return out.parent / f"{out.stem}-{kind}.csv" if kind else out


def _output(out: Path, inputs: list[Path], overwrite: bool) -> OutputFolder:
    recognised = [
        _file(out, kind).name
        for kind, header in HEADERS.items()
        if re.fullmatch(header, ",".join(header_of(_file(out, kind))))
    ]
    folder = OutputFolder(
        out.parent,
        "predict",
        inputs,
        overwrite,
        True,
        recognised,
        out.name,
        private=True,
    )
    folder.check([out.name])
    return folder


def _wants_labels(facts: NewMetadata) -> bool:
    """Tell whether the metadata is there for labels, and not only for another use."""
    asked = facts.asked
    has_other_use = (
        asked.where or facts.model.covariates or columns_of_runs(facts.model)
    )
    return bool(
        asked.label
        or asked.stated
        or asked.event
        or facts.has(facts.label)
        or not has_other_use
    )


def _with_metadata(
    table: pd.DataFrame, new: NewSamples, facts: NewMetadata
) -> pd.DataFrame:
    """Return the chosen samples' predictions, with their labels if those are wanted."""
    if _wants_labels(facts):
        values = facts.outcome().values
        y = [None if isinstance(value, str) else value for value in values]
        groups, seen = facts.groups(), facts.seen(new, y)
        column = facts.model.outcome.column_of(y)
        table = table.assign(y=column, group=groups, seen=seen)
    table = table[facts.chosen]
    for warning in facts.warnings:
        log.warning("%s", warning)
    return table


def _as_written(table: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    written = table.drop(columns=["group", "seen"], errors="ignore")
    if "y" in written:
        labels = outcome.labels_written(written.pop("y"))
        written = written.assign(**labels)
    return written


def predict_to_file(
    model_file: Path,
    options: Mapping[str, Any],
    out: Path,
    *,
    policy: Policy,
    run_columns: Mapping[str, Any],
    adjust: Sequence[str],
    unfamiliar: str,
    explain: bool,
    overwrite: bool,
    show_read: Callable[[NewSamples], None],
) -> Predictions:
    """Score the samples that the typed data `options` name, and write them to `out`.

    Beside it go how features were matched, unless all were exact, and with `explain`
    each sample's strongest features. `run_columns` are the `qc`, `blank`, `injection`
    and `batch` of `predict`, and `adjust` has the new names of the model's covariates.
    """
    folder = _output(out, [model_file, *named_paths(options)], overwrite)
    model = with_run_columns(load_model(model_file), **run_columns)
    labelling, tables = Labelling.from_options(options), table_files(options)
    model = with_horizons(model, labelling.horizon)
    asked = [*labelling.columns, *adjust]
    new = read_new_samples(
        model,
        tables,
        asked,
        metadata_file(options),
        labelling.partial_views,
        labelling.label,
    )
    show_read(new)
    facts = covariates = None
    of_metadata = {"metadata", *OF_SAMPLES} - {"partial_views", "horizon"}
    if options.keys() & of_metadata or model.covariates or adjust:
        facts = NewMetadata(model, new, labelling)
        covariates = facts.covariates(adjust, unfamiliar)
    new = on_the_models_scale(model, new, unfamiliar, facts.chosen if facts else None)
    for note in new.scale_notes:
        log.warning("%s", note)
    # Only the chosen samples' predictions are written, so only they are warned of.
    chosen = replace(new, seen=new.seen & facts.chosen) if facts else new
    table = score_samples(model, chosen, covariates, policy)
    if facts is not None:
        table = _with_metadata(table, new, facts)
    results = {"": _as_written(table, model.outcome)}
    matching = matching_table(new.tables)
    if matching["how"].isin(["name", "synonym"]).any():
        results["matching"] = matching
    if explain:
        rows = table.index.to_numpy()
        results["explained"] = explain_samples(model, new, covariates, rows)
    files = {kind: _file(out, kind) for kind in results}
    with folder.writing(last=out.name) as staging:
        for kind, result in results.items():
            write_csv(staging / files[kind].name, result)
    return Predictions(model, table, files)
