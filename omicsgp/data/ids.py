"""Match names that another program has respelled."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from omicsgp.data.vocabulary import FEATURE_ID, shape
from omicsgp.errors import InputError, listing
from omicsgp.taxonomy.matching import Link
from omicsgp.utils.cells import NUMBER, fold_text, patterns_for, wildcard

PROBES = 24  # names that are searched for a shared prefix or suffix
_EXTENSION = re.compile(r"(\.(fastq|fq|gz|mzml|mzxml|raw|cdf|wiff|d|bam|txt|tsv))+$")
_BOUNDARY = re.compile(r"[\W_]|(?<=[^\W\d_])(?=\d)")
# Where a letter, a polarity or a word is joined to a name, as in KO_1N or KOAligned.
_BEFORE_LETTER = re.compile(
    r"\d(?=(?i:[a-z]|pos|neg)(?![A-Za-z]))|[a-z](?=[NP](?![A-Za-z]))"
    r"|[^\W_](?=[A-Z][a-z]{3})"
)
_SEPARATORS = re.compile(r"(?<=[^\W_])[\s_.:/–-]+(?=[^\W_])")
_PATH = re.compile(r"([A-Za-z]:|\.{0,2}|~)[\\/].+|.+[\\/].+\.[A-Za-z]\w*")
FOLDERS = 3  # above a file, that may be named after its sample
# A count after a separator or after a word for it, or a letter from a to f.
_REPLICATE = re.compile(
    r"(.+?)(?:[ _.-](?:rep(?:licate)?|r|inj|run|tech|l)?[ _]?\d{1,3}"
    r"|(?:rep|inj)\d|(?:[ _.-]|(?<=\d))[a-f])",
    re.IGNORECASE,
)
# Where a sample has several columns, the one to read.
_COUNTS = re.compile(r"num|count|reads|area|_all$", re.IGNORECASE)
MOST_BOUNDARIES = 14


def r_name(name: str) -> str:
    """Return the name as R's make.names rewrites it."""
    start = "" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X"
    return start + re.sub(r"[^\w.]", ".", name)


@lru_cache(maxsize=200_000)
def _plain(name: str) -> str:
    """Return the name without what files and spreadsheets change."""
    name = _EXTENSION.sub("", fold_text(name))
    number = re.fullmatch(r"x?0*(\d+)(\.0)?", name)
    return number[1] if number else name


@lru_cache(maxsize=200_000)
def _key(name: str) -> str:
    return r_name(_plain(name)).casefold()


def _is_respelling(a: str, b: str) -> bool:
    """Tell whether two names with one key are spellings of each other.

    S-1 and S+1 share a key, but neither is the other as R would write it.
    """
    return _plain(a) == _plain(b) or _key(a) in (_plain(a), _plain(b))


@dataclass(frozen=True)
class Match:
    """A mapping from names to the known names that they stand for."""

    pairs: dict[str, str]
    affix: str = ""  # what had to be cut, such as `*_F_filt.fastq.gz`
    siblings: frozenset[str] = frozenset()  # further columns of the same samples
    doubts: list[str] = field(default_factory=list)  # why it cannot be trusted

    @property
    def quantity(self) -> str:
        """The affix of the column to read, where each sample has several."""
        return self.affix if self.siblings else ""

    def note(self, source: str, other: str) -> list[str]:
        """Return a warning if any name had to change, and refuse a doubtful match."""
        if self.doubts:
            raise InputError(
                self.doubts[0].replace("{source}", source).replace("{other}", other)
            )
        changed = [f"{a!r} as {b!r}" for a, b in self.pairs.items() if a != b]
        if not changed:
            return []
        return [
            f"{len(changed)} names in {source} are spelled otherwise in {other}, and "
            f"are matched: {', '.join(changed[:3])}."
        ]


def respelled(names: Collection[str], known: Collection[str]) -> Match:
    """Match names despite case, R's rewriting, lost zeros, Unicode and extensions."""
    ours, theirs = set(names), set(known)
    pairs = {name: name for name in names if name in theirs}
    if len(pairs) == len(ours) == len(theirs):
        return Match(pairs)
    alike: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(known):
        alike[_key(name)].append(name)
    names_by_key: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(names):
        if _key(name) in alike:
            names_by_key[_key(name)].append(name)
    doubts = []
    for key, here in names_by_key.items():
        there = alike[key]
        found = [(a, b) for a in here for b in there if a != b and _is_respelling(a, b)]
        # Beside an exact match, a name in another case or with other zeros is another
        # name. One that R would merge with it is not.
        found = [
            (a, b)
            for a, b in found
            if (a not in theirs and b not in ours)
            or ((a not in theirs or b not in ours) and _plain(a) != _plain(b))
        ]
        if found and len(here) + len(there) > 2:
            doubts.append(
                f"{{source}} has {listing(here)} where {{other}} has {listing(there)}, "
                "and they do not match one to one. If R rewrote them, export again "
                "with check.names = FALSE; otherwise rename them."
            )
        pairs |= dict(found)
    return Match(pairs, doubts=doubts)


