"""Lineages from every source, ranks, and new samples read as a model's own were."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
import xlwt
from writers import zipped

from omicsgp import (
    InputError,
    Labelling,
    ReadOptions,
    Settings,
    TableFile,
    cross_validate,
    fit_model,
    load_dataset,
    load_model,
    load_tables,
    predict,
    save_model,
    write_report,
)
from omicsgp.learners.training import TrainingSet

RNG = np.random.default_rng(5)
IDS = [f"m{i}" for i in range(24)]
META = pd.DataFrame({"diet": ["fat", "lean"] * 12}, IDS)
FAT = Labelling("diet", "fat")
ASVS = ["".join(RNG.choice(list("ACGT"), 40)) for _ in range(9)]
COUNTS = pd.DataFrame(RNG.integers(1, 300, (24, 9)), IDS, ASVS)
COUNTS.iloc[::2, 0] += 900
GENERA = [
    "Dorea",
    "Dorea",
    "Blautia",
    "Blautia",
    "Alistipes",
    "Alistipes",
    "Rikenella",
    None,
    None,
]
RANKS = pd.DataFrame(
    {
        "Kingdom": "Bacteria",
        "Phylum": ["Bacillota"] * 4 + ["Bacteroidota"] * 4 + [None],
        "Class": ["Clostridia"] * 4 + ["Bacteroidia"] * 4 + [None],
        "Order": ["Lachnospirales"] * 4 + ["Bacteroidales"] * 4 + [None],
        "Family": ["Lachnospiraceae"] * 4 + ["Rikenellaceae"] * 4 + [None],
        "Genus": GENERA,
    },
    ASVS,
)
BY_GENUS = COUNTS.T.groupby([0, 0, 1, 1, 2, 2, 3, 4, 5]).sum().T
QUICK = Settings.of("recommended", models="gp", rules="0.5", repeats=1, folds=3)


def spelled(pattern, joint, unnamed=None):
    """Each ASV's lineage, with `pattern` for a named rank and `unnamed` for another."""
    return [
        joint.join(
            (pattern if isinstance(name, str) else unnamed).format(letter, name)
            for letter, name in zip("dpcofg", row, strict=True)
            if isinstance(name, str) or unnamed
        )
        for row in RANKS.to_numpy()
    ]


QIIME = pd.DataFrame(
    {"Feature ID": ASVS, "Taxon": spelled("{}__{}", "; "), "Confidence": 0.9}
)
MOTHUR = pd.DataFrame(
    {
        "OTU": ASVS,
        "Size": 7,
        "Taxonomy": spelled("{1}(99)", ";", "Bacteria_unclassified(99)"),
    }
)
TAXONOMIES = {
    "QIIME 2 TSV": QIIME.to_csv(sep="\t", index=False).encode(),
    "no header": QIIME.to_csv(sep="\t", index=False, header=False).encode(),
    "artifact": zipped(
        {
            "a/metadata.yaml": "type: FeatureData[Taxonomy]",
            "a/data/taxonomy.tsv": QIIME[::-1].to_csv(sep="\t", index=False),
        }
    ),
    "DADA2": RANKS.to_csv(na_rep="NA").encode(),
    "mothur": MOTHUR.to_csv(sep="\t", index=False).encode(),
}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(table, **options):
    if isinstance(table, pd.DataFrame):
        table.to_csv("t")
    else:
        Path("t").write_bytes(table)
    return load_tables(
        [TableFile(Path("t"), options=ReadOptions(**options))], META, FAT
    )


def assert_shares(data, table):
    assert data.views[0].kind == "taxa"
    np.testing.assert_allclose(
        data.views[0].values, table.div(table.sum(axis=1), axis=0)
    )


@pytest.mark.parametrize("name", TAXONOMIES)
def test_every_taxonomy_sums_to_the_same_genera(name):
    Path("tax").write_bytes(TAXONOMIES[name])
    data = load(COUNTS, taxonomy="tax", rank="genus")
    assert_shares(data, BY_GENUS)
    last = [feature.rpartition(";")[2] for feature in data.views[0].features]
    assert last[3:] == ["g__Rikenella", "f__Rikenellaceae", "k__Bacteria"]


@pytest.mark.parametrize(
    "table",
    [
        COUNTS.set_axis(spelled("{}__{}", ";", "__"), axis=1),
        COUNTS.set_axis(spelled("{1}", "|"), axis=1).iloc[:, :7].T,
        RANKS.join(COUNTS.T),
        COUNTS.T.assign(ConsensusLineage=spelled("{}__{}", "; ", "{}__")),
    ],
    ids=["names", "bare names", "rank columns", "a lineage column"],
)
def test_rank_applies_to_lineages_inside_the_table(table):
    data = load(table, rank="genus")
    assert_shares(data, BY_GENUS.iloc[:, : len(data.views[0].features)])
    assert len(data.views[0].features) >= 4


