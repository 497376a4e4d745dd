"""Test whether the signal remains once each threat or confounder is dealt with."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from omicsgp.checks.advice import advice_on
from omicsgp.checks.findings import (
    Advice,
    Fact,
    Finding,
    Remedy,
    Role,
    Seen,
    Source,
    Status,
    Step,
)
from omicsgp.checks.held_out import HeldOut, Signal, Trial
from omicsgp.checks.search import LEVEL, Associate, Search
from omicsgp.checks.suspects import Mend, Suspect, Threat, Tier, association, together
from omicsgp.data.dataset import Dataset
from omicsgp.errors import Failure, InputError
from omicsgp.options.settings import Settings
from omicsgp.stats.adjustment import ENOUGH_PAIRS, FEWEST_PAIRS, Balance
from omicsgp.utils.arrays import Array
from omicsgp.utils.cells import is_among

# The held-out scores of a dataset under changed settings; None if too little is left.
Rescore = Callable[[Dataset, Mapping[str, Any]], HeldOut | None]
# P-values of the scores' link to a column within classes: below the first they clearly
# follow it, and above the second there is no sign that they do.
GATE, UNRELATED = 0.01, 0.2
LEAST_SHARE = 0.1  # of that variance, since in a large cohort any trace is clear
MANY_TESTS = 10  # readings of columns, of which one is often associated by chance


class Allowed(Enum):
    """How much lower a score may be after a remedy, and still be passed over."""

    NOTHING = auto()  # for a leak, whose interval was too narrow as well
    LITTLE = auto()
    A_THIRD = auto()  # of its lead; a noisier score alone is no reason for doubt
    ANYTHING = auto()  # for what one of so many columns would do by chance


def _gravest(trials: Iterable[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.gravity)


def _about(kind: Seen, suspects: Iterable[Suspect]) -> Fact:
    return Fact(kind, tuple(suspect.variable for suspect in suspects))


class Trials:
    """The checks of one part of an outcome.

    Unless signal `is_claimed`, no check fails. There is no `rescore` where every fit
    failed.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        found: Search,
        rescore: Rescore | None,
        is_claimed: bool,
    ) -> None:
        self.dataset = dataset
        self.settings = settings
        self.found = found
        self.rescore = rescore
        self.is_claimed = is_claimed
        self.rerun = cache(self._rerun)
        self.pull = cache(self._pull)
        self.failure: tuple[Advice, ...] = ()

    @cached_property
    def scores(self) -> HeldOut | None:
        return self._scored(lambda dataset: dataset, {})

    def _scored(self, mend: Mend, changes: Mapping[str, Any]) -> HeldOut | None:
        try:
            return self.rescore(mend(self.dataset), changes) if self.rescore else None
        except InputError:  # the remedy leaves nothing
            return None
        except Failure as error:
            self.failure = (Advice(Step.REPEAT, (str(error),)),)
            return None

    # Which columns count

    @cached_property
    def _on_record(self) -> list[Array]:
        """The bases of the recorded columns that explain the scores within classes."""
        assert self.scores is not None
        known = []
        for suspect in self.found.suspects:
            is_known = suspect.tier is not Tier.OTHER or suspect.restates
            if is_known and suspect.bases and not (suspect.is_gated or suspect.check):
                best = min(suspect.bases, key=self.scores.p_within_classes)
                known += [best] * (self.scores.p_within_classes(best) < LEVEL)
        return known

    def _known_beside(self, suspect: Suspect) -> list[Array]:
        """Return the bases beyond which the scores must follow a gated suspect."""
        if suspect.is_gated:
            return self._on_record
        return [] if suspect.recorded is None else [suspect.recorded[:, None] * 1.0]

    def _through_the_gate(self, associate: Associate) -> Associate | None:
        """Keep the readings that the scores follow, beyond the class and the record.

        A recorded column that has none is still listed.
        """
        suspect, balances = associate
        level = GATE / len(balances)
        if scores := self.scores:
            followed = [
                balance
                for balance in balances
                if scores.p_within_classes(balance.basis) < LEVEL
                and scores.p_within_classes(
                    balance.basis, self._known_beside(suspect), LEAST_SHARE
                )
                < level
            ]
            if followed:
                closest = min(
                    followed, key=lambda one: scores.p_within_classes(one.basis)
                )
                for basis, part in zip(suspect.bases, suspect.parts, strict=False):
                    if basis is closest.basis:
                        suspect = replace(
                            suspect, variable=replace(suspect.variable, part=part)
                        )
                return Associate(replace(suspect, restates=False), followed)
        if suspect.variable.source is Source.COLUMN and associate.p_value < LEVEL:
            harmless = replace(suspect, tier=Tier.OTHER, is_dismissed=True)
            return Associate(harmless, balances)
        return None

    @cached_property
    def associates(self) -> list[Associate]:
        """The possible confounders that are associated with the outcome, and count."""
        found = (
            self._through_the_gate(one) if one.is_gated else one
            for one in self.found.associates
        )
        return [associate for associate in found if associate]

    @property
    def confounders(self) -> list[Associate]:
        """The associates that can make a verdict doubtful."""
        return [one for one in self.associates if one.suspect.tier is not Tier.OTHER]

    def _pull(self, k: int) -> float:
        """Return the p-value of the scores' link to an associate, within classes."""
        if self.scores is None:
            return 0.0
        suspect, balances = self.associates[k]
        known = self._known_beside(suspect)
        return min(self.scores.p_within_classes(b.basis, known) for b in balances)

    # Scoring again

    def _judged(self, after: HeldOut, pairs: float, allowed: Allowed) -> Trial:
        assert self.scores is not None
        if pairs < FEWEST_PAIRS and allowed is not Allowed.ANYTHING:
            return Trial(Signal.INSEPARABLE, None, pairs)
        before, left = self.scores.evidence, after.evidence
        is_kept = allowed is not Allowed.NOTHING and not before.falls_to(left)
        if allowed is Allowed.A_THIRD and pairs >= ENOUGH_PAIRS:
            is_kept = is_kept or before.is_mostly_in(left, self.dataset.measure)
        is_kept = is_kept or allowed is Allowed.ANYTHING
        is_clear = self.dataset.measure.shows_signal(*left, self.dataset.outcome.tests)
        remains = is_clear or (is_kept and self.is_claimed)
        signal = Signal.REMAINS if remains else Signal.LOST
        return Trial(signal, left, pairs, counts=not is_kept)

    def _adjusted(self, scores: HeldOut, balance: Balance, allowed: Allowed) -> Trial:
        """Judge the scores after an adjustment.

        Where the classes hardly overlap, a score that falls but stays high shows only
        that the basis did not fit the column's effect exactly.
        """
        trial = self._judged(scores.adjusted(balance), balance.pairs, allowed)
        is_thin = balance.pairs < min(ENOUGH_PAIRS, scores.bootstrap.subjects / 3)
        if is_thin and trial.counts and trial.signal is Signal.REMAINS:
            return Trial(Signal.INSEPARABLE, None, balance.pairs)
        return trial

    def _rerun(
        self, threat: Threat, allowed: Allowed, adjusted: tuple[int, ...] = ()
    ) -> Trial:
        """Score under the remedy, adjusted for the associates at these positions."""
        if any(fact.is_leak for fact in threat.facts):
            allowed = Allowed.NOTHING
        trials = []
        for mend in threat.mends:
            after = self._scored(mend, threat.changes)
            if after is None or self.scores is None:
                return Trial(Signal.INSEPARABLE)
            if adjusted:
                balance = self._joint(after.dataset, adjusted)
                trials.append(self._adjusted(after, balance, allowed))
            else:
                trials.append(self._judged(after, after.bootstrap.subjects, allowed))
        return _gravest(trials)

    def _joint(self, dataset: Dataset, adjusted: Sequence[int]) -> Balance:
        """Balance several associates, each in the reading that left least signal."""
        rows = pd.Index(self.dataset.samples).get_indexer(dataset.samples)
        basis = np.hstack([self.by_associate[k][1].basis[rows] for k in adjusted])
        return dataset.outcome.balance(basis, dataset.subjects, dataset.cells)

    def _allowed(self, k: int) -> Allowed:
        """Allow a fall as far as the scores show no sign of following the associate."""
        associate, pull = self.associates[k], self.pull(k)
        tests = sum(len(s.bases) for s in self.found.suspects if not s.is_gated)
        if tests >= MANY_TESTS and associate.p_value > LEVEL / tests and pull >= LEVEL:
            return Allowed.ANYTHING
        is_remote = associate.suspect.tier is Tier.OTHER or pull >= UNRELATED
        return Allowed.A_THIRD if is_remote else Allowed.LITTLE

    def _tried(self, k: int) -> tuple[Trial, Balance]:
        suspect, balances = self.associates[k]
        if self.scores is None:
            return Trial(Signal.INSEPARABLE, None, balances[0].pairs), balances[0]
        allowed = self._allowed(k)
        if suspect.threat:
            allowed = allowed if suspect.check else Allowed.LITTLE
            trial = self.rerun(suspect.threat, allowed)
            return trial._replace(pairs=balances[0].pairs), balances[0]
        tried = [(self._adjusted(self.scores, one, allowed), one) for one in balances]
        return min(tried, key=lambda pair: pair[0].gravity)

    @cached_property
    def by_associate(self) -> list[tuple[Trial, Balance]]:
        """Each associate's gravest trial, and the reading that gave it."""
        return [self._tried(k) for k in range(len(self.associates))]

    def _with_a_part(self, tiers: Collection[Tier]) -> list[int]:
        """Return the associates of these tiers that may help to explain the scores.

        With few subjects, those that are associated by chance would leave no pairs.
        """
        return [
            k
            for k, (suspect, _) in enumerate(self.associates)
            if suspect.tier in tiers
            and (suspect.tier is not Tier.OTHER or suspect.is_unknown)
            and (self.by_associate[k][0].counts or self.pull(k) < LEVEL)
        ]

    def _all_at_once(self, tiers: Collection[Tier]) -> tuple[Threat, Trial] | None:
        """Apply every remedy, and adjust for every other associate of these tiers."""
        suspects = {k: self.associates[k].suspect for k in self._with_a_part(tiers)}
        remedied = [s.threat for s in suspects.values() if s.threat and s.check]
        remedied += filter(None, self.found.threats.values())
        rest = {k: suspect for k, suspect in suspects.items() if not suspect.threat}
        if len(remedied) + len(rest) < 2:
            return None
        threat = together(remedied)
        allowed = Allowed.A_THIRD if Tier.OTHER in tiers else Allowed.LITTLE
        trial = self._rerun(threat, allowed, tuple(rest))
        facts = threat.facts
        if rest:
            facts += (_about(Seen.ASSOCIATED, rest.values()),)
        advice = threat.advice or (Advice(Step.COMPARE_ALIKE_IN_ALL),)
        return replace(threat, facts=facts, advice=advice, dead_end=advice), trial

    # Findings

    def _finding(self, check: str, threat: Threat, trial: Trial) -> Finding:
        has_failed = self.is_claimed and trial.signal is not Signal.REMAINS
        advice = threat.advice
        if has_failed and trial.evidence is None:
            too_few = (Advice(Step.FEW_SUBJECTS), *threat.advice)
            advice = self.failure or threat.dead_end or too_few
        estimate, gain = trial.evidence or (None, None)
        return Finding(
            check,
            Status.FAILED if has_failed else Status.NOTED,
            threat.facts,
            threat.remedy,
            advice,
            estimate,
            gain,
            Role.COUNTED if trial.counts else Role.NONE,
        )

    def _as_threat(self, k: int) -> Threat:
        """Describe an associate, with advice only if that is needed."""
        suspect, trial = self.associates[k].suspect, self.by_associate[k][0]
        if suspect.threat:
            return suspect.threat
        advice: tuple[Advice, ...] = ()
        if self.is_claimed and trial.signal is not Signal.REMAINS:
            overlaps = trial.signal is Signal.LOST
            advice = advice_on(suspect, self.dataset, self.settings, overlaps)
        fact = association(self.dataset.outcome, suspect.variable, suspect.values)
        return Threat((fact,), Remedy.ADJUSTED, advice, dead_end=advice)

    @staticmethod
    def _check_of(suspect: Suspect) -> str:
        """Return a suspect's row. A column that is grouped by has that of subjects."""
        if suspect.tier is Tier.OTHER or suspect.is_cluster:
            return ""
        is_batch = suspect.tier is Tier.TECHNICAL
        return suspect.check or ("batch" if is_batch else "background")

    def _cleared(self) -> list[Suspect]:
        """Return what was tested, and has no part in anything that is associated."""
        involved = {
            name for suspect, _ in self.associates for name in suspect.variable.columns
        }
        return [
            suspect
            for suspect in self.found.suspects
            if suspect.bases
            and not (suspect.is_gated or suspect.variable.source is Source.BLANK)
            and involved.isdisjoint(suspect.variable.columns)
        ]

    def _of_suspects(self) -> Iterator[Finding]:
        """Yield a finding for each kind of suspect, on the gravest of them."""
        if untested := [s for s in self.found.suspects if not s.bases]:
            yield Finding(
                "untested", Status.NOTED, (_about(Seen.UNTESTABLE, untested),)
            )
        cleared = self._cleared()
        checks = [self._check_of(suspect) for suspect, _ in self.associates]
        for check in dict.fromkeys([*map(self._check_of, cleared), *checks]):
            found = [k for k, its_check in enumerate(checks) if its_check == check]
            found.sort(key=lambda k: self.by_associate[k][0].gravity)
            names = {"": [], "batch": [check, "other batch"]}.get(check, [check])
            for name, k in zip(names, found, strict=False):
                yield self._finding(name, self._as_threat(k), self.by_associate[k][0])
            if check and not found:
                clear = [s for s in cleared if self._check_of(s) == check]
                yield Finding(
                    check, Status.PASSED, (_about(Seen.NOT_ASSOCIATED, clear),)
                )

    def _of_threats(self) -> Iterator[Finding]:
        for check, threat in self.found.threats.items():
            if threat is None:
                nothing = Fact(Seen.NOTHING, names=(check,))
                yield Finding(check, Status.PASSED, (nothing,))
            else:
                yield self._finding(check, threat, self.rerun(threat, Allowed.LITTLE))

    def _of_unknown_columns(self) -> Iterator[Finding]:
        """Name the columns of unknown meaning that would explain the signal."""
        unknown = [k for k, one in enumerate(self.associates) if one.suspect.is_unknown]
        named = [
            k for k in unknown if self.by_associate[k][0].signal is not Signal.REMAINS
        ]
        kind = Seen.EACH_EXPLAINS
        if not named and (with_others := self._with_a_part([Tier.OTHER])):
            joint = self._all_at_once(list(Tier))
            if joint and joint[1].signal is not Signal.REMAINS:
                named, kind = with_others, Seen.TOGETHER_EXPLAIN
        if named:
            named.sort(key=lambda k: self.associates[k].p_value)
            fact = _about(kind, (self.associates[k].suspect for k in named))
            advice = (
                Advice(Step.MAY_BE_CONSEQUENCE),
                Advice(Step.CONFOUNDER, fact.columns),
            )
            yield Finding("metadata", Status.NOTED, (fact,), advice=advice)

    def _of_the_strongest(self, findings: Sequence[Finding]) -> Iterator[Finding]:
        """Name the strongest association, unless one of the `findings` does."""
        found = [
            one
            for one in self.associates
            if not one.suspect.restates
            and not is_among(one.suspect.variable.name, self.settings.compare)
        ]
        if not found:
            return
        suspect = min(found, key=lambda one: one.p_value).suspect
        facts = (fact for finding in findings for fact in finding.facts)
        if not any(suspect.variable in fact.variables for fact in facts):
            fact = association(self.dataset.outcome, suspect.variable, suspect.values)
            fact = replace(fact, kind=Seen.STRONGEST, figures=(len(found),))
            yield Finding("strongest", Status.NOTED, (fact,))

    def findings(self) -> tuple[Finding, ...]:
        """Return the result of every check that applies."""
        findings = [*self._of_suspects(), *self._of_threats()]
        counted = (found for found in findings if found.role is Role.COUNTED)
        if all(found.estimate for found in counted) and (
            joint := self._all_at_once((Tier.TECHNICAL, Tier.BACKGROUND))
        ):
            findings.append(self._finding("together", *joint))
        if self.is_claimed and self.scores:
            findings += self._of_unknown_columns()
        findings += (
            Finding("outcome", Status.NOTED, suspect.reasons, advice=suspect.advice)
            for suspect, _ in self.associates
            if suspect.reasons
        )
        return (*findings, *self._of_the_strongest(findings))
