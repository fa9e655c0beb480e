import inspect
import io
import os
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from conftest import ROOT
from matplotlib.figure import Figure
from PIL import Image

from earwitness._io import outputs
from earwitness._io.errors import InputError
from earwitness._io.files import as_list, read_record
from earwitness._io.outputs import check_file_replaceable, check_replaceable, writing_file, writing_folder
from earwitness._io.plugins import build_from_file, plugin_files

OUT = Path("out")
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses links, modes or fork")


def write(text, folder=OUT, command="probe", inputs=()):
    with writing_folder(folder, command, inputs) as scratch:
        (scratch / "tables").mkdir()
        for name in ("a.txt", "tables/b.txt", f"{text}.txt"):
            (scratch / name).write_text(text)


def written(text):
    return {"a.txt": text, "tables/b.txt": text, f"{text}.txt": text}


def texts():
    return {path.relative_to(OUT).as_posix(): path.read_text() for path in OUT.rglob("*.txt")}


def in_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def test_only_the_same_command_replaces_an_output():
    write("old")
    with pytest.raises(InputError, match="written by `probe`, and `report` replaces only"):
        write("new", command="report")
    assert texts() == written("old")
    (OUT / "tables/b.txt").unlink()
    write("new")
    assert texts() == written("new") and list(Path().iterdir()) == [OUT]


@posix
@pytest.mark.parametrize(
    "name, add",
    [
        ("notes", Path.touch),
        ("a.txt", lambda path: path.write_text("edited")),
        ("tables/empty", Path.mkdir),
        ("tables/.earwitness-files", Path.touch),
        ("dangling", lambda path: path.symlink_to("nowhere")),
        ("folder", lambda path: path.symlink_to("tables")),
        ("a.txt", lambda path: (path.unlink(), path.symlink_to("old.txt"))),
    ],
)
def test_whatever_the_user_adds_is_kept_even_during_the_work(name, add):
    write("old")
    with pytest.raises(InputError, match=f"holds '{name}'"), writing_folder(OUT, "probe"):
        add(OUT / name)
    with pytest.raises(InputError, match=f"holds '{name}'"):
        check_replaceable(OUT, "probe")
    assert os.path.lexists(OUT / name)


@posix
@pytest.mark.parametrize("given", ["out", "out/tables", "out/tables/../a.txt", "link", "link/b.txt", "links"])
def test_an_output_that_holds_the_input_is_never_replaced(given):
    write("old")
    Path("link").symlink_to("out/tables")
    Path("links").mkdir()
    Path("links/a.txt").symlink_to("../out/a.txt")
    with pytest.raises(InputError, match="which this command reads"):
        write("new", inputs=[given])
    assert texts() == written("old")


def test_inputs_elsewhere_around_or_nowhere_do_not_hinder():
    write("old")
    write("new", inputs=[".", "reference+no_itd", "x" * 300])
    assert texts() == written("new")


@posix
def test_the_folder_keeps_its_mode_and_stays_the_working_folder(monkeypatch):
    OUT.mkdir(0o710)
    before = OUT.stat()
    monkeypatch.chdir(OUT)
    for text in ("old", "new"):
        write(text, Path())
        assert Path("a.txt").read_text() == text
    assert (Path().stat().st_ino, Path().stat().st_mode) == (before.st_ino, before.st_mode)


def test_a_mounted_folder_is_written_from_within(monkeypatch):
    OUT.mkdir()
    monkeypatch.setattr(os.path, "ismount", lambda path: path.name == "out")
    write("old")
    with writing_folder(OUT, "probe") as scratch:
        assert scratch.is_relative_to(OUT.resolve())
        (scratch / "new.txt").write_text("new")
    assert {path.name for path in OUT.iterdir()} == {"new.txt", ".earwitness-files"}


def test_of_two_writers_only_one_succeeds(monkeypatch):
    monkeypatch.setattr(outputs, "_LOCK_WAIT_S", 0)
    check_replaceable(OUT, "probe")
    in_another_thread(write, "quick")
    with pytest.raises(InputError, match="while this command ran"):
        write("slow")
    assert texts() == written("quick")
    with writing_folder(OUT, "probe") as scratch:
        (scratch / "first.txt").write_text("first")
        with pytest.raises(InputError, match="Another command is writing"):
            in_another_thread(check_replaceable, OUT, "probe")
    assert texts() == {"first.txt": "first"}


def test_an_untouched_output_is_hashed_once(monkeypatch):
    write("old")
    hashed, real = [], outputs.sha256
    monkeypatch.setattr(outputs, "sha256", lambda path: hashed.append(path) or real(path))
    check_replaceable(OUT, "probe")
    write("new")
    assert hashed.count(OUT / "old.txt") == 1


@pytest.mark.parametrize("failing", range(9))
def test_a_failure_at_any_move_leaves_the_old_output(monkeypatch, failing):
    def rename(source, target):
        if next(moves) == failing:
            raise OSError("refused")
        return real(source, target)

    write("old")
    real, moves = Path.rename, count()
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(OSError, match="refused"):
        write("new")
    assert texts() == written("old") and outputs.is_whole(OUT) and list(Path().iterdir()) == [OUT]


