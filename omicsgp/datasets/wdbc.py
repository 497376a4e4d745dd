"""The Wisconsin diagnostic breast cancer data, from the copy that scikit-learn ships."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from omicsgp.datasets.dataset import Dataset, View


def wdbc() -> Dataset:
    source = load_breast_cancer()
    diagnosis = source.target_names[source.target]
    y = np.asarray(diagnosis == "malignant", dtype=int)
    samples = [f"wdbc{i + 1:03}" for i in range(len(y))]
    return Dataset(
        "wdbc",
        samples,
        y,
        (View("nuclei", "other", source.feature_names.tolist(), source.data),),
        label="diagnosis",
        positive={"malignant": int(y.sum())},
        negative={"benign": int((1 - y).sum())},
        metadata=pd.DataFrame({"diagnosis": diagnosis}, index=samples),
    )
