"""What a run did: its data, its folds, and a methods paragraph for a manuscript."""

from collections.abc import Iterator
from typing import Any

from omicsgp.errors import by_reason, in_words, listing
from omicsgp.evaluation.run_folder import Run
from omicsgp.report.document import Element, Heading, Paragraph
from omicsgp.settings import Settings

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
PSEUDOCOUNT = "after adding a pseudocount of half the smallest positive training value"
TRANSFORMS = {
    "none": "",
    "log": f", log-transformed {PSEUDOCOUNT},",
    "clr": f", turned into centred log ratios {PSEUDOCOUNT},",
    "rank": ", ranked among the training values,",
}
DIVISORS = {
    "total": "their total",
    "pqn": "their median ratio to the {} (probabilistic quotients)",
}
CHECKED = {
    "depth": "differences in read depth",
    "filter": "differences in the filtering of small counts",
    "copies": "copied samples",
    "subjects": "undeclared repeated subjects",
    "dilution": "differences in dilution",
    "missing": "differences in missing values",
    "batch": "technical columns of the metadata",
    "background": "its background columns",
    "feature": "features that merely record the label",
}
COLLECTION = (
    "Muller, Algavi and Borenstein (npj Biofilms and Microbiomes 2022, "
    "doi:10.1038/s41522-022-00345-5)"
)


def splitting(run: Run) -> str:
    data, settings = run.dataset, run.settings
    if run.validated:
        return "no folds, as the model was trained on other samples"
    if data["studies"]:
        return f"{data['studies']} studies, each left out in turn"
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
    if view.get("logged"):
        yield f"{view['name']} holds logarithms of taxa, which were used as they are."
    elif view.get("negatives"):
        yield (
            f"{view['name']} has {view['negatives']} negative values, so it counts as "
            "already transformed and no log is taken."
        )
    parts = [
        f"{group['count']} as {group['reason']} ({listing(group['names'][:3])})"
        for group in view.get("left_out", ())
    ]
    if parts:
        yield f"Rows or columns left out of {view['name']}: {'; '.join(parts)}."


def cohort_line(run: Run) -> Paragraph:
    data = run.dataset
    described = f"with {run.outcome.wording.size}"
    if sizes := [f"{name} ({size})" for name, size in run.outcome.sizes.items()]:
        described = f"of {in_words(sizes)}, by {data['label']}"
    views = in_words(
        f"{view['name']} ({view['features']:,} features)" for view in data["views"]
    )
    samples = "simulated samples" if data["simulated"] else "samples"
    text = f"{run.name}: {data['samples']} {samples} {described}. Data: {views}."
    if not run.validated:
        text += f" Cross-validation: {splitting(run)}."
    if run.failures:
        text += (
            f" {len(run.failures)} fits failed, and what rests on them has no score."
        )
    return Paragraph(text, "aside")


def input_section(run: Run) -> list[Element]:
    """Every warning about the input."""
    notes = [note for view in run.dataset["views"] for note in _reading(view)]
    told = [*by_reason(run.manifest["left_out"]), *run.manifest["warnings"]]
    notes += [f"Warning: {warning}" for warning in told]
    return [Heading("About the input", 3), *map(Paragraph, notes)] if notes else []


def _quality_steps(settings: Settings) -> Iterator[str]:
    if settings.blank:
        yield (
            f"Features whose mean in the pooled QCs was under {settings.blank_ratio:g} "
            "times that in the blanks were removed."
        )
    if settings.injection:
        yield (
            "Drift and batch effects were corrected by a Gaussian process on each "
            "feature's logs in the pooled QCs, with a constant for each batch and a "
            "Matérn 3/2 kernel over the injection order, chosen by restricted "
            "likelihood."
        )
    else:
        yield "Each feature was scaled to one level of the pooled QCs in every batch."
    yield (
        "Features that most QCs lacked, or whose RSD in held-out QCs was over "
        f"{settings.max_rsd:g}%, were removed. These steps read no study sample."
    )


