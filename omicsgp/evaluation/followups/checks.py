"""checks.csv: each threat that was found, and the score without it."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from omicsgp.datasets.dataset import Dataset
from omicsgp.errors import Failure, InputError, listing
from omicsgp.evaluation.followups.reruns import Rescored
from omicsgp.evaluation.run_folder import COLUMNS
from omicsgp.evaluation.tables import with_columns
from omicsgp.settings import Settings
from omicsgp.threats.bookkeeping import following_the_label
from omicsgp.threats.search import ALL_CLEAR, find_threats
from omicsgp.threats.threat import Threat, together

Rescore = Callable[[Dataset, bool], Rescored | None]


def _row(dataset: Dataset, threat: Threat, rescore: Rescore | None) -> dict[str, Any]:
    row = {"detail": threat.finding, "condition": threat.condition}
    if rescore is None:
        return row | {"status": "noted", "advice": threat.advice}
    try:
        found = rescore(threat.remedy(dataset), threat.regroups)
    except InputError:  # the remedy leaves nothing
        found = None
    except Failure as error:
        return row | {"status": "failed", "advice": f"Repeat the command: {error}."}
    if found is None:
        advice = threat.dead_end or f"Too few subjects are left. {threat.advice}"
        return row | {"status": "failed", "advice": advice}
    measure = dataset.outcome.measure
    return row | {
        "status": "noted"
        if measure.shows_signal(*found, dataset.outcome.tests)
        else "failed",
        "advice": threat.advice,
        **found.estimate.columns(measure.name),
        **(found.gain.columns("gain") if found.gain else {}),
    }


def checks_table(
    dataset: Dataset, settings: Settings, rescore: Rescore | None
) -> pd.DataFrame:
    """Where no signal is claimed there is no `rescore`, and a threat is only noted."""
    found = find_threats(dataset, settings)
    rows = {}
    for name, threat in found.items():
        if threat:
            rows[name] = _row(dataset, threat, rescore)
        else:
            rows[name] = {"status": "passed", "detail": ALL_CLEAR[name]}
    threats = [threat for threat in found.values() if threat]
    has_failed = any(row["status"] == "failed" for row in rows.values())
    if rescore and len(threats) > 1 and not has_failed:
        rows["together"] = _row(dataset, together(threats), rescore)
    if columns := following_the_label(dataset, settings.metadata_columns):
        detail = f"these metadata columns also follow the label: {listing(columns)}"
        rows["metadata"] = {"status": "noted", "detail": detail}
    blank = {"condition": "", "advice": ""}
    table = pd.DataFrame([{"check": name} | blank | row for name, row in rows.items()])
    return with_columns(table, COLUMNS["checks"])
