"""Show a benchmark's ranking, the models against each other, and the time taken."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from omicsgp.errors import in_words
from omicsgp.learners.configurations import CONFIGURATION, Configuration
from omicsgp.report.document import Element, Group, Heading, Paragraph, Plot, Table
from omicsgp.report.plotting import (
    COLOURS,
    GUIDE,
    class_style,
    distinct_labels,
    log_axis,
    new_figure,
    wrapped,
)
from omicsgp.results.benchmarks import Benchmark
from omicsgp.results.ranking import (
    by_unit,
    comparisons,
    is_doubtful,
    joined_ranks,
    task_sets,
)
from omicsgp.utils.files import file_name
from omicsgp.wording.ranking import (
    HEADLINES,
    TITLES,
    answer,
    difference,
    effects_in_words,
    has_tuned_model,
    labels,
    ranking_in_words,
    set_title,
    shown_sets,
    too_few,
)

MOST_DRAWN = 12
DRAWN_METRICS = ("auroc", "r2", "concordance")
PUBLISHED = {
    "published_forest": "SIAMCAT's forest",
    "published_lasso": "SIAMCAT's lasso",
}
METHOD = (
    "Tasks that may share samples are averaged, and count as one. A difference is from "
    "the first row, with a 95% t interval; its p-value is Wilcoxon's, with Holm's "
    "adjustment. A failed fit ranks last, and has no part in a mean."
)


_table = partial(Table, latex=True)


def _tests_view(rows: pd.DataFrame) -> dict[str, object]:
    return {
        "difference": rows.apply(difference, axis=1),
        "wins_and_losses": [
            "–" if pd.isna(wins) else f"{wins:.0f}–{losses:.0f}"
            for wins, losses in rows[["wins", "losses"]].to_numpy()
        ],
        "p_value": rows["p_value_adjusted"],
    }


def _ranking_table(name: str, rows: pd.DataFrame) -> Table:
    shown = rows[rows["metric"].isin(HEADLINES)]
    view = pd.DataFrame({"metric": shown["metric"].map(TITLES), "model": labels(shown)})
    view = view.join(shown[["tasks", "mean"]]).assign(
        mean_rank=shown["mean_rank"].map("{:.2f}".format),
        **_tests_view(shown),
    )
    return _table(
        name, rows, view.join(shown["failed"]) if shown["failed"].any() else view
    )


def _pairwise_table(name: str, pairs: pd.DataFrame) -> Table:
    shown = pairs[pairs["metric"].isin(HEADLINES)]
    view = shown[["metric", "first", "second", "tasks"]].assign(
        metric=shown["metric"].map(TITLES), **_tests_view(shown)
    )
    note = (
        "The first less the second. Holm's adjustment is over all of a metric's pairs."
    )
    return _table(name, pairs, view, note)


def _tasks_by_models(result: Benchmark) -> Iterator[Element]:
    tasks = result.tables["tasks"].reset_index(drop=True)
    for metric in HEADLINES:
        scores = by_unit(result.scores, tasks.assign(unit=tasks.index), metric)
        if scores.empty:
            continue
        scores.columns = [Configuration(*column).label for column in scores]
        rows = tasks.loc[scores.index, ["suite", "task", "signal"]]
        marked = rows["task"].mask(is_doubtful(rows), rows["task"] + " †")
        table = _table(
            f"{result.name}-{metric}-by-task",
            rows.join(scores),
            rows[["suite"]].assign(task=marked).join(scores),
            "† The signal is doubtful." if is_doubtful(rows).any() else "",
        )
        yield Group("fold", [table], f"Each task's {TITLES[metric]}")


def _ranks_figure(rows: pd.DataFrame, pairs: pd.DataFrame, metric: str) -> Figure:
    """Draw a critical-difference diagram, with the better half named on the left."""
    ranks = rows["mean_rank"].set_axis(labels(rows)).nsmallest(MOST_DRAWN)
    spans, left = joined_ranks(ranks, pairs), (len(ranks) + 1) // 2
    top, last = 0.5 * len(spans) + 1, max(2, np.ceil(ranks.max()))
    figure = new_figure(7, 0.7 + 0.3 * (top + left))
    axes = figure.add_subplot(
        xlabel=f"Mean rank in {TITLES[metric]} (1 is best)",
        xlim=(1, last),
        ylim=(top + left - 0.5, 0),
        yticks=[],
    )
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.locator_params("x", integer=True)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    names = distinct_labels(ranks.index, 24, 2)
    for k, (label, rank) in enumerate(zip(names, ranks, strict=True)):
        side, row = (-1, k) if k < left else (1, len(ranks) - 1 - k)
        edge, y = (1 if side < 0 else last) + side * 0.02 * (last - 1), top + row
        axes.plot(
            [rank, rank, edge], [0, y, y], "-", color=COLOURS[0], lw=1, clip_on=False
        )
        axes.annotate(
            f"{label} ({rank:.2f})",
            (edge, y),
            (3 * side, 0),
            textcoords="offset points",
            ha="right" if side < 0 else "left",
            va="center",
            annotation_clip=False,
        )
    for k, span in enumerate(spans, 1):
        axes.plot(span, [k / 2] * 2, "k-o", lw=3, markersize=4, clip_on=False)
    return figure


def _differences_figure(rows: pd.DataFrame, units: pd.DataFrame, metric: str) -> Figure:
    others = rows.iloc[1:].nsmallest(MOST_DRAWN, "mean_rank")
    figure = new_figure(7, 0.8 + 0.4 * len(others))
    axes = figure.add_subplot(
        xlabel=f"{TITLES[metric]}, less that of {wrapped(labels(rows)[0], 40)}"
    )
    axes.axvline(0, **GUIDE)
    rng = np.random.default_rng(0)
    for i, (_, row) in enumerate(others.iterrows()):
        differences = units[tuple(row[CONFIGURATION])] - units.iloc[:, 0]
        axes.scatter(
            differences,
            i + rng.uniform(-0.25, 0.25, len(differences)),
            9,
            COLOURS[5],
            linewidths=0,
        )
        axes.hlines(
            i, row["difference_low"], row["difference_high"], "black", linewidth=2
        )
        axes.plot(row["difference"], i, "D", color="black", markersize=5)
    axes.set_yticks(range(len(others)), distinct_labels(labels(others), 36, 2))
    axes.set_ylim(len(others) - 0.5, -0.5)
    return figure


def _time_figure(rows: pd.DataFrame, seconds: pd.DataFrame, metric: str) -> Figure:
    figure = new_figure(6, 2.8)
    axes = figure.add_subplot(
        xlabel="Mean seconds of fitting for a task",
        ylabel=f"Mean {TITLES[metric]}",
    )
    drawn = rows.drop_duplicates("model").head(MOST_DRAWN)
    for k, (label, (_, row)) in enumerate(
        zip(distinct_labels(labels(drawn), 28), drawn.iterrows(), strict=True)
    ):
        time = seconds[tuple(row[CONFIGURATION])].mean()
        axes.scatter(
            max(time, 1e-3),
            row["mean"],
            40,
            label=f" {label}",
            **class_style(k),
        )
    log_axis(axes, "x")
    figure.legend(loc="outside right upper")
    return figure


def _beside_published(
    result: Benchmark, tasks: pd.DataFrame, name: str
) -> list[Element]:
    columns = [column for column in PUBLISHED if column in tasks]
    tasks = tasks.dropna(subset=columns)
    ours = by_unit(result.scores, tasks.assign(unit=tasks["task"]), "auroc")
    if not columns or ours.empty:
        return []
    ours.columns = [Configuration(*column).label for column in ours]
    table = ours.join(tasks.set_index("task")[columns].rename(columns=PUBLISHED))
    means = table.mean().rename_axis("model").reset_index(name="mean AUROC")
    means["folds"] = np.where(
        means["model"].isin(PUBLISHED.values()),
        "other folds; labels used before splitting",
        "ours",
    )
    text = (
        f"The published AUROCs of SIAMCAT on the same {len(table)} tasks "
        f"({in_words(tasks['citation'].unique())}). They are from other folds and "
        "another preparation, so the comparison is not paired. That pipeline corrected "
        "batches by label, and oversampled, before its splits, so they are optimistic."
    )
    return [
        Paragraph(text),
        _table(f"{name}-published", table.rename_axis("task").reset_index(), means),
    ]


def _task_set_section(
    result: Benchmark, suite: str, tasks: pd.DataFrame
) -> Iterator[Element]:
    rows, name = (
        result.ranking[result.ranking["suite"] == suite],
        f"{result.name}-{file_name(suite)}",
    )
    pairs = result.tables["pairwise"][result.tables["pairwise"]["suite"] == suite]
    yield Heading(f"On {set_title(suite)}", 3)
    yield Paragraph(ranking_in_words(result, suite))
    yield from map(Paragraph, effects_in_words(result, suite))
    table = _ranking_table(f"{name}-ranking", rows)
    yield (
        Group("fold", [table], "Every configuration")
        if len(table.cells()[1]) > 2 * MOST_DRAWN
        else table
    )
    for metric in DRAWN_METRICS:
        of_metric = rows[rows["metric"] == metric]
        if len(of_metric) < 2:
            continue
        tests = pairs[pairs["metric"] == metric]
        caption = (
            "A bar joins models of which no two differ by Wilcoxon's test. Holm's "
            "adjustment is over all pairs here, and in the ranking over those with the "
            f"first model. {too_few(tests)}"
        )
        yield Plot(
            f"{name}-{metric}-ranks",
            caption.strip(),
            partial(_ranks_figure, of_metric, tests, metric),
        )
        units = by_unit(result.scores, tasks, metric)
        caption = (
            "Each model less the first. A point is a task; the bar is the mean's 95% "
            "interval."
        )
        yield Plot(
            f"{name}-{metric}",
            caption,
            partial(_differences_figure, of_metric, units, metric),
        )
        scored = result.scores[result.scores[metric].notna()]
        seconds = by_unit(scored, tasks, "seconds").reindex(columns=units.columns)
        yield Plot(
            f"{name}-{metric}-time",
            "Score against fitting time.",
            partial(_time_figure, of_metric, seconds, metric),
        )
    if suite in set(tasks["suite"]):
        yield from _beside_published(result, tasks, name)
    if len(pairs):
        yield Group("fold", [_pairwise_table(f"{name}-pairwise", pairs)], "Every pair")


def benchmark_section(result: Benchmark) -> Iterator[Element]:
    tasks, shared = result.tables["tasks"], result.about["shared"]
    yield Heading(f"Which model does best over {len(tasks)} tasks?", short=result.name)
    if "pairwise" not in result.tables:  # the folder of an earlier release
        result = replace(
            result, tables=result.tables | comparisons(result.scores, tasks)
        )
    for k, text in enumerate(answer(result)):
        yield Paragraph(text, "" if k else "lead")
    if failed := in_words(tasks.loc[tasks["note"] != "", "task"]):
        text = f"Failed: {failed}. The benchmark folder's tasks.csv says why."
        yield Paragraph(text, "doubt")
    folds = f"{shared['repeats']} × {shared['folds']} folds"
    yield Paragraph(f"All models share each task's {folds}. {METHOD}", "aside")
    sets = dict(task_sets(tasks))
    for suite in shown_sets(result):
        yield from _task_set_section(result, suite, sets[suite])
    yield from _tasks_by_models(result)
    view = tasks.filter(
        ["suite", "task", "samples", "tuned", "signal", "estimate", "citation"]
    ).rename(columns={"signal": "verdict"})
    if not has_tuned_model(result):
        view = view.drop(columns="tuned")
    yield Group(
        "fold",
        # A note is an error message, which may quote IDs and paths.
        [
            _table(
                f"{result.name}-tasks",
                tasks.assign(note=tasks["note"].mask(tasks["note"] != "", "failed")),
                view,
            )
        ],
        "Every task, and its verdict",
    )
