"""Build the tables of features: their evidence in the model, and their own tests.

The plain statistics use all samples, so they describe and do not validate.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from omicsgp.checks.search import Associate
from omicsgp.data.dataset import Dataset
from omicsgp.learners.configurations import FitKey, Grid
from omicsgp.learners.registry import gives_effects
from omicsgp.learners.tasks import TaskResult
from omicsgp.preprocessing.networks import clades_of
from omicsgp.preprocessing.recipe import with_symbol
from omicsgp.preprocessing.transforms import Log
from omicsgp.preprocessing.views import View
from omicsgp.results.markers import (
    EXPLAINED,
    KEPT,
    SAME_WAY,
    TEST,
    TOP,
    directions,
    is_used_and_clear,
    model_ranks,
    ranked_features,
    told_apart,
)
from omicsgp.results.tables import columns_for
from omicsgp.stats.adjusted_tests import adjusted_test
from omicsgp.stats.adjustment import (
    FEWEST_PAIRS,
    KEPT_LEAD,
    category_basis,
    normal_scores,
    number_basis,
)
from omicsgp.stats.splits import scored_studies
from omicsgp.taxonomy.lineages import marker_name, rank_of
from omicsgp.utils.arrays import Array
from omicsgp.utils.lazy import scipy
from omicsgp.wording.findings import name_of

BLOCK = 2000  # features described at once
KEY = ["view", "feature", "kind"]
EVIDENCE = ["inclusion_probability", "effect", "stability"]
SAYS_MORE = 0.02  # of a clade's own AUROC, over its best member's
LEADING = 5  # markers, which are of the rank that was asked for


def fits_with_effects(grid: Grid) -> list[FitKey]:
    """Return the fits that could rank the markers, the preferred one first."""
    keys = [key for key in grid if gives_effects(key.model)]
    return sorted(keys, key=lambda key: key.sampler != "none")


def feature_table(
    dataset: Dataset, grid: Grid, results: Sequence[TaskResult]
) -> pd.DataFrame:
    """Tabulate each feature's evidence in the first model that has effects.

    A fit without oversampling is preferred.

    A feature that a fold filtered out counts as 0 there. `stability` is the share of
    folds with it in their top ten.
    """
    keys = fits_with_effects(grid)
    keys = [key for key in keys if all("effect" in r[key].arrays for r in results)]
    if not keys:
        return pd.DataFrame()
    key = keys[0]
    names = [(name, v.name, "feature") for v in dataset.views for name in v.features]
    lineages = [
        lineage
        for v in dataset.views
        for lineage in v.lineages or [""] * len(v.features)
    ]
    fits = [result[key].arrays for result in results]
    sets = [list(map(tuple, found["sets"].tolist())) for found in fits]
    distinct = list(dict.fromkeys(chain(*sets)))
    at = {name: j for j, name in enumerate(distinct, len(names))}
    names += distinct
    lineages += [name if kind == "clade" else "" for name, _, kind in distinct]
    strength, effect, top = np.zeros((3, len(results), len(names)))
    for i, found in enumerate(fits):
        columns = np.array([*found["columns"], *(at[name] for name in sets[i])])
        strength[i, columns] = found.get("inclusion", np.abs(found["effect"]))
        effect[i, columns] = found["effect"]
        ranked = np.argsort(-strength[i, columns], kind="stable")
        top[i, columns[ranked[:TOP]]] = 1
    table = pd.DataFrame([name[:2] for name in names], columns=["feature", "view"])
    table = table.assign(effect=effect.mean(axis=0), stability=top.mean(axis=0))
    if "inclusion" in fits[0]:
        table.insert(2, "inclusion_probability", strength.mean(axis=0))
        table["inclusion_sd"] = strength.std(axis=0)
    if any(lineages):
        table["lineage"] = lineages
    if distinct:
        table["kind"] = [name[2] for name in names]
    return ranked_features(table)


def vip_table(
    dataset: Dataset, grid: Grid, results: Sequence[TaskResult]
) -> pd.DataFrame:
    """Tabulate each feature's importance in the projection of `pls`, over folds."""
    keys = [key for key in grid if all("vip" in r[key].arrays for r in results)]
    if not keys:
        return pd.DataFrame()
    names = [(name, view.name) for view in dataset.views for name in view.features]
    scores = np.zeros((len(results), len(names)))
    for of_fold, result in zip(scores, results, strict=True):
        found = result[keys[0]].arrays
        of_fold[found["columns"]] = found["vip"]
    table = pd.DataFrame(names, columns=["feature", "view"])
    table = table.assign(vip=scores.mean(axis=0), vip_sd=scores.std(axis=0))
    return table.sort_values("vip", ascending=False, kind="stable", ignore_index=True)


