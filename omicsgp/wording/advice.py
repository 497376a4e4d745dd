"""The sentences of advice on a finding: in plain words, and with their options."""

import shlex
from collections.abc import Iterable

from omicsgp.checks.findings import Advice, Step

# The {subject} is what the finding is about. These name no option.
IN_WORDS = {
    Step.RAREFY: "Analyse all samples at one read depth.",
    Step.RAREFY_RAW_COUNTS: "Analyse the raw counts, with all samples at one depth.",
    Step.GIVE_COUNTS: "Give the table of raw counts, which tells depth from diversity.",
    Step.DEPTHS_APART: (
        "The classes hardly overlap in read depth, so rarefying cannot mend that. "
        "Sequence them together."
    ),
    Step.ONE_PIPELINE: (
        "Process all samples in one pipeline, with one filter of small counts."
    ),
    Step.NORMALISE: "Analyse the data again, normalised for dilution.",
    Step.FILL_GAPS: (
        "Fill in missing values from the raw spectra, or keep features that have none."
    ),
    Step.COMPLETE_VIEWS: "Analyse only the samples that have every kind of data.",
    Step.FILL_COVARIATES: "Fill in the covariates if you can.",
    Step.DROP: "Take {names} out of the table of features.",
    Step.REMOVE_COPIES: "Remove the copied samples.",
    Step.KEEP_GROUPS: "Analyse the data again, with each subject's samples together.",
    Step.GROUP: "Analyse the data again, with each subject's samples together.",
    Step.ADD_SUBJECTS: "Record which subject, cage or family each sample is from.",
    Step.FEW_GROUPS: "So few groups cannot show more than their own differences.",
    Step.FEW_SUBJECTS: "Too few subjects are left for a checked score.",
    Step.MEASURE_ALIKE: (
        "No analysis can separate the outcome from {subject}: measure samples that are "
        "alike in that, but differ in the outcome."
    ),
    Step.COMPARE_ALIKE: "Compare samples that are alike in {subject}.",
    Step.COMPARE_ALIKE_IN_ALL: "Compare samples that are alike in {subject}.",
    Step.STUDY: "In new samples, balance the outcome within each value of {subject}.",
    Step.ADJUST: "In new samples, balance the outcome over {subject}.",
    Step.NOT_CONFOUNDER: (
        "If {subject} is a mere consequence of the outcome, and cannot have affected "
        "the measurements, tell the analyst so."
    ),
    Step.MAY_BE_CONSEQUENCE: (
        "Decide whether {subject} could be a cause or come from the lab, since a "
        "consequence of the outcome would do no harm."
    ),
    Step.REPEAT: "Have the analysis repeated, since part of it failed.",
    Step.RECORD_HANDLING: (
        "Samples that differ in {subject} may have been collected or processed apart. "
        "Look that up, and add their dates and batches to the metadata."
    ),
}
# An {option} is the advice's names as a shell would need them.
WITH_OPTIONS = {
    Step.RAREFY: "To even out the read depth, use --rarefy {option}.",
    Step.RAREFY_RAW_COUNTS: (
        "To even out the read depth, give the raw counts and use --rarefy {option}."
    ),
    Step.NORMALISE: "To take dilution out, use --normalise pqn.",
    Step.COMPLETE_VIEWS: (
        "Leave --partial-views out, or choose --views that every sample has."
    ),
    Step.DROP: "To leave that feature out, use --drop {option}.",
    Step.REMOVE_COPIES: (
        "Remove the copies, or name them alike in a column and use --group."
    ),
    Step.KEEP_GROUPS: "Leave --no-groups out.",
    Step.GROUP: "To keep each subject's samples together, use --group {option}.",
    Step.ADD_SUBJECTS: (
        "Add a column that names these related samples, such as their subject or cage, "
        "and give it to --group."
    ),
    Step.SPELL_CODES: (
        "If the numbers in {option} are codes, write them as words for --adjust."
    ),
    Step.STUDY: "--study {option} scores each value of that column by itself.",
    Step.ADJUST: "--adjust {option} tests what the omics add to {subject}.",
    Step.NOT_CONFOUNDER: (
        "If {subject} is a mere consequence of the outcome, give --not-confounders "
        "{option}."
    ),
    Step.CONFOUNDER: "--confounders {option} adjusts the checked score for {subject}.",
    Step.REPEAT: "Repeat the command: {names}.",
    Step.NOT_THE_OUTCOME: (
        "If {subject} is not the outcome, give --confounders {option}."
    ),
}


def advice_in_words(
    advice: Iterable[Advice], subject: str, with_options: bool = True
) -> list[str]:
    """Return a sentence for each step. Without options, some steps have none."""
    sentences = IN_WORDS | WITH_OPTIONS if with_options else IN_WORDS
    return [
        sentences[one.step].format(
            names=",".join(one.names),
            option=shlex.quote(",".join(one.names)),
            subject=subject or "what the checks found",
        )
        for one in advice
        if one.step in sentences
    ]
