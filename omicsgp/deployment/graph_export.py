"""Write each sample's network and embedding, for inspection."""

from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from omicsgp.arrays import Array
from omicsgp.datasets.dataset import Dataset
from omicsgp.errors import InputError, choose
from omicsgp.evaluation.checks import check_request
from omicsgp.evaluation.tasks import training_set
from omicsgp.files import write_csv
from omicsgp.graphs.embedding import GRAPHS
from omicsgp.names import distinct, file_name, short_name
from omicsgp.settings import Settings

TABLES = ("nodes.csv", "embeddings.csv", "networks.csv")


def _edge_list(adjacency: Array, nodes: Array, most: int) -> tuple[pd.DataFrame, int]:
    source, target = np.nonzero(np.triu(adjacency, 1))
    weight = adjacency[source, target]
    kept = np.argsort(-np.abs(weight), kind="stable")[: most or None]
    edges = {
        "source": nodes[source[kept]],
        "target": nodes[target[kept]],
        "weight": weight[kept],
    }
    return pd.DataFrame(edges), len(weight)


def _clear(out: Path, overwrite: bool) -> None:
    earlier = [out / name for name in TABLES if (out / name).exists()]
    if earlier and not overwrite:
        raise InputError(
            f"{out} already holds {earlier[0].name}. Choose another --out, or add "
            "--overwrite."
        )
    if (out / "networks.csv").exists():
        for listed in pd.read_csv(out / "networks.csv").get("file", ()):
            (out / "edges" / Path(listed).name).unlink(missing_ok=True)


def write_networks(
    dataset: Dataset,
    settings: Settings,
    out: Path,
    max_edges: int,
    overwrite: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pd.DataFrame:
    """The settings' first graph, with all samples as its reference.

    Returns the index of the edge lists.
    """
    graph = choose(GRAPHS, settings.graphs[0], "graph")
    check_request(dataset, settings)
    data = training_set(
        dataset, settings, dataset.y, np.ones(len(dataset.y), dtype=bool), ()
    )
    embedding = data.graph(settings.graphs[0])[0]
    assert embedding is not None
    _clear(out, overwrite)
    features = np.array(dataset.views[0].features)[
        data.preprocessor.views[0].kept[embedding.nodes]
    ]
    nodes = np.array(distinct(map(short_name, features)))
    values, abundance = (
        data.real.first_view[:, embedding.nodes],
        data.real.abundance[:, embedding.nodes],
    )
    index = []
    for i, stem in enumerate(distinct(map(file_name, dataset.samples))):
        edges, total = _edge_list(
            embedding.reference.adjacency(values[i], abundance[i], True),
            nodes,
            max_edges,
        )
        write_csv(out / "edges" / f"{stem}.csv", edges)
        index.append(
            (dataset.samples[i], dataset.y[i], f"edges/{stem}.csv", total, len(edges))
        )
        progress(i + 1, len(dataset.y))
    embedded = data.real.design(embedding)[:, data.real.x.shape[1] :]
    columns = (
        [f"{u} ~ {v}" for u, v in combinations(nodes, 2)] if graph.on_edges else nodes
    )
    frame = pd.DataFrame(embedded, pd.Index(dataset.samples, name="sample"), columns)
    networks = pd.DataFrame(
        index, columns=["sample", "y", "file", "edges", "edges_written"]
    )
    tables = (
        pd.DataFrame({"node": nodes, "feature": features}),
        frame.reset_index(allow_duplicates=True),
        networks,
    )
    for name, table in zip(TABLES, tables, strict=True):
        write_csv(out / name, table)
    return networks
