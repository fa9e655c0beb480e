"""The orders and gains in which first-order ambisonics are stored. The systems hear W, Y, Z, X with N3D gains."""

import re
from pathlib import Path

import numpy as np
import soundfile

from earwitness._io.errors import InputError, unknown_name
from earwitness.seld.layout import Format

#: Where each convention keeps W, Y, Z and X, and the gains that bring them to N3D.
CONVENTIONS = {
    "n3d": ([0, 1, 2, 3], np.sqrt([1, 1, 1, 1], dtype=np.float32)),
    "ambix": ([0, 1, 2, 3], np.sqrt([1, 3, 3, 3], dtype=np.float32)),
    "fuma": ([0, 2, 3, 1], np.sqrt([2, 3, 3, 3], dtype=np.float32)),
}
#: How libsndfile's log tells of WAVE_FORMAT_EXTENSIBLE's B-format, and of CAF's tags for four ambisonic channels.
_HEADER_MARKS = {"fuma": r"\(Ambisonic B\)|Tag +: 6B0004", "ambix": r"Tag +: BE0004", "n3d": r"Tag +: BF0004"}
#: Tracks' names, in a WAV file's bext or iXML chunk, give an order but no gains. The usual gains come first.
_TRACK_NAME = re.compile(rb"(?:TRK\d=|<NAME>)([WXYZ])[\r\n<]")
_TRACK_ORDERS = {b"WXYZ": ["fuma"], b"WYZX": ["ambix", "n3d"]}
_METADATA_BYTES = 65_536


def convention_of(path: Path, format: Format, declared: str | None = None) -> str:
    """What the user declares or the file says, which must agree. Without either it is `n3d`, which changes nothing."""
    if declared is not None and declared not in CONVENTIONS:
        raise unknown_name("ambisonic convention", declared, CONVENTIONS)
    stated = _stated(path)
    if format != "foa" and (stated or declared):
        raise InputError(f"'{path}' is marked or declared as ambisonics, but the system is for microphones.")
    if stated and declared and declared not in stated:
        raise InputError(f"'{path}' says that it is {stated[0]}, not {declared}; leave out --ambisonics for this file.")
    return declared or (stated[0] if stated else "n3d")


def _stated(path: Path) -> list[str]:
    log = soundfile.info(path).extra_info
    if marked := [name for name, mark in _HEADER_MARKS.items() if re.search(mark, log)]:
        return marked
    if path.suffix.lower() == ".amb":
        return ["fuma"]
    with path.open("rb") as file:
        start = file.read(_METADATA_BYTES)
        file.seek(max(len(start), path.stat().st_size - _METADATA_BYTES))
        return _TRACK_ORDERS.get(b"".join(_TRACK_NAME.findall(start + file.read())[:4]), [])


def as_n3d(audio: np.ndarray, convention: str) -> np.ndarray:
    order, gains = CONVENTIONS[convention]
    return audio[order] * gains[:, None]
