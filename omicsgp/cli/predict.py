from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from omicsgp.cli.console import say, say_table, tell, warn
from omicsgp.cli.data import labelling, tell_left_out
from omicsgp.cli.files import FileOptions
from omicsgp.cli.options import CostOptions, LabelOptions, Overwrite, changes, option
from omicsgp.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd


def predict(
    model: Annotated[Path, typer.Argument(help="A file from `omicsgp fit`.")],
    files: FileOptions,
    labels: LabelOptions,
    costs: CostOptions,
    out: Annotated[Path, option("The predictions to write.", "CSV")],
    prevalence: Annotated[
        float | None, option("The share of positives expected among new samples.", "P")
    ] = None,
    margin: Annotated[
        float,
        option("Flag probabilities this close to the threshold as ambiguous.", "X"),
    ] = 0.1,
    overwrite: Overwrite = False,
) -> None:
    """Score new samples. With --metadata, also compare the scores with their labels."""
    from omicsgp.deployment.model_file import load_model
    from omicsgp.deployment.new_samples import read_new_samples
    from omicsgp.deployment.predicting import Policy, read_truth, score_samples
    from omicsgp.files import write_csv

    policy, metadata = (
        Policy(prevalence, costs.cost_fp, costs.cost_fn, margin),
        files.metadata_file(),
    )
    if changes(labels) and metadata is None:
        raise InputError("--label, --positive, --negative and --group need --metadata.")
    files.protect(out, model)
    if out.exists() and not overwrite and not _holds_predictions(out):
        raise InputError(
            f"{out} exists and holds no predictions. Choose another --out, or add "
            "--overwrite."
        )
    trained = load_model(model)
    new = read_new_samples(trained, files.table_files())
    for description in new.descriptions:
        tell(description)
    tell_left_out(new.left_out)
    for warning in new.warnings:
        warn(warning)
    truth = (
        read_truth(trained, new.samples, metadata, labelling(labels))
        if metadata
        else None
    )
    table = score_samples(trained, new, policy)
    write_csv(out, table if truth is None else table.assign(y=truth["y"]))
    source = trained.about["dataset"]
    say(
        f"Wrote {out} as CSV"
        + " (the model was trained on simulated data)" * source["simulated"]
        + "."
    )
    say(
        f"{table['predicted'].sum()} of {len(table)} samples are called positive "
        f"({listing(source['positive'])})."
    )
    say(
        f"{table['ambiguous'].sum()} are ambiguous; {table['unfamiliar'].sum()} are "
        "unlike any training sample."
    )
    if truth is not None:
        _validate(table.join(truth))


def _holds_predictions(path: Path) -> bool:
    with path.open("rb") as handle:
        return handle.readline(100).startswith(b"sample,probability,threshold,")


def _validate(table: "pd.DataFrame") -> None:
    from omicsgp.stats.intervals import intervals

    tell_left_out(
        dict.fromkeys(
            table.loc[table["y"].isna(), "sample"],
            "for the scores only, with no usable label",
        )
    )
    known = table.dropna(subset="y")
    held_out = [(known["probability"].to_numpy(), known["predicted"].to_numpy())]
    # The model is fixed here, so there is no variation of training to allow for.
    scores = intervals(
        known["y"].to_numpy(int),
        known["group"].to_numpy(str),
        held_out,
        seed=0,
        allowance=1,
    )
    say(
        f"\nAgainst the labels of {len(known)} samples, {known['y'].sum()} of them "
        "positive:"
    )
    say_table(
        ["metric", "value", "95% low", "95% high"],
        [(name, *ends) for name, ends in scores.items()],
    )
