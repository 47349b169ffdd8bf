"""Errors that a user can cause, and put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input. The command line prints the message alone and exits with status 2.

    Examples
    --------
    >>> try:
    ...     crosscohort.evaluate(frame, outcome="stauts")
    ... except crosscohort.UserError as error:
    ...     print(error)
    """


class DataUnavailable(UserError):
    """A public file is neither on disk nor downloadable."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def unknown(kind: str, name: object, choices: Iterable[object]) -> UserError:
    """The error for a name that is not among the choices, with the nearest one."""
    by_lower = {str(choice).lower(): str(choice) for choice in choices}
    close = get_close_matches(str(name).lower(), by_lower, n=1)
    hint = (
        f"did you mean {by_lower[close[0]]!r}?"
        if close
        else f"choose from {listing(by_lower.values(), 16)}."
    )
    return UserError(f"Unknown {kind} {str(name)[:200]!r}: {hint}")