@lru_cache(maxsize=200_000)
def _unseparated(name: str) -> str:
    return _SEPARATORS.sub("", _plain(name))


def _may_be_one(a: str, b: str) -> bool:
    """Tell whether names that differ only by separators have the same numbers.

    P1-11 is not P11-1, nor is 1.1 the same as 11.
    """
    ours, theirs = (re.findall(r"\d+", _plain(name)) for name in (a, b))
    are_numbers = NUMBER.fullmatch(a) and NUMBER.fullmatch(b)
    return not are_numbers and (ours == theirs or 1 in (len(ours), len(theirs)))


def resembling(names: Collection[str], known: Collection[str]) -> Match:
    """Match respelled IDs, and the rest without separators where that is unique."""
    match = respelled(names, known)
    theirs, ours = defaultdict(list), defaultdict(list)
    for name in set(known) - set(match.pairs.values()):
        theirs[_unseparated(name)].append(name)
    for name in dict.fromkeys(names) if theirs else ():
        if name not in match.pairs and (key := _unseparated(name)) in theirs:
            ours[key].append(name)
    more = {
        here[0]: theirs[key][0]
        for key, here in ours.items()
        if len(here) == len(theirs[key]) == 1 and _may_be_one(here[0], theirs[key][0])
    }
    return replace(match, pairs=match.pairs | more)


def _cuts(name: str) -> Iterator[tuple[str, str, str]]:
    """Yield each way to split the name into a prefix, a core and a suffix."""
    marks = list(_BOUNDARY.finditer(name))[:MOST_BOUNDARIES]
    ends = [mark.start() for mark in marks if mark[0]]
    ends += [mark.end() for mark in _BEFORE_LETTER.finditer(name)][:MOST_BOUNDARIES]
    for start in (0, *(mark.end() for mark in marks)):
        for end in (*ends, len(name)):
            if start < end and end - start < len(name):
                yield name[:start], name[start:end], name[end:]


@lru_cache(maxsize=1000)  # the same names are tried against each column of metadata
def _affixes(name: str) -> list[tuple[str, tuple[str, str]]]:
    """Return the key of each possible core, with the prefix and suffix around it."""
    return [
        (_key(core), (prefix if core[0].isdecimal() else shape(prefix), shape(suffix)))
        for prefix, core, suffix in _cuts(name)
        if prefix not in FEATURE_ID
    ]


def _pattern(prefix: str, suffix: str) -> re.Pattern[str]:
    """Compile an affix, in which # is a number that varies, as in _S12_L001."""
    start, end = (
        r"\d+".join(map(re.escape, affix.split("#"))) for affix in (prefix, suffix)
    )
    return re.compile(f"{start}(.+?){end}")


def cores(names: Iterable[str], affix: str) -> dict[str, str]:
    """Return what the * of an affix stands for, in each name that has the affix."""
    prefix, _, suffix = affix.partition("*")
    pattern = _pattern(prefix, suffix)
    return {name: found[1] for name in names if (found := pattern.fullmatch(name))}


def _twice(readings: Sequence[Match], known: Collection[str]) -> str:
    """Describe the ways to find each sample, with the option that chooses each."""
    first, second = (next(iter(reading.pairs)) for reading in readings[:2])
    found = (
        f"{{source}} has each sample of {{other}} twice, as {first!r} and as "
        f"{second!r}."
    )
    apart = "give each a row of metadata, under its whole name."
    if len(known) >= 1.5 * len(set(known)):
        return (
            f"{found} The IDs repeat there too, so these are different samples: {apart}"
        )
    options = []
    for reading in readings[:2]:
        kept, patterns = list(reading.pairs), []
        for other in readings:
            pattern = other.affix.replace("#", "*")
            if any(map(wildcard([pattern]), kept)):
                pattern = patterns_for((n for n in other.pairs if n not in kept), kept)
            patterns.append(pattern)
        dropped = ",".join(filter(None, dict.fromkeys(patterns)))
        options.append(f"--drop {shlex.quote(dropped)} to read {kept[0]!r}")
    return (
        f"{found} Give {', or '.join(options)}. If they are different samples, {apart}"
    )


