"""How well probabilities match what happened."""

from functools import partial
from itertools import cycle, islice

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from omicsgp.evaluation.configurations import CONFIGURATION, Configuration
from omicsgp.evaluation.run_folder import Run
from omicsgp.report.document import (
    METRIC_NAMES,
    Element,
    Heading,
    Paragraph,
    Plot,
    Table,
    mean_and_sd,
)
from omicsgp.report.plotting import COLOURS, GUIDE, new_figure
from omicsgp.report.selection import distinguishing, first_of_each_model, title
from omicsgp.stats.metrics import bin_of, score

SCORES = ("ece", "brier", "nll")
CAPTION = (
    "The dashed line is perfect calibration. A marker's area shows how many "
    "predictions are in its bin."
)


def chance_ece(run: Run, configuration: Configuration, draws: int = 200) -> float:
    """The 95th percentile of the ECE when labels are drawn from the stated
    probabilities.

    The samples of a group with one label share a draw, as they share that label.
    """
    samples, rng = run.tables["samples"], np.random.default_rng(0)
    stated = configuration.rows(run.predictions).pivot(
        index="repeat", columns="sample", values="probability"
    )
    pure = samples.groupby("group")["y"].transform("nunique") == 1
    unit = np.where(
        pure, pd.factorize(samples["group"])[0], len(samples) + np.arange(len(samples))
    )
    found = []
    for probability in islice(cycle(stated[samples["sample"]].to_numpy()), draws):
        y = (rng.random(2 * len(samples))[unit] < probability).astype(int)
        found.append(score(y, probability, y)["ece"])
    return float(np.quantile(found, 0.95))


def reliability_figure(run: Run, chosen: list[Configuration]) -> Figure:
    columns = 2 if len(chosen) == 4 else min(len(chosen), 3)
    rows = -(-len(chosen) // columns)
    figure = new_figure(max(2.9 * columns, 4), 2.8 * rows + 0.5)
    for panel, configuration in enumerate(chosen, 1):
        held_out = configuration.rows(run.predictions)
        bins = held_out.groupby(bin_of(held_out["probability"].to_numpy()))
        stated, observed = bins["probability"].mean(), bins["y"].mean()
        axes = figure.add_subplot(rows, columns, panel)
        axes.plot([0, 1], [0, 1], **GUIDE)
        axes.plot(stated, observed, color=COLOURS[0], linestyle="-", linewidth=1)
        axes.scatter(
            stated,
            observed,
            4 + 500 * bins.size() / len(held_out),
            COLOURS[0],
            alpha=0.7,
            clip_on=False,
        )
        axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), title=configuration.label)
    figure.supxlabel("Mean predicted probability", fontsize=9)
    figure.supylabel("Share of positives", fontsize=9)
    figure.suptitle(f"Reliability: {title(run)}")
    return figure


def calibration_section(run: Run) -> list[Element]:
    summary = run.summary
    data = summary[
        [*CONFIGURATION, *(column for column in summary if column.startswith(SCORES))]
    ]
    view = distinguishing(summary)
    for metric in SCORES:
        view[METRIC_NAMES[metric]] = mean_and_sd(summary, metric)
        view[f"{METRIC_NAMES[metric]} pooled"] = summary[f"{metric}_pooled"]
    blocks: list[Element] = [
        Heading("Calibration", 3),
        Paragraph(
            "Mean ± SD over folds, and pooled; lower is better. ECE is biased upward "
            "in small folds, so read the pooled value. Oversampling makes "
            "probabilities speak for a balanced population."
        ),
        Table(f"{run.name}-calibration", data, view),
    ]
    if chosen := first_of_each_model(run):
        caption = f"Each model's first configuration. {CAPTION}"
        blocks.append(
            Plot(
                f"{run.name}-reliability",
                caption,
                partial(reliability_figure, run, chosen),
            )
        )
    return blocks
