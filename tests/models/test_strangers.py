"""Samples that a model never saw are not taken for those of its training."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from omicsgp import (
    Labelling,
    ReadOptions,
    Settings,
    TableFile,
    fit_model,
    load_tables,
    predict,
    validate,
)
from omicsgp.workflows.outside_cohorts import SEEN

RNG = np.random.default_rng(0)
IDS = [f"stool-{k}" for k in range(240)]
Y = np.arange(240) // 2 % 2
SHARES = np.exp(RNG.normal(0, 1, (240, 40)) + np.outer(Y, np.arange(40) < 4))
# In every twelfth subject, one of five taxa has taken over.
DOMINATED = np.flatnonzero(np.arange(240) % 24 == 0)
SHARES[DOMINATED, np.arange(10) % 5] = 1e5
COUNTS = pd.DataFrame(
    RNG.multinomial(5000, SHARES / SHARES.sum(axis=1, keepdims=True)),
    IDS,
    [f"k__Bacteria;g__G{j}" for j in range(40)],
)
METADATA = pd.DataFrame(
    {"dx": Y, "patient": [f"ward-{k // 2}" for k in range(240)]}, IDS
).assign(half=np.repeat(["first", "second"], 120))
LABELLING = Labelling("dx", "1", group="patient")


@pytest.fixture(scope="module", params=[False, True], ids=["summary", "exact"])
def model(request):
    first = load_tables([COUNTS], METADATA, replace(LABELLING, where=["half=first"]))
    return fit_model(first, keep_samples=request.param)


def test_the_other_half_of_the_training_file_is_validated_whole(model):
    run = validate(model, COUNTS, METADATA, replace(LABELLING, where=["half=second"]))
    assert list(run.tables.samples["sample"]) == IDS[120:]


def test_copies_drawn_anew_are_still_known_even_if_one_taxon_dominates(model):
    shares = COUNTS.div(COUNTS.sum(axis=1), axis=0)
    again = pd.DataFrame(
        np.random.default_rng(1).multinomial(50_000, shares), IDS, COUNTS.columns
    ).add_prefix("x", axis=0)
    metadata = METADATA[["dx"]].set_axis(again.index)
    left_out = validate(model, again, metadata, Labelling("dx", "1")).record.left_out
    assert {left_out.get(name) for name in again.index[:120]} == {SEEN}


def test_numbered_taxa_need_no_taxonomy_beside_their_own_lineages():
    table = COUNTS[:40].T.set_axis([f"Otu{j}" for j in range(40)])
    table = table.assign(Kingdom="Bacteria", Genus=[f"G{j // 2}" for j in range(40)])
    given = TableFile(table, options=ReadOptions(rank="genus"))
    data = load_tables([given], METADATA[:40], LABELLING)
    fitted = fit_model(data, Settings.of("quick"))
    assert len(predict(fitted, table)) == 40
    assert "Genus" not in data.metadata
