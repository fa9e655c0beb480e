"""Heads from SOFA files (AES69), checked against their own interaural cues."""

import re
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from earwitness import space
from earwitness._io.errors import InputError, unknown_name
from earwitness._io.files import PathLike, sha256, shipped
from earwitness.acoustics.audio import file_version
from earwitness.acoustics.head import Head
from earwitness.acoustics.public_heads import MIRRORED, PUBLIC_HEADS, location_of, require

MAX_SAMPLES = 250_000_000  # 2 GB, as SOFA stores them
_MOST_TURNED_DEG = 15  # people sit up to 10 degrees askew while they are measured
_MOST_ON_WRONG_SIDE = 0.02
_AHEAD, _UP = [1.0, 0, 0], [0, 0, 1.0]
_netcdf_lock = threading.Lock()  # the library under SOFA files crashes when two threads use it


def load_head(head: PathLike = "kemar", mirrored: bool = False) -> Head:
    """Load a head's impulse responses, and check that its interaural cues follow its labels.

    Parameters
    ----------
    head : str or path, default "kemar"
        The embedded `kemar`, a fetched head by name, or a SOFA file whose first receiver is the left ear. With
        `:smoothed=32` at the end, each log-magnitude spectrum keeps only that many cosine coefficients, and its ITD.
    mirrored : bool, default False
        Declares that the file's azimuths run clockwise, as does a path that ends in `:mirrored`.

    Returns
    -------
    Head
        It has a `name`, its file's `sha256`, and the measured `directions` as unit vectors. Its methods give
        `impulse_responses` and `interaural_cues` (ITDs in µs and ILDs in dB) for any azimuths in degrees.

    Raises
    ------
    InputError
        If the file is missing, unreadable or over 2 GB, or its cues show it to be mirrored, turned or mislabelled.

    Examples
    --------
    >>> itd_us, ild_db = ew.load_head("kemar").interaural_cues([0, 30], low_hz=200, high_hz=1000)
    >>> itd_us.round(-2).tolist()
    [0.0, 400.0]
    """
    if smoothing := re.fullmatch(r"(.+):smoothed=([^:/]*)((?::mirrored)?)", str(head)):
        if not smoothing[2].isdecimal() or not 1 <= int(smoothing[2]) <= 2048:
            raise InputError(f"In '{head}', smoothed must be a whole number of coefficients from 1 to 2,048.")
        return _smoothed(load_head(smoothing[1] + smoothing[3], mirrored), int(smoothing[2]))
    name = location = str(head)
    if name == "kemar":
        location = str(shipped("acoustics", "embedded", "MIT_KEMAR_normal_pinna.sofa"))
    elif name in PUBLIC_HEADS:
        require(name)
        location = location_of(name)
    path = Path(location.removesuffix(MIRRORED))
    if not path.is_file():
        if path.suffix:
            raise InputError(f"There is no SOFA file '{path}'.")
        raise unknown_name("head", name, ["kemar", *PUBLIC_HEADS, "or the path of a SOFA file"])
    label = path.stem if name == location else name
    with _netcdf_lock:
        return _checked_head(path, file_version(path), label, mirrored or location.endswith(MIRRORED))


_smoothed = lru_cache(maxsize=128)(Head.smoothed)


@lru_cache(maxsize=64)
def _checked_head(path: Path, _version: object, name: str, mirrored: bool) -> Head:
    head = _read(path, name).mirrored() if mirrored else _read(path, name)
    directions, itd, ild = head.measured_cues()
    side = directions[:, 1]
    lateral = np.abs(side) > min(0.4, np.abs(side).max() / 2) + 0.01
    if not lateral.any():
        raise InputError(f"'{path}' has no measurement off the median plane, so it cannot serve as a head.")
    itd_agrees, ild_agrees = ((cue * side)[lateral] > 0 for cue in (itd, ild))
    if max(itd_agrees.mean(), ild_agrees.mean()) < 0.1 and itd.any() and ild.any():
        fix = "do not declare it mirrored" if mirrored else f"if its azimuths run clockwise, pass '{path}{MIRRORED}'"
        raise InputError(f"In '{path}' sounds labelled left are earlier and louder in the right ear; {fix}.")
    # The ITD grows along the axis through the ears. What else a linear fit needs is a turn, a tilt or a lagging ear.
    terms = np.column_stack([side, directions[:, [0, 2]], np.ones(len(side))])
    weights = np.linalg.lstsq(terms, itd, rcond=1e-3)[0]
    turned_deg = np.degrees(np.arctan2(np.abs(terms[:, 1:] @ weights[1:]).max(), weights[0]))
    wrong_side = np.mean(~itd_agrees & ~ild_agrees)
    if min(itd_agrees.mean(), ild_agrees.mean()) > 0.5 and turned_deg > _MOST_TURNED_DEG:
        fault = f"its ITD is zero {turned_deg:.0f} degrees off the median plane, as if it were turned or one ear lagged"
    elif min(itd_agrees.mean(), ild_agrees.mean()) < 0.75 or wrong_side > _MOST_ON_WRONG_SIDE:
        fault = f"{np.mean(~itd_agrees | ~ild_agrees):.0%} of sounds from a side are not earlier and louder on it"
    else:
        return head
    raise InputError(
        f"In '{path}' the interaural cues do not follow the labelled directions: {fault}; "
        "check its SourcePosition, ListenerView and Data.Delay."
    )


