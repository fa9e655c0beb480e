"""Heads from SOFA files, checked against their own interaural cues."""

import threading
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from earwitness import space
from earwitness._io.errors import InputError, UnavailableError, unknown_name
from earwitness._io.files import PathLike, data_home, shipped
from earwitness.acoustics.head import Head

MAX_BYTES = 2_000_000_000
MIRRORED = ":mirrored"
#: Heads that `data fetch` knows: their files, with the declaration that one of them needs.
PUBLIC_HEADS = {
    "kemar_large_pinna": "mit_kemar_large_pinna.sofa",
    "cipic_003": "CIPIC_subject_003_hrir_final.sofa",
    "fhk_ku100": "FHK_HRIR_L2354.sofa",
    "listen_1002": "LISTEN_1002_IRC_1002_C_HRIR.sofa",
    "ari_nh2": "dtf_nh2.sofa",
    "surrey": f"surrey/UniS_Anechoic_BRIR_16k.sofa{MIRRORED}",
}
_netcdf_lock = threading.Lock()  # the library under SOFA files crashes when two threads use it


def load_head(head: PathLike = "kemar", mirrored: bool = False) -> Head:
    """Load the embedded `kemar`, a fetched head by name, or a SOFA file.

    A file whose azimuths run the wrong way is refused unless `mirrored` is set, or its path ends
    in `:mirrored`.
    """
    name = location = str(head)
    if name == "kemar":
        location = str(shipped("acoustics", "embedded", "MIT_KEMAR_normal_pinna.sofa"))
    elif name in PUBLIC_HEADS:
        location = str(data_home() / "heads" / PUBLIC_HEADS[name])
    path = Path(location.removesuffix(MIRRORED))
    if not path.is_file():
        if name in PUBLIC_HEADS:
            raise UnavailableError(f"The head '{name}' is not here; run `earwitness data fetch {name}`.")
        if path.suffix:
            raise InputError(f"There is no SOFA file '{path}'.")
        raise unknown_name("head", name, ["kemar", *PUBLIC_HEADS, "or the path of a SOFA file"])
    label = path.stem if name == location else name
    with _netcdf_lock:
        return _checked_head(path, path.stat().st_mtime_ns, label, mirrored or location.endswith(MIRRORED))


@lru_cache(maxsize=16)
def _checked_head(path: Path, _modified: int, name: str, mirrored: bool) -> Head:
    head = _read(path, name)
    head = head.mirrored() if mirrored else head
    itd, ild = head.label_agreement()
    if itd > 0.5 and ild > 0.5:
        return head
    if itd < -0.5 and ild < -0.5:
        fix = "do not declare it mirrored" if mirrored else f"if its azimuths run clockwise, pass '{path}{MIRRORED}'"
        raise InputError(f"In '{path}' sounds labelled left are earlier and louder in the right ear; {fix}.")
    raise InputError(
        f"In '{path}' the interaural cues do not follow the labelled directions "
        f"(correlation {itd:.2f} for the ITD and {ild:.2f} for the ILD), so it cannot serve as a head."
    )


def _read(path: Path, name: str) -> Head:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"'{path}' is larger than the limit of {MAX_BYTES // 10**9} GB for a head.")
    try:
        with warnings.catch_warnings(action="ignore"):  # sofar remarks on every older convention
            import sofar

            sofa = sofar.read_sofa(str(path), verify=False, verbose=False)
        responses = np.ma.filled(sofa.Data_IR, np.nan).astype(np.float32)
        rate = float(np.ravel(sofa.Data_SamplingRate)[0])
        if responses.ndim != 3 or responses.shape[1] != 2 or len(responses) < 3:
            raise ValueError(f"its responses have shape {responses.shape}, not [directions, 2 ears, taps]")
        delays_s = np.broadcast_to(np.asarray(sofa.Data_Delay, float), responses.shape[:2]) / rate
        positions = np.broadcast_to(_seen_from_listener(sofa), (len(responses), 3))
        if not all(np.isfinite(each).all() for each in (responses, delays_s, positions)):
            raise ValueError("it holds missing or infinite values")
        if not responses.any(axis=-1).all() or rate < 8000:
            raise ValueError("it has silent responses, or a sampling rate under 8 kHz")
    except Exception as error:
        raise InputError(f"Cannot read '{path}' as a SOFA file of impulse responses: {error}.") from None
    distances = np.linalg.norm(positions, axis=1)
    directions = positions / distances[:, None]
    # A direction measured at several distances is taken at the farthest.
    far_first = np.argsort(-distances.round(2), kind="stable")
    keep = np.sort(far_first[np.unique(directions[far_first].round(4) + 0.0, axis=0, return_index=True)[1]])
    return Head(name, rate, directions[keep], responses[keep], delays_s[keep])


def _seen_from_listener(sofa: Any) -> np.ndarray:
    """Source positions as ahead, right, up. Some sets move the source, and some turn the listener."""
    source = _cartesian(sofa, "SourcePosition") - _cartesian(sofa, "ListenerPosition")
    ahead, up = _cartesian(sofa, "ListenerView"), _cartesian(sofa, "ListenerUp", typed_as="ListenerView")
    right = np.cross(ahead, up if np.cross(ahead, up).any() else [0, 0, 1])
    axes = (ahead, right, np.cross(right, ahead))
    return np.stack([(source * axis).sum(axis=1) / np.linalg.norm(axis, axis=1) for axis in axes], axis=1)


def _cartesian(sofa: Any, name: str, typed_as: str | None = None) -> np.ndarray:
    default = {"ListenerView": [1, 0, 0], "ListenerUp": [0, 0, 1]}.get(name, [0, 0, 0])
    values = np.asarray(getattr(sofa, name, default), float).reshape(-1, 3)
    if str(getattr(sofa, f"{typed_as or name}_Type", "cartesian")).lower() != "spherical":
        return values
    in_radians = "rad" in str(getattr(sofa, f"{typed_as or name}_Units", "")).lower()
    azimuth, elevation = (np.degrees(values[:, :2]) if in_radians else values[:, :2]).T
    return space.Directions(azimuth, elevation).vectors * values[:, 2:]  # SOFA's second axis points left
