"""The verdict on real tasks with their metadata, and what taxa add to covariates."""

from dataclasses import replace

from joblib import Parallel, delayed

from benchmarks.tasks import public_tasks, tasks
from benchmarks.timing import print_table
from omicsgp import Dataset, Settings, cross_validate, verdict

STACK = Settings.of("recommended", models="gp-stack", rules="0.5")


def answer(name: str, dataset: Dataset) -> tuple[str, str, float, str]:
    run = cross_validate(dataset, STACK)
    failed = run.tables["checks"].query("status == 'failed'")
    found = [
        f"{row.check} ({row.auroc:.2f}): {row.detail}" for row in failed.itertuples()
    ]
    return name, verdict(run).signal, run.summary["auroc_pooled"][0], "; ".join(found)


def main() -> None:
    rows = Parallel(-1)(delayed(answer)(*task) for task in tasks())
    print_table(["Task", "Signal", "AUROC", "Checks that failed"], rows)
    if baxter := dict(public_tasks("binary")).get("baxter_crc"):
        for columns in (("age", "sex", "bmi"), ("fit",)):
            run = cross_validate(baxter, replace(STACK, adjust=columns))
            print(f"\n{verdict(run).sentences[0]}")


if __name__ == "__main__":
    main()
