"""The options that choose the data, and the account of what was read."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from omicsgp.cli.console import progress_bar, tell, warn
from omicsgp.cli.files import FileOptions
from omicsgp.cli.options import LabelOptions, StoreOptions, changes, comma_list, option
from omicsgp.errors import InputError, listing
from omicsgp.settings import Settings

if TYPE_CHECKING:
    from omicsgp.datasets.dataset import Dataset
    from omicsgp.datasets.fetch import Store
    from omicsgp.datasets.labels import Labelling


@contextmanager
def open_store(options: StoreOptions) -> "Iterator[Store]":
    from omicsgp.datasets.fetch import Store

    with progress_bar("bytes") as advance:
        yield Store(
            options.data_dir,
            options.mirror,
            lambda path, done, total: advance(done, total, path),
        )


def labelling(options: LabelOptions) -> "Labelling":
    from omicsgp.datasets.labels import Labelling

    return Labelling(
        options.label or "",
        comma_list(options.positive),
        comma_list(options.negative),
        options.group,
    )


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    dataset: Annotated[
        str | None, option("A name from `omicsgp datasets`.", "NAME")
    ] = None
    views: Annotated[
        str | None, option("The views to use, such as genera,metabolites.", "LIST")
    ] = None
    files: FileOptions
    labels: LabelOptions
    store: StoreOptions

    @property
    def default_preset(self) -> str:
        return "recommended" if self.files.table else "paper"

    def settings(self, given: dict[str, Any], preset: str | None = None) -> Settings:
        from omicsgp.pipeline.models import check_settings

        settings = Settings.of(**{"preset": preset or self.default_preset} | given)
        check_settings(settings)
        return settings

    def load(self, settings: Settings) -> "Dataset":
        from omicsgp.datasets.named import load_dataset
        from omicsgp.datasets.user_files import load_tables

        tables, metadata = self.files.table_files(), self.files.metadata_file()
        views = [
            view.strip() for view in comma_list(self.views)
        ] or settings.default_views
        if self.dataset and (tables or metadata or changes(self.files.per_table)):
            raise InputError(
                "Give either --dataset, or --table and --metadata with their options, "
                "but not both."
            )
        if self.dataset:
            with open_store(self.store) as store:
                dataset = load_dataset(
                    self.dataset, views, labelling(self.labels), store
                )
        elif tables and metadata and self.labels.label:
            dataset = load_tables(tables, metadata, labelling(self.labels), views)
        else:
            raise InputError(
                "Give --dataset NAME, or --table FILE --metadata FILE --label COL "
                "--positive VALUES."
            )
        describe(dataset, settings)
        return dataset

    def folder_name(self, dataset: "Dataset", changed: dict[str, Any]) -> str:
        from omicsgp.evaluation.manifest import checksum, folder_name

        # File names such as table.qza recur, so the content is part of the name.
        if self.files.table:
            stamp = checksum([dataset.digest(), sorted(dataset.checksums.values())])[:6]
            return folder_name(f"{dataset.name[:30]}-{stamp}", changed)
        own = {"views": comma_list(self.views)} if self.views else {}
        return folder_name(dataset.name, own | changes(self.labels) | changed)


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
        f"{dataset.name}{' (simulated data)' * dataset.simulated}: {len(dataset.y)} "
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
