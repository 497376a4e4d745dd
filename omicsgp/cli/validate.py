"""The command that scores a saved model on a labelled outside cohort."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from omicsgp.cli.command import TitledCommand
from omicsgp.cli.console import say_table, tell, warn
from omicsgp.cli.data import (
    DataOptions,
    tell_left_out,
)
from omicsgp.cli.options import (
    CHECK_SETTINGS,
    RUN_SETTINGS,
    Changes,
    OutFolder,
    Overwrite,
    SettingOptions,
)
from omicsgp.cli.predict import Adjust, Costs, ModelFile, Prevalence
from omicsgp.cli.summary import say_next, say_verdict
from omicsgp.errors import InputError
from omicsgp.settings import Settings, names_in

if TYPE_CHECKING:
    from omicsgp.datasets.reading.sources import MetadataFile, TableFile
    from omicsgp.deployment.contents import Model
    from omicsgp.outcomes.labelling import Labelling

GROUPS = "subject or family"


VALIDATED = {
    "auroc": "AUROC",
    "recall": "sensitivity",
    "specificity": "specificity",
    "accuracy": "accuracy",
    "brier": "Brier",
    "nll": "log loss",
    "ece": "ECE",
    "concordance": "concordance",
    "r2": "R²",
    "mae": "MAE",
    "coverage": "coverage",
}


def _outside(
    model: "Model", data: DataOptions
) -> "tuple[list[TableFile], MetadataFile | None, Labelling]":
    """The user's files, or a named dataset as tables of the model's views."""
    import pandas as pd

    from omicsgp.datasets.reading.sources import MetadataFile, TableFile
    from omicsgp.outcomes.labelling import Labelling

    labelling = data.labels.labelling(data.files)
    if data.study_list:
        raise InputError(
            "validate takes one cohort's files at a time. Give --table, not "
            "--study-list."
        )
    if not data.dataset:
        return data.files.table_files(), data.files.metadata_file(), labelling
    views = data.views or ",".join(view.name for view in model.views)
    labels = data.labels
    if not model.outcome.sizes and not labels.label:
        labels = replace(labels, outcome=labels.outcome or model.outcome.label)
    named = replace(data, views=views, labels=labels).load_named(
        data.dataset, Settings()
    )
    assert named.metadata is not None
    tables = []
    for view in named.views:
        frame = pd.DataFrame(view.as_given, named.samples, view.features)[
            view.is_measured
        ]
        tables.append(TableFile(frame, name=named.name))
    metadata = named.metadata.assign(**{GROUPS: named.subjects})
    outside = Labelling(
        named.label,
        list(named.positive),
        list(named.negative),
        GROUPS,
        classes=named.classes,
        pair=None if named.pairs is None else GROUPS,
        continuous=named.continuous,
        order=named.order,
        partial_views=labelling.partial_views,
    )
    return tables, MetadataFile.of(metadata), outside


def validate(
    model: ModelFile,
    data: DataOptions,
    costs: Costs,
    given: Annotated[
        Changes, SettingOptions(*CHECK_SETTINGS, *RUN_SETTINGS, "study", "rarefy", "by")
    ],
    out: OutFolder,
    prevalence: Prevalence = None,
    adjust: Adjust = "",
    overwrite: Overwrite = False,
) -> None:
    """Score a saved model on a labelled outside cohort, into a folder for `report`."""
    from omicsgp.deployment.model_file import load_model
    from omicsgp.deployment.predicting import Policy
    from omicsgp.evaluation import validation

    trained = load_model(model)
    run = validation.validate(
        trained,
        *_outside(trained, data),
        out,
        policy=Policy(prevalence, **costs),
        adjust=names_in(adjust),
        overwrite=overwrite,
        command=TitledCommand.typed,
        **given,
    )
    for view in run.dataset["views"]:
        tell(f"{view['name']}: read as {view['read_as']}")
    tell_left_out(run.manifest["left_out"])
    for warning in run.manifest["warnings"]:
        warn(warning)
    say_verdict(out)
    row = run.summary.iloc[0]
    ends = ("pooled", "low", "high")
    say_table(
        ["metric", "value", "95% low", "95% high"],
        [
            (title, *(row[f"{name}_{end}"] for end in ends))
            for name, title in VALIDATED.items()
            if f"{name}_low" in row
        ],
    )
    say_next(out)