def _preparation(run: Run) -> Iterator[str]:
    settings, views = run.settings, run.dataset["views"]
    if settings.qc:
        yield from _quality_steps(settings)
    if settings.min_reads:
        yield f"Samples with fewer than {settings.min_reads} reads were left out."
    if settings.rarefy:
        yield f"Counts were rarefied to {settings.rarefy} reads, without replacement."
    if taxa := [view["name"] for view in views if view["kind"] == "taxa"]:
        yield (
            f"Each sample's values in {in_words(taxa)} were scaled to relative "
            "abundance."
        )
    if settings.normalise != "none":
        divisor = DIVISORS[settings.normalise].format(
            "QCs' levels" if settings.qc else "training medians"
        )
        yield f"Each sample's other values were divided by {divisor}."
    share = f"{settings.min_prevalence:.0%} of the training samples"
    if settings.spare_small_class:
        share += " (or half the smaller class's share, if that was less)"
    common = (
        f" and were non-zero in at least {share}" if settings.min_prevalence else ""
    )
    yield (
        f"Features that varied{common} were kept{TRANSFORMS[settings.transform]} and "
        "standardised."
    )
    if settings.adjust:
        yield (
            f"{in_words(settings.adjust)} were further inputs, as normal scores or "
            "indicators, with missing values at the training mean."
        )
    if run.dataset["borrowed"]:
        yield f"gp-stack also read the log odds of {run.dataset['borrowed']}."


def _scoring(run: Run) -> Iterator[str]:
    settings, data = run.settings, run.dataset
    if method := run.outcome.wording.method:
        yield method
    if data["studies"]:
        yield "Each study was scored by itself, and the scores were averaged."
    if run.validated:
        yield "Intervals are from 1,000 bootstrap resamples of subjects."
    else:
        yield (
            "Intervals are from 1,000 bootstrap resamples of subjects, widened by √2 "
            "for the variation of training. Comparisons use Nadeau and Bengio's "
            "corrected t-test with Holm's adjustment."
        )
    if settings.permutations:
        yield f"P-values are from {settings.permutations} reruns on shuffled labels."
    if "checks" in run.tables:
        checked = [
            text
            for name, text in CHECKED.items()
            if name in set(run.tables["checks"]["check"])
        ]
        yield f"The result was checked for {in_words(checked)}."
    if "confounders" in run.tables:
        how = "regression" if settings.continuous else "overlap weights and regression"
        yield (
            f"A column that followed {run.outcome.called} was held equal by {how}, or "
            "remedied in a rerun."
        )
    if "checks" in run.tables:
        tests = "Mann–Whitney tests on subjects' means"
        if settings.continuous:
            tests = "Spearman's correlation, with each subject counted once"
        elif data.get("mixed_groups") and "confounders" in run.tables:
            paired = "Wilcoxon's signed-rank tests within subjects"
            tests = (
                paired
                if data["paired"]
                else f"{paired} that had both classes, and {tests} for any others"
            )
        yield (
            f"Markers were described by {tests}, with Benjamini and Hochberg's false "
            "discovery rate."
        )


def methods_section(run: Run) -> list[Element]:
    settings, data = run.settings, run.dataset
    models = [model for model in settings.models if model in set(run.summary["model"])]
    opening = (
        f"Cross-validation of {in_words(models)} used {splitting(run)} (seed "
        f"{settings.seed})."
    )
    if trained := run.validated:
        opening = (
            f"{models[0]} was trained on {trained['samples']} samples of "
            f"{trained['name']}, and applied unchanged to these samples, none of which "
            "it had seen."
        )
    sentences = [opening, *_preparation(run)]
    if "gp-stack" in models and settings.continuous:
        sentences.append(
            "gp-stack reads ranks, their normal scores and the logs of any clades' "
            "abundances instead. It pools a linear Gaussian process and one on ranks "
            "by their exact held-out predictions, with variances set by restricted "
            "likelihood."
        )
    elif "gp-stack" in models:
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
    if not settings.continuous:
        sentences.append(
            f"Samplers: {', '.join(settings.samplers)}. Decision rules: "
            f"{', '.join(settings.rules)}. Recalibration: {settings.recalibrate}."
        )
    sentences += ["Every step was fitted on training samples only.", *_scoring(run)]
    if data.get("doi"):
        sentences.append(
            f"The data are from doi:{data['doi']}, as curated by {COLLECTION}."
        )
    versions = run.manifest["versions"]
    software = ", ".join(f"{name} {version}" for name, version in versions.items())
    sentences.append(f"Software: {software}.")
    return [Heading("Methods", 3), Paragraph(" ".join(sentences))]
