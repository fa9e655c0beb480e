"""Errors that are the user's to fix."""

import difflib
from collections.abc import Iterable, Sized


class InputError(ValueError):
    """A mistake in what the user gave us, told in one sentence.

    Examples
    --------
    >>> try:
    ...     ew.crossed(0, level=[1]).pipe(ew.read_trials)
    ... except ew.InputError as error:
    ...     print(error)
    'table 1' has a header but no trials.
    """


class UnavailableError(InputError):
    """An experiment cannot be run, because the model lacks an ability or data are not fetched."""


def not_fetched(dataset: str) -> UnavailableError:
    return UnavailableError(f"It needs data that are not here; run `earwitness data fetch {dataset}`.")


def unknown_name(what: str, name: object, allowed: Iterable[object]) -> InputError:
    """The error for a name that is not among those allowed, with the likeliest intended one."""
    names = [str(each) for each in allowed]
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" (did you mean '{close[0]}'?)" if close else ""
    return InputError(f"Unknown {what} '{name}'{hint}; choose from: {listed(names, 20)}.")


def refuse_given(reason: str, **options: object) -> None:
    """Refuse the options that were given (not None, nor empty) where they would have no effect."""
    if given := [
        name
        for name, value in options.items()
        if value is not None and not (isinstance(value, Sized) and not len(value))
    ]:
        raise InputError(f"{listed(given)} cannot be used here: {reason}.")


def listed(values: Iterable[object], most: int = 6) -> str:
    """Values joined by commas, cut short so that a message stays one line."""
    texts = [str(value) for value in values]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
