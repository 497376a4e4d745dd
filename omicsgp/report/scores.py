"""A run's data and its full grid of scores."""

from omicsgp.evaluation.grid import CONFIGURATION
from omicsgp.evaluation.run_folder import Run
from omicsgp.report.document import METRIC_NAMES, Block, Heading, Paragraph, Table

SHOWN = ("auroc", "auprc", "f1", "accuracy", "balanced_accuracy", "mcc", "brier")


def splitting(run: Run) -> str:
    data, settings = run.dataset, run.settings
    folds = f"{settings.folds} stratified folds" + f", repeated {settings.repeats} times" * (settings.repeats > 1)
    if not data["groups"]:
        return folds
    if settings.use_groups:
        return f"{folds}, keeping the {data['groups']} groups of {data['group']} whole"
    return f"{folds}, split by sample although {data['group']} repeats, which inflates scores"


def data_section(run: Run) -> list[Block]:
    data = run.dataset
    views = " and ".join(f"{view['name']} ({view['features']} features)" for view in data["views"])
    text = (
        f"{data['samples']} {'simulated ' * data['simulated']}samples of {data['name']}, {data['positives']} of "
        f"them positive ({data['label']}: {', '.join(data['positive'])}, against {', '.join(data['negative'])}). "
        f"Features: {views}. Cross-validation: {splitting(run)}."
    )
    if left_out := run.manifest["left_out"]:
        text += f" Samples left out: {len(left_out)}; manifest.json says why."
    if run.failures:
        text += f" Failed fits: {len(run.failures)}; their configurations have no scores."
    return [Paragraph(text)]


def grid_section(run: Run) -> list[Block]:
    names = {f"{metric}_pooled": METRIC_NAMES[metric] for metric in SHOWN}
    return [
        Heading("Every configuration", 3),
        Paragraph(
            "Metrics are pooled over the held-out predictions of each repeat. always-positive has the F1 to "
            "beat; prevalence has the accuracy and the Brier score to beat."
        ),
        Table(f"{run.name}-grid", run.summary, run.summary[[*CONFIGURATION, *names]].rename(columns=names)),
    ]
