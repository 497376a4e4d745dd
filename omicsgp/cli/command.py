"""What every command shares: groups of options, and the exit statuses."""

import errno
import inspect
import logging
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any

import typer

from omicsgp.cli.console import WarningHandler, tell
from omicsgp.errors import Failure, InputError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def _options(source: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters, with each dataclass among them replaced by its own fields."""
    return [
        option.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in inspect.signature(source).parameters.values()
        for option in (
            _options(parameter.annotation)
            if is_dataclass(parameter.annotation)
            else [parameter]
        )  # type: ignore[arg-type]
    ]


def _call(target: Callable[..., Any], values: dict[str, Any]) -> Any:
    return target(
        **{
            name: _call(p.annotation, values)
            if is_dataclass(p.annotation)
            else values[name]  # type: ignore[arg-type]
            for name, p in inspect.signature(target).parameters.items()
        }
    )


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Let a function take dataclasses of options, and turn its errors into one message
    and a status.
    """

    @wraps(function)
    def command(**values: Any) -> None:
        logging.getLogger("omicsgp").handlers = [WarningHandler()]
        try:
            _call(function, values)
        except (InputError, Failure) as error:
            tell(f"Error: {error}")
            raise typer.Exit(
                FAILED if isinstance(error, Failure) else BAD_INPUT
            ) from None
        except KeyboardInterrupt:
            tell("Interrupted. Repeat the command to go on.")
            raise typer.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            remedy = (
                "Free some space and repeat the command."
                if full
                else "Check the path and its permissions."
            )
            tell(
                f"Error: {error.filename or 'cannot write'}: "
                f"{error.strerror or error}. {remedy}"
            )
            raise typer.Exit(FAILED if full else BAD_INPUT) from None

    options = _options(function)
    command.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    command.__annotations__ = {option.name: option.annotation for option in options}
    return command
