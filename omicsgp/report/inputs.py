"""The samples that a run read and analysed, and what it made of their files."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from omicsgp.errors import by_reason, in_words, listing
from omicsgp.evaluation.run_folder import Run
from omicsgp.report.document import Element, Group, Heading, Paragraph, Table
from omicsgp.report.methods import splitting
from omicsgp.stats.splits import as_classes


def _reading(view: dict[str, Any]) -> Iterator[str]:
    """What was decided about a table. A folder of the first release does not say."""
    if view.get("logged"):
        yield f"{view['name']} holds logarithms of taxa, which were used as they are."
    elif view.get("negatives"):
        yield (
            f"{view['name']} has {view['negatives']} negative values, so it counts as "
            "already transformed and no log is taken."
        )
    parts = [
        f"{group['count']} as {group['reason']} ({listing(group['names'][:3])})"
        for group in view.get("left_out", ())
    ]
    if parts:
        yield f"Rows or columns left out of {view['name']}: {'; '.join(parts)}."


def cohort_line(run: Run) -> Paragraph:
    data = run.dataset
    described = f"with {run.outcome.wording.size}"
    if sizes := [f"{name} ({size})" for name, size in run.outcome.sizes.items()]:
        described = f"of {in_words(sizes)}, by {data['label']}"
    views = in_words(
        f"{view['name']} ({view['features']:,} features)" for view in data["views"]
    )
    samples = "simulated samples" if data["simulated"] else "samples"
    text = f"{run.name}: {data['samples']} {samples} {described}. Data: {views}."
    if not run.validated:
        text += f" Cross-validation: {splitting(run)}."
    if run.failures:
        text += (
            f" {len(run.failures)} fits failed, and what rests on them has no score."
        )
    return Paragraph(text, "aside")


def input_section(run: Run) -> list[Element]:
    """Every warning about the input."""
    notes = [note for view in run.dataset["views"] for note in _reading(view)]
    told = [*by_reason(run.manifest["left_out"]), *run.manifest["warnings"]]
    notes += [f"Warning: {warning}" for warning in told]
    return [Heading("About the input", 3), *map(Paragraph, notes)] if notes else []


def _flow(run: Run) -> Table:
    left_out, data = Counter(run.manifest["left_out"].values()), run.dataset
    steps = [("Read", data["samples"] + left_out.total())]
    steps += [(f"Left out: {why}", count) for why, count in left_out.items()]
    steps.append(("Analysed", data["samples"]))
    steps += [(f"of which {name}", size) for name, size in run.outcome.sizes.items()]
    steps += [
        (f"of which without {view['name']}", view["lacking"])
        for view in data["views"]
        if view.get("lacking")
    ]
    return Table(f"{run.name}-flow", pd.DataFrame(steps, columns=["step", "samples"]))


def _reads_by_class(run: Run) -> Iterator[tuple[str, pd.Series]]:
    """A number has its halves in place of classes."""
    for name, part in run.parts.items():
        samples = part.tables["samples"]
        if "reads" in samples:
            is_first = as_classes(samples["y"].to_numpy()) == 1
            names = (
                ("upper half", "lower half")
                if run.settings.continuous
                else part.outcome.names
            )
            yield names[0], samples.loc[is_first, "reads"].dropna()
            if not name:
                yield names[1], samples.loc[~is_first, "reads"].dropna()


def _depths(run: Run) -> list[Element]:
    rows = [
        (name, *reads.astype(float).quantile([0, 0.25, 0.5, 0.75, 1]))
        for name, reads in _reads_by_class(run)
    ]
    if not rows:
        return []
    title = "reads, once rarefied" if run.settings.rarefy else "reads"
    table = pd.DataFrame(
        rows,
        columns=[title, "least", "lower_quartile", "median", "upper_quartile", "most"],
    )
    view = table.set_index(title).map("{:,.0f}".format, "ignore").reset_index()
    return [Table(f"{run.name}-reads", table, view)]


def flow_section(run: Run) -> list[Element]:
    return [Heading("Samples", 3), Group("row", [_flow(run), *_depths(run)])]