@posix
def test_a_kill_at_any_move_loses_nothing():
    script = f"""
import os
from pathlib import Path
from earwitness._io.outputs import writing_folder
OUT = None
{inspect.getsource(write)}
for moves in range(10):
    write("old", Path(str(moves), "out"))
    if not os.fork():
        left, real = iter(range(moves)), Path.rename
        Path.rename = lambda *paths: os._exit(9) if next(left, None) is None else real(*paths)
        write("new", Path(str(moves), "out"))
        os._exit(0)
    os.wait()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    found = []
    for folder in (Path(f"{moves}/out") for moves in range(10)):
        assert len({path.read_text() for path in folder.rglob("*.txt")}) <= 1
        check_replaceable(folder, "probe")
        assert outputs.is_whole(folder) and list(folder.parent.iterdir()) == [folder]
        found.append((folder / "a.txt").read_text())
    assert found == ["old"] * 5 + ["new"] * 5


@pytest.mark.parametrize(
    "stored, command",
    [("results", "report"), ("trials", "probe"), ("synthetic", "seld synth"), ("sweep/results", "sweep")],
)
def test_an_output_of_format_1_is_replaced_only_by_the_command_that_wrote_it(stored, command):
    shutil.copytree(ROOT / "tests/format1/stored" / stored, OUT)
    for other in {"report", "compare", "probe", "stimuli", "sweep", "seld synth", "seld predict"} - {command}:
        with pytest.raises(InputError, match="replaces only its own"):
            write("new", command=other)
    write("new", command=command)
    assert texts() == written("new")


def test_an_output_of_format_1_that_tells_no_command_is_kept():
    write("old")
    inventory = OUT / ".earwitness-files"
    inventory.write_text(inventory.read_text().partition("\n")[2])
    with pytest.raises(InputError, match="an earlier release"):
        write("new")


@pytest.mark.parametrize("suffix", ["toml", "svg", "pdf", "png"])
def test_a_file_is_replaced_only_if_the_same_command_wrote_it_so(suffix):
    path = Path(f"made.{suffix}")

    def make(command="describe", inputs=()):
        with writing_file(path, command, inputs) as scratch:
            scratch.write_text("a = 1\n") if suffix == "toml" else Figure((1, 1)).savefig(scratch)

    make()
    make()
    content = path.read_bytes()
    is_valid = {
        "toml": lambda: tomllib.loads(content.decode()) == {"a": 1},
        "svg": lambda: ElementTree.fromstring(content).tag.endswith("svg"),
        "pdf": lambda: content[int(content.split()[-2]) :].startswith(b"xref"),
        "png": lambda: Image.open(io.BytesIO(content)).verify() is None,
    }
    assert is_valid[suffix]() and list(Path().iterdir()) == [path]
    with pytest.raises(InputError, match="which this command reads"):
        make(inputs=[path])
    with pytest.raises(InputError, match="did not write"):
        make("seld predict")
    for edited in (b" " + content[1:], content + b"b = 2\n", b"mine"):
        path.write_bytes(edited)
        with pytest.raises(InputError, match="did not write"):
            make()
        assert path.read_bytes() == edited


def test_a_place_that_cannot_be_written_is_refused_before_the_work():
    Path("file").write_text("mine")
    for check, path, words in [
        (check_replaceable, "file", "is a file"),
        (check_replaceable, "file/out", "is no folder"),
        (check_file_replaceable, ".", "not a file"),
    ]:
        with pytest.raises(InputError, match=words):
            check(Path(path), "probe")


def test_one_or_many():
    assert [len(as_list(each)) for each in ("abc", OUT, pd.DataFrame({"a": [1, 2]}), 3, (1, 2), [])] == [
        1,
        1,
        1,
        1,
        2,
        0,
    ]


@pytest.mark.parametrize(
    "text, words", [("[1]", "no readable"), ("{", "no readable"), ('{"format_version": 3}', "upgrade")]
)
def test_a_damaged_or_later_record_is_refused(text, words):
    Path("a.json").write_text(text)
    with pytest.raises(InputError, match=words):
        read_record(Path("a.json"), 2, "The run")


def test_a_plugin_is_its_file_with_what_that_imports_and_names_and_is_never_stale():
    files = {"task.py": "import os, lab\nfrom tools import noise", "lab.py": "T = 'targets.csv'", "tools/noise.py": ""}
    Path("tools").mkdir()
    for name, text in (files | {"targets.csv": "", "other.py": ""}).items():
        Path(name).write_text(text)
    assert set(plugin_files("task.py:build")) == {Path(name).resolve() for name in [*files, "targets.csv"]}
    for number in (1, 2):
        Path("other.py").write_text(f"def build(): return {number}")
        assert build_from_file("other.py") == number
