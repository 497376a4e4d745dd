"""The tables of a run, each with the columns that its readers count on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from omicsgp.learners.configurations import CONFIGURATION, FitKey
from omicsgp.outcomes.outcome import Outcome
from omicsgp.stats.metrics import METRICS

STATISTICS = ("mean", "sd", "pooled", "low", "high")
PLACE = (*CONFIGURATION, "repeat", "fold")
MARKER = ("rank", "name", "feature", "view", "kind")
SCORE = ("auroc", "auroc_low", "auroc_high")
POOLED = ("auroc_pooled", "auroc_low", "auroc_high")
GAIN = ("gain", "gain_low", "gain_high")
INJECTION = ("view", "injection", "role", "batch")
ADJUSTED = ("p_value_adjusted", "fdr_adjusted", "z_adjusted", "samples_adjusted")
OMICS, BOTH = "omics", "both"  # rows of compared.csv, beside each test's own
TOGETHER = "(all together)"  # the row of covariates.csv for all the covariates


def _summary(metrics: Iterable[str]) -> list[str]:
    by_metric = (f"{metric}_{name}" for metric in metrics for name in STATISTICS)
    return [*CONFIGURATION, *by_metric]


def declared(*columns: str) -> Any:
    """Declare a table by the columns that it has for two classes."""
    return field(default_factory=pd.DataFrame, metadata={"columns": columns})


@dataclass(frozen=True, eq=False, repr=False)
class Tables(Mapping[str, pd.DataFrame]):
    """A run's tables, named as their files. One that the run lacks is empty.

    As a mapping, it lists only those that the run has. docs/outputs.md describes them.

    Parameters
    ----------
    predictions, metrics, summary : DataFrame
        Each configuration's scores: by sample, by fold, and pooled.
    samples : DataFrame
        Each sample's outcome and group.
    splits : DataFrame
        The fold that tests each sample, in each repeat.
    misclassified : DataFrame
        The samples that the primary model is confidently wrong about, the worst first.
    fits, traces : DataFrame
        Each fit's diagnostics, and the ELBO at each step of a variational one.
    features, vip : DataFrame
        Each feature's evidence in a GP, and its importance in `pls`.
    markers, marker_values, study_markers : DataFrame
        The ranked features with their tests, and the top ones by sample and study.
    checks, confounders : DataFrame
        Each check's result, and each variable that is associated with the outcome.
    covariates, study_covariates : DataFrame
        Each covariate's association with the outcome, overall and by study.
    added_value, borrowing, views : DataFrame
        The scores with and without the omics, a borrowed model, or each view.
    compared, compared_curves : DataFrame
        The scores and ROC curves of each existing test, of the omics, and of both.
    ordination : DataFrame
        Each sample's first two principal components, and its diversity.
    studies, transfer, subgroups : DataFrame
        The scores in each study, from one study to another, and in each subgroup.
    learning_curve : DataFrame
        The scores with fewer training samples.
    panels, panel_features : DataFrame
        The scores of each size of panel, and the features that it chose.
    quality, quality_pca, quality_drift : DataFrame
        Each feature's precision in the QCs, and the effect of correcting drift.
    matching : DataFrame
        The match between a saved model's features and these data's.
    prevalence : DataFrame
        A validation's scores, as trained and corrected for prevalence.
    pairs : DataFrame
        For three or more classes, the scores between each two.
    """

    predictions: pd.DataFrame = declared(
        *(*PLACE, "sample", "y", "probability", "threshold", "predicted"),
        *("latent_mean", "latent_sd"),
    )
    metrics: pd.DataFrame = declared(*PLACE, *METRICS, "note")
    summary: pd.DataFrame = declared(*_summary(METRICS))
    fits: pd.DataFrame = declared(*FitKey._fields, "note")
    samples: pd.DataFrame = declared("sample", "y", "group")
    splits: pd.DataFrame = declared("sample", "repeat", "fold")
    misclassified: pd.DataFrame = declared(
        "sample", "y", "probability", "threshold", "predicted"
    )
    traces: pd.DataFrame = declared(*FitKey._fields, "repeat", "fold", "step", "elbo")
    features: pd.DataFrame = declared(
        "feature", "view", "inclusion_probability", "effect", "inclusion_sd"
    )
    vip: pd.DataFrame = declared("feature", "view", "vip", "vip_sd")
    covariates: pd.DataFrame = declared("covariate", "missing", *POOLED)
    checks: pd.DataFrame = declared(
        "check", "status", *SCORE, "detail", "condition", "advice"
    )
    confounders: pd.DataFrame = declared(
        "column", "tier", "p_value", "pairs", *SCORE, "status", "restates_outcome"
    )
    added_value: pd.DataFrame = declared("inputs", *SCORE, "brier", *GAIN)
    borrowing: pd.DataFrame = declared("inputs", *SCORE, "brier", *GAIN)
    compared: pd.DataFrame = declared(
        *("inputs", *SCORE, *GAIN, "test", "samples"),
        *("direction", "positive_result", "baseline"),
    )
    compared_curves: pd.DataFrame = declared(
        "test", "inputs", "false_positive_rate", "sensitivity"
    )
    ordination: pd.DataFrame = declared(
        "sample", "view", "pc1", "pc2", "share1", "share2", "diversity", "column"
    )
    studies: pd.DataFrame = declared(
        *CONFIGURATION, "study", "samples", "positives", *SCORE, "brier"
    )
    transfer: pd.DataFrame = declared("train", "test", "auroc")
    study_covariates: pd.DataFrame = declared("covariate", "study", "missing")
    markers: pd.DataFrame = declared(
        *(*MARKER, "inclusion_probability", "effect", "stability", "model_rank"),
        *("median_positive", "median_negative"),
        *("prevalence_positive", "prevalence_negative"),
        *("log2_fold_change", "auroc", "p_value", "fdr", *ADJUSTED, "explained_by"),
    )
    marker_values: pd.DataFrame = declared("rank", "name", "sample", "value")
    study_markers: pd.DataFrame = declared("rank", "name", "study", "auroc", "p_value")
    learning_curve: pd.DataFrame = declared("training_samples", *SCORE, *GAIN)
    panels: pd.DataFrame = declared("size", *SCORE, "loss", "loss_low", "loss_high")
    panel_features: pd.DataFrame = declared(
        "size", "name", "feature", "view", "chosen", "weight"
    )
    matching: pd.DataFrame = declared("model_feature", "new_feature", "how", "view")
    views: pd.DataFrame = declared("inputs", *SCORE, *GAIN)
    subgroups: pd.DataFrame = declared(
        "column", "value", "samples", "positives", *SCORE, "against"
    )
    quality: pd.DataFrame = declared(
        "view", "feature", "rsd_before", "rsd_after", "blank_ratio", "kept", "reason"
    )
    quality_pca: pd.DataFrame = declared(
        *INJECTION, "stage", "pc1", "pc2", "share1", "share2"
    )
    quality_drift: pd.DataFrame = declared(
        *INJECTION, "feature", "order", "value", "curve"
    )
    prevalence: pd.DataFrame = declared("probabilities", "prevalence", "brier", "ece")
    pairs: pd.DataFrame = declared("class", "other", *SCORE)

    def __iter__(self) -> Iterator[str]:
        return (name for name, table in vars(self).items() if len(table.columns))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in iter(self):
            raise KeyError(name)
        return vars(self)[name]

    def __repr__(self) -> str:
        return f"<Tables: {', '.join(self)}>"


OF_TWO_CLASSES: dict[str, Sequence[str]] = {
    table.name: table.metadata["columns"] for table in fields(Tables)
}
COLUMNS: dict[str, dict[str, Sequence[str]]] = {
    "binary": OF_TWO_CLASSES,
    # These are in the folder above the runs of each class against the rest.
    "classes": OF_TWO_CLASSES
    | {
        "predictions": (*PLACE, "sample", "y", "predicted"),
        "summary": (*CONFIGURATION, *POOLED, "nll_pooled"),
        "checks": ("class", *OF_TWO_CLASSES["checks"]),
        "confounders": ("class", *OF_TWO_CLASSES["confounders"]),
    },
    "number": {
        name: [
            column.replace("auroc", "concordance").replace("brier", "r2")
            for column in columns
            if column != "positives"
        ]
        for name, columns in OF_TWO_CLASSES.items()
        if name not in ("metrics", "summary")
    }
    | {
        "predictions": (*PLACE, "sample", "y", "predicted", "low", "high"),
        "features": ("feature", "view", "effect", "stability"),
        "markers": (
            *(*MARKER, "effect", "stability", "model_rank", "median", "prevalence"),
            *("spearman", "p_value", "fdr", *ADJUSTED, "explained_by"),
        ),
        "study_markers": ("rank", "name", "study", "spearman", "p_value"),
    },
}


COLUMNS["time"] = {
    name: [column for column in columns if column != "r2"]
    for name, columns in COLUMNS["number"].items()
} | {
    "samples": ("sample", "y", "group", "time", "event"),
    "subgroups": (
        "column",
        "value",
        "samples",
        "events",
        *COLUMNS["number"]["subgroups"][3:],
    ),
    "markers": (
        *(*MARKER, "effect", "stability", "model_rank", "median", "prevalence"),
        *("hazard_ratio", "hazard_ratio_low", "hazard_ratio_high", "log_hazard_ratio"),
        *("p_value", "fdr", *ADJUSTED, "explained_by"),
    ),
    "study_markers": ("rank", "name", "study", "log_hazard_ratio", "p_value"),
    "predictions": (*PLACE, "sample", "time", "event", "score"),
}


def columns_for(outcome: Outcome) -> dict[str, Sequence[str]]:
    """Return each table's columns. Those of a time's metrics name its horizons."""
    by_metric = {
        "metrics": (*PLACE, *outcome.metrics, "note"),
        "summary": _summary(outcome.metrics),
    }
    return by_metric | COLUMNS[outcome.kind]


def with_columns(table: pd.DataFrame, first: Sequence[str]) -> pd.DataFrame:
    """Return the table with these columns first, even if they are empty."""
    return table.reindex(columns=list(dict.fromkeys([*first, *table])))