def _clades(view: View, evidence: pd.DataFrame) -> View:
    """Return the summed abundances of the clades that the model read."""
    is_own = (evidence["view"] == view.name) & (evidence["kind"] == "clade")
    names = list(evidence.loc[is_own, "feature"])
    members = clades_of(enumerate(view.lineages or ()))
    sums = [view.values[:, members.get(name, [])].sum(axis=1) for name in names]
    return View(view.name, view.kind, names, np.transpose(sums), lineages=names)


def _views_and_clades(
    dataset: Dataset, evidence: pd.DataFrame
) -> Iterator[tuple[View, str]]:
    for view in dataset.views:
        yield view, "feature"
        if view.kind == "taxa" and view.lineages:
            yield _clades(view, evidence), "clade"


def _association(x: Array, dataset: Dataset) -> tuple[Array, Array]:
    """Return each column's own AUROC or rank correlation, and its p-value."""
    return dataset.outcome.test_markers(
        x, dataset.shared_groups, dataset.studies, dataset.pairs
    )


def _weights(dataset: Dataset) -> Array:
    return dataset.outcome.subject_weights(dataset.subjects, dataset.studies)


def _filled(raw: Array, is_transformed: bool) -> Array:
    """Take a missing value as undetected, or in a transformed view as the median."""
    if not is_transformed:
        return np.nan_to_num(raw)
    return np.where(np.isnan(raw), pd.DataFrame(raw).median().fillna(0).to_numpy(), raw)


def _explained_by(
    values: Array, dataset: Dataset, confounders: Sequence[Associate]
) -> Array:
    """Name the confounder that explains each column's association, if any does.

    The association is lost if adjustment leaves under two thirds of its lead, and the
    rest could be chance. The confounder that leaves least is named.
    """
    outcome, subjects = dataset.outcome, dataset.subjects
    scores = normal_scores(np.nan_to_num(values, nan=-np.inf))
    as_it_is = outcome.balance(np.empty((len(values), 0)), subjects, dataset.cells)
    lead = as_it_is.leads(scores, dataset.y)
    names, least = np.full(values.shape[1], "", object), KEPT_LEAD * np.abs(lead)
    for suspect, balances in confounders:
        for balance in () if suspect.is_cluster else balances:
            if balance.pairs >= FEWEST_PAIRS:
                left = np.sign(lead) * balance.leads(scores, dataset.y)
                is_lost = (left < least) & (left < balance.chance_lead)
                names[is_lost], least[is_lost] = (
                    name_of(suspect.variable),
                    left[is_lost],
                )
    return names


class Adjustment(NamedTuple):
    """Everything that the markers' adjusted tests allow for."""

    names: list[str]
    basis: Array
    clusters: Array  # within which samples may depend on each other
    is_recorded: Array  # a sample that lacks a value would stay confounded

    @classmethod
    def of(cls, dataset: Dataset, confounders: Sequence[Associate]) -> "Adjustment":
        """Take the covariates, and the confounders that the checks found.

        A cluster cannot be adjusted for, so its values are the independent units. A
        confounder that would cost half of the samples is passed over, and not named.
        """
        names, bases = list[str](), [np.empty((len(dataset.y), 0))]
        clusters = dataset.subjects
        is_recorded: Array = np.ones(len(dataset.y), bool)
        if view := dataset.covariates:
            names += view.features
            is_recorded = np.isnan(view.values).sum(axis=1) == 0
            for x, levels in zip(view.values.T, view.recipe["levels"], strict=True):
                bases.append(category_basis(x, clusters) if levels else number_basis(x))
        for suspect, balances in sorted(confounders, key=lambda one: one.p_value):
            left = is_recorded & (
                True if suspect.recorded is None else suspect.recorded
            )
            if suspect.is_cluster:
                clusters = np.asarray(suspect.values, str)
            elif left.mean() >= min(0.5, is_recorded.mean()):
                bases += [balance.basis for balance in balances]
                is_recorded = left
            else:
                continue
            names.append(name_of(suspect.variable))
        return cls(list(dict.fromkeys(names)), np.hstack(bases), clusters, is_recorded)

    def take(self, rows: Array) -> "Adjustment":
        return Adjustment(self.names, *(by_sample[rows] for by_sample in self[1:]))

    def test(self, x: Array, dataset: Dataset) -> tuple[Array, Array]:
        """Return each column's z-score and p-value, among the recorded samples."""
        rows, cells = self.is_recorded, dataset.cells
        outcome = dataset.outcome.take(rows)
        if outcome.absent():
            return np.zeros(x.shape[1]), np.ones(x.shape[1])
        left = outcome.unexplained(
            self.basis[rows],
            dataset.subjects[rows],
            None if cells is None else cells[rows],
        )
        return adjusted_test(x[rows], left, self.clusters[rows])


