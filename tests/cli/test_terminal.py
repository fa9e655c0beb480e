"""Output redirected in a narrow encoding, as on Windows."""

import io
import json
import sys
from pathlib import Path

import pytest

from earwitness._io.progress import note
from earwitness.cli import main
from earwitness.cli.output import show

TEXT = "−3.5° ± 1, d′ = 2, Lladó"
WRITTEN = {"utf-8": TEXT, "cp1252": "-3.5° ± 1, d' = 2, Lladó", "cp874": "-3.5 deg +/- 1, d' = 2, Llado"}


@pytest.fixture(params=WRITTEN)
def encoding(request):
    return request.param


@pytest.fixture
def redirected(monkeypatch, encoding):
    """Run a command with both streams sent to files, and give its exit status and their text."""

    def run(*arguments):
        with (
            Path("out").open("w", encoding=encoding) as out,
            Path("err").open("w", encoding=encoding) as err,
            monkeypatch.context() as patch,
            pytest.raises(SystemExit) as stop,
        ):
            for name, value in {"stdout": out, "stderr": err, "argv": ["earwitness", *arguments]}.items():
                patch.setattr(sys, name, value)
            main.main()
        return stop.value.code or 0, *(Path(name).read_text(encoding) for name in ("out", "err"))

    return run


@pytest.fixture
def say(monkeypatch):
    """Add a command that has signs in its help, its notes and its result."""
    monkeypatch.setattr(main.app, "registered_commands", [])

    @main.app.command(help=TEXT)
    def say(as_json: bool = False):
        note(TEXT)
        show({"text": TEXT}, TEXT, as_json)


def test_signs_stay_readable_and_json_stays_exact(redirected, encoding, say):
    line = WRITTEN[encoding] + "\n"
    assert redirected("say") == (0, line, line)
    assert json.loads(redirected("say", "--as-json")[1]) == {"text": TEXT}
    status, out, _ = redirected("say", "--help")
    assert status == 0 and line in out


def test_a_mistake_is_told_readably(redirected, encoding):
    for arguments in (["data", "fetch", TEXT], [TEXT]):
        status, _, err = redirected(*arguments)
        assert status == 2 and WRITTEN[encoding] in err


def test_a_sign_with_no_spelling_is_not_turned_into_another(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(written := io.BytesIO(), "cp1252", newline="\n"))
    note("≠ 10⁻⁵ 左")
    assert written.getvalue() == rb"\u2260 10\u207b\u2075 \u5de6" + b"\n"
