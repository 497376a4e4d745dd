"""Write the analyst's section: the options to try next, and the run's own command.

The command is shown without its folders or any value that may be an ID.
"""

import shlex
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

from omicsgp.options import commands
from omicsgp.options.data import DATA
from omicsgp.options.option import Option
from omicsgp.options.settings import SETTINGS
from omicsgp.report.cached import account_of, claim_of
from omicsgp.report.document import Code, Element, Paragraph
from omicsgp.results.run import Run

WITHHELD = "…"
OPTIONS = {
    option.flag: option
    for option in (*vars(commands).values(), *DATA.values(), *SETTINGS.values())
    if isinstance(option, Option)
}
# Any other option is shown only if it takes numbers, choices, columns or a file.
HARMLESS = {
    *("dataset", "views", "rank", "positive", "negative", "classes", "order"),
    *("panel", "covariates", "event", "horizon"),
    *("orientation", "encoding", "skip_rows"),
    *("metadata_separator", "metadata_encoding", "metadata_skip_rows"),
}
OF_FILES = ("borrow", "network", "splits")  # settings that hold a path as text


def last_name(path: str) -> str:
    """Return the name of the file, on whichever system the path was written."""
    return PureWindowsPath(path).name or path


def words_of(command: str) -> list[str]:
    """Split a recorded command line, which a Python caller may have made up."""
    try:
        return shlex.split(command)
    except ValueError:
        return []


def _shown(option: Option | None, value: str) -> str:
    """Return as much of an option's value as cannot name a sample or a folder."""
    if option is None:
        return WITHHELD
    if option.is_path or option.name in OF_FILES:
        return last_name(value)
    if option.metavar == "COL=A,B" and option.name not in HARMLESS:
        for position, letter in enumerate(value):
            if letter in "=<>":
                return value[: position + 1] + WITHHELD
        return WITHHELD
    is_plain = option.kind in (int, float) or option.metavar in ("COL", "COLS")
    return value if is_plain or option.choices or option.name in HARMLESS else WITHHELD


def shown_setting(name: str, value: Any) -> Any:
    """Return a setting's value as a report may show it."""
    if name == "estimators":  # their parameters may be anything
        return dict.fromkeys(value, WITHHELD)
    if isinstance(value, str) and name in SETTINGS:
        return _shown(SETTINGS[name], value)
    return value


def _arguments(words: list[str], folder: str) -> Iterator[str]:
    """Yield the arguments of a command, with `folder` as its --out."""
    rest = iter(words)
    for word in rest:
        flag, equals, value = word.partition("=")
        option = OPTIONS.get(flag)
        if option is None:
            is_model = word is words[0] and not word.startswith("-")
            yield last_name(word) if is_model else WITHHELD
        elif option.kind is bool:
            yield flag
        else:
            value = value if equals else next(rest, "")
            yield from (flag, folder if option.name == "out" else _shown(option, value))


def invocation(run: Run) -> str:
    """Return the run's command line, or else its settings."""
    words = words_of(run.record.command)
    if len(words) > 1:
        shown = [*map(last_name, words[:2]), *_arguments(words[2:], run.name)]
        return shlex.join(shown)
    settings = (
        f"{name}={shown_setting(name, value)!r}"
        for name, value in run.settings.changes().items()
    )
    return f"Settings.of({', '.join(settings)})"


def _further_commands(run: Run, prevalence: float | None) -> Iterator[str]:
    if not run.validated:
        yield (
            "With the same options, omicsgp fit saves this model, and omicsgp validate "
            "scores it on another study."
        )
    if len(run.tables.panels):
        yield "--model panel-K checks a panel, and fit --panel K writes its formula."
    if run.outcome.sides and not prevalence:
        yield "omicsgp report --prevalence restates the predictive values."


def analyst_section(run: Run, prevalence: float | None) -> list[Element]:
    """Give all the advice that names an option, and the command of the run."""
    further = _further_commands(run, prevalence) if claim_of(run).is_yes else ()
    paragraphs = [
        " ".join(account_of(run).advice),
        " ".join(further),
        "Beside this page, tables/ has each table in full, and figures/ each figure. "
        "This is how the run was made:",
    ]
    return [*map(Paragraph, filter(None, paragraphs)), Code(invocation(run))]