def _read(path: Path, name: str) -> Head:
    import netCDF4

    try:
        with netCDF4.Dataset(path.resolve()) as file:
            if "Data.IR" not in file.variables:
                raise ValueError("it has no Data.IR")
            if any(each.size > MAX_SAMPLES for each in file.variables.values()):
                raise ValueError("it is larger than the limit of 2 GB for a head")
            responses = _values(file["Data.IR"], "MERN").astype(np.float32)
            rates = np.unique(_values(file["Data.SamplingRate"], "M"))
            delays = _values(file["Data.Delay"], "MER") if "Data.Delay" in file.variables else 0.0
            # Each emitter of each measurement is one direction.
            delays = np.broadcast_to(delays, responses.shape[:3]).reshape(-1, responses.shape[2])
            positions = np.broadcast_to(_seen_from_listener(file), (*responses.shape[:2], 3)).reshape(-1, 3)
        responses, distances = responses.reshape(-1, *responses.shape[2:]), np.linalg.norm(positions, axis=1)
        if responses.shape[1] != 2 or len(responses) < 3:
            raise ValueError(f"its responses have shape {responses.shape}, not [directions, 2 ears, taps]")
        if len(rates) > 1 or not 8000 <= rates[0] <= 768_000 or np.abs(delays).max() > rates[0]:
            raise ValueError("it needs one sampling rate, from 8 to 768 kHz, and delays of at most a second")
        if not responses.any(axis=-1).all():
            raise ValueError("it has silent responses")
        if not distances.all():
            raise ValueError("its SourcePosition and EmitterPosition put a source at the ListenerPosition")
    except (OSError, RuntimeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read '{path}' as a SOFA file of impulse responses: {error}.") from None
    directions = positions / distances[:, None]
    # A direction measured at several distances is taken at the farthest.
    far_first = np.argsort(-distances.round(2), kind="stable")
    keep = np.sort(far_first[np.unique(directions[far_first].round(4) + 0.0, axis=0, return_index=True)[1]])
    return Head(name, sha256(path), float(rates[0]), directions[keep], responses[keep], delays[keep] / rates[0])


def _values(variable: Any, axes: str) -> np.ndarray:
    """A variable over the named axes, of length 1 where it is constant.

    SOFA's axes are Measurements, Emitters, Receivers, N samples and Coordinates, in an order that varies.
    """
    kept = [axis for axis, size in zip(variable.dimensions, variable.shape, strict=True) if size != 1]
    if not set(kept) <= set(axes):
        raise ValueError(f"its {variable.name} runs over {', '.join(kept)}, and not over {', '.join(axes)}")
    values = np.ma.filled(variable[:].astype(float), np.nan).squeeze()
    if not np.isfinite(values).all():
        raise ValueError(f"its {variable.name} holds missing or infinite values")
    order = [*kept, *(axis for axis in axes if axis not in kept)]
    return values.reshape(values.shape + (1,) * (len(axes) - len(kept))).transpose([order.index(a) for a in axes])


def _seen_from_listener(file: Any) -> np.ndarray:
    """`[measurements, emitters, 3]` as ahead, right, up. Sets move the source or its emitter, or turn the listener."""
    # Some files give directions alone, at a radius of 0. A tiny one keeps them, unless a true distance is added.
    source, emitter = _cartesian(file, "SourcePosition", 1e-6), _cartesian(file, "EmitterPosition", 1e-12)
    if emitter.any():
        source = source + (emitter[..., None, :] @ _axes(file, "Source"))[..., 0, :]
    relative = source - _cartesian(file, "ListenerPosition", 0)
    return (_axes(file, "Listener") @ relative[..., None])[..., 0] * [1, -1, 1]


def _axes(file: Any, owner: str) -> np.ndarray:
    """`[..., 3, 3]`: the source's or the listener's own ahead, left and up, as unit rows."""
    ahead = _cartesian(file, f"{owner}View", 1, _AHEAD)
    left = np.cross(_cartesian(file, f"{owner}Up", 1, _UP), ahead)
    left = left if left.any() else np.cross(_UP, ahead)
    if not left.any(axis=-1).all():
        raise ValueError(f"its {owner}View and {owner}Up do not tell which way it faces")
    axes = np.stack(np.broadcast_arrays(ahead, left, np.cross(ahead, left)), axis=-2)
    return axes / np.linalg.norm(axes, axis=-1, keepdims=True)


def _cartesian(file: Any, name: str, for_no_radius: float, default: Any = (0.0, 0, 0)) -> np.ndarray:
    """`[measurements, emitters, 3]` in SOFA's frame: ahead, left, up."""
    if name not in file.variables:
        return np.reshape(default, (1, 1, 3))
    values = _values(file[name], "MEC")
    # An Up has its View's coordinates, but writers often leave it at the Cartesian default.
    typed = file[name] if hasattr(file[name], "Type") else file.variables.get(name.replace("Up", "View"))
    kind = str(getattr(typed, "Type", "cartesian")).strip().lower()
    if kind == "cartesian" or (name.endswith("Up") and (values == _UP).all()):
        return values
    if kind != "spherical":
        raise ValueError(f"its {name} is in '{kind}' coordinates, and not Cartesian or spherical ones")
    angles = np.degrees(values) if "rad" in str(getattr(typed, "Units", "")).lower() else values
    radius = np.where(values[..., 2:], values[..., 2:], for_no_radius)
    return space.Directions(angles[..., 0], angles[..., 1]).vectors * radius
