"""Times to an event in lists, benchmarks, the public suite and `inspect`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from omicsgp import InputError, Labelling, Store
from omicsgp.catalog.named import load_entry
from omicsgp.readers.lists import read_list


@pytest.fixture
def listed(tmp_path):
    """Two tasks of one table, which holds its own times and events."""
    rng = np.random.default_rng(0)
    genes = rng.normal(size=(48, 6))
    table = pd.DataFrame(genes).add_prefix("gene").rename(index="s{}".format)
    table["os_months"] = (12 * np.exp(-genes[:, 0])).round(2)
    table["os_event"] = [1, 1, 0] * 16
    table.to_csv(tmp_path / "t.csv", index_label="sample")
    path = tmp_path / "times.tsv"
    path.write_text(
        "name\ttable\ttime\tevent\thorizon\n"
        "a\tt.csv\tos_months\tos_event=1\t7.5,12\n"
        "b\tt.csv\tos_months\tos_event=1\t\n"
    )
    return path


@pytest.mark.usefixtures("undrawn")
def test_times_are_ranked_without_their_horizons(listed, cli):
    options = "--model ridge-cox,gp-stack --folds 2 --jobs 1 --out out"
    said = cli(f"benchmark {listed} {options}").stdout
    assert "In concordance" in said
    assert "brier_7.5_pooled" in pd.read_csv("out/times/a/summary.csv")
    scores = pd.read_csv("out/scores.csv")
    assert list(scores)[-3:] == ["concordance", "integrated_brier", "seconds"]
    assert list(scores)[-4] == "samples"
    ranking = pd.read_csv("out/ranking.csv")
    assert set(ranking["model"]) == {"ridge-cox", "gp-stack"}
    briers = scores.pivot(index="task", columns="model", values="integrated_brier")
    ranks = briers.drop(columns="kaplan-meier").rank(axis=1).mean()
    found = ranking.query("metric == 'integrated_brier'").set_index("model")
    assert found["mean_rank"].to_dict() == ranks.to_dict()
    cli("report out --out report")
    assert "In integrated Brier score" in Path("report/report.md").read_text()


def test_a_tasks_time_is_no_feature_of_another_outcome(listed, tmp_path):
    def load(asked):
        entry = read_list(listed)[1]
        return load_entry(entry, slice(None), Store(tmp_path), asked=asked)

    features = load(Labelling("os_event", ["1"])).views[0].features
    assert features == [f"gene{k}" for k in range(6)]
    assert load(Labelling.from_options({"time": "os_months"})).outcome.events == 32
    with pytest.raises(InputError, match="looks like a time"):
        load(Labelling("os_months", continuous=True))


def test_inspect_offers_a_time_and_leaves_the_event_to_the_user(listed, cli):
    table = pd.read_csv("t.csv", index_col=0)
    table.filter(like="gene").to_csv("genes.csv")
    numbers = {"bmi": 20 + table["gene1"], "patient_id": range(len(table))}
    table.filter(like="os_").assign(**numbers).to_csv("m.csv")
    files = "inspect --table genes.csv --metadata m.csv"
    said = cli(files).stdout
    assert "--time os_months --event os_event=VALUE\n    os_event: " in said
    assert "'1': 32" in said.partition("=VALUE")[2]
    assert "could be the --outcome: 'bmi'\n" in said
    said = cli(f"{files} --time os_months --event os_event=1 --out clean").stdout
    assert "32 with the event" in said
    assert pd.read_csv("clean/metadata.csv")["os_event"].sum() == 32
