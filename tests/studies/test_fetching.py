"""Downloads, against a server on loopback."""

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
import soundfile

import earwitness as ew
from earwitness._io.files import data_home
from earwitness.studies import catalogue


@pytest.fixture
def server(monkeypatch):
    state = SimpleNamespace(files={}, requests=[], failures=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(unquote(self.path))
            state.failures -= 1
            body = state.files.get(unquote(self.path)) if state.failures < 0 else None
            self.send_response(503 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        thread = threading.Thread(target=listening.serve_forever, args=(0.01,))
        thread.start()
        monkeypatch.setenv("EARWITNESS_MIRROR", f"http://127.0.0.1:{listening.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("time.sleep", lambda _: None)
        yield state
        listening.shutdown()
        thread.join()


def declare(monkeypatch, files):
    """Put made-up files, `{path here: (path at the origin, content)}`, in the catalogue."""
    rows = [
        (path, "lab/data", "abc", origin, hashlib.sha256(body).hexdigest(), len(body), "CC0")
        for path, (origin, body) in files.items()
    ]
    table = pd.DataFrame(rows, columns=catalogue._origins().columns)
    monkeypatch.setattr(catalogue, "_origins", lambda: table)


def test_a_fetch_retries_and_carries_on_where_it_stopped(server, monkeypatch):
    declare(monkeypatch, {"human/esc10/a.txt": ("first file.txt", b"one"), "human/esc10/b.txt": ("b.txt", b"two")})
    server.files, server.failures = {"/lab/data/abc/first file.txt": b"one"}, 2
    with pytest.raises(ew.InputError, match="carry on"):
        ew.fetch_data("esc10")
    assert not catalogue.DATASETS["esc10"].is_here
    server.files["/lab/data/abc/b.txt"], server.requests = b"two", []
    (folder,) = ew.fetch_data("esc10")
    assert server.requests == ["/lab/data/abc/b.txt"]
    assert [(folder / name).read_bytes() for name in ("a.txt", "b.txt")] == [b"one", b"two"]


def test_a_changed_download_is_discarded(server, monkeypatch):
    declare(monkeypatch, {"human/esc10/a.txt": ("a.txt", b"one")})
    server.files = {"/lab/data/abc/a.txt": b"other"}
    with pytest.raises(ew.InputError, match="checksum"):
        ew.fetch_data("esc10")
    assert not [path for path in data_home().rglob("*") if path.is_file()]


def test_an_archives_files_are_known_by_checksum_and_lose_their_names(server, monkeypatch):
    declare(monkeypatch, {"human/riedel2025/static/1.json": ("", b"answers")})
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        members.writestr("repo/named.json", b"answers")
        members.writestr("repo/other.json", b"unknown")
    server.files = {"/lab/data/archive/abc.zip": archive.getvalue()}
    ew.fetch_data("riedel2025")
    assert [path.name for path in data_home().rglob("*.*")] == ["1.json"]


def test_the_corpus_is_cut_from_its_originals(server, monkeypatch):
    soundfile.write(
        original := io.BytesIO(), np.repeat([0.0, 0.5], 44_100) * np.sin(np.arange(88_200) / 10), 44_100, format="WAV"
    )
    origin = {
        "origin_repo": "lab/data",
        "origin_commit": "abc",
        "origin_path": "a.wav",
        "origin_sha256": hashlib.sha256(original.getvalue()).hexdigest(),
    }
    clips = pd.DataFrame({"path": ["music/0.ogg", "music/1.ogg"], "start_s": [0, 1.0], "duration_s": 0.5, **origin})
    monkeypatch.setattr(catalogue, "corpus_manifest", lambda: clips)
    server.files = {"/lab/data/abc/a.wav": original.getvalue()}
    (folder,) = ew.fetch_data("corpus")
    (quiet, rate), (loud, _) = (soundfile.read(folder / path) for path in clips["path"])
    assert (len(server.requests), rate, len(loud)) == (1, 16_000, 8000)
    assert quiet.std() < 0.01 < 0.3 < loud.std()


def test_studies_are_taken_from_a_folder(shared, tmp_path):
    with pytest.raises(ew.InputError, match="missing or changed"):
        ew.fetch_data("llado2022", tmp_path)
    for name in ("llado2022", "riedel2025"):
        ew.fetch_data(name, shared)
    listing = ew.list_data().set_index("name")
    assert set(listing.index[listing["here"]]) == {"llado2022", "riedel2025", "starter", "kemar"}
    assert (len(ew.study_trials("llado2022")), len(ew.study_trials("riedel2025"))) == (4860, 240)
