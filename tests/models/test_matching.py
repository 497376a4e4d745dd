"""Taxa are matched across pipelines, in new samples and between a list's studies."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

from omicsgp import (
    InputError,
    Labelling,
    ReadOptions,
    Settings,
    TableFile,
    cross_validate,
    fit_model,
    load_studies,
    load_tables,
    open_run,
    predict,
    save_model,
    validate,
)
from omicsgp.models.alignment import matching_table
from omicsgp.models.new_samples import read_new_samples
from omicsgp.stats.intervals import auroc_variance, random_effects

FIRM = "Firmicutes Clostridia Clostridiales"
TAXA = [
    line.split()
    for line in (
        f"{FIRM} Lachnospiraceae Blautia",
        "Fusobacteria Fusobacteriia Fusobacteriales Fusobacteriaceae Fusobacterium",
        f"{FIRM} Lachnospiraceae Roseburia",
        f"{FIRM} Lachnospiraceae [Ruminococcus]",
        f"{FIRM} Ruminococcaceae Ruminococcus",
        f"{FIRM} Clostridiaceae Clostridium",
        f"{FIRM} Lachnospiraceae Clostridium",
        f"{FIRM} Lachnospiraceae",
        f"{FIRM} Ruminococcaceae",
        "Bacteroidetes Bacteroidia Bacteroidales Prevotellaceae Prevotella",
        "Proteobacteria Gammaproteobacteria Enterobacterales Enterobacteriaceae "
        "Escherichia",
        "Actinobacteria Actinobacteria",
        "Actinobacteria",
        "Firmicutes",
    )
]
NEW_PHYLA = {
    "Firmicutes": "Bacillota",
    "Bacteroidetes": "Bacteroidota",
    "Proteobacteria": "Pseudomonadota",
    "Actinobacteria": "Actinomycetota",
    "Fusobacteria": "Fusobacteriota",
}
CASE = Labelling("dx", "case")


def written(names, first, gap, blank):
    ranks = ["Bacteria", *names, *[blank.format(names[-1])] * (5 - len(names))]
    return gap.join(
        f"{r}__{name}" for r, name in zip(f"{first}pcofg", ranks, strict=True)
    )


def gtdb(names):
    lettered = [
        f"{n}_A" if n.startswith(("Firmi", "Bacillo", "Blautia", "Clostridium")) else n
        for n in names
    ]
    return written(lettered, "d", ";", "")


STYLES = {
    "greengenes": lambda names: written(names, "k", "; ", ""),
    "silva": lambda names: (
        written(names, "d", ";", "uncultured")
        .replace("Escherichia", "Escherichia-Shigella")
        .replace("g__Prevotella", "g__Prevotella_9")
    ),
    "old silva": lambda names: ";".join(
        f"D_{k}__{n}" for k, n in enumerate(["Bacteria", *names])
    ),
    "mothur": lambda names: "".join(
        f'"{n}"(100);'
        for n in ["Bacteria", *names, *[f"{names[-1]}_unclassified"] * (5 - len(names))]
    ),
    "gtdb": gtdb,
    "metaphlan": lambda names: written(names, "k", "|", "{}_noname"),
}


def cohort(seed, style="greengenes", n=40):
    rng = np.random.default_rng(seed)
    ids, y = [f"C{seed}S{i}" for i in range(n)], np.arange(n) % 2
    logs = rng.normal(5, 1, (n, len(TAXA)))
    logs[:, :2] += 1.8 * y[:, None] * [-1, 1]
    counts = pd.DataFrame(rng.poisson(np.exp(logs)) + 1, ids, map(STYLES[style], TAXA))
    return counts, pd.DataFrame({"dx": np.where(y, "case", "control")}, ids)


def trained(table, metadata, rank=None, **settings):
    data = load_tables(
        [TableFile(table, options=ReadOptions(rank=rank))], metadata, CASE
    )
    return fit_model(data, Settings.of("recommended", **settings))


@pytest.fixture(scope="module")
def model():
    return trained(*cohort(0), "genus")


def scores(model, table):
    return predict(model, [table])["probability"].to_numpy()


def matches(model, table):
    found = matching_table(read_new_samples(model, [table]).tables)
    return found.set_index(found["model_feature"].str.rpartition("__")[2])


def test_the_splits_of_rdp_hide_none_of_silva():
    def named(table, genus):
        names = table.columns.str.replace("Ruminococcaceae", "Ruminococcaceae_1")
        return table.set_axis(names.str.replace("Roseburia", genus), axis=1)

    table, metadata = cohort(0)
    rdp = trained(named(table, "Roseburia_sensu_stricto"), metadata, "genus")
    same = named(cohort(1)[0], "Roseburia_sensu_stricto")
    silva = named(cohort(1, "silva")[0], "Roseburia_sensu_stricto_1")
    assert "absent" not in set(matches(rdp, silva)["how"])
    np.testing.assert_allclose(scores(rdp, silva), scores(rdp, same), atol=1e-9)


@pytest.mark.parametrize("rank", [None, "genus"])
@pytest.mark.parametrize("own", ["greengenes", "silva", "gtdb"])
def test_no_style_of_lineage_changes_a_probability(own, rank):
    model, new = trained(*cohort(0, own), rank, rarefy=1500), cohort(1, own)[0]
    expected = scores(model, new)
    for name, style in STYLES.items():
        for phyla in ({}, NEW_PHYLA):
            names = [style([phyla.get(t[0], t[0]), *t[1:]]) for t in TAXA]
            found = scores(model, new.set_axis(names, axis=1).iloc[:, ::-1])
            np.testing.assert_allclose(found, expected, atol=1e-9, err_msg=name)


@pytest.mark.parametrize(
    "parts", [("Blautia_A", "Blautia_B"), ("Blautia", "Blautia_A")]
)
def test_lettered_splits_are_summed(model, parts):
    new = cohort(1)[0]
    blautia = new.iloc[:, 0]
    halves = {blautia.name.replace("Blautia", part): blautia / 2 for part in parts}
    assert scores(model, new.iloc[:, 1:].assign(**halves)) == pytest.approx(
        scores(model, new)
    )


def test_a_genus_is_shared_out_among_a_models_splits():
    def split(table):
        name, whole = table.columns[0], table.iloc[:, 0]
        return table.iloc[:, 1:].assign(
            **{f"{name}_A": 0.75 * whole, f"{name}_B": whole / 4}
        )

    (old, metadata), new = cohort(0), cohort(1)[0]
    model = trained(split(old), metadata)
    assert scores(model, new / 7) == pytest.approx(scores(model, split(new)), abs=1e-6)


@pytest.mark.parametrize(
    "form", ["s__{}_alpha", "{} alpha", "{}_alpha", "s__{}_unclassified", "{}"]
)
def test_a_species_or_a_bare_name_gives_its_genus(model, form):
    new = cohort(1)[0].iloc[:, [0, 1, 2, 4, 9, 10]]
    genera = [name.rpartition("__")[2] for name in new]
    bare = new.set_axis([form.format(genus) for genus in genera], axis=1)
    assert scores(model, bare) == pytest.approx(scores(model, new))


@pytest.mark.parametrize(
    "blank", ["uncultured", "Incertae_Sedis", "unclassified", "gut_metagenome"]
)
def test_a_placeholder_matches_only_under_its_own_family(blank):
    def named(seed, family):
        table, metadata = cohort(seed)
        placeholder = written([*FIRM.split(), family, blank], "d", ";", "")
        return table.iloc[:, :7].assign(**{placeholder: table.iloc[:, 7]}), metadata

    model = trained(*named(0, "Lachnospiraceae"))
    assert matches(model, named(1, "Oscillospiraceae")[0])["how"].iloc[-1] == "absent"


def test_a_table_is_refused_by_its_share_of_the_evidence(model):
    new = cohort(1)[0]
    assert len(scores(model, new.iloc[:, :3])) == 40
    unrelated = new.set_axis(
        [f"k__Fungi;p__Ascomycota;g__Genus{c}" for c in "abcdefghijklmn"], axis=1
    )
    for table in (new.iloc[:, 2:], unrelated):
        with pytest.raises(InputError, match=r"of its evidence.*Fusobacterium"):
            predict(model, [table])


def test_a_validation_shows_the_models_own_markers(model):
    new, metadata = cohort(1, "silva")
    new.iloc[:, 0] = new.iloc[::-1, 0].to_numpy()  # Blautia now points the other way
    new.iloc[::2, 9] *= 50  # and Prevotella tells all
    run = validate(model, [new], metadata)
    top = run.tables["markers"].head(2).set_index("name")["same_direction"]
    assert top.to_dict() == {"Blautia": 0, "Fusobacterium": 1}
    assert set(run.tables["matching"]["how"]) == {"exact", "name", "synonym"}


def test_a_borrowed_model_reads_another_pipelines_names(model, tmp_path):
    save_model(model, tmp_path / "m")
    settings = Settings.of(
        "quick", models="gp-stack", folds=2, repeats=1, borrow=tmp_path / "m"
    )
    own, other = (
        cross_validate(load_tables([table], metadata, CASE), settings).tables
        for table, metadata in (cohort(1), cohort(1, "gtdb"))
    )
    assert other["borrowing"]["brier"][1] == pytest.approx(own["borrowing"]["brier"][1])
    assert "name" in set(other["matching"]["how"])


def write_studies(styles):
    """In three formats, each with its own label column and words."""
    (a, of_a), (b, of_b), (c, of_c) = map(cohort, range(3), styles)
    a.join(of_a).to_csv("a.csv")
    b.T.to_excel("b.xlsx")
    of_b.replace({"case": "CRC", "control": "healthy"}).add_prefix("the ").to_csv(
        "b.tsv", sep="\t"
    )
    c.join(of_c["dx"].eq("case").astype(int).rename("ill")).to_csv("c.txt.gz", sep="\t")
    Path("list.tsv").write_text(
        "name\ttable\tmetadata\tlabel\tpositive\n"
        "a\ta.csv\t\t\t\nb\tb.xlsx\tb.tsv\tthe dx\tCRC\nc\tc.txt.gz\t\till\t1\n"
    )


@pytest.mark.parametrize(
    "styles",
    [
        pytest.param(["greengenes"] * 3, marks=pytest.mark.slow),
        ["gtdb", "greengenes", "metaphlan"],
    ],
)
def test_a_list_of_studies_scores_as_one_file_of_them_does(cli, undrawn, styles):
    write_studies(styles)
    whole = pd.concat(
        pd.concat(cohort(k), axis=1).assign(study=name) for k, name in enumerate("abc")
    )
    whole.to_csv("whole.csv")
    common = "--label dx --positive case --preset quick --model gp-stack"
    cli(f"run --table whole.csv --study study {common} --out one")
    cli(f"run --study-list list.tsv {common} --out list")
    one, listed = open_run("one"), open_run("list")
    assert list(listed.predictions["probability"]) == pytest.approx(
        list(one.predictions["probability"]), abs=1e-6
    )
    assert list(listed.tables["confounders"]["column"]) == list(
        one.tables["confounders"]["column"]
    )
    if styles[0] == "gtdb":
        cli("report list --out page")
        pooled = pd.read_csv("page/tables/list-study-markers.csv").query(
            "study == '(pooled)'"
        )
        assert pooled.set_index("name").loc["Fusobacterium", "low"] > 0.7


def test_a_few_renamed_taxa_are_matched_among_many_that_are_not(cli):
    write_studies(["greengenes"] * 3)
    Path("a.csv").write_text(
        Path("a.csv").read_text().replace("p__Fusobacteria", "p__Fusobacteriota")
    )
    data = load_studies("list.tsv", defaults={"label": "dx", "positive": "case"})
    assert len(data.views[0].features) == len(TAXA)


def test_studies_meet_at_the_deepest_rank_that_all_have(cli):
    write_studies(["greengenes"] * 3)
    table, metadata = cohort(0)
    genera = table.iloc[:, :7]
    species = [
        (genera / 2).add_suffix(f"; s__{epithet}") for epithet in ("alpha", "beta")
    ]
    pd.concat([*species, metadata], axis=1).to_csv("a.csv")
    data = load_studies("list.tsv", defaults={"label": "dx", "positive": "case"})
    assert len(data.views[0].features) == len(TAXA)
    assert data.warnings[0] == "in a, its 14 features are summed to genus."
    with pytest.raises(InputError, match=r"study 'a'.*label"):
        load_studies("list.tsv")


def test_random_effects_solve_their_moment_equation():
    effects, variances = np.array([0.6, 0.85, 0.7, 0.55]), np.array([2, 1, 4, 3]) / 1000
    w = 1 / variances
    residual = np.diag(w) - np.outer(w, w) / w.sum()  # Q is this quadratic form
    q = effects @ residual @ effects
    between = brentq(lambda t: np.trace(residual * (variances + t)) - q, 0, 1)
    found = random_effects(effects, variances)
    assert found.estimate.value == pytest.approx(
        np.average(effects, weights=1 / (variances + between))
    )
    assert found.i_squared == pytest.approx(1 - 3 / q)


def test_the_variance_of_an_auroc_is_that_of_simulations():
    rng = np.random.default_rng(0)
    cases, controls = (
        rng.exponential(3, (4000, 15, 1)),
        rng.exponential(1, (4000, 1, 30)),
    )
    simulated = (cases > controls).mean(axis=(1, 2)).var()
    assert auroc_variance(0.75, 15, 30) == pytest.approx(simulated, rel=0.08)


def test_one_subject_in_several_listed_studies_is_not_taken_for_strangers(cli):
    def listed(*seeds):
        for k, seed in enumerate(seeds):
            table, metadata = cohort(k)
            children = np.random.default_rng(seed).permutation(40)
            table.join(metadata).assign(child=children).to_csv(f"{k}.csv")
        Path("list.tsv").write_text("name\ttable\na\t0.csv\nb\t1.csv\n")
        return (
            "run --study-list list.tsv --label dx --positive case --group child "
            "--model pls --preset quick"
        )

    assert "40 groups are in several studies" in cli(listed(0, 0), status=2).stderr
    assert "count as other subjects" in cli(listed(0, 1)).stderr


def test_numbered_asvs_need_their_own_taxonomy():
    table, metadata = cohort(0)
    ids = [f"ASV{j}" for j in range(len(TAXA))]
    options = ReadOptions(
        rank="genus", taxonomy=pd.DataFrame({"Taxon": table.columns}, ids)
    )
    model = fit_model(
        load_tables(
            TableFile(table.set_axis(ids, axis=1), options=options), metadata, CASE
        )
    )
    new = cohort(1)[0].set_axis(ids, axis=1)
    same = TableFile(new, options=ReadOptions(taxonomy=options.taxonomy))
    assert len(predict(model, same)) == len(new)
    with pytest.raises(InputError, match=r"numbers them anew\. Give their `taxonomy`"):
        predict(model, new)
    by_asv = TableFile(table.set_axis(ids, axis=1), options=same.options)
    renumbered = ReadOptions(taxonomy=options.taxonomy.set_axis(np.roll(ids, 7)))
    with pytest.raises(InputError, match="the model's names but another lineage"):
        predict(
            fit_model(load_tables(by_asv, metadata, CASE)),
            TableFile(new, options=renumbered),
        )
