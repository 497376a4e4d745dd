"""A run's data and its full grid of scores."""

from omicsgp.evaluation.run_folder import Run
from omicsgp.report.document import METRIC_NAMES, Element, Heading, Paragraph, Table
from omicsgp.report.selection import distinguishing

SHOWN = ("auprc", "f1", "accuracy", "balanced_accuracy", "mcc", "brier")


def splitting(run: Run) -> str:
    data, settings = run.dataset, run.settings
    folds = (
        f"{settings.folds} stratified folds"
        + f", repeated {settings.repeats} times" * (settings.repeats > 1)
    )
    if not data["groups"]:
        return folds
    if settings.use_groups:
        return f"{folds}, keeping the {data['groups']} groups of {data['group']} whole"
    return (
        f"{folds}, split by sample although {data['group']} repeats, which inflates "
        "scores"
    )


def data_section(run: Run) -> list[Element]:
    data = run.dataset
    views = " and ".join(
        f"{view['name']} ({view['features']} features)" for view in data["views"]
    )
    text = (
        f"{data['samples']} {'simulated ' * data['simulated']}samples of "
        f"{data['name']}, {data['positives']} of them positive ({data['label']}: "
        f"{', '.join(data['positive'])}, against {', '.join(data['negative'])}). "
        f"Features: {views}. Cross-validation: {splitting(run)}."
    )
    if left_out := run.manifest["left_out"]:
        text += f" Samples left out: {len(left_out)}; manifest.json says why."
    if run.failures:
        text += (
            f" Failed fits: {len(run.failures)}; their configurations have no scores."
        )
    return [Paragraph(text)]


def grid_section(run: Run) -> list[Element]:
    summary = run.summary
    names = {"auroc_pooled": "AUROC", "auroc_low": "low", "auroc_high": "high"}
    names |= {name: name for name in ("p_value", "p_value_adjusted") if name in summary}
    names |= {f"{metric}_pooled": METRIC_NAMES[metric] for metric in SHOWN}
    return [
        Heading("Every configuration", 3),
        Paragraph(
            "Metrics are pooled over the held-out predictions of each repeat. "
            "always-positive has the F1 to beat; prevalence has the accuracy and the "
            "Brier score to beat. low and high bound a 95% interval for AUROC, widened "
            "for the variation of training; the CSV file has one for every metric."
        ),
        Table(
            f"{run.name}-grid",
            summary,
            distinguishing(summary).join(summary[list(names)].rename(columns=names)),
        ),
    ]
