"""The model file: a ZIP of model.json and numbered .npy arrays.

Opening one runs no code from it.
"""

import hashlib
import json
import zipfile
from dataclasses import fields, is_dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from omicsgp import arrays, preprocessing, recalibration
from omicsgp.datasets.formats.base import check_unpacked
from omicsgp.datasets.formats.containers import refusing_damage
from omicsgp.deployment.model import Model, Novelty, ViewSchema
from omicsgp.errors import InputError
from omicsgp.files import atomic
from omicsgp.gp import inducing, kernels, posterior, sparse
from omicsgp.graphs import bootstrap, embedding, lioness
from omicsgp.pipeline import classifier

FORMAT_VERSION = 1
HEADER = "model.json"
# The only types that a file can name. Their tags and their fields' names are the
# format.
TYPES: dict[str, Any] = {
    "model": Model,
    "view": ViewSchema,
    "novelty": Novelty,
    "classifier": classifier.Classifier,
    "member": classifier.Member,
    "preprocessor": preprocessing.Preprocessor,
    "view-scaler": preprocessing.ViewScaler,
    "standardizer": arrays.Standardizer,
    "identity": preprocessing.Identity,
    "log": preprocessing.Log,
    "clr": preprocessing.CenteredLogRatio,
    "rank": preprocessing.Rank,
    "embedding": embedding.Embedding,
    "lioness": lioness.Lioness,
    "bootstrap": bootstrap.Bootstrap,
    "edges": lioness.Edges,
    "sparse-posterior": sparse.SparsePosterior,
    "sparse-component": sparse.Component,
    "sparse-sites": sparse.Sites,
    "kernel": kernels.Kernel,
    "site-posterior": posterior.SitePosterior,
    "variational-posterior": inducing.VariationalPosterior,
    "sigmoid": recalibration.Sigmoid,
    "isotonic": recalibration.Isotonic,
}
_TAGS = {kind: tag for tag, kind in TYPES.items()}


def _encode(value: Any, stored: dict[int, arrays.Array]) -> Any:
    """Plain JSON, in which every object has one key: its tag.

    An array that is used twice is stored once.
    """
    if isinstance(value, np.ndarray):
        stored.setdefault(id(value), value)
        return {"array": list(stored).index(id(value))}
    if is_dataclass(value):
        return {
            _TAGS[type(value)]: {
                f.name: _encode(getattr(value, f.name), stored) for f in fields(value)
            }
        }
    if isinstance(value, tuple):
        return {"tuple": [_encode(item, stored) for item in value]}
    return {"json": value} if isinstance(value, dict) else value


def _decode(value: Any, stored: list[arrays.Array]) -> Any:
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "array":
        return stored[content]
    if tag == "tuple":
        return tuple(_decode(item, stored) for item in content)
    return (
        content
        if tag == "json"
        else TYPES[tag](
            **{name: _decode(item, stored) for name, item in content.items()}
        )
    )


def _digest(content: Any) -> str:
    return hashlib.sha256(
        content
        if isinstance(content, bytes)
        else json.dumps(content, sort_keys=True).encode()
    ).hexdigest()


def save_model(model: Model, path: str | Path) -> None:
    stored: dict[int, arrays.Array] = {}
    content, digests = _encode(model, stored), []
    with (
        atomic(Path(path)) as handle,
        zipfile.ZipFile(handle, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for number, array in enumerate(stored.values()):
            buffer = BytesIO()
            np.save(buffer, array, allow_pickle=False)
            archive.writestr(f"{number}.npy", buffer.getvalue())
            digests.append(_digest(buffer.getvalue()))
        header = {
            "format_version": FORMAT_VERSION,
            "sha256": _digest(content),
            "arrays": digests,
            "content": content,
        }
        archive.writestr(HEADER, json.dumps(header))


def load_model(path: str | Path) -> Model:
    if not Path(path).is_file():
        raise InputError(
            f"There is no model file at {path}. Write one with `omicsgp fit`."
        )
    with (
        refusing_damage(str(path), "an omicsgp model file"),
        zipfile.ZipFile(path) as archive,
    ):
        check_unpacked(sum(entry.file_size for entry in archive.infolist()), str(path))
        header = json.loads(archive.read(HEADER))
        if header["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {header['format_version']}, newer than "
                f"this omicsgp reads ({FORMAT_VERSION}). Upgrade omicsgp."
            )
        blobs = [
            archive.read(f"{number}.npy") for number in range(len(header["arrays"]))
        ]
        if [_digest(part) for part in (header["content"], *blobs)] != [
            header["sha256"],
            *header["arrays"],
        ]:
            raise ValueError("its checksums do not match")
        stored = [np.load(BytesIO(blob), allow_pickle=False) for blob in blobs]
        return Model(
            **{
                name: _decode(item, stored)
                for name, item in header["content"]["model"].items()
            }
        )
