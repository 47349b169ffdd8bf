"""Errors that a user can cause, and put right."""

import re
from collections.abc import Collection, Iterable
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


def for_options(message: str, options: Collection[str] = ()) -> str:
    """A message for where only these command-line options exist.

    Advice names a key and then its option, as in "set `absent` (--absent)". A key works in a
    parameter file, in Python and on the served page, so other options are taken out.
    """
    return re.sub(r" \((--[a-z-]+)[^()]*\)", lambda at: at[0] if at[1] in options else "", message)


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