def _are_rivals(a: Match, b: Match) -> bool:
    """Tell whether two matches find the same samples under other names."""
    return a.pairs.keys().isdisjoint(b.pairs) and bool(
        {*a.pairs.values()} & {*b.pairs.values()}
    )


def _with_other_affixes(best: Match, options: Sequence[Match]) -> Match:
    """Add the samples that have another affix, as when it names their class.

    Numbers match by accident: a few, as in QC_1, or with many endings, as in
    3-methylglucose.
    """
    pairs = dict(best.pairs)
    for option in options:
        samples = set(option.pairs.values())
        is_new = samples.isdisjoint(pairs.values()) and pairs.keys().isdisjoint(
            option.pairs
        )
        is_chance = len(samples) < 2
        if all(map(NUMBER.fullmatch, samples)):
            is_third = len(pairs) > len(best.pairs) and not option.affix.endswith("*")
            is_chance = is_third or len(samples) < len(best.pairs)
        if (
            is_new
            and not (is_chance or option.doubts)
            and not any(_are_rivals(option, other) for other in options)
        ):
            pairs |= option.pairs
    return replace(best, pairs=pairs)


def _cut_to_match(names: Sequence[str], known: Collection[str]) -> Match:
    """Match names that are known ones with a shared prefix or suffix."""
    keys = set(map(_key, known))
    # Neighbours too, as a sample may have a column for each of several quantities.
    probes = [*names[:: len(names) // PROBES + 1], *names[len(names) // 2 :][:PROBES]]
    seen = Counter(
        affix for name in probes for key, affix in _affixes(name) if key in keys
    )
    options = []
    for (prefix, suffix), _ in seen.most_common(PROBES):
        affix = f"{prefix}*{suffix}"
        cut = cores(names, affix)
        inner = resembling(list(cut.values()), known)
        pairs = {n: inner.pairs[core] for n, core in cut.items() if core in inner.pairs}
        if pairs:
            options.append(Match(pairs, affix, doubts=inner.doubts))
    if not options:
        return Match({})
    most = max(len(set(option.pairs.values())) for option in options)
    full = [option for option in options if len(set(option.pairs.values())) == most]
    best = max(full, key=lambda option: bool(_COUNTS.search(option.affix)))
    rivals = [option for option in full if _are_rivals(best, option)]
    if not rivals:
        return _with_other_affixes(best, options)
    doubts = best.doubts
    if not _COUNTS.search(best.affix):
        doubts = [_twice([best, *rivals], known)]
    siblings = frozenset(name for option in rivals for name in option.pairs)
    return Match(best.pairs, best.affix, siblings, doubts)


def affixed(names: Sequence[str], known: Sequence[str]) -> Match:
    """Match names despite a prefix or suffix that either side's names share."""
    forward = _cut_to_match(names, known)
    if 2 * len(forward.pairs) > len(known):
        return forward
    backward = _cut_to_match(known, names)
    pairs = {name: known_name for known_name, name in backward.pairs.items()}
    # Where two known names are cut to one, it stands for neither.
    if (
        len(pairs) <= len(forward.pairs)
        or backward.siblings
        or len(pairs) < len(backward.pairs)
    ):
        return forward
    return Match(pairs, backward.affix, doubts=backward.doubts)


def without_replicate(name: str) -> str:
    """Cut a replicate's suffix: `S01_2`, `S01-rep2` and `S01b` all give `S01`."""
    found = _REPLICATE.fullmatch(name[: len(_EXTENSION.sub("", name.lower()))])
    return found[1] if found else name


def replicated(names: Sequence[str], known: Sequence[str]) -> Match:
    """Match several names to each known one, as its numbered replicates."""
    stems = {name: without_replicate(name) for name in names}
    inner = respelled(list(stems.values()), known)
    pairs = {
        name: inner.pairs[stem] for name, stem in stems.items() if stem in inner.pairs
    }
    are_several = len(pairs) >= 1.5 * len(set(pairs.values()))
    return Match(pairs, doubts=inner.doubts) if are_several else Match({})


def _steps(name: str) -> list[str]:
    """Return a path's file name and then its folders. R writes them with points."""
    if name.startswith("X.") and (extension := _EXTENSION.search(name.lower())):
        return name[: extension.start()].split(".")[::-1]
    return re.split(r"[\\/]+", name)[::-1] if _PATH.fullmatch(name) else [name]


def _by_step(steps: dict[str, list[str]], depth: int, known: list[str]) -> Match:
    """Match paths by their file names, or by the folders that far above them."""
    own = {name: parts[depth] for name, parts in steps.items() if parts[depth:]}
    parts = [part for part in dict.fromkeys(own.values()) if part]
    inner = max(
        (find(parts, known) for find in (resembling, replicated, affixed)),
        key=lambda match: len(set(match.pairs.values())),
    )
    inner = with_leftovers(inner, parts, known)
    return replace(
        inner,
        pairs={n: inner.pairs[part] for n, part in own.items() if part in inner.pairs},
        siblings=frozenset(n for n, part in own.items() if part in inner.siblings),
    )


def by_path(names: Sequence[str], known: Sequence[str]) -> Match:
    """Match each path by its own file name or folder. Either side may have paths."""
    some = [*names[:: len(names) // PROBES + 1], *known[:PROBES]]
    if all(len(_steps(name)) == 1 for name in some):
        return Match({})
    files = Counter(_steps(name)[0] for name in set(known))
    whole = {file: name for name in known if files[file := _steps(name)[0]] == 1}
    steps = {name: _steps(name) for name in names}
    best, *others = sorted(
        (_by_step(steps, depth, list(whole)) for depth in range(FOLDERS + 1)),
        key=lambda match: -len(set(match.pairs.values())),
    )
    pairs, doubts = dict(best.pairs), list(best.doubts)
    for other in others:
        taken = set(pairs.values())
        differing = [n for n, s in other.pairs.items() if pairs.get(n, s) != s]
        if differing and len(set(other.pairs.values())) >= 0.9 * len(taken):
            name = differing[0]
            doubts.append(
                f"In {{source}}, {name!r} could be the sample {pairs[name]!r} or "
                f"{other.pairs[name]!r} of {{other}}. Give the metadata a column of "
                "whole paths."
            )
        counts = Counter(other.pairs.values())
        pairs = {
            name: sample
            for name, sample in other.pairs.items()
            if sample not in taken and counts[sample] == 1 and not sample.isdecimal()
        } | pairs
    first: dict[tuple[str, str], str] = {}
    for name, sample in pairs.items():
        if (twin := first.setdefault((sample, steps[name][0]), name)) != name:
            doubts.append(
                f"{{source}} has the sample {sample!r} of {{other}} in two folders. "
                f"Give --drop {shlex.quote(twin)} or --drop {shlex.quote(name)}. If "
                "they are different samples, give each a row of metadata, under its "
                "whole path."
            )
    pairs = {name: whole[sample] for name, sample in pairs.items()}
    return replace(best, pairs=pairs, doubts=doubts)


def with_leftovers(match: Match, names: Sequence[str], known: Sequence[str]) -> Match:
    """Extend a match to the few names that have a suffix, such as `S05_rerun`.

    A name must be a known one that has no match yet, and then a separator.
    """
    free = set(known) - set(match.pairs.values()) - {""}
    candidates = defaultdict(list)
    for name in dict.fromkeys(names) if free else ():
        cut = [core for prefix, core, _ in _cuts(name) if not prefix and core in free]
        if cut and name not in match.pairs and name not in match.siblings:
            candidates[max(cut, key=len)].append(name)
    more = {
        name: core
        for core, found in candidates.items()
        if len(found) == 1 or all(without_replicate(name) == core for name in found)
        for name in found
    }
    return replace(match, pairs=match.pairs | more)


def reconcile(
    names: Sequence[str], known: Sequence[str], source: str, other: str
) -> tuple[list[str], list[str]]:
    """Return sample IDs in their known spelling, and a warning if any changed."""
    match = resembling(names, known)
    if 2 * len(match.pairs) < min(len(names), len(known)):
        others = (find(names, known) for find in (by_path, affixed))
        match = max(match, *others, key=lambda candidate: len(candidate.pairs))
    return [match.pairs.get(name, name) for name in names], match.note(source, other)


def exact_links(new: Sequence[str], known: Sequence[str]) -> list[Link]:
    pairs = respelled(new, known).pairs
    at = {name: j for j, name in enumerate(known)}
    return [
        Link([i], [at[pairs[name]]], "exact")
        for i, name in enumerate(new)
        if name in pairs
    ]
