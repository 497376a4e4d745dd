"""The options that choose the data, and the account of what was read."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from omicsgp.cli.console import progress_bar, tell, warn
from omicsgp.cli.files import FileOptions
from omicsgp.cli.options import Changes, Title, comma_list, option
from omicsgp.errors import InputError, listing
from omicsgp.settings import Settings, names_in

if TYPE_CHECKING:
    from omicsgp.datasets.dataset import Dataset
    from omicsgp.datasets.fetch import Store
    from omicsgp.datasets.labels import Labelling


def typed(options: Any) -> Changes:
    """The fields of a group of options that the user gave."""
    return {name: value for name, value in vars(options).items() if value is not None}


@dataclass(frozen=True)
class StoreOptions:
    data_dir: Annotated[
        Path,
        option(Title.COHORTS, "The folder of cohorts.", "DIR", envvar="OMICSGP_DATA"),
    ] = Path("data")
    mirror: Annotated[
        str | None,
        option(
            Title.COHORTS,
            "A folder or URL to fetch from instead of GitHub.",
            "SOURCE",
            envvar="OMICSGP_MIRROR",
        ),
    ] = None

    @contextmanager
    def open(self) -> "Iterator[Store]":
        from omicsgp.datasets.fetch import Store

        with progress_bar("bytes") as advance:
            yield Store(
                self.data_dir,
                self.mirror,
                lambda path, done, total: advance(done, total, path),
            )


@dataclass(frozen=True)
class LabelOptions:
    label: Annotated[
        str | None, option(Title.CLASSES, "The metadata column to predict.", "COL")
    ] = None
    positive: Annotated[
        list[str] | None,
        option(Title.CLASSES, "Label values of the positive class.", "A,B"),
    ] = None
    negative: Annotated[
        list[str] | None,
        option(
            Title.CLASSES,
            "Label values of the negative class [default: the rest].",
            "C",
        ),
    ] = None
    group: Annotated[
        str | None,
        option(
            Title.CLASSES, "The column of subjects or families to keep whole.", "COL"
        ),
    ] = None

    def labelling(self) -> "Labelling":
        from omicsgp.datasets.labels import Labelling

        classes = comma_list(self.positive), comma_list(self.negative)
        return Labelling(self.label or "", *classes, self.group)


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    dataset: Annotated[
        str | None, option(Title.DATA, "A name from `omicsgp datasets`.", "NAME")
    ] = None
    files: FileOptions
    views: Annotated[
        str | None,
        option(Title.DATA, "The views to use, such as genera,metabolites.", "LIST"),
    ] = None
    labels: LabelOptions
    store: StoreOptions

    @property
    def default_preset(self) -> str:
        return "recommended" if self.files.table else "paper"

    def settings(self, given: Changes, preset: str | None = None) -> Settings:
        from omicsgp.pipeline.models import checked

        return checked(Settings.of(**{"preset": preset or self.default_preset} | given))

    def load(self, settings: Settings) -> "Dataset":
        from omicsgp.datasets.named import load_dataset
        from omicsgp.datasets.user_files import load_tables

        tables, metadata = self.files.table_files(), self.files.metadata_file()
        views = names_in(self.views or "") or settings.default_views
        if self.dataset and (tables or metadata or typed(self.files.per_table)):
            raise InputError(
                "Give either --dataset, or --table and --metadata with their options, "
                "but not both."
            )
        if self.dataset:
            with self.store.open() as store:
                dataset = load_dataset(
                    self.dataset, views, self.labels.labelling(), store
                )
        elif tables and metadata and self.labels.label:
            dataset = load_tables(tables, metadata, self.labels.labelling(), views)
        else:
            raise InputError(
                "Give --dataset NAME, or --table FILE --metadata FILE --label COL "
                "--positive VALUES."
            )
        describe(dataset, settings)
        return dataset

    def folder_name(self, dataset: "Dataset", changed: Changes) -> str:
        from omicsgp.evaluation.manifest import checksum, folder_name

        if self.files.table:
            # File names such as table.qza recur, so the content is part of the name.
            stamp = checksum([dataset.digest(), sorted(dataset.checksums.values())])[:6]
            return folder_name(f"{dataset.name[:30]}-{stamp}", changed)
        own = {"views": comma_list(self.views)} if self.views else {}
        return folder_name(dataset.name, own | typed(self.labels) | changed)


def simulated_mark(simulated: bool) -> str:
    return " (simulated data)" if simulated else ""


def _counts(values: dict[str, int]) -> str:
    return ", ".join(f"{value!r}: {count}" for value, count in values.items())


def tell_left_out(left_out: dict[str, str]) -> None:
    by_reason = defaultdict(list)
    for sample, reason in left_out.items():
        by_reason[reason].append(sample)
    for reason, samples in by_reason.items():
        warn(f"{len(samples)} left out, {reason}: {listing(samples, 20)}")


def describe(dataset: "Dataset", settings: Settings) -> None:
    tell(
        f"{dataset.name}{simulated_mark(dataset.simulated)}: {len(dataset.y)} "
        f"samples, label {dataset.label}"
    )
    tell(f"  positive: {dataset.y.sum()} ({_counts(dataset.positive)})")
    tell(f"  negative: {(1 - dataset.y).sum()} ({_counts(dataset.negative)})")
    if dataset.groups is None:
        tell("  groups: none")
    else:
        kept = (
            "kept whole"
            if settings.use_groups
            else "ignored, so scores may be inflated"
        )
        tell(f"  groups: {len(set(dataset.groups))} by {dataset.group}, {kept}")
    for view in dataset.views:
        scaling = (
            "taxa, scaled to relative abundance"
            if view.kind == "taxa"
            else "other, not scaled"
        )
        tell(f"  {view.name}: {len(view.features)} features; {scaling}")
        if view.description:
            tell(f"    read as {view.description}")
    if dataset.description:
        tell(f"  metadata read as {dataset.description}")
    tell_left_out(dataset.left_out)
    for warning in dataset.warnings:
        warn(warning)
