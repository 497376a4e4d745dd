"""What a run did: its data, its folds, and a methods paragraph for a manuscript."""

from collections.abc import Iterator
from typing import Any

from omicsgp.errors import by_reason, listing
from omicsgp.evaluation.run_folder import Run
from omicsgp.report.document import Element, Heading, Paragraph

GP_PAPER = (
    "“Structured Gaussian Processes for Uncertainty-Aware Classification of "
    "High-Dimensional, Small-Sampled Omics Data”"
)
LIONESS = "LIONESS (Kuijjer et al. 2019, doi:10.1016/j.isci.2019.03.021)"
GRAPH_SOURCES = {
    "lioness": LIONESS,
    "edges": LIONESS,
    "bootstrap": (
        "bootstrap-filtered co-occurrence (Gadhia et al. 2023, "
        "doi:10.1145/3584371.3612969)"
    ),
}
COLLECTION = (
    "Muller, Algavi and Borenstein (npj Biofilms and Microbiomes 2022, "
    "doi:10.1038/s41522-022-00345-5)"
)


def splitting(run: Run) -> str:
    data, settings = run.dataset, run.settings
    folds = f"{settings.folds} stratified folds"
    if settings.repeats > 1:
        folds += f", repeated {settings.repeats} times"
    if not data["groups"]:
        return folds
    if settings.use_groups:
        return f"{folds}, keeping the {data['groups']} groups of {data['group']} whole"
    return (
        f"{folds}, split by sample although {data['group']} repeats, which inflates "
        "scores"
    )


def _reading(view: dict[str, Any]) -> Iterator[str]:
    """What was decided about a table. A folder of the first release does not say."""
    if view.get("negatives"):
        yield (
            f"{view['name']} has {view['negatives']} negative values, so it counts as "
            "already transformed and no log is taken."
        )
    parts = [
        f"{own['count']} as {own['reason']} ({listing(own['names'][:3])})"
        for own in view.get("left_out", ())
    ]
    if parts:
        yield f"Rows or columns left out of {view['name']}: {'; '.join(parts)}."


def data_section(run: Run) -> list[Element]:
    data = run.dataset
    views = " and ".join(
        f"{view['name']} ({view['features']} features)" for view in data["views"]
    )
    samples = "simulated samples" if data["simulated"] else "samples"
    text = (
        f"{data['samples']} {samples} of "
        f"{data['name']}, {data['positives']} of them positive ({data['label']}: "
        f"{', '.join(data['positive'])}, against {', '.join(data['negative'])}). "
        f"Features: {views}. Cross-validation: {splitting(run)}."
    )
    if run.failures:
        text += (
            f" Failed fits: {len(run.failures)}; their configurations have no scores."
        )
    notes = [note for view in data["views"] for note in _reading(view)]
    told = [*by_reason(run.manifest["left_out"]), *run.manifest["warnings"]]
    warnings = [f"Warning: {warning}" for warning in told]
    return [Paragraph(own) for own in (text, *notes, *warnings)]


def methods_section(run: Run) -> list[Element]:
    settings, data = run.settings, run.dataset
    models = [model for model in settings.models if model in set(run.summary["model"])]
    share = f"{settings.min_prevalence:.0%} of the training samples"
    if settings.spare_small_class:
        share += " (or half the smaller class's share, if that was less)"
    sentences = [
        f"The models {', '.join(models)} were cross-validated over "
        f"{splitting(run)} (seed {settings.seed}).",
        "Features that varied and were non-zero in at least "
        f"{share} were kept, "
        f"transformed ({settings.transform}) and standardised.",
    ]
    if "gp-stack" in models:
        sentences.append(
            "gp-stack reads ranks, their normal scores and the logs of any clades' "
            "abundances instead. It pools two Gaussian processes, one with "
            "spike-and-slab linear terms, by their held-out predictions under "
            "expectation propagation."
        )
    if data.get("network"):
        sentences.append(f"A known network was used: {data['network']}.")
    if {"gp", "gp-ensemble"} & set(settings.models):
        sentences.append(
            f"The Gaussian process follows {GP_PAPER}, with the {settings.kernel} "
            f"kernel and {settings.inference} inference."
        )
        names = [name for name in settings.graphs if name in GRAPH_SOURCES]
        graphs = dict.fromkeys(GRAPH_SOURCES[name] for name in names)
        if graphs:
            sentences.append(f"Per-sample graphs came from {' and '.join(graphs)}.")
    if {"gp-sparse", "gp-ensemble"} & set(settings.models):
        sentences.append(
            "The sparse GP adds spike-and-slab linear terms, fitted by expectation "
            "propagation."
        )
    sentences += [
        f"Samplers: {', '.join(settings.samplers)}. Decision rules: "
        f"{', '.join(settings.rules)}. Recalibration: {settings.recalibrate}. Every "
        "step was fitted on training samples only.",
        "Intervals are from 1,000 bootstrap resamples of subjects, widened by √2 for "
        "the variation of training. Comparisons use Nadeau and Bengio's corrected "
        "t-test with Holm's adjustment.",
    ]
    if settings.permutations:
        sentences.append(
            f"P-values are from {settings.permutations} reruns on shuffled labels."
        )
    if data.get("doi"):
        sentences.append(
            f"The data are from doi:{data['doi']}, as curated by {COLLECTION}."
        )
    versions = run.manifest["versions"]
    software = ", ".join(f"{name} {version}" for name, version in versions.items())
    sentences.append(f"Software: {software}.")
    return [Heading("Methods", 3), Paragraph(" ".join(sentences))]
