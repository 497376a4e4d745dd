"""The variational-GP paper's figures beside measured ones, and the ELBO's
convergence.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from omicsgp.evaluation.run_folder import Run
from omicsgp.evaluation.verdict.phrases import METRIC_NAMES
from omicsgp.evaluation.verdict.selection import primary
from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table
from omicsgp.report.methods import splitting
from omicsgp.report.plotting import COLOURS, new_figure
from omicsgp.stats.metrics import bin_of

PUBLISHED = {
    "accuracy": 0.9649,
    "f1": 0.9722,
    "auroc": 0.9934,
    "auprc": 0.9958,
    "brier": 0.0355,
    "nll": 0.1397,
    "ece": 0.3771,
}


def _accuracy_gap(held_out: pd.DataFrame) -> float:
    """ECE with each bin's accuracy in the place of its share of positives."""
    gap = (held_out["predicted"] == held_out["y"]) - held_out["probability"]
    by_bin = gap.groupby(bin_of(held_out["probability"].to_numpy())).sum()
    return float(by_bin.abs().sum() / len(held_out))


def _likeness_to_paper(run: Run) -> tuple[bool, bool]:
    return run.settings.inference == "variational", run.settings.kernel == "matern32"


def variational_paper_section(runs: Sequence[Run]) -> list[Element]:
    candidates = [
        run
        for run in runs
        if run.dataset["name"] == "wdbc" and primary(run) and not run.validated
    ]
    if not candidates:
        return []
    run = max(candidates, key=_likeness_to_paper)
    configuration = primary(run)
    assert configuration is not None
    row = configuration.rows(run.summary).iloc[0]
    held_out = configuration.rows(run.predictions)
    table = pd.DataFrame(
        {
            "metric": METRIC_NAMES[metric],
            "published": value,
            "mean": row[f"{metric}_mean"],
            "sd": row[f"{metric}_sd"],
            "pooled": row[f"{metric}_pooled"],
        }
        for metric, value in PUBLISHED.items()
    )
    if "malignant" in run.dataset["positive"]:
        held_out = held_out.assign(probability=1 - held_out["probability"])
    return [
        Heading("The variational-GP paper"),
        Paragraph(
            f"From {run.name}: {configuration.label}, {run.settings.inference} "
            f"inference, {run.settings.kernel} kernel, {splitting(run)}, "
            f"{', '.join(run.dataset['positive'])} positive. The paper used one 80/20 "
            "split, and its F1 is consistent with benign as the positive class, so F1 "
            "and AUPRC may not compare."
        ),
        Table(
            "wdbc",
            table,
            table.assign(published=table["published"].map("{:.4f}".format)),
        ),
        Paragraph(
            f"The published ECE of {PUBLISHED['ece']} cannot stand beside its Brier "
            "score, because ECE is at most the Brier score's square root, "
            f"{np.sqrt(PUBLISHED['brier']):.2f}. It is consistent with comparing each "
            "bin's accuracy, instead of its share of positives, with its probability. "
            f"With benign positive, that formula gives {_accuracy_gap(held_out):.3f} "
            f"on these predictions, whose ECE is {row['ece_pooled']:.3f}."
        ),
    ]


def _trace_figure(traces: pd.DataFrame) -> Figure:
    figure = new_figure(5, 3)
    axes = figure.add_subplot(xlabel="Optimiser step", ylabel="ELBO")
    for _, fit in traces.groupby(["repeat", "fold"]):
        axes.plot(fit["step"], fit["elbo"], color=COLOURS[0], linestyle="-", alpha=0.6)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def convergence_section(run: Run) -> list[Element]:
    if "traces" not in run.tables:
        return []
    traces = run.tables["traces"]
    key = ["model", "graph", "sampler"]
    first = traces.iloc[0][key]
    caption = (
        f"The ELBO of {', '.join(first)}, one line per fold. Steps raise the ELBO plus "
        "the hyperparameters' log prior, so the ELBO alone may dip."
    )
    draw = partial(_trace_figure, traces[(traces[key] == first).all(axis=1)])
    return [Heading("Convergence", 4), Plot(f"{run.name}-elbo", caption, draw)]
