"""Show whether a model is less sure when it is wrong."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import entr, stdtr

from omicsgp.errors import in_words
from omicsgp.learners.configurations import Configuration
from omicsgp.report.cached import claim_of, primary, run_bootstrap
from omicsgp.report.document import Element, Heading, Paragraph, Plot, Table
from omicsgp.report.plotting import new_figure
from omicsgp.results.claim import Answer
from omicsgp.results.folder import CLASSES
from omicsgp.results.misclassified import (
    CONFIDENT,
    TIMES_PREVALENCE,
    confidently_wrong,
    mean_calls,
)
from omicsgp.results.run import Run
from omicsgp.results.selection import by_repeat, is_one_fit

MEASURES = {"latent_sd": "latent SD", "entropy": "predictive entropy (bits)"}
COVERAGES = np.arange(20, 3, -1) / 20
ABOVE: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1)}


def per_sample(run: Run, configuration: Configuration) -> pd.DataFrame:
    """Return a row for each sample, with its predictions averaged over repeats."""
    samples = mean_calls(run, configuration)
    p = samples["probability"]
    samples["right"] = samples["predicted"] == samples["y"]
    samples["entropy"] = (entr(p) + entr(1 - p)) / np.log(2)
    return samples.dropna(axis=1)


def _measures(samples: pd.DataFrame) -> list[str]:
    """Return the measures of uncertainty that the model gives."""
    return [name for name in MEASURES if name in samples]


def _t_test(first: pd.Series, second: pd.Series) -> dict[str, float]:
    """Return Student's t for independent samples, or NaN if they are too few."""
    freedom = len(first) + len(second) - 2
    if first.empty or second.empty or not freedom:
        return {"t": np.nan, "p_value": np.nan}
    squares = sum(((side - side.mean()) ** 2).sum() for side in (first, second))
    error = np.sqrt(squares / freedom * (1 / len(first) + 1 / len(second)))
    with np.errstate(all="ignore"):  # a model may be equally sure of every sample
        t = (first.mean() - second.mean()) / error
    return {"t": t, "p_value": 2 * stdtr(freedom, -abs(t))}


def right_against_wrong(samples: pd.DataFrame) -> pd.DataFrame:
    """Compare right with wrong predictions by the variational-GP paper's t-test."""
    rows = []
    for measure in _measures(samples):
        right = samples.loc[samples["right"], measure]
        wrong = samples.loc[~samples["right"], measure]
        row: dict[str, object] = {"measure": MEASURES[measure]}
        for name, values in (("right", right), ("wrong", wrong)):
            row |= {
                f"{name}_n": len(values),
                f"{name}_mean": values.mean(),
                f"{name}_sd": values.std(),
            }
        rows.append(row | _t_test(right, wrong))
    return pd.DataFrame(rows)


