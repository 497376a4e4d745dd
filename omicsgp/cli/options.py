"""Groups of options that several commands take. None means: keep the preset's value."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from omicsgp.errors import InputError
from omicsgp.settings import AXES


def option(help: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, **more)


def comma_list(text: str | list[str] | None) -> tuple[str, ...]:
    """The entries of a comma list, or of all the lists of an option that was
    repeated.
    """
    return (
        tuple((text if isinstance(text, str) else ",".join(text)).split(","))
        if text
        else ()
    )


Overwrite = Annotated[
    bool, option("Replace what an earlier command wrote there.", None, "--overwrite")
]


@dataclass(frozen=True)
class StoreOptions:
    data_dir: Annotated[
        Path, option("Where cohorts are kept.", "DIR", envvar="OMICSGP_DATA")
    ] = Path("data")
    mirror: Annotated[
        str | None,
        option(
            "A folder or URL to fetch from instead of GitHub.",
            "SOURCE",
            envvar="OMICSGP_MIRROR",
        ),
    ] = None


@dataclass(frozen=True)
class LabelOptions:
    label: Annotated[str | None, option("The metadata column to predict.", "COL")] = (
        None
    )
    positive: Annotated[
        list[str] | None, option("Label values of the positive class.", "A,B")
    ] = None
    negative: Annotated[
        list[str] | None,
        option("Label values of the negative class [default: the rest].", "C"),
    ] = None
    group: Annotated[
        str | None, option("The column of subjects or families to keep whole.", "COL")
    ] = None


@dataclass(frozen=True)
class FeatureOptions:
    preset: Annotated[str | None, option("paper or recommended.", "NAME")] = None
    transform: Annotated[str | None, option("none, log, clr or rank.", "NAME")] = None
    min_prevalence: Annotated[
        float | None,
        option(
            "Keep features that are non-zero in this share of training samples.",
            "SHARE",
        ),
    ] = None
    steps: Annotated[int | None, option("Diffusion steps [default: 5].", "N")] = None
    max_nodes: Annotated[
        int | None, option("The most nodes in a graph [default: 600].", "N")
    ] = None
    seed: Annotated[
        int | None, option("The seed of every random stream [default: 42].", "N")
    ] = None


@dataclass(frozen=True)
class ModelOptions:
    models: Annotated[
        str | None,
        option(
            "gp, gp-sparse, gp-ensemble, naive-bayes, linear-svm, logistic, "
            "random-forest, knn, lasso.",
            "LIST",
            "--model",
        ),
    ] = None
    samplers: Annotated[
        str | None, option("none, smote, adaloras.", "LIST", "--sampler")
    ] = None
    graphs: Annotated[
        str | None, option("vector, lioness, bootstrap, edges.", "LIST", "--graph")
    ] = None
    rules: Annotated[
        str | None, option("0.5, adaptive, confusion-matrix.", "LIST", "--rule")
    ] = None
    inference: Annotated[
        str | None, option("laplace (default), mcmc or variational.", "NAME")
    ] = None
    kernel: Annotated[
        str | None, option("rbf (default), matern12, matern32 or matern52.", "NAME")
    ] = None
    prior: Annotated[
        str | None, option("lognormal (default), gamma or inverse-gamma.", "NAME")
    ] = None
    draws: Annotated[
        int | None, option("Draws in each of the two MCMC chains [default: 1000].", "N")
    ] = None
    inducing: Annotated[
        int | None,
        option("Variational inference on M inducing points, for many samples.", "M"),
    ] = None
    optimize_inducing: Annotated[
        bool | None,
        option("Optimise the inducing points' locations.", None, "--optimize-inducing"),
    ] = None
    recalibrate: Annotated[
        str | None, option("none (default), temperature, platt or isotonic.", "NAME")
    ] = None
    threshold_metric: Annotated[
        str | None,
        option("What the adaptive rule maximises: f1 or balanced-accuracy.", "NAME"),
    ] = None


@dataclass(frozen=True)
class CostOptions:
    cost_fp: Annotated[
        float | None, option("The cost of a false positive [default: 1].", "X")
    ] = None
    cost_fn: Annotated[
        float | None, option("The cost of a false negative [default: 1].", "X")
    ] = None


@dataclass(frozen=True)
class FoldOptions:
    folds: Annotated[
        int | None, option("Cross-validation folds [default: 5].", "N")
    ] = None
    repeats: Annotated[
        int | None, option("Repeats of the cross-validation, each with new folds.", "N")
    ] = None


def changes(*groups: Any) -> dict[str, Any]:
    """The settings that these groups of options change."""
    return {
        name: value
        for group in groups
        for name, value in asdict(group).items()
        if value is not None
    }


def one_configuration(given: dict[str, Any]) -> dict[str, Any]:
    for axis in AXES:
        if "," in given.get(axis, ""):
            raise InputError(
                "This command takes one configuration. Give "
                f"--{axis.removesuffix('s')} one name."
            )
    return given
