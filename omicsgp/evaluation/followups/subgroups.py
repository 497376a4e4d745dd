"""subgroups.csv: the held-out scores within each value of some metadata columns."""

from collections.abc import Sequence

import pandas as pd

from omicsgp.datasets.columns import subgroups_of
from omicsgp.datasets.dataset import Dataset
from omicsgp.evaluation.table_columns import columns_for
from omicsgp.helpers.arrays import Array
from omicsgp.stats.intervals import Bootstrap

FEWEST = 2  # subjects in each class of a subgroup that is scored


def subgroups(
    dataset: Dataset,
    bootstrap: Bootstrap,
    repeats: Sequence[Array],
    columns: Sequence[str],
) -> pd.DataFrame:
    rows = []
    for column in (subgroups_of(dataset, name) for name in columns):
        for value in sorted(set(column)):
            is_in = (column == value).to_numpy()
            row = {"column": column.name, "value": value, "samples": is_in.sum()}
            row["positives"] = dataset.y[is_in].sum()
            within = bootstrap.among(is_in)
            if len(repeats) and within.subjects >= FEWEST:
                row |= dataset.measure.columns(within, [p[is_in] for p in repeats])
            rows.append(row)
    return pd.DataFrame(rows, columns=columns_for(dataset.outcome)["subgroups"])
