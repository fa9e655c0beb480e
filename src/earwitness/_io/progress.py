"""Progress and notes, on stderr so that results can be piped."""

import codecs
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_LOG_EVERY_S = 15
_IN_ASCII = {
    **{"−": "-", "–": "-", "—": "-", "±": "+/-", "×": "x", "√": "sqrt", "²": "^2", "≤": "<=", "≥": ">="},
    **{"°": " deg", "µ": "u", "μ": "u", "′": "'", "’": "'", "…": "..."},
}
#: As the `errors` of a stream, this writes in ASCII whatever the stream's encoding lacks.
SPELL_OUT = "earwitness.spell_out"


def _spell_out(error: Any) -> tuple[str, int]:
    sign = error.object[error.start]
    letter = unicodedata.normalize("NFD", sign)[0]  # without its accent
    plain = letter if letter.isascii() and letter.isalpha() else ascii(sign)[1:-1]
    return _IN_ASCII.get(sign, plain), error.start + 1


codecs.register_error(SPELL_OUT, _spell_out)


def note(text: str) -> None:
    encoding = getattr(sys.stderr, "encoding", None) or "utf-8"
    print(text.encode(encoding, SPELL_OUT).decode(encoding), file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: float, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1, status="")`: a bar in a terminal, and an occasional line in a log."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(escape(label), total=total, completed=done)
        logged = time.monotonic()

        def advance(amount: float = 1, status: str = "") -> None:
            nonlocal logged
            text = f"{label}: {status}" if status else label
            bar.update(task, advance=amount, description=escape(text))
            if not console.is_terminal and time.monotonic() - logged > _LOG_EVERY_S:
                logged = time.monotonic()
                note(f"{bar.tasks[0].percentage:3.0f}% {text}")

        yield advance