def _column_statistics(
    raw: Array, offset: Array | None, dataset: Dataset, adjustment: Adjustment
) -> pd.DataFrame:
    """Return each column's plain statistics.

    Without an `offset` for a log, the values were transformed, so a missing value is
    not a zero.
    """
    x = _filled(raw, offset is None)
    present = ~np.isnan(raw) if offset is None else x > 0
    table = pd.DataFrame({"varies": np.ptp(x, axis=0) > 0})
    outcome = dataset.outcome
    columns = outcome.describe_markers(x, present)
    if offset is not None:
        logs = np.log2(x + offset)
        columns |= outcome.fold_changes(logs, _weights(dataset), dataset.studies)
    columns |= outcome.marker_columns(*_association(x, dataset))
    z, p_values = np.full(x.shape[1], np.nan), columns["p_value"]
    if adjustment.names:
        z, p_values = adjustment.test(x, dataset)
    return table.assign(
        **columns,
        p_value_adjusted=p_values,
        z_adjusted=z,
        samples_adjusted=adjustment.is_recorded.sum(),
    )


def _view_statistics(
    view: View, kind: str, dataset: Dataset, confounders: Sequence[Associate]
) -> pd.DataFrame:
    adjustment = Adjustment.of(dataset, confounders)
    if not (is_measured := view.is_measured).all():
        adjustment = adjustment.take(is_measured)
        view, dataset = view.take(is_measured), dataset.take(is_measured)
        confounders = ()  # their weights are those of all samples
        if dataset.outcome.absent():
            return pd.DataFrame({"varies": [False]})
    offset = None
    if not view.is_transformed:
        offset = np.nan_to_num(Log.fit(view.values, view.kind).offset, posinf=1)
    blocks = [slice(j, j + BLOCK) for j in range(0, len(view.features), BLOCK)]
    parts = [
        _column_statistics(
            view.values[:, block],
            None if offset is None else offset[block],
            dataset,
            adjustment,
        )
        for block in blocks
    ]
    lineages = view.lineages or [""] * len(view.features)
    table = pd.concat(parts, ignore_index=True)
    table[EXPLAINED] = ""
    if confounders and (differs := (table["p_value"] < 0.05).to_numpy()).any():
        found = _explained_by(view.values[:, differs], dataset, confounders)
        table.loc[differs, EXPLAINED] = found
    return table.assign(
        view=view.name, feature=view.features, kind=kind, lineage=lineages
    )


def _is_redundant(table: pd.DataFrame, dataset: Dataset) -> pd.Series:
    """Tell which rows are clades that say no more than something within them."""
    leads = directions(table).abs() / dataset.outcome.marker_score.span
    is_redundant = pd.Series(False, table.index)
    for view in dataset.views:
        rows = table[(table["view"] == view.name) & table["lineage"].notna()]
        best_within: dict[str, float] = defaultdict(float)
        for lineage, kind, lead in zip(
            rows["lineage"], rows["kind"], leads[rows.index], strict=True
        ):
            above = list(accumulate(lineage.split(";"), "{};{}".format))
            for clade in above[:-1] if kind == "clade" else above:
                best_within[clade] = max(best_within[clade], lead)
        clades = rows[rows["kind"] == "clade"]
        to_beat = (
            np.array([best_within[name] for name in clades["lineage"]]) + SAYS_MORE
        )
        is_redundant[clades.index] = leads[clades.index] <= to_beat
    return is_redundant


def _names(table: pd.DataFrame, dataset: Dataset) -> pd.Series:
    """Return a name for each row that a reader knows, and that no other row has."""
    plain = map(marker_name, table["feature"], table["lineage"], table["kind"])
    names = pd.Series(list(plain), table.index)
    for view in dataset.views:
        is_own = table["view"] == view.name
        names[is_own] = [with_symbol(name, view) for name in names[is_own]]
        # A feature above the view's rank is no clade.
        finest = max(map(rank_of, view.lineages or [""]))
        is_above = table["lineage"].map(rank_of).between(0, finest - 1)
        is_above &= is_own & (table["kind"] == "feature")
        names[is_above] = names.str.replace(
            r"(.+) \([kpcof]\)", r"unclassified \1", regex=True
        )
    return told_apart(table.assign(name=names))


def feature_names(dataset: Dataset) -> pd.DataFrame:
    """Tabulate the `name`, `feature` and `view` of each feature, view after view."""
    table = pd.concat(
        [
            pd.DataFrame({"feature": view.features, "view": view.name}).assign(
                lineage=view.lineages or "", kind="feature"
            )
            for view in dataset.views
        ],
        ignore_index=True,
    )
    return table.assign(name=_names(table, dataset))[["name", "feature", "view"]]


