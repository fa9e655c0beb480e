"""The official scores of DCASE 2019, and class-aware ones, from counts that add up over recordings."""

import itertools
import math
from collections.abc import Callable, Mapping

import numpy as np

from earwitness.seld import grid

TOLERANCE_DEG = 20
_MOST_ORDERS = 300_000
_RECORDINGS_AT_ONCE = 25

Counts = dict[str, np.ndarray]


def count(references: list[np.ndarray], predictions: list[np.ndarray], frames: int, classes: int) -> Counts:
    """Each count for each recording, from its rows."""
    parts = []
    for first in range(0, len(references), _RECORDINGS_AT_ONCE):
        some = slice(first, first + _RECORDINGS_AT_ONCE)
        shape = (len(references[some]), -(-frames // grid.FRAME_RATE), classes)
        sides = [_end_to_end(each[some], frames, shape[1]) for each in (references, predictions)]
        parts.append(_official(sides, shape, frames) | _class_aware(sides, shape))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def scores(counts: Mapping[str, np.ndarray]) -> dict[str, float | None]:
    """Counts are pooled before dividing. What would be divided by zero is None."""
    total = {name: float(values.sum()) for name, values in counts.items()}

    def ratio(top: float, bottom: float) -> float | None:
        return top / bottom if bottom else None

    error_rate = ratio(total["errors"], total["references"])
    f_score = ratio(2 * total["hits"], total["references"] + total["detections"])
    doa_error, recall = ratio(total["distance_deg"], total["directions"]), total["agreeing_frames"] / total["frames"]
    seld_score = None
    if error_rate is not None and f_score is not None and doa_error is not None:
        seld_score = (error_rate + 1 - f_score + doa_error / 180 + 1 - recall) / 4
    return {
        "error_rate": error_rate,
        "f_score": f_score,
        "doa_error_deg": doa_error,
        "frame_recall": recall,
        "seld_score": seld_score,
        "error_rate_20": ratio(total["errors_20"], total["references_20"]),
        "f_score_20": ratio(2 * total["hits_20"], total["references_20"] + total["detections_20"]),
        "localisation_error_deg": ratio(total["matched_distance_deg"], total["matched"]),
        "localisation_recall": ratio(total["matched"], total["references_20"]),
    }


def _end_to_end(recordings: list[np.ndarray], frames: int, blocks: int) -> np.ndarray:
    """All rows on one time line, on which each recording takes a whole number of blocks."""
    length = blocks * grid.FRAME_RATE
    offsets = np.repeat(np.arange(len(recordings)) * length, [len(rows) for rows in recordings])
    rows = np.concatenate(recordings, dtype=float)
    kept = rows[:, 0] < frames
    rows[:, 0] += offsets
    return rows[kept]


def _detection_counts(references: np.ndarray, detections: np.ndarray, hits: np.ndarray) -> Counts:
    """From `[recordings, blocks, classes]`. Substitutions, deletions and insertions sum to the larger side."""
    errors = np.maximum((references - hits).sum(axis=2), (detections - hits).sum(axis=2))
    parts = {"references": references, "detections": detections, "hits": hits}
    return {"errors": errors.sum(axis=1)} | {name: each.sum(axis=(1, 2)) for name, each in parts.items()}


def _official(sides: list[np.ndarray], shape: tuple[int, int, int], frames: int) -> Counts:
    recordings, blocks, classes = shape
    length = blocks * grid.FRAME_RATE
    active, times, cells = [], [], []
    for rows in sides:
        slots = rows[:, 0].astype(int) * classes + rows[:, 1].astype(int)
        slots, cell = np.divmod(_distinct(slots * grid.CELLS + grid.cell_of(rows[:, 2], rows[:, 3])), grid.CELLS)
        frame, kind = np.divmod(slots, classes)
        counted = frame % grid.FRAME_RATE < grid.FRAME_RATE - 1  # the official program skips each block's last frame
        active.append(_tally(frame[counted] // grid.FRAME_RATE * classes + kind[counted], shape).clip(0, 1))
        times.append(frame)
        cells.append(cell)
    sources = [_tally(frame, (recordings, length))[:, :frames] for frame in times]
    matched, distance = _matches(times, lambda a, b: grid.DISTANCES_DEG[cells[0][a], cells[1][b]])
    return _detection_counts(active[0], active[1], active[0] & active[1]) | {
        "distance_deg": np.bincount(times[0][matched] // length, distance, recordings),
        "directions": sources[1].sum(axis=1),
        "agreeing_frames": (sources[0] == sources[1]).sum(axis=1),
        "frames": np.full(recordings, frames),
    }


def _class_aware(sides: list[np.ndarray], shape: tuple[int, int, int]) -> Counts:
    recordings, blocks, classes = shape
    slots, directions, vectors = [], [], []
    for rows in sides:
        angles, direction = np.unique(rows[:, 2] + 1j * rows[:, 3], return_inverse=True)
        slot, kinds = rows[:, 0].astype(int) * classes + rows[:, 1].astype(int), max(len(angles), 1)
        slot, direction = np.divmod(_distinct(slot * kinds + direction), kinds)
        slots.append(slot)
        directions.append(direction)
        vectors.append(grid.vectors(angles.real, angles.imag)[direction])
    matched, distance = _matches(slots, lambda a, b: grid.distance_deg(vectors[0][a], vectors[1][b]))

    def class_block(slot: np.ndarray) -> np.ndarray:
        return slot // (classes * grid.FRAME_RATE) * classes + slot % classes

    # A source is one class at one true direction, within one block.
    kinds = directions[0].max(initial=0) + 1
    sources, source = np.unique(class_block(slots[0]) * kinds + directions[0], return_inverse=True)
    times_matched = np.bincount(source[matched], minlength=len(sources))
    found = times_matched > 0
    error = np.bincount(source[matched], distance, len(sources))[found] / times_matched[found]
    home = sources[found] // kinds
    detections = _tally(home, shape)
    predicted, at_once = np.unique(slots[1], return_counts=True)
    np.maximum.at(detections.reshape(-1), class_block(predicted), at_once)
    hits = _tally(home[error <= TOLERANCE_DEG + 1e-6], shape)
    counts = _detection_counts(_tally(sources // kinds, shape), detections, hits)
    return {f"{name}_20": each for name, each in counts.items()} | {
        "matched": np.bincount(home // (blocks * classes), minlength=recordings),
        "matched_distance_deg": np.bincount(home // (blocks * classes), error, recordings),
    }


def _distinct(keys: np.ndarray) -> np.ndarray:
    """Sorting is several times as fast here as the hashing in `np.unique`."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def _tally(indices: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.bincount(indices, minlength=math.prod(shape)).reshape(shape)


def _matches(
    groups: list[np.ndarray], distance: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Within each sorted group, the pairing of least total distance: the references paired, and their distances."""
    found = [np.unique(each, return_index=True, return_counts=True) for each in groups]
    _, *shared = np.intersect1d(found[0][0], found[1][0], assume_unique=True, return_indices=True)
    (first_a, size_a), (first_b, size_b) = ((f[1][i], f[2][i]) for f, i in zip(found, shared, strict=True))
    widest = size_b.max(initial=0) + 1
    sizes = size_a * widest + size_b
    matched, distances = [np.empty(0, int)], [np.empty(0)]
    for size in _distinct(sizes):
        members = sizes == size
        a, b = first_a[members, None] + np.arange(size // widest), first_b[members, None] + np.arange(size % widest)
        costs, each = distance(a[:, :, None], b[:, None]), np.arange(len(a))[:, None]
        rows, columns = _assign(costs)
        matched.append(a[each, rows].ravel())
        distances.append(costs[each, rows, columns].ravel())
    return np.concatenate(matched), np.concatenate(distances)


def _assign(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Hungarian method's answer for each of a stack of matrices.

    Trying every order at once is quicker than importing scipy, unless the matrices are large.
    """
    matrices, rows, columns = costs.shape
    if rows > columns:
        return _assign(costs.swapaxes(1, 2))[::-1]
    if math.perm(columns, rows) * max(matrices, 50) > _MOST_ORDERS:
        from scipy.optimize import linear_sum_assignment

        return np.arange(rows), np.array([linear_sum_assignment(each)[1] for each in costs])
    orders = np.array(list(itertools.permutations(range(columns), rows)))
    return np.arange(rows), orders[costs[:, np.arange(rows), orders].sum(axis=2).argmin(axis=1)]
