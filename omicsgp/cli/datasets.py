from omicsgp.cli.console import say_table
from omicsgp.cli.data import open_store
from omicsgp.cli.options import StoreOptions


def datasets(where: StoreOptions) -> None:
    """List the datasets: size, classes, views, and whether they are fetched."""
    from omicsgp.datasets.cohorts import COHORTS, VIEWS
    from omicsgp.datasets.named import OFFLINE

    rows: list[tuple[object, ...]] = []
    with open_store(where) as store:
        for name, cohort in COHORTS.items():
            held = [store.has(path) for path in cohort.paths]
            fetched = "yes" if all(held) else "partly" if any(held) else "no"
            classes = (
                (cohort.positives, cohort.samples - cohort.positives)
                if cohort.positives
                else ("-", "-")
            )
            rows.append(
                (
                    name,
                    cohort.samples,
                    *classes,
                    cohort.group or "-",
                    ",".join(VIEWS),
                    fetched,
                )
            )
    for name, build in OFFLINE.items():
        data = build()
        views = ",".join(view.name for view in data.views)
        rows.append(
            (
                name,
                len(data.y),
                data.y.sum(),
                (1 - data.y).sum(),
                "-",
                views,
                "built in",
            )
        )
    say_table(
        ["name", "samples", "positive", "negative", "group", "views", "fetched"], rows
    )