def _ranked(table: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Put first the markers that the model uses and that are clearly associated.

    Those are in the order of their adjusted p-values. The rest follow by the product of
    their ranks in the model and in that test, and a redundant clade goes last. A saved
    model's markers keep the order of their weights.
    """
    table = table.assign(model_rank=model_ranks(table))
    in_model = table["model_rank"]
    in_test = table["p_value_adjusted"].rank().fillna(in_model)
    leads = is_used_and_clear(table)
    weakness = in_test.where(leads, in_test * in_model.fillna(len(table)))
    if "trend" in table:
        leads, weakness = in_model.notna(), in_model
    table = table.assign(
        last=_is_redundant(table, dataset), follows=~leads, weakness=weakness
    )
    table = table.sort_values(
        ["last", "follows", "weakness", "p_value"], ignore_index=True
    )
    if any(view.recipe.get("rank") for view in dataset.views):
        leading = table[table["kind"] != "clade"].head(LEADING)
        table = pd.concat([leading, table.drop(leading.index)], ignore_index=True)
    names = _names(table.fillna({"lineage": ""}), dataset)
    return table.assign(rank=table.index + 1, name=names)


def marker_tables(
    dataset: Dataset,
    features: pd.DataFrame,
    confounders: Sequence[Associate] = (),
) -> dict[str, pd.DataFrame]:
    """Return the ranked markers, and the top ones' values and tests by study.

    `features` has the models' evidence; a saved model's has each `trend` too.
    """
    evidence = pd.DataFrame(columns=KEY) if features.empty else features
    columns = [*KEY, *EVIDENCE, *evidence.columns.intersection(["trend"])]
    evidence = evidence.assign(kind=evidence.get("kind", "feature")).reindex(
        columns=columns
    )
    evidence = evidence.astype(dict.fromkeys(EVIDENCE, float)).drop_duplicates(KEY)
    measured = [
        pair for pair in _views_and_clades(dataset, evidence) if pair[0].features
    ]
    table = pd.concat(
        [_view_statistics(*pair, dataset, confounders) for pair in measured],
        ignore_index=True,
    )
    table = table[table["varies"]]
    table = table.assign(
        fdr=scipy.stats.false_discovery_control(table["p_value"]),
        fdr_adjusted=scipy.stats.false_discovery_control(table["p_value_adjusted"]),
    )
    # A network's set, or a saved model's marker, may have evidence but no values.
    table = table.merge(evidence, on=KEY, how="outer")
    table = table[
        table["varies"].notna() | (table["view"] == "network") | ("trend" in table)
    ]
    table = _ranked(table, dataset)
    columns = list(columns_for(dataset.outcome)["markers"])
    if "trend" in table:
        is_same = directions(table) * table["trend"] > 0
        table[SAME_WAY] = is_same.astype("Int64").where(table["varies"].notna())
        columns += ["trend", SAME_WAY]
    if (_weights(dataset) < 1).any():
        table[TEST] = dataset.outcome.repeated_test
        columns.append(TEST)
    views = {(view.name, kind): view for view, kind in measured}
    values, filled = [], []
    for row in table.dropna(subset="p_value").head(KEPT).itertuples():
        view = views[row.view, row.kind]
        marker_values = view.values[:, view.features.index(row.feature)]
        marker = {"rank": row.rank, "name": row.name}
        rows = pd.DataFrame(
            marker | {"sample": dataset.samples, "value": marker_values}
        )
        values.append(rows[view.is_measured])
        known = marker_values[view.is_measured, None]
        filled.append(_filled(known, view.is_transformed))
    if not values:
        return {}
    tables = {
        "markers": table.reindex(columns=columns).fillna({EXPLAINED: ""}),
        "marker_values": pd.concat(values),
    }
    if dataset.studies is not None:
        tables["study_markers"] = _by_study(values, filled, dataset, dataset.studies)
    return tables


def _by_study(
    values: list[pd.DataFrame], filled: list[Array], dataset: Dataset, studies: Array
) -> pd.DataFrame:
    """Test each top marker in each study.

    A marker that does not vary in a study has no score there.
    """
    column, found = dataset.outcome.marker_score.name, []
    bare = replace(dataset, views=(), metadata=None, studies=None)
    markers = list(zip(values, filled, strict=True))
    for study, (marker, x) in product(scored_studies(dataset.y, studies), markers):
        is_in_study = studies[marker.index] == study
        rows, x = marker.index[is_in_study], x[is_in_study]
        score = p_value = np.full(1, np.nan)
        if len(rows) and np.ptp(x) and np.ptp(dataset.y[rows]):
            chosen = np.isin(np.arange(len(studies)), rows)
            score, p_value = _association(x, bare.take(chosen))
        found.append((*marker[["rank", "name"]].iloc[0], study, score[0], p_value[0]))
    return pd.DataFrame(found, columns=["rank", "name", "study", column, "p_value"])
