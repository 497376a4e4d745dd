"""Run each part of an outcome. Several get a folder each, and tables above them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.classes import class_tables
from omicsgp.evaluation.run_folder import CLASSES, Run, open_run
from omicsgp.evaluation.run_writing import in_folder
from omicsgp.helpers.arrays import single_threaded
from omicsgp.helpers.names import distinct, file_name


def run_parts(
    dataset: Dataset,
    describe: Callable[[str, Dataset], dict[str, Any]],
    complete: Callable[[str, Dataset, Run, Path], Run],
    out: str | Path | None,
    overwrite: bool,
) -> Run:
    """Both functions get a part's name and its dataset. The whole has no name.

    `describe` gives the manifest, and `complete` is that of `in_folder`.
    """
    parts, manifest = dataset.parts, describe("", dataset)
    if len(parts) == 1:
        return in_folder(out, manifest, overwrite, partial(complete, "", dataset))
    folders = dict(zip(parts, distinct(map(file_name, parts)), strict=True))

    def run_part(name: str, part: Dataset) -> Run:
        folder = None if out is None else Path(out, CLASSES, folders[name])
        run = in_folder(
            folder, describe(name, part), False, partial(complete, name, part)
        )
        # As a resumed run finds it, since reading can move a last digit.
        return open_run(folder) if folder else run

    def complete_all(run: Run, work: Path) -> Run:
        runs = {name: run_part(name, part) for name, part in parts.items()}
        with single_threaded():
            run = replace(run, tables=class_tables(runs, dataset), classes=runs)
        return run.finished(
            [f"{name}: {why}" for name, part in runs.items() for why in part.failures]
        )

    return in_folder(
        out, manifest | {"class_folders": folders}, overwrite, complete_all
    )
