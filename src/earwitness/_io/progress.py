"""Progress and notes, on stderr so that results can be piped."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOG_EVERY_S = 15


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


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