def coverage(samples: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the accuracy on each share of the samples, the most certain first."""
    kept = np.ceil(COVERAGES * len(samples) - 1e-9).astype(int)
    table = pd.DataFrame({"coverage": COVERAGES, "samples": kept})
    for measure in _measures(samples):
        right = samples.sort_values(measure, kind="stable")["right"].to_numpy()
        table[f"accuracy_by_{measure}"] = right.cumsum()[kept - 1] / kept
    return table


def _uncertainty_figure(samples: pd.DataFrame) -> Figure:
    measures = _measures(samples)
    curve = coverage(samples)
    figure = new_figure(3 * len(measures) + 3, 3)
    *panels, last = figure.subplots(1, len(measures) + 1)
    for axes, measure in zip(panels, measures, strict=True):
        edges = np.histogram_bin_edges(samples[measure], 15)
        for outcome, name in ((True, "right"), (False, "wrong")):
            values = samples.loc[samples["right"] == outcome, measure]
            counts, _ = np.histogram(values, edges)
            shares = np.append(counts, 0) / max(counts.sum(), 1)
            axes.step(edges, shares, where="post", label=f"{name} ({counts.sum()})")
        axes.set(xlabel=MEASURES[measure], ylabel="Share of samples")
        axes.legend(**ABOVE)
        last.plot(
            curve["coverage"],
            curve[f"accuracy_by_{measure}"],
            label=f"by {MEASURES[measure].split(' (')[0]}",
        )
    last.set(xlabel="Share of samples kept", ylabel="Accuracy on those kept")
    last.legend(**ABOVE)
    return figure


def _confusion(run: Run, configuration: Configuration) -> Table:
    """Count the primary model's calls, as means over the repeats."""
    bootstrap = run_bootstrap(run)
    y = bootstrap.y[bootstrap.scored]
    calls = by_repeat(run, configuration, "predicted")[:, bootstrap.scored]
    cells = np.bincount((2 * y + calls).astype(int).ravel(), minlength=4)
    counts = (cells / len(calls) if len(calls) > 1 else cells).reshape(2, 2)
    table = pd.DataFrame(
        {
            "actual": ["negative", "positive"],
            "called_negative": counts[:, 0],
            "called_positive": counts[:, 1],
        }
    )
    names = run.outcome.names[::-1]
    view = table.round().astype(dict.fromkeys(table.columns[1:], int))
    view = view.assign(actual=names)
    view.columns = ["actual", *(f"called {name}" for name in names)]
    return Table(f"{run.name}-confusion", table, view)


def misclassified_section(run: Run) -> list[Element]:
    """Count the confidently wrong samples, and say where the run folder lists them."""
    fixed = primary(run)
    if fixed is None:
        return []
    calls = {name: mean_calls(part, fixed) for name, part in run.parts.items()}
    wrong = {name: len(confidently_wrong(rows)) for name, rows in calls.items()}
    counts = in_words(
        f"{wrong[name]} of {len(rows)} samples"
        + (name and f" for {name} against the rest")
        for name, rows in calls.items()
    )
    text = (
        f"Confidently wrong, with at least {CONFIDENT:.0%} on the other class and "
        f"{TIMES_PREVALENCE} times the odds that its share alone gives: {counts}."
    )
    if not any(wrong.values()):
        return [Paragraph(text)]
    if claim_of(run).answer is Answer.YES:
        text += " Some are expected by chance, but their records are worth a look."
    is_listed = all("misclassified" in part.tables for part in run.parts.values())
    file = "misclassified.csv" if is_listed else "predictions.csv"
    place = f", under {CLASSES}" if run.classes else ""
    return [Paragraph(f"{text} They are in the run folder's {file}{place}.")]


def _papers_test(run: Run, samples: pd.DataFrame) -> list[Element]:
    text = "A t-test compares the uncertainty of right and of wrong predictions."
    if run.dataset.groups:
        text += " It counts each subject once on each side, by its mean."
        groups = run.tables.samples.set_index("sample")["group"]
        by_subject = samples.groupby([samples["sample"].map(groups), "right"])
        samples = by_subject[_measures(samples)].mean().reset_index()
    table = Table(f"{run.name}-uncertainty", right_against_wrong(samples))
    return [Paragraph(text), table]


def uncertainty_section(run: Run) -> list[Element]:
    configuration = primary(run)
    if configuration is None:
        return []
    samples = per_sample(run, configuration)
    curve = coverage(samples)
    explanation = (
        "Entropy is high near a probability of 0.5. Latent SD is high far from the "
        "training samples, where a prediction can still be right."
    )
    if run.predictions["repeat"].any():
        explanation += " Each sample is called once here, by its mean over repeats."
    return [
        Heading("Uncertainty", 4),
        Paragraph(f"These are the calls of {configuration.label}."),
        _confusion(run, configuration),
        Plot(
            f"{run.name}-uncertainty",
            "Uncertainty of right and wrong predictions, and accuracy as the least "
            f"certain samples are set aside. {explanation}",
            partial(_uncertainty_figure, samples),
        ),
        *([] if is_one_fit(run) else _papers_test(run, samples)),
        Table(f"{run.name}-coverage", curve, curve.iloc[:12:2]),
        *misclassified_section(run),
    ]
