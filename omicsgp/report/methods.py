"""Write a methods paragraph for a manuscript, and the references that it cites.

A sentence cites one of the `SOURCES` as [@key].
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from omicsgp.checks.findings import Seen
from omicsgp.data.record import ViewRecord
from omicsgp.errors import in_words
from omicsgp.learners.configurations import Configuration, build_grid, configurations_in
from omicsgp.learners.own_models import is_raw
from omicsgp.learners.registry import MODELS, REFERENCES, learners_of, panel_size
from omicsgp.options.settings import CONVENTIONS, Settings
from omicsgp.preprocessing.design import VIEW
from omicsgp.preprocessing.kinds import VIEW_KINDS
from omicsgp.report.cached import claim_of, compare
from omicsgp.report.document import Element, Paragraph
from omicsgp.report.gates import MAY_BE_SIGNAL, allows
from omicsgp.results.markers import TEST
from omicsgp.results.run import Run
from omicsgp.results.selection import how_matched
from omicsgp.wording.findings import CHECKED_FOR, done_for
from omicsgp.wording.followups import adjusted_for

GP_PAPER = (
    "“Structured Gaussian Processes for Uncertainty-Aware Classification of "
    "High-Dimensional, Small-Sampled Omics Data”"
)
SOURCES = {
    "gp": (
        "Rasmussen CE, Williams CKI. Gaussian Processes for Machine Learning. MIT "
        "Press, 2006."
    ),
    "ep": (
        "Minka TP. Expectation propagation for approximate Bayesian inference. UAI "
        "2001."
    ),
    "slab": (
        "Hernández-Lobato JM, Hernández-Lobato D, Suárez A. Mach Learn 2015;99:437."
    ),
    "paper": f"{GP_PAPER}.",
    "lioness": "Kuijjer ML et al. iScience 2019. doi:10.1016/j.isci.2019.03.021",
    "bootstrap": "Gadhia et al. 2023. doi:10.1145/3584371.3612969",
    "random-forest": "Breiman L. Mach Learn 2001. doi:10.1023/A:1010933404324",
    "lasso": (
        "Tibshirani R. J R Stat Soc B 1996. doi:10.1111/j.2517-6161.1996.tb02080.x"
    ),
    "elastic-net": (
        "Zou H, Hastie T. J R Stat Soc B 2005. doi:10.1111/j.1467-9868.2005.00503.x"
    ),
    "pls": (
        "Wold S, Sjöström M, Eriksson L. Chemom Intell Lab Syst 2001. "
        "doi:10.1016/S0169-7439(01)00155-1"
    ),
    "lars": "Efron B et al. Ann Stat 2004. doi:10.1214/009053604000000067",
    "smote": "Chawla NV et al. J Artif Intell Res 2002. doi:10.1613/jair.953",
    "loras": "Bej S et al. Mach Learn 2021. doi:10.1007/s10994-020-05913-4",
    "sklearn": "Pedregosa F et al. J Mach Learn Res 2011;12:2825.",
    "qc": "Broadhurst D et al. Metabolomics 2018. doi:10.1007/s11306-018-1367-3",
    "pqn": "Dieterle F et al. Anal Chem 2006. doi:10.1021/ac051632c",
    "t-test": "Nadeau C, Bengio Y. Mach Learn 2003. doi:10.1023/A:1024068626366",
    "shuffles": "Ojala M, Garriga GC. J Mach Learn Res 2010;11:1833.",
    "overlap": (
        "Li F, Morgan KL, Zaslavsky AM. J Am Stat Assoc 2018. "
        "doi:10.1080/01621459.2016.1260466"
    ),
    "fdr": (
        "Benjamini Y, Hochberg Y. J R Stat Soc B 1995. "
        "doi:10.1111/j.2517-6161.1995.tb02031.x"
    ),
    "pooling": (
        "DerSimonian R, Laird N. Control Clin Trials 1986. "
        "doi:10.1016/0197-2456(86)90046-2"
    ),
    "calibration": "Van Calster B et al. BMC Med 2019. doi:10.1186/s12916-019-1466-7",
    "benefit": (
        "Vickers AJ, Elkin EB. Med Decis Making 2006. doi:10.1177/0272989X06295361"
    ),
    "cox": "Cox DR. J R Stat Soc B 1972. doi:10.1111/j.2517-6161.1972.tb00899.x",
    "breslow": "Breslow N. Biometrics 1974. doi:10.2307/2529620",
    "harrell": "Harrell FE et al. JAMA 1982;247:2543.",
    "graf": "Graf E et al. Stat Med 1999;18:2529.",
    "hazards": "Grambsch PM, Therneau TM. Biometrika 1994. doi:10.1093/biomet/81.3.515",
    "collection": (
        "Muller E, Algavi YM, Borenstein E. npj Biofilms Microbiomes 2022. "
        "doi:10.1038/s41522-022-00345-5"
    ),
}
_CITATION = re.compile(rf"\[@({'|'.join(SOURCES)})\]")
STRATIFIED_FOLDS = "{} stratified folds"
CALIBRATION_LINE = "its slope and intercept [@calibration]"
PSEUDOCOUNT = "after adding a pseudocount of half the smallest positive training value"
TRANSFORMS = {
    "none": "standardised",
    "log": f"log-transformed {PSEUDOCOUNT}, and standardised",
    "clr": f"turned into centred log ratios {PSEUDOCOUNT}, and standardised",
    "rank": "ranked among the training values, and standardised",
}
DIVISORS = {
    "total": "their total",
    "pqn": "their median ratio to the {} (probabilistic quotients) [@pqn]",
}
GRAPHS = {
    "lioness": "LIONESS [@lioness]",
    "edges": "LIONESS edges [@lioness]",
    "bootstrap": "bootstrap-filtered co-occurrence [@bootstrap]",
    "network": "the known network",
}
SAMPLERS = {
    "smote": "smote [@smote]",
    "adaloras": "adaloras [@paper] (which builds on LoRAS [@loras])",
}
RULES = {
    "0.5": "a probability of 0.5",
    "adaptive": (
        "the threshold with the best {threshold_metric} in training subjects that were "
        "left out in turn"
    ),
    "confusion-matrix": (
        "the threshold for costs of {cost_fp:g} (false positive) and {cost_fn:g} "
        "(false negative), at a prevalence estimated from the held-out samples' "
        "predictions"
    ),
}
CITED_BASELINES = ("random-forest", "lasso", "elastic-net", "pls")


@dataclass(frozen=True)
class Phrases:
    """The parts of the paragraph that differ between kinds of outcome."""

    folds: str  # how they were drawn, with {} for their number
    filter_exception: str  # follows the share of samples that a feature must be in
    stack: str  # completes "gp-stack pools ..."
    panel: str  # the model that a panel's features enter
    # Each yields sentences on how the models' outputs became predictions.
    decisions: Sequence[Callable[[Run, list[Configuration]], Iterator[str]]]
    compares_configurations: bool  # whether the report has their paired t-tests
    calibration: str  # completes "Calibration was judged by ..."
    adjustment: str  # completes "The score was adjusted by ..."
    marker_tests: Callable[[Run], str]  # completes "Markers were described by ..."
    measures: str = ""  # sentences that define the scores


def splitting(run: Run, folds_phrase: str) -> str:
    """Describe how samples were held out. `folds_phrase` is as in `Phrases.folds`."""
    data, settings = run.dataset, run.settings
    if run.validated:
        return "no folds, as the model was trained on other samples"
    if data.studies:
        return f"{data.studies} studies, each left out in turn"
    folds = folds_phrase.format(settings.folds)
    if settings.splits:
        folds = f"{settings.folds} folds given in a file"
    if settings.repeats > 1:
        folds += f", repeated {settings.repeats} times"
    if not data.groups:
        return folds
    if settings.use_groups:
        members = data.group or "related samples"
        return f"{folds}, keeping the {data.groups} groups of {members} whole"
    return (
        f"{folds}, split by sample although {data.group} repeats, which inflates scores"
    )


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
        f"{settings.max_rsd:g}%, were removed. These steps read no study sample [@qc]."
    )


def _view_steps(view: ViewRecord, settings: Settings) -> Iterator[str]:
    name, rank = view.name, view.rank
    kind = VIEW_KINDS[view.kind]
    if kind.is_shares:
        level = f"were taken at the rank of {rank} and" if rank else "were"
        yield (
            f"The {view.features:,} {view.noun or kind.noun} of {name} {level} scaled "
            f"to {kind.scaled_to}."
        )
    elif view.logged or view.negatives:
        yield (
            f"The values of {name} had been transformed already, so no log was taken "
            "of them."
        )
    if not kind.is_shares and settings.normalise != "none":
        reference = "QCs' levels" if settings.qc else "training medians"
        yield (
            f"Each sample's values in {name} were divided by "
            f"{DIVISORS[settings.normalise].format(reference)}."
        )
    if lacking := view.lacking:
        yield (
            f"The {lacking} samples without {name} were kept, as average samples in "
            "that view."
        )


def _preparation(run: Run, models: list[str], phrases: Phrases) -> Iterator[str]:
    settings = run.settings
    if settings.qc:
        yield from _quality_steps(settings)
    if settings.min_reads:
        yield f"Samples with fewer than {settings.min_reads} reads were left out."
    if settings.rarefy:
        yield f"Counts were rarefied to {settings.rarefy} reads, without replacement."
    for view in run.dataset.views:
        yield from _view_steps(view, settings)
    share = f"{100 * settings.min_prevalence:g}% of the training samples"
    if settings.spare_small_class and "min_prevalence" not in settings.changes():
        share += phrases.filter_exception
    common = (
        f" and were non-zero in at least {share}" if settings.min_prevalence else ""
    )
    if not all(map(is_raw, models)):
        yield f"Features that varied{common} were kept."
    if covariates := (run.validated and run.validated.covariates) or settings.adjust:
        yield (
            f"Further inputs were {in_words(covariates)}, with missing values at the "
            "training mean."
        )
    if run.dataset.network:
        yield f"A known network was used: {run.dataset.network}."


def _transforms(models: list[str], settings: Settings) -> Iterator[str]:
    transformed = [
        model
        for model in models
        if any(
            VIEW in own.reads and not own.design for own in learners_of(model).values()
        )
    ]
    if transformed:
        yield (
            f"For {in_words(transformed)}, the features were "
            f"{TRANSFORMS[settings.transform]}."
        )
    if raw := list(filter(is_raw, models)):
        yield f"{in_words(raw)} got the values unfiltered and untransformed."


def _stack(run: Run, phrases: Phrases) -> Iterator[str]:
    trained = run.validated or run.dataset
    has_clades = any(v.kind == "taxa" and v.lineages for v in trained.views)
    clades = ", and the logs of any clades' summed abundances" if has_clades else ""
    yield (
        f"gp-stack read the features' ranks and normal scores{clades}. It pools "
        f"{phrases.stack}."
    )
    if trained.borrowed:
        yield f"It also read the log odds of {trained.borrowed}."


def _models(
    run: Run, rows: list[Configuration], models: list[str], phrases: Phrases
) -> Iterator[str]:
    settings = run.settings
    yield from _transforms(models, settings)
    learners = {name for model in models for name in MODELS.get(model, ())}
    if "gp-stack" in learners:
        yield from _stack(run, phrases)
    if "gp" in learners:
        points = f" on {settings.inducing} inducing points" if settings.inducing else ""
        yield (
            f"gp is a Gaussian process [@paper] with the {settings.kernel} kernel, "
            f"{settings.prior} priors and {settings.inference} inference{points}."
        )
    if graphs := dict.fromkeys(
        GRAPHS[row.graph] for row in rows if row.graph in GRAPHS and row.model in models
    ):
        yield (
            f"Graphs came from {in_words(graphs)}, with {settings.steps} diffusion "
            "steps."
        )
    if "gp-sparse" in learners:
        yield (
            "gp-sparse adds spike-and-slab linear terms [@slab], fitted by expectation "
            "propagation [@ep]."
        )
    if "gp-ensemble" in models:
        yield "gp-ensemble is the mean of gp and gp-sparse."
    if "ridge-cox" in models:
        yield "ridge-cox is a linear Gaussian process under Cox's likelihood [@cox]."
    own = ("gp", "ridge-cox")
    if baselines := [m for m in models if m in MODELS and not m.startswith(own)]:
        cited = (
            f"{model} [@{model}]" if model in CITED_BASELINES else model
            for model in baselines
        )
        yield f"scikit-learn [@sklearn] served for {in_words(cited)}."
    if "random-forest" in models:
        yield f"The forest had {CONVENTIONS[settings.preset].forest_trees} trees."
    if sizes := [str(size) for size in map(panel_size, models) if size]:
        yield (
            f"A panel had the first {in_words(sizes)} features to enter a lasso path "
            f"on ranks [@lars], in a {phrases.panel} on their logs, clipped to the "
            "training range."
        )


def probability_steps(run: Run, rows: list[Configuration]) -> Iterator[str]:
    """Describe any oversampling, recalibration and change of prevalence."""
    settings, policy = run.settings, run.record.policy
    if samplers := dict.fromkeys(row.sampler for row in rows if row.sampler != "none"):
        cited = in_words(SAMPLERS[name] for name in samplers)
        yield f"Where a row names it, the smaller class was oversampled by {cited}."
    if settings.recalibrate != "none":
        yield (
            f"Probabilities had {settings.recalibrate} recalibration, on training "
            "subjects that were left out in turn."
        )
    if policy.get("prevalence"):
        yield (
            f"Probabilities were restated for a prevalence of {policy['prevalence']:g}."
        )


def threshold_steps(run: Run, rows: list[Configuration]) -> Iterator[str]:
    """Describe the thresholds above which a sample was called positive."""
    settings, policy = run.settings, run.record.policy
    rules = [
        RULES[rule].format(**vars(settings))
        for rule in dict.fromkeys(row.rule for row in rows)
    ]
    if any(policy.get(name) for name in ("prevalence", "cost_fp", "cost_fn")):
        rules = [f"a probability of {run.predictions['threshold'].iloc[0]:.3g}"]
    yield f"Samples were called positive above {', or else '.join(rules)}."


def residual_steps(run: Run, rows: list[Configuration]) -> Iterator[str]:
    """Describe how learners of a number served for a time to an event."""
    models = dict.fromkeys(row.model for row in rows)
    if fitted := [model for model in models if model in ("random-forest", "pls")]:
        yield (
            f"The target of {in_words(fitted)} was the martingale residuals, and a Cox "
            "model of held-out scores turned the output into log hazard ratios."
        )
    if any(map(panel_size, models)):
        yield "A panel's lasso path was that of the martingale residuals."


def _checks(run: Run, phrases: Phrases) -> Iterator[str]:
    findings = run.findings()
    made = {finding.check for finding in findings}
    if checked := [text for name, text in CHECKED_FOR.items() if name in made]:
        yield f"The result was checked for {in_words(checked)}."
    # Findings that were saved as sentences are from before there were derived columns.
    seen = {fact.kind for finding in findings for fact in finding.facts}
    if seen and Seen.NO_CHECKS not in seen:
        yield (
            "Row order, parts of the IDs, crossed technical columns and blanks in the "
            "metadata were checked too."
        )
    if len(run.tables.confounders):
        yield (
            "Where a column was associated with the outcome, the score was "
            f"computed again, adjusted for it by {phrases.adjustment} or with a remedy."
        )


def _remedies(run: Run) -> Iterator[str]:
    """Describe the remedies that the data had, and those that only the estimate has."""
    claim = claim_of(run)
    if claim.applied:
        done = in_words(dict.fromkeys(map(done_for, claim.applied)))
        yield (
            f"After checks on all samples, omicsgp {done}; the estimate and all tables "
            "are from the data so remedied."
        )
    for name, part in (claim.parts or {"": claim}).items():
        if not (found := part.correction):
            continue
        whose = f" for {run.parts[name].outcome.names[0]}" if name else ""
        if part.estimate is None:
            yield f"No estimate{whose} could allow for what the checks found."
        else:
            how = found.sentences.condition if found.sentences else done_for(found)
            yield f"The estimate{whose} is the corrected score ({how})."
    if claim.caveat:
        yield f"The scores in the tables are {claim.caveat}."


def _scoring(run: Run, phrases: Phrases) -> Iterator[str]:
    settings, data = run.settings, run.dataset
    part = next(iter(run.parts.values()))
    yield from filter(None, (run.outcome.wording.method.strip(), phrases.measures))
    if data.paired:
        yield f"The verdict compared samples only within each value of {data.group}."
    if len(part.tables.added_value) and part.record.baseline_is_best:
        yield (
            "The gain was measured over the best of a model of the covariates, a "
            "single covariate and guessing."
        )
    widened = "" if run.validated else ", widened by √2 for the variation of training"
    yield f"Intervals are from 1,000 bootstrap resamples of subjects{widened}."
    if data.studies:
        yield (
            "Each study was scored by itself and the scores were averaged, with an "
            "interval no narrower than Student's over the studies."
        )
    is_judged = allows(run, MAY_BE_SIGNAL)
    if is_judged and phrases.compares_configurations and len(compare(run)):
        yield (
            "Configurations were compared by a corrected t-test [@t-test], with Holm's "
            "adjustment."
        )
    if settings.permutations:
        yield (
            f"P-values are from {settings.permutations} reruns on shuffled labels "
            "[@shuffles]."
        )
    if is_judged:
        yield f"Calibration was judged by {phrases.calibration}."
    yield from _checks(run, phrases)
    yield from _remedies(run)
    if not part.tables.markers.empty:
        yield (
            f"Markers were described by {phrases.marker_tests(part)}, with the false "
            "discovery rate [@fdr]."
        )
        if part.record.allows_for_skew:
            yield "P-values allowed for each statistic's skewness under permutation."
    if not part.tables.markers.empty and (names := adjusted_for(run)):
        yield (
            f"Adjusted tests regressed {names} out of both the outcome and a marker's "
            "normal scores."
        )
    if len(part.tables.compared):
        yield (
            f"The comparison with {in_words(settings.compare)} used the same resamples "
            "for both scores."
        )
    if not part.tables.study_markers.empty:
        yield "Their effects were pooled over studies by random effects [@pooling]."


def _within_studies(run: Run) -> str:
    return " within studies" if run.dataset.studies else ""


def _mean_rank_tests(run: Run) -> str:
    return f"tests of each subject's mean rank{_within_studies(run)}"


def correlation_tests(run: Run) -> str:
    """Name the test of a marker against a number."""
    if TEST in run.tables.markers:
        return _mean_rank_tests(run)
    within = _within_studies(run)
    return f"Spearman's correlation{within}, with each subject counted once"


def cox_tests(run: Run) -> str:
    """Name the test of a marker against a time to an event."""
    within = " within pairs" if run.dataset.paired else _within_studies(run)
    return (
        f"hazard ratios per SD of their normal scores and Cox score tests{within}, "
        "with each subject counted once"
    )


def rank_tests(run: Run) -> str:
    """Name the tests of a marker between two classes."""
    if TEST in run.tables.markers:
        return _mean_rank_tests(run)
    data = run.dataset
    tests = f"Mann–Whitney tests{_within_studies(run)}"
    if data.groups:
        tests += " on subjects' means"
    if not (data.mixed_groups and run.record.pairs_subjects):
        return tests
    paired = "Wilcoxon's signed-rank tests within subjects"
    return (
        paired
        if data.paired
        else f"{paired} that had both classes, and {tests} for any others"
    )


def _opening(run: Run, models: list[str], phrases: Phrases) -> str:
    if not (trained := run.validated):
        folds = splitting(run, phrases.folds)
        return (
            f"Cross-validation of {in_words(models)} used {folds} (seed "
            f"{run.settings.seed}). The primary model, {run.primary.label}, was fixed "
            "before the run."
        )
    unseen = "" if trained.panel else ", none of which it had seen"
    text = (
        f"{models[0]} was trained on {trained.samples} samples of "
        f"{trained.name}, and applied unchanged to these samples{unseen}."
    )
    if not run.tables.matching.empty:
        how = how_matched(run)
        text += (
            f" Of its {len(how)} features before filtering, {(how == 'exact').sum()} "
            "were found under the same name, "
            f"{how.isin(['name', 'synonym']).sum()} under another, and "
            f"{(how == 'absent').sum()} were absent"
            + (" in the first study." if "study" in run.tables.matching else ".")
        )
    return text


def _paragraphs(run: Run, phrases: Phrases) -> list[str]:
    """Return the methods of the primary model, and those of the others."""
    rows = [
        row
        for row in configurations_in(build_grid(run.settings))
        if row.model not in REFERENCES
    ]
    models = list(dict.fromkeys(row.model for row in rows))
    sentences = [
        _opening(run, models, phrases),
        *_preparation(run, models, phrases),
        *_models(run, rows, [run.primary.model], phrases),
        *(sentence for steps in phrases.decisions for sentence in steps(run, rows)),
        "Every step was fitted on training samples only.",
        *_scoring(run, phrases),
    ]
    if doi := run.dataset.doi:
        sentences.append(
            f"The data are from doi:{doi}, as curated by Muller et al. [@collection]."
        )
    versions = [f"{name} {version}" for name, version in run.record.versions.items()]
    others = [model for model in models if model != run.primary.model]
    further = [
        *(
            text
            for text in _models(run, rows, others, phrases)
            if text not in sentences
        ),
        f"Software: {', '.join(versions)}.",
    ]
    sentences.append(f"The software was omicsgp {run.record.versions['omicsgp']}.")
    return [" ".join(sentences), " ".join(further)]


def _with_citations(run: Run, phrases: Phrases) -> list[str]:
    """Return both paragraphs with numbered citations, and then each reference."""
    texts = _paragraphs(run, phrases)
    keys = list(dict.fromkeys(_CITATION.findall(" ".join(texts))))
    cited = [
        _CITATION.sub(lambda found: f"[{keys.index(found[1]) + 1}]", text)
        for text in texts
    ]
    return [*cited, *(f"[{k}] {SOURCES[key]}" for k, key in enumerate(keys, 1))]


def methods_section(run: Run, phrases: Phrases) -> list[Element]:
    return [Paragraph(_with_citations(run, phrases)[0])]


def supplement(run: Run, phrases: Phrases) -> list[Element]:
    """Describe the models besides the primary one, and list the references."""
    _, further, *references = _with_citations(run, phrases)
    return [Paragraph(further), *(Paragraph(text, "aside") for text in references)]
