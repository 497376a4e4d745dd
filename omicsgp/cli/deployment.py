"""The commands that work on all samples: fit, predict and graphs."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from omicsgp.cli.console import progress_bar, say, say_table, tell, warn
from omicsgp.cli.data import (
    DataOptions,
    LabelOptions,
    describe_lines,
    tell_left_out,
    typed,
)
from omicsgp.cli.files import FileOptions
from omicsgp.cli.options import (
    COST_SETTINGS,
    FEATURE_SETTINGS,
    MODEL_SETTINGS,
    Changes,
    OutFolder,
    Overwrite,
    SettingOptions,
    Title,
    one_configuration,
    option,
)
from omicsgp.errors import InputError, listing
from omicsgp.settings import names_in


def fit(
    data: DataOptions,
    given: Annotated[Changes, SettingOptions(*MODEL_SETTINGS, "adjust")],
    out: Annotated[Path, option(Title.OUTPUT, "The model file to write.", "MODEL")],
    overwrite: Overwrite = False,
) -> None:
    """Train one GP model on all samples."""
    from omicsgp.deployment.model import fit_model, trainable
    from omicsgp.deployment.model_file import save_model
    from omicsgp.pipeline.provenance import provenance

    settings = data.settings(one_configuration(given), "recommended")
    is_default = "models" not in given and settings.preset == "recommended"
    if is_default and not settings.suits_stack(given):
        settings = replace(settings, models=settings.models[1:])
    settings = trainable(settings)
    dataset = data.load(settings)
    data.files.protect(out)
    if (
        out.exists()
        and not overwrite
        and _fingerprint(out) != provenance(dataset, settings)["fingerprint"]
    ):
        raise InputError(
            f"{out} exists and is not this model. Choose another --out, or add "
            "--overwrite."
        )
    model = fit_model(dataset, settings)
    save_model(model, out)
    say(
        f"Trained {' '.join(model.about['configuration'].values())}; threshold "
        f"{model.threshold:.3f}."
    )
    say(
        f"Wrote {out}. It contains the training rows, so share it as you would the "
        "data."
    )
    say("Training says nothing of accuracy: use `omicsgp run` with the same options.")


def _fingerprint(path: Path) -> str | None:
    from omicsgp.deployment.model_file import load_model

    try:
        return load_model(path).about["fingerprint"]
    except InputError:
        return None


if TYPE_CHECKING:
    import pandas as pd


def predict(
    model: Annotated[Path, typer.Argument(help="A file from `omicsgp fit`.")],
    files: FileOptions,
    labels: LabelOptions,
    costs: Annotated[Changes, SettingOptions(*COST_SETTINGS)],
    out: Annotated[Path, option(Title.OUTPUT, "The predictions to write.", "CSV")],
    prevalence: Annotated[
        float | None,
        option(
            Title.DECISIONS, "The share of positives expected among new samples.", "P"
        ),
    ] = None,
    margin: Annotated[
        float,
        option(
            Title.DECISIONS,
            "Flag probabilities this close to the threshold as ambiguous.",
            "X",
        ),
    ] = 0.1,
    adjust: Annotated[
        str | None,
        option(Title.DATA, "The model's covariates, if they have other names.", "COLS"),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score new samples. With --metadata, also compare the scores with their labels."""
    import pandas as pd

    from omicsgp.deployment.model_file import load_model
    from omicsgp.deployment.new_metadata import NewMetadata
    from omicsgp.deployment.new_samples import read_new_samples
    from omicsgp.deployment.predicting import Policy, score_samples
    from omicsgp.files import write_csv

    policy = Policy(prevalence, margin=margin, **costs)
    metadata = files.metadata_file()
    files.protect(out, model)
    if out.exists() and not overwrite and not _holds_predictions(out):
        raise InputError(
            f"{out} exists and holds no predictions. Choose another --out, or add "
            "--overwrite."
        )
    trained = load_model(model)
    labelling = labels.labelling(files)
    renamed = names_in(adjust or "")
    new = read_new_samples(trained, files.table_files(), [*labelling.columns, *renamed])
    for read in new.tables:
        tell(f"{read.source}:")
        describe_lines(read, tell)
    tell_left_out(new.left_out)
    for warning in new.warnings:
        warn(warning)
    facts = covariates = None
    if metadata or typed(labels) or trained.covariates or renamed:
        facts = NewMetadata(trained, new, metadata, labelling)
        covariates = facts.covariates(renamed)
    table = score_samples(trained, new, covariates, policy)
    if facts is not None:
        has_other_use = labelling.where or trained.covariates
        if (
            labels.label
            or labels.positive
            or facts.has(facts.label)
            or not has_other_use
        ):
            y = [own if isinstance(own, int) else None for own in facts.classes()]
            table = table.assign(
                y=pd.array(y, "Int64"), group=facts.groups(labels.group)
            )
        table = table[facts.chosen]
    write_csv(out, table.drop(columns="group", errors="ignore"))
    source = trained.about["dataset"]
    say(f"Wrote {out} as CSV.")
    if source["simulated"]:
        say("The model was trained on simulated data.")
    say(
        f"{table['predicted'].sum()} of {len(table)} samples are called positive "
        f"({listing(source['positive'])})."
    )
    say(
        f"{table['ambiguous'].sum()} are ambiguous; {table['unfamiliar'].sum()} are "
        "unlike any training sample."
    )
    if "y" in table:
        _validate(table)


