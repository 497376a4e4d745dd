"""A methods paragraph that can go into a manuscript."""

from omicsgp.evaluation.run_folder import Run
from omicsgp.report.document import Element, Heading, Paragraph
from omicsgp.report.scores import splitting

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


def methods_section(run: Run) -> list[Element]:
    settings, data = run.settings, run.dataset
    sentences = [
        f"The models {', '.join(settings.models)} were cross-validated over "
        f"{splitting(run)} (seed {settings.seed}).",
        "Features that varied and were non-zero in at least "
        f"{settings.min_prevalence:.0%} of the training samples were kept, "
        f"transformed ({settings.transform}) and standardised.",
    ]
    if {"gp", "gp-ensemble"} & set(settings.models):
        sentences.append(
            f"The Gaussian process follows {GP_PAPER}, with the {settings.kernel} "
            f"kernel and {settings.inference} inference."
        )
        if graphs := dict.fromkeys(
            GRAPH_SOURCES.get(name, name)
            for name in settings.graphs
            if name != "vector"
        ):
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
    sentences.append(
        "Software: "
        f"{', '.join(f'{name} {v}' for name, v in run.manifest['versions'].items())}."
    )
    return [Heading("Methods", 3), Paragraph(" ".join(sentences))]
