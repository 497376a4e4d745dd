from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from omicsgp.cli.command import FAILED
from omicsgp.cli.console import progress_bar, say, say_paragraph, say_table, tell, warn
from omicsgp.cli.data import DataOptions
from omicsgp.cli.execution import ExecutionOptions
from omicsgp.cli.options import (
    CostOptions,
    FeatureOptions,
    FoldOptions,
    ModelOptions,
    Overwrite,
    changes,
    option,
)

if TYPE_CHECKING:
    from omicsgp.evaluation.run_folder import Run

SHOWN = {
    "auroc_pooled": "AUROC",
    "f1_pooled": "F1",
    "accuracy_pooled": "acc.",
    "brier_pooled": "Brier",
}
MOST_FAILURES = 10


def run(
    data: DataOptions,
    features: FeatureOptions,
    models: ModelOptions,
    costs: CostOptions,
    folds: FoldOptions,
    execution: ExecutionOptions,
    no_groups: Annotated[
        bool, option("Split by sample even where subjects repeat.", None, "--no-groups")
    ] = False,
    permutations: Annotated[
        int, option("Reruns on shuffled labels, for p-values.", "N")
    ] = 0,
    covariates: Annotated[
        str, option("Metadata columns to check as confounders.", "LIST")
    ] = "",
    out: Annotated[
        Path | None, option("The run folder [default: results/<name>].", "DIR")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Cross-validate a grid of models."""
    from omicsgp.evaluation.run import cross_validate

    own = {
        "use_groups": not no_groups,
        "permutations": permutations,
        "covariates": covariates,
    }
    settings = data.settings(changes(features, models, costs, folds) | own)
    dataset = data.load(settings)
    preset = (
        {} if settings.preset == data.default_preset else {"preset": settings.preset}
    )
    out = out or Path("results") / data.folder_name(
        dataset, preset | settings.changes()
    )
    with progress_bar("folds") as advance:
        result = cross_validate(
            dataset,
            settings,
            out,
            overwrite=overwrite,
            executor=execution.executor(),
            progress=advance,
        )
    _show(result)
    say(
        f"Results are in {out}. Next: omicsgp report"
        + f" {out}" * (out.parent != Path("results"))
    )
    if result.failures:
        for failure in result.failures[:MOST_FAILURES]:
            tell(f"Failed: {failure}")
        tell(
            f"{len(result.failures)} fits failed; manifest.json lists them. Repeat the "
            "command to retry them."
        )
        raise typer.Exit(FAILED)


def _show(result: "Run") -> None:
    from omicsgp.evaluation.configurations import CONFIGURATION
    from omicsgp.report.verdict import verdict

    settings, notes = result.settings, result.tables["fits"]["note"]
    for note, count in (
        notes[(notes != "") & ~notes.str.startswith("failed")].value_counts().items()
    ):
        warn(f"in {count} of {len(notes)} fits, {note} (see fits.csv).")
    say_paragraph(
        f"{result.dataset['name']}{' (simulated data)' * result.dataset['simulated']}: "
        f"{settings.repeats} x {settings.folds} folds, metrics pooled over held-out "
        "samples"
    )
    say_table(
        [*CONFIGURATION, *SHOWN.values()],
        result.summary[[*CONFIGURATION, *SHOWN]].to_numpy().tolist(),
    )
    say()
    say("always-positive has the F1 to beat; prevalence, the accuracy and Brier score.")
    for paragraph in verdict(result):
        say()
        say_paragraph(paragraph)
    say()
