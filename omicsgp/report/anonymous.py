"""Take the names of samples, subjects and folders out of a run, before it is shown.

Messages quote data with `repr`, so a quoted string stays only if it is known to name a
column, feature, view, class or study. No sentence is searched for IDs, which would
miss those that the run never recorded, and mangle it where an ID is `1` or `case`.

The tables with a row for each sample keep their IDs. Sections compute from them, and
never show them.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import astuple, replace
from pathlib import PureWindowsPath

import pandas as pd

from omicsgp.checks.findings import Advice, Finding, Seen, Sentences, Status, Step
from omicsgp.data.vocabulary import SUBJECT
from omicsgp.errors import QUOTED
from omicsgp.report.invocation import WITHHELD, words_of
from omicsgp.results.run import Run
from omicsgp.stats.intervals import FEWEST

SHORTEST_ID = 3  # characters, under which an ID in a folder's name is a coincidence
WITHHELD_VALUES = "(withheld)"  # the row of all subgroups that are too small to name
MANY_VALUES = 3
STUDY_COLUMNS = ("study", "train", "test")
_QUOTED_OR_FOLDERS = re.compile(rf"(?P<quoted>{QUOTED})|[^\s(]*[/\\](?=\S)")


def _identifiers(run: Run) -> set[str]:
    """Return every name of a sample, subject or pair that the run records."""
    found = set(run.record.left_out)
    for part in run.parts.values():
        named = part.tables.samples.filter(["sample", "group", "pair"])
        found |= set(named.to_numpy(str).ravel())
    if run.dataset.studies:  # those of a list are prefixed with their study
        found |= {name.partition(":")[2] for name in found} - {""}
    return found


def _holds_subjects(run: Run, column: str | None) -> bool:
    """Tell whether a column's name, or any check, suggests that it names subjects."""
    facts = (fact for finding in run.findings() for fact in finding.facts)
    found = {
        name
        for fact in facts
        if fact.is_leak or fact.kind is Seen.ONE_CLASS_EACH
        for name in fact.columns
    }
    return bool(column and (column in (run.dataset.group, *found) or column in SUBJECT))


def _study_aliases(run: Run) -> dict[str, str]:
    """Number the studies that are single subjects."""
    samples = next(iter(run.parts.values())).tables.samples
    if "study" not in samples:
        return {}
    subjects = samples.groupby("study", sort=False)["group"].nunique()
    return {
        name: f"study {k}"
        for k, (name, count) in enumerate(subjects.items(), 1)
        if count == 1 or _holds_subjects(run, run.settings.study)
    }


def _known_names(run: Run) -> Iterator[str]:
    """Yield the names of the run's columns, features, views, classes and studies."""
    settings = run.settings
    for data in filter(None, (run.dataset, run.validated)):
        yield from (data.label, data.group or "", *(view.name for view in data.views))
        yield from (*data.positive, *data.negative, *data.classes, *data.order)
    yield from run.outcome.columns
    yield from (*settings.adjust, *settings.covariates, *settings.by, *settings.compare)
    yield from (*settings.confounders, settings.batch or "", settings.study or "")
    for part in run.parts.values():
        yield from part.tables.confounders.get("column", ())
        yield from part.tables.markers.get("feature", ())
        yield from set(part.tables.samples.get("study", ())) - set(_study_aliases(run))
    for finding in run.findings():
        yield from (name for fact in finding.facts for name in fact.columns)
        if finding.sentences and finding.status is Status.PASSED:  # the columns tried
            yield from (
                name[1:-1] for name in re.findall(QUOTED, finding.sentences.detail)
            )


class Censor:
    """Rewrites a run's messages without folders, and without unknown quoted names."""

    def __init__(self, run: Run) -> None:
        self.known = set(map(repr, _known_names(run)))
        # A folder's name may have spaces, so only a known path tells where it starts.
        paths = map(
            PureWindowsPath, (*run.record.inputs, *words_of(run.record.command))
        )
        folders = {
            "".join(re.escape(name) + r"[/\\]+" for name in path.parts[start:-1])
            for path in paths
            for start in range(bool(path.anchor), len(path.parts) - 1)
        }
        self.folders = "|".join(sorted(folders, key=len, reverse=True))

    def _kept(self, found: re.Match[str]) -> str:
        if not (quoted := found["quoted"]):
            return ""
        return quoted if quoted in self.known else WITHHELD

    def __call__(self, message: str) -> str:
        if self.folders:
            message = re.sub(self.folders, "/", message)
        message = _QUOTED_OR_FOLDERS.sub(self._kept, message)
        return re.sub(f"{WITHHELD}(, {WITHHELD})+", WITHHELD, message)


