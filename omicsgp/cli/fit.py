from pathlib import Path
from typing import Annotated

from omicsgp.cli.console import say
from omicsgp.cli.data import DataOptions
from omicsgp.cli.options import (
    FeatureOptions,
    ModelOptions,
    Overwrite,
    changes,
    one_configuration,
    option,
)
from omicsgp.errors import InputError


def fit(
    data: DataOptions,
    features: FeatureOptions,
    models: ModelOptions,
    out: Annotated[Path, option("The model file to write.", "MODEL")],
    overwrite: Overwrite = False,
) -> None:
    """Train one GP model on all samples."""
    from omicsgp.deployment.model import fit_model, trainable
    from omicsgp.deployment.model_file import save_model
    from omicsgp.evaluation.manifest import build_manifest

    settings = trainable(
        data.settings(one_configuration(changes(features, models)), "recommended")
    )
    dataset = data.load(settings)
    data.files.protect(out)
    if (
        out.exists()
        and not overwrite
        and _fingerprint(out) != build_manifest(dataset, settings)["fingerprint"]
    ):
        raise InputError(
            f"{out} exists and is not this model. Choose another --out, or add "
            "--overwrite."
        )
    model = fit_model(dataset, settings)
    save_model(model, out)
    say(
        f"Trained {' '.join(model.about['configuration'].values())}; threshold "
        f"{model.threshold:.3f}."
    )
    say(
        f"Wrote {out}. It contains the training rows, so share it as you would the "
        "data."
    )
    say("Training says nothing of accuracy: use `omicsgp run` with the same options.")


def _fingerprint(path: Path) -> str | None:
    from omicsgp.deployment.model_file import load_model

    try:
        return load_model(path).about["fingerprint"]
    except InputError:
        return None
