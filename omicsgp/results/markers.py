"""Read the tables of markers: their order, their direction and which to show."""

from hashlib import md5

import pandas as pd

KEPT = 20  # markers whose values a run folder holds
TOP = 10  # features that count toward a feature's stability
EXPLAINED = "explained_by"  # the column that names a confounder of a marker
TEST = "test"  # a column that names the test, where subjects were sampled repeatedly
SAME_WAY = "same_direction"  # in a validation: as in the model's training
UNCLEAR = 0.25  # a false discovery rate, from which a marker is not shown
CLEAR = 0.05  # one under which a marker is clearly associated
SHARE_USED = 0.25  # of the features, which count as those that a model uses
TAG = 8  # characters of an ID that tell two namesakes apart


def directions(markers: pd.DataFrame) -> pd.Series:
    """Return a number for each marker, above 0 if it rises with the outcome.

    A set has no test of its own, so its effect is used.
    """
    signed = markers.filter(["spearman", "log_hazard_ratio"])
    own = signed.iloc[:, 0] if signed.shape[1] else markers["auroc"] - 0.5
    return own.fillna(markers["effect"])


def shown_markers(markers: pd.DataFrame) -> pd.DataFrame:
    """Return the top markers that differ by themselves; of a saved model, all."""
    top = markers.head(KEPT)
    return top if SAME_WAY in top else top[~(top["fdr_adjusted"] >= UNCLEAR)]


def ranked_features(table: pd.DataFrame) -> pd.DataFrame:
    """Sort features by inclusion probability, or for a number by effect size."""
    strength = "inclusion_probability" if "inclusion_probability" in table else "effect"
    return table.sort_values(
        strength, key=abs, ascending=False, kind="stable", ignore_index=True
    )


def is_mixed(markers: pd.DataFrame) -> pd.Series:
    """Tell whether a marker's fold change or adjusted test goes against its ranks."""
    others = markers.filter(["log2_fold_change", "z_adjusted"])
    return (others.mul(directions(markers), axis=0) < 0).any(axis=1)


def model_ranks(markers: pd.DataFrame) -> pd.Series:
    """Rank the markers by the model's evidence. One that it never read has no rank."""
    evidence = markers.get("inclusion_probability", markers["effect"].abs())
    evidence = evidence.fillna(markers["effect"].abs())
    return evidence.where(evidence > 0).rank(method="first", ascending=False)


def is_used_and_clear(markers: pd.DataFrame) -> pd.Series:
    """Tell which of all the markers are used by the model, and clearly associated.

    A set of features has no test of its own, so it must be among the model's first.
    Where no model ranks the features, the test alone decides.
    """
    ranks, fdr = markers["model_rank"], markers["fdr_adjusted"]
    is_used = (ranks <= max(SHARE_USED * ranks.count(), TOP)) | ranks.isna().all()
    return (is_used & (fdr < CLEAR)) | (fdr.isna() & (ranks <= TOP))


def told_apart(table: pd.DataFrame) -> pd.Series:
    """Return the column `name`, with a tag on each name that several rows have.

    The tag is the view, the start of the ID, or that of the ID's MD5 sum, which is how
    QIIME 2 names a sequence.
    """
    names = table["name"].copy()
    repeated = table[names.duplicated(keep=False)]
    for name, rows in repeated.groupby("name"):
        ids = rows["feature"]
        tags = ids.map(
            lambda text: md5(text.encode(), usedforsecurity=False).hexdigest()[:TAG]
        )
        choices = rows["view"], ids.str[:TAG], tags, rows["view"] + ", " + tags
        tags = next((one for one in choices if one.is_unique), tags)
        names[rows.index] = f"{name} [" + tags + "]"
    return names
