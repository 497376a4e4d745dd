"""Pick configurations out of a run."""

import numpy as np
import pandas as pd

from omicsgp.learners.configurations import CONFIGURATION, Configuration
from omicsgp.learners.registry import REFERENCES
from omicsgp.results.run import Run
from omicsgp.stats.intervals import TRAINING_ALLOWANCE, Bootstrap
from omicsgp.utils.arrays import Array


def configurations(table: pd.DataFrame) -> list[Configuration]:
    return [
        Configuration(*row)
        for row in table[CONFIGURATION].drop_duplicates().itertuples(index=False)
    ]


def distinguishing(table: pd.DataFrame) -> pd.DataFrame:
    """Return those of the configuration's columns that differ between rows."""
    varying = [column for column in CONFIGURATION if table[column].nunique() > 1]
    return table[varying].copy()


def fitted_rows(run: Run) -> pd.DataFrame:
    """Return the summary without reference rows and failed configurations."""
    summary = run.summary
    is_scored = summary[f"{run.measure.name}_pooled"].notna()
    return summary[~summary["model"].isin(REFERENCES) & is_scored]


def best_first(run: Run) -> pd.DataFrame:
    """Return the fitted rows, sorted by their headline score."""
    score = run.measure.in_summary
    return fitted_rows(run).sort_values(score, ascending=False, kind="stable")


def first_of_each_model(run: Run) -> list[Configuration]:
    """Return each model's first configuration in the grid, whatever its score."""
    return configurations(fitted_rows(run).drop_duplicates("model"))


def primary(run: Run) -> Configuration | None:
    """Return the configuration fixed in advance, unless one of its fits failed."""
    fixed = run.primary
    return fixed if len(fixed.rows(fitted_rows(run))) else None


def title(run: Run) -> str:
    if run.dataset.simulated:
        return f"{run.name} (simulated data)"
    return run.name


def run_bootstrap(run: Run) -> Bootstrap:
    """Rebuild the run's bootstrap, over the rows of samples.csv."""
    samples = run.tables.samples
    pairs = samples["pair" if "pair" in samples else "group"]
    plain = Bootstrap(
        samples["y"].to_numpy(),
        samples["group"].to_numpy(str),
        run.settings.seed,
        allowance=1 if run.validated else TRAINING_ALLOWANCE,
        studies=samples["study"].to_numpy(str) if "study" in samples else None,
        pairs=pairs.to_numpy(str) if run.dataset.paired else None,
    )
    return run.outcome.bootstrap(plain)


def by_repeat(run: Run, configuration: Configuration, column: str) -> Array:
    """Return a column of predictions.csv as (repeats, samples); 0 where unscored."""
    held_out = configuration.rows(run.predictions)
    samples, repeat = pd.Index(run.tables.samples["sample"]), held_out["repeat"]
    values = held_out[column].to_numpy()
    table = np.zeros((repeat.max() + 1, len(samples)), values.dtype)
    table[repeat, samples.get_indexer(held_out["sample"])] = values
    return table


def how_matched(run: Run) -> pd.Series:
    """Return how each of a saved model's features was found in the first cohort."""
    return run.tables.matching.drop_duplicates(["view", "model_feature"])["how"]


def is_one_fit(run: Run) -> bool:
    """Tell whether a run has one model and no sampler, and is not the papers' grid."""
    settings = run.settings
    is_one = len(settings.models) == len(settings.graphs) == 1
    is_papers = settings.preset == "paper" and not run.validated
    return is_one and settings.samplers == ("none",) and not is_papers
