"""What a run folder keeps of a correction, so that its report can draw it."""

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from omicsgp.features.quality import Correction, Injections
from omicsgp.helpers.arrays import Array, Standardizer

MOST_FEATURES = 1000  # in a PCA
DRIFTING = 4  # features whose curves are kept


def _described(run: Injections, correction: Correction, rows: Array) -> pd.DataFrame:
    role = np.select([correction.sound, run.is_qc], ["QC", "unused QC"], "sample")
    return pd.DataFrame({"injection": run.names, "role": role, "batch": run.batch})[
        rows
    ]


def _two_components(values: Array) -> dict[str, Array | float]:
    least = np.min(values, axis=0, where=values > 0, initial=np.inf)
    logs = np.log(np.fmax(values, least / 2))
    z = Standardizer.fit(logs).apply(logs)
    left, sizes, _ = randomized_svd(np.pad(z, ((0, 0), (0, 1))), 2, random_state=0)
    shares = sizes**2 / max((z**2).sum(), 1e-300)
    return {
        "pc1": left[:, 0] * sizes[0],
        "pc2": left[:, 1] * sizes[1],
        "share1": shares[0],
        "share2": shares[1],
    }


def plotted(
    raw: Array, correction: Correction, run: Injections, quality: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """A PCA of the kept features before and after, and the few that drifted most."""
    kept = quality[quality["kept"] == 1]
    rows = (
        np.isin(run.batch, run.batch[run.guides])
        & ~run.is_blank
        & (raw > 0).any(axis=1)
    )
    injections = _described(run, correction, rows)
    some = np.ix_(rows, kept.index[:: len(kept) // MOST_FEATURES + 1])
    stages = {"before": raw[some], "after": correction.values[some]}
    pca = [
        injections.assign(stage=stage, **_two_components(x))
        for stage, x in stages.items()
    ]
    gains = (kept["rsd_before"] - kept["rsd_after"]).nlargest(DRIFTING)
    drifts = [
        injections.assign(
            feature=kept["feature"][j],
            order=run.order_of(np.flatnonzero(rows)),
            value=raw[rows, j],
            curve=correction.drift[rows, j] * np.exp(correction.level[j]),
        )
        for j in gains.index
    ]
    return {"quality_pca": pd.concat(pca), "quality_drift": pd.concat(drifts)}