def test_rank_applies_where_there_are_lineages_and_is_refused_where_none():
    options = ReadOptions(rank="family")
    tables = [
        TableFile(own, options=options)
        for own in (RANKS.join(COUNTS.T), COUNTS.iloc[:, :2] / 7)
    ]
    assert [len(view.features) for view in load_tables(tables, META, FAT).views] == [
        3,
        2,
    ]
    with pytest.raises(InputError, match="`taxonomy`"):
        load(COUNTS, rank="genus")
    with pytest.raises(InputError, match="under half"):
        load(COUNTS, taxonomy=RANKS.iloc[:2])
    with pytest.raises(InputError, match=r"no rows of rank species.*'genus'"):
        load(COUNTS, taxonomy=RANKS, rank="species")


def stacked(joint, prefixed):
    """Every clade with its sum, as MetaPhlAn and LEfSe write them."""
    sums = {}
    for asv, row in RANKS.iloc[:8].iterrows():
        parts = [
            f"{r}__{n}" if prefixed else n
            for r, n in zip("kpcofg", row.dropna(), strict=False)
        ]
        for size in range(1, len(parts) + 1):
            clade = joint.join(parts[:size])
            sums[clade] = sums.get(clade, 0) + COUNTS[asv]
    return pd.DataFrame(sums).T


@pytest.mark.parametrize(
    ("joint", "prefixed"), [("|", True), (";", True), ("|", False)]
)
def test_stacked_ranks_give_the_deepest_complete_one_or_the_one_asked_for(
    joint, prefixed
):
    families = COUNTS.iloc[:, :8].T.groupby([0] * 4 + [1] * 4).sum().T
    assert_shares(load(stacked(joint, prefixed)), families)
    assert_shares(load(stacked(joint, prefixed), rank="genus"), BY_GENUS.iloc[:, :4])


def test_an_ancestor_that_holds_only_the_unclassified_is_no_stack():
    assert_shares(
        load(BY_GENUS.set_axis(list(dict.fromkeys(spelled("{}__{}", ";"))), axis=1)),
        BY_GENUS,
    )


def test_brackens_species_sum_to_their_genera():
    names = [f"{genus} species{j}" for j, genus in enumerate(GENERA[:7])]
    table = COUNTS.iloc[:, :7].set_axis(names, axis=1).T.rename_axis("name")
    data = load(table.assign(taxonomy_id=range(50, 57), taxonomy_lvl="S"), rank="genus")
    assert_shares(data, BY_GENUS.iloc[:, :4])


def test_humanns_strata_go_whatever_its_header_says():
    whole = COUNTS.iloc[:, :3].set_axis(["K01", "K02", "K03: a name"], axis=1) / 7
    strata = [
        whole.add_suffix(end) / 2
        for end in ("|g__Dorea.s__Dorea_longicatena", "|unclassified")
    ]
    assert_shares(
        load(pd.concat([whole.assign(UNGROUPED=5.5), *strata], axis=1).T), whole
    )


def for_r(table):
    return table.set_axis(table.index.astype(object))


def old_excel():
    book = xlwt.Workbook()
    page = book.add_sheet("counts")
    for i, row in enumerate([["", *ASVS], *COUNTS.reset_index().to_numpy().tolist()]):
        for j, cell in enumerate(row):
            page.write(i, j, cell)
    book.save("file")


@pytest.mark.parametrize(
    "write",
    [
        old_excel,
        pytest.param(
            lambda: COUNTS.to_excel("file", engine="odf"),
            marks=pytest.mark.skipif(
                pd.__version__.startswith("2.1."),
                reason="this pandas writes text where the format has a number",
            ),
        ),
        lambda: rdata.write_rds("file", for_r(COUNTS)),
        lambda: rdata.write_rds("file", for_r(COUNTS.T), compression="xz"),
        lambda: rdata.write_rda(
            "file", {"seed": np.array([1]), "otus": for_r(COUNTS)}, compression="bzip2"
        ),
    ],
    ids=["xls", "ods", "rds", "xz", "RData"],
)
def test_other_containers_give_the_same_table(write):
    write()
    assert_shares(load(Path("file").read_bytes()), COUNTS)