def _holds_predictions(path: Path) -> bool:
    with path.open("rb") as handle:
        return handle.readline(100).startswith(b"sample,probability,threshold,")


def _validate(table: "pd.DataFrame") -> None:
    from omicsgp.stats.intervals import Bootstrap

    tell_left_out(
        dict.fromkeys(
            table.loc[table["y"].isna(), "sample"],
            "for the scores only, with no usable label",
        )
    )
    known = table.dropna(subset="y")
    held_out = [(known["probability"].to_numpy(), known["predicted"].to_numpy())]
    # The model is fixed here, so there is no variation of training to allow for.
    y, groups = known["y"].to_numpy(int), known["group"].to_numpy(str)
    scores = Bootstrap(y, groups, seed=0, allowance=1).metrics(held_out)
    say(
        f"\nAgainst the labels of {len(known)} samples, {known['y'].sum()} of them "
        "positive:"
    )
    say_table(
        ["metric", "value", "95% low", "95% high"],
        [(name, *ends) for name, ends in scores.items()],
    )


def graphs(
    data: DataOptions,
    given: Annotated[Changes, SettingOptions(*FEATURE_SETTINGS)],
    graph: Annotated[
        str, option(Title.MODELS, "lioness, bootstrap, edges or network.", "NAME")
    ],
    out: OutFolder,
    max_edges: Annotated[
        int,
        option(
            Title.OUTPUT,
            "The strongest edges to write per sample; 0 for all.",
            "N",
            min=0,
        ),
    ] = 5000,
    overwrite: Overwrite = False,
) -> None:
    """Write each sample's network and embedding, for inspection."""
    from omicsgp.deployment.graph_export import write_known_network, write_networks

    settings = data.settings(given | {"graphs": [graph], "models": ["gp"]})
    dataset = data.load(settings)
    if graph == "network":
        links = write_known_network(dataset, settings, out, overwrite)
        say(f"Wrote {len(links)} links to {out / 'network.csv'}, and embeddings.csv.")
        return
    with progress_bar("networks") as advance:
        networks = write_networks(dataset, settings, out, max_edges, overwrite, advance)
    say(
        f"Wrote {len(networks)} edge lists to {out / 'edges'}, and "
        f"{out / 'embeddings.csv'}."
    )
    if cut := (networks["edges"] > networks["edges_written"]).sum():
        say(
            f"{cut} lists hold only their {max_edges} strongest edges; --max-edges 0 "
            "writes all."
        )
    say("All samples shaped these graphs. To score a graph, use `omicsgp run --graph`.")
