from pathlib import Path
from typing import Annotated

from omicsgp.cli.console import progress_bar, say
from omicsgp.cli.data import DataOptions
from omicsgp.cli.options import FeatureOptions, Overwrite, changes, option


def graphs(
    data: DataOptions,
    features: FeatureOptions,
    graph: Annotated[str, option("lioness, bootstrap or edges.", "NAME")],
    out: Annotated[Path, option("The folder to write.", "DIR")],
    max_edges: Annotated[
        int, option("The strongest edges to write per sample; 0 for all.", "N", min=0)
    ] = 5000,
    overwrite: Overwrite = False,
) -> None:
    """Write each sample's network and embedding, for inspection."""
    from omicsgp.deployment.graph_export import write_networks

    settings = data.settings(changes(features) | {"graphs": [graph], "models": ["gp"]})
    dataset = data.load(settings)
    with progress_bar("networks") as advance:
        networks = write_networks(dataset, settings, out, max_edges, overwrite, advance)
    say(
        f"Wrote {len(networks)} edge lists to {out / 'edges'}, and "
        f"{out / 'embeddings.csv'}."
    )
    if cut := (networks["edges"] > networks["edges_written"]).sum():
        say(
            f"{cut} lists hold only their {max_edges} strongest edges; --max-edges 0 "
            "writes all."
        )
    say("All samples shaped these graphs. To score a graph, use `omicsgp run --graph`.")