def test_an_r_workspace_with_two_tables_needs_a_choice():
    rdata.write_rda(
        "file", {"a": for_r(COUNTS), "b": for_r(BY_GENUS.add_prefix("g__G"))}
    )
    with pytest.raises(InputError, match=r"'a', 'b'.*`sheet`"):
        load(Path("file").read_bytes())
    assert_shares(load(Path("file").read_bytes(), sheet="b"), BY_GENUS)
    with pytest.raises(InputError, match="damaged"):
        load(gzip.decompress(Path("file").read_bytes())[:300])


def test_a_workbooks_other_sheet_may_hold_the_metadata():
    with pd.ExcelWriter("study.xlsx") as book:
        META.to_excel(book, sheet_name="samples")
        COUNTS.to_excel(book, sheet_name="counts")
    for metadata in (None, "study.xlsx"):
        assert_shares(load_tables(["study.xlsx"], metadata, FAT), COUNTS)


@pytest.mark.usefixtures("undrawn")
def test_an_asv_is_shown_as_its_taxon():
    settings = Settings.of("recommended", models="gp-sparse", rules="0.5", repeats=1)
    run = cross_validate(load(COUNTS, taxonomy=RANKS), settings, "run")
    top = run.tables["features"].iloc[0]
    assert (top["feature"], top["lineage"][-8:]) == (ASVS[0], "g__Dorea")
    page = write_report(["run"], "report")[0].read_text()
    assert "| Dorea \\[" in page
    assert ASVS[0] not in page


def test_a_model_reads_new_tables_as_it_read_its_own():
    table = COUNTS.assign(ferritin=np.arange(24) * 50 % 17)
    save_model(fit_model(load(table, taxonomy=RANKS, rank="genus"), QUICK), "model")
    model = load_model("model")
    expected = predict(model, [table])
    renamed = dict(zip(ASVS, [f"ASV{j}" for j in range(9)], strict=True))
    for new in (
        COUNTS.T,
        COUNTS.set_axis(
            [f"{name};s__x{j}" for j, name in enumerate(spelled("{}__{}", ";"))], axis=1
        ),
        TableFile(
            COUNTS.rename(columns=renamed),
            options=ReadOptions(taxonomy=RANKS.rename(index=renamed)),
        ),
    ):
        pd.testing.assert_frame_equal(predict(model, [new]), expected)
    with pytest.raises(InputError, match="`taxonomy`"):
        predict(model, [COUNTS.rename(columns=renamed)])


def test_a_model_of_genera_sums_a_finer_table_without_being_told():
    genera = BY_GENUS.set_axis(list(dict.fromkeys(spelled("{}__{}", ";"))), axis=1)
    model = fit_model(load(genera), QUICK)
    pd.testing.assert_frame_equal(
        predict(model, [RANKS.join(COUNTS.T)]), predict(model, [genera])
    )


def test_a_model_remembers_what_was_kept_and_what_was_left_out(cli):
    table = COUNTS.set_axis([f"OTU{j}" for j in range(9)], axis=1).assign(
        age=np.arange(24) % 5, crp=900
    )
    table.to_csv("t")
    META.assign(crp=1).to_csv("m")
    cli(
        "fit --table t --metadata m --label diet --positive fat --model gp --keep age "
        "--out model"
    )
    model = load_model("model")
    assert model.views[0].features[-1] == "age"
    expected = predict(model, [table.drop(columns="crp")])["probability"]
    table.join(META).T.to_csv("new")
    assert (
        "Against the labels of 24"
        in cli("predict model --table new --label diet --out p").stdout
    )
    np.testing.assert_allclose(pd.read_csv("p")["probability"], expected)
    assert (predict(model, [table.assign(age=500)])["probability"] != expected).all()


def test_a_view_counts_as_transformed_in_every_fold_or_in_none():
    table = COUNTS / 7
    table.iloc[0, 0] = -1
    training = TrainingSet(load(table), QUICK, np.arange(1, 24))
    np.testing.assert_allclose(
        np.corrcoef(training.real.matrix()[:, 1], table.iloc[1:, 1])[0, 1], 1
    )


def test_a_cohort_can_be_summed_to_a_rank(store):
    genera, phyla = (
        load_dataset("sinha", ["genera"], store=store, rank=rank).views[0]
        for rank in (None, "phylum")
    )
    own = pd.DataFrame(
        genera.values, columns=[f"{name};".split(";")[1] for name in genera.features]
    )
    position = phyla.features.index("k__Bacteria;p__Bacteroidota")
    np.testing.assert_allclose(
        phyla.values[:, position], own["p__Bacteroidota"].sum(axis=1)
    )
