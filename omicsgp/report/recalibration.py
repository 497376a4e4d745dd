"""What oversampling does to probabilities, and what recalibration undoes."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from omicsgp.decisions import RULES
from omicsgp.evaluation.configurations import Configuration
from omicsgp.evaluation.run_folder import Run
from omicsgp.report.calibration import SCORES
from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table
from omicsgp.report.plotting import GUIDE, MARKERS, new_figure
from omicsgp.report.selection import configurations, fitted_rows
from omicsgp.stats.metrics import bin_of, score

STAGES = {"before": "uncalibrated_probability", "after": "probability"}


def _row(run: Run, configuration: Configuration) -> dict[str, object]:
    held_out = configuration.rows(run.predictions)
    y, predicted = held_out["y"].to_numpy(), held_out["predicted"].to_numpy()
    found = {
        stage: {"mean_probability": held_out[column].mean()}
        | score(y, held_out[column].to_numpy(), predicted)
        for stage, column in STAGES.items()
    }
    values = {
        f"{name}_{stage}": found[stage][name]
        for name in ("mean_probability", *SCORES)
        for stage in STAGES
    }
    return {
        "model": configuration.model,
        "graph": configuration.graph,
        "sampler": configuration.sampler,
    } | values


def _figure(run: Run, chosen: list[Configuration]) -> Figure:
    figure = new_figure(max(2.9 * len(chosen), 4), 3.1)
    for axes, configuration in zip(
        figure.subplots(1, len(chosen), squeeze=False)[0], chosen, strict=True
    ):
        held_out = configuration.rows(run.predictions)
        for (stage, column), marker in zip(STAGES.items(), MARKERS, strict=False):
            bins = held_out.groupby(bin_of(held_out[column].to_numpy()))
            axes.plot(
                bins[column].mean(),
                bins["y"].mean(),
                marker=marker,
                markersize=4,
                label=stage,
            )
        axes.plot([0, 1], [0, 1], **GUIDE)
        axes.set(
            title=configuration.label,
            xlabel="Mean predicted probability",
            ylabel="Share of positives",
        )
        axes.legend()
    return figure


def recalibration_section(run: Run) -> list[Element]:
    rows = fitted_rows(run)
    rows = rows[
        ~rows["rule"].isin([name for name, rule in RULES.items() if rule.reads_batch])
    ]
    chosen = configurations(rows.drop_duplicates(["model", "graph", "sampler"]))
    if STAGES["before"] not in run.predictions or not chosen:
        return []
    drawn = [
        configuration for configuration in chosen if configuration[:2] == chosen[0][:2]
    ]
    return [
        Heading("Recalibration", 3),
        Paragraph(
            f"Held-out probabilities before and after {run.settings.recalibrate} "
            "recalibration, which is fitted inside each training fold. Their mean "
            "should be near the prevalence, "
            f"{run.dataset['positives'] / run.dataset['samples']:.3f}; oversampling "
            "pulls it toward 0.5."
        ),
        Table(
            f"{run.name}-recalibration",
            pd.DataFrame(_row(run, configuration) for configuration in chosen),
        ),
        Plot(
            f"{run.name}-recalibration",
            "Reliability before and after.",
            partial(_figure, run, drawn),
        ),
    ]
