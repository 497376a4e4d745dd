"""learning_curve.csv: the run's own test rows, scored from fewer training subjects."""

import numpy as np
import pandas as pd

from omicsgp.evaluation.followups.reruns import Reruns
from omicsgp.evaluation.plan import RunPlan
from omicsgp.helpers.arrays import derive_seed
from omicsgp.stats.splits import Split, as_classes, can_train

SHARES = (0.25, 0.5, 0.75, 1)


def thinned(plan: RunPlan, split: Split, share: float) -> Split:
    """That share of each class's training subjects, a smaller share's among them."""
    dataset = plan.dataset
    rng = np.random.default_rng(
        derive_seed(plan.settings.seed, "curve", *split.name.values())
    )
    subjects = pd.Series(dataset.subjects[split.train])
    # A subject with both classes counts as positive.
    classes = pd.Series(as_classes(dataset.y)[split.train]).groupby(subjects).max()
    chosen = []
    for _, members in classes.groupby(classes):
        chosen += list(
            rng.permutation(members.index)[: max(round(share * len(members)), 2)]
        )
    return split._replace(train=split.train[subjects.isin(chosen).to_numpy()])


def learning_curve(plan: RunPlan, reruns: Reruns) -> pd.DataFrame:
    """`gain` is that of all the training samples over each row's, paired."""
    by_size = {}
    for share in SHARES:
        splits = [thinned(plan, split, share) for split in plan.splits]
        if all(can_train(plan.dataset.y[split.train]) for split in splits):
            by_size[round(np.mean([len(split.train) for split in splits]))] = splits
    every = [split for splits in by_size.values() for split in splits]
    finished = reruns.finished(plan.dataset, every, "the learning curve")
    if not finished:
        return pd.DataFrame()
    count, measure = len(plan.splits), plan.dataset.measure
    repeats = [
        reruns.by_repeat(finished[i : i + count]) for i in range(0, len(every), count)
    ]
    return pd.DataFrame(
        {"training_samples": size}
        | measure.columns(plan.bootstrap, scores)
        | measure.gain(plan.bootstrap, repeats[-1], scores).columns("gain")
        for size, scores in zip(by_size, repeats, strict=True)
    )
