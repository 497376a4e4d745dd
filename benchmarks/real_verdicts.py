"""The verdict on the 27 tasks, and what taxa add to covariates on one of them."""

from dataclasses import replace

from joblib import Parallel, delayed

from benchmarks.accuracy import public_tasks, tasks
from benchmarks.timing import print_table
from omicsgp import Dataset, Settings, cross_validate, verdict

STACK = Settings.of("recommended", models="gp-stack", rules="0.5")


def answer(name: str, dataset: Dataset) -> tuple[str, str, float, str]:
    run = cross_validate(dataset, STACK)
    fired = run.tables["checks"].query("status != 'passed' and check != 'metadata'")
    found = [
        f"{own.check} {own.status} ({own.auroc:.2f}): {own.detail}"
        for own in fired.itertuples()
    ]
    return name, verdict(run).signal, run.summary["auroc_pooled"][0], "; ".join(found)


def main() -> None:
    rows = Parallel(-1)(delayed(answer)(*task) for task in tasks())
    print_table(["Task", "Signal", "AUROC", "Checks that fired"], rows)
    if baxter := dict(public_tasks("binary")).get("baxter_crc"):
        for columns in (("age", "sex", "bmi"), ("fit",)):
            run = cross_validate(baxter, replace(STACK, adjust=columns))
            print(f"\n{verdict(run).sentences[0]}")


if __name__ == "__main__":
    main()