def _finding(finding: Finding, censor: Censor) -> Finding:
    failure = Advice(Step.REPEAT, ("a fit failed, as the run's checks.csv tells",))
    words = finding.sentences
    return replace(
        finding,
        advice=tuple(failure if a.step is Step.REPEAT else a for a in finding.advice),
        sentences=words and Sentences(*map(censor, astuple(words))),
    )


def _subgroups(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    """Withhold each subgroup that may be one subject.

    Unlike a stage, a column of subjects splits both classes into values of one class.
    """
    of_one_class = pd.crosstab(table["column"], table["against"])
    of_one_class = of_one_class.reindex(columns=["positive", "negative"], fill_value=0)
    is_split = table["column"].map(of_one_class.min(axis=1) >= MANY_VALUES)
    is_shown = (
        ~(is_split & (table["against"] != ""))
        & table[run.measure.name].notna()
        & (table["samples"] >= FEWEST)
        & ~table["column"].map(lambda column: _holds_subjects(run, column))
    )
    sizes = list(table.filter(["samples", "positives", "events"]))
    rest = table[~is_shown].groupby("column", as_index=False)[sizes].sum()
    if rest.empty:
        return table
    rest = rest.assign(value=WITHHELD_VALUES).reindex(columns=table.columns)
    rest["against"] = ""
    return pd.concat([table[is_shown], rest], ignore_index=True)


def _tables(run: Run, aliases: dict[str, str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the run's tables, with no subject as a study, subgroup, level or batch."""
    for name, table in run.tables.items():
        if table.empty:
            continue
        if aliases and name == "ordination":
            table = table.replace({"level": aliases})
        elif aliases and name not in ("compared", "compared_curves"):
            table = table.replace(dict.fromkeys(STUDY_COLUMNS, aliases))
        if name == "subgroups":
            table = _subgroups(run, table)
        elif name in ("covariates", "study_covariates"):
            named = table["covariate"].map(lambda column: _holds_subjects(run, column))
            levels = table.filter(["positives", "negatives"])
            table = table.assign(**levels.mask(named, axis=0))
        elif name == "quality_pca" and _holds_subjects(run, run.settings.batch):
            table = table.assign(
                batch=(pd.factorize(table["batch"])[0] + 1).astype(str)
            )
        yield name, table


def _name(name: str, identifiers: Collection[str], otherwise: str) -> str:
    """Return the name of a run or a dataset, unless one of its words is an ID."""
    for found in identifiers:
        is_telling = len(found) >= SHORTEST_ID * (1 + found.isdigit())
        word = rf"(?<![^\W_]){re.escape(found)}(?![^\W_])"
        if is_telling and found in name and re.search(word, name):
            return otherwise
    return name


def anonymous(run: Run) -> Run:
    """Return the run with nothing in its names and messages that tells of a patient."""
    censor, aliases, record = Censor(run), _study_aliases(run), run.record
    identifiers = _identifiers(run) - set(_known_names(run))

    def cleaned(part: Run) -> Run:
        trained = part.validated
        return part.with_tables(dict(_tables(part, aliases))).with_record(
            dataset=replace(
                part.dataset, name=_name(part.dataset.name, identifiers, "data")
            ),
            findings=tuple(_finding(one, censor) for one in part.record.findings),
            scale_notes=list(map(censor, part.record.scale_notes)),
            validated=trained and replace(trained, claim=censor(trained.claim)),
        )

    reasons = {why: censor(why) for why in set(record.left_out.values())}
    left_out = {sample: reasons[why] for sample, why in record.left_out.items()}
    return replace(
        cleaned(run).with_record(left_out=left_out),
        name=_name(run.name, identifiers, "run"),
        classes={name: cleaned(part) for name, part in run.classes.items()},
    )
