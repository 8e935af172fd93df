"""The error that bad input raises, and the wording that such errors share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause."""


class SkippedRowsWarning(UserWarning):
    """Some rows of a file could not be read, and the rest was used."""


@contextmanager
def needs(extra: str, what: str) -> Iterator[None]:
    """Around the import of a library that an extra installs."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{what} need {error.name}, which the extra {extra} installs: pip install '.[{extra}]'"
        ) from error


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, with the nearest known name and what is allowed."""
    names = list(known)
    folded = {candidate.casefold(): candidate for candidate in names}
    nearest = get_close_matches(name.casefold(), folded, n=1, cutoff=0.5)
    hint = f"; did you mean {folded[nearest[0]]!r}?" if nearest else "."
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return f"unknown {what} {name!r}{hint} Known: {listed or 'none'}"


def find_name(name: str, known: Iterable[str]) -> str | None:
    """The known name that is meant: the same text, or the only one that differs in letter case alone."""
    names = list(known)
    if name in names:
        return name
    alike = [candidate for candidate in names if candidate.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None
