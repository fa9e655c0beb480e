"""Any function or torch module as a listener, tried out before it sits an experiment."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from earwitness import space
from earwitness._io.errors import InputError, unknown_name
from earwitness._io.plugins import where_it_failed
from earwitness.acoustics.renderer import Renderer
from earwitness.acoustics.scene import LONGEST_S, PINK, Scene, Source
from earwitness.acoustics.signals import fitted_to
from earwitness.listeners.hearing import hear
from earwitness.listeners.protocol import Ability, Listener, Model, Percept
from earwitness.listeners.readout import strongest_directions

_GIVES: dict[str, tuple[Ability, ...]] = {
    "azimuth_deg": ("azimuth",),
    "direction_scores": ("azimuth", "directions"),
    "category_scores": ("categories",),
    "features": ("features",),
}
_TRIAL_AZIMUTHS_DEG = (-60, -45, -30, 30, 45, 60, 0)


class FunctionListener(Listener):
    def __init__(
        self,
        function: Callable,
        name: str,
        sampling_rate: int,
        grid_deg: np.ndarray,
        categories: tuple[str, ...],
        sign: int,
    ) -> None:
        self.function, self.name, self.sampling_rate, self.categories = (function, name, sampling_rate, categories)
        self._sign, self._order = sign, np.argsort(grid_deg)
        self.azimuths_deg = grid_deg[self._order]
        torch = sys.modules.get("torch")
        self._torch = torch if torch and isinstance(function, torch.nn.Module) else None
        try:
            self._takes_seeds = "seeds" in inspect.signature(getattr(function, "forward", function)).parameters
        except (TypeError, ValueError):
            self._takes_seeds = False

    def hear(self, audio: np.ndarray, seeds: np.ndarray) -> Percept:
        try:
            parts = {name: _as_array(values) for name, values in self._named(self._call(audio, seeds)).items()}
        except InputError:
            raise
        except Exception as error:
            advice = "" if self.window_s else "; if it takes one length only, pass window_s"
            raise InputError(
                f"The model '{self.name}', given float32 audio of shape {list(audio.shape)} (batch, ears, samples), "
                f"failed with {where_it_failed(error)}{advice}."
            ) from error
        if "azimuth_deg" in parts and parts["azimuth_deg"].shape == (len(audio), 1):
            parts["azimuth_deg"] = parts["azimuth_deg"][:, 0]
        for name, values in parts.items():
            self._check(name, values, len(audio))
        if "direction_scores" in parts:
            parts["direction_scores"] = parts["direction_scores"][:, self._order]
        if "azimuth_deg" in parts:
            parts["azimuth_deg"] = space.wrap(self._sign * parts["azimuth_deg"])
        return Percept(**parts)

    def _call(self, audio: np.ndarray, seeds: np.ndarray) -> Any:
        audio = fitted_to(audio, round(self.window_s * self.sampling_rate)) if self.window_s else audio
        options = {"seeds": seeds} if self._takes_seeds else {}
        if not self._torch:
            return self.function(audio.copy(), **options)
        module: Any = self.function
        was_training, sound = module.training, self._torch.from_numpy(audio.copy())
        like = next((weight for weight in module.parameters() if weight.is_floating_point()), sound)
        try:
            with self._torch.no_grad():
                return module.eval()(sound.to(like), **options)
        finally:
            module.train(was_training)

    def _named(self, output: Any) -> Mapping[str, Any]:
        if isinstance(output, Mapping):
            for name in set(output) - set(_GIVES):
                raise unknown_name(f"output of the model '{self.name}'", name, _GIVES)
            return output
        place = "direction_scores" if len(self.azimuths_deg) else "azimuth_deg"
        if isinstance(output, tuple) and len(output) == 2 and self.categories:
            return {place: output[0], "category_scores": output[1]}
        if self.categories and len(self.azimuths_deg):
            raise InputError(f"The model '{self.name}' has azimuths and categories, so it must return both, as a pair.")
        return {"category_scores" if self.categories else place: output}

    def _check(self, name: str, values: np.ndarray, batch: int) -> None:
        widths = {"direction_scores": len(self.azimuths_deg), "category_scores": len(self.categories)}
        shape = (batch,) if name == "azimuth_deg" else (batch, widths.get(name, values.shape[-1] if values.ndim else 1))
        if values.shape != shape:
            advice = "if these are scores, pass their azimuths_deg or categories to make_model"
            raise InputError(
                f"The model '{self.name}' returned {name} of shape {list(values.shape)} for {batch} sounds, "
                f"where {list(shape)} is needed{f'; {advice}' if not widths.get(name) else ''}."
            )
        if not np.isfinite(values).all():
            raise InputError(
                f"The model '{self.name}' returned NaN or infinite {name}; look for a log of, or division by, zero."
            )


def _as_array(values: Any) -> np.ndarray:
    if values is None:
        raise TypeError("it returned None")
    return np.asarray(values.detach().cpu().double() if hasattr(values, "detach") else values, dtype=float)


def _try_out(listener: FunctionListener, check_sides: bool) -> None:
    """Find what a listener can do, and refuse it if it has its sides swapped or answers in radians."""
    renderer, count = Renderer(listener.sampling_rate), len(_TRIAL_AZIMUTHS_DEG)
    seeds = np.arange(count)[:, None] * [1, 0]
    for duration_s in (0.25, 1.0):
        scenes = [Scene((Source(PINK, azimuth, duration_s),)) for azimuth in _TRIAL_AZIMUTHS_DEG]
        percept = hear(listener, np.stack([renderer.render(s, n) for n, s in enumerate(scenes)]), seeds)
    listener.abilities = frozenset(ability for name in percept.parts() for ability in _GIVES[name])
    if "azimuth" not in listener.abilities or not check_sides:
        return
    heard = percept.azimuth_deg
    if heard is None:
        heard = strongest_directions(percept.parts()["direction_scores"], np.ones(count, int), listener)[:, 0]
    lateral = space.mirror_to_front(heard)
    left, right = lateral[:3], lateral[3:6]
    if left.min() > 0 > right.max() and left.mean() - right.mean() > 0.5:
        raise InputError(
            f"The model '{listener.name}' has its sides swapped: it puts sounds from the right at {right.mean():.0f} "
            "degrees. The left ear comes first and azimuths are positive to the right; if it counts to the left, "
            "pass positive='left' to make_model."
        )
    if np.abs(heard).max() <= np.pi and left.max() < -0.3 and right.min() > 0.3:
        raise InputError(f"The model '{listener.name}' seems to answer in radians; return degrees.")


def make_model(
    function: Callable | Sequence[Callable],
    sampling_rate: int,
    *,
    azimuths_deg: ArrayLike | None = None,
    categories: Sequence[str] = (),
    positive: Literal["right", "left"] = "right",
    full_circle: bool | None = None,
    window_s: float | None = None,
    name: str = "model",
    check_sides: bool = True,
) -> Model:
    """Make a model of a function or `torch.nn.Module`, or of several that were trained independently.

    It receives float32 `[batch, 2, samples]` in pascals, left ear first (a tensor, if it is a module), and
    `seeds` if it has such a parameter. It returns azimuths in degrees `[batch]`; or scores `[batch, n]` over
    `azimuths_deg` or over `categories`; or a pair of the two; or a dict with any of `azimuth_deg`,
    `direction_scores`, `category_scores` and `features`.

    Parameters
    ----------
    function : callable, or a sequence of them
    sampling_rate : int
        The rate of the audio that it takes, in Hz.
    azimuths_deg : array_like, optional
        The directions that its scores stand for, in degrees.
    categories : sequence of str
        The categories that its scores stand for.
    positive : {"right", "left"}
        The side on which its own azimuths are positive.
    full_circle : bool, optional
        Whether it can answer behind; by default, whether `azimuths_deg` goes all around.
    window_s : float, optional
        The one length of sound that it takes, in seconds. Shorter sounds are padded, and longer ones windowed.
    name : str, default "model"
    check_sides : bool, default True
        Turn off for a model that is meant to hear the sides wrongly.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If, tried on a few noises, it fails, returns a wrong shape or NaN, swaps the sides or answers in radians.

    Examples
    --------
    >>> def by_level(audio):
    ...     left, right = audio.std(axis=-1).T
    ...     return 100 * np.log10(right / left)
    >>> sorted(ew.make_model(by_level, 16_000).listeners[0].abilities)
    ['azimuth']
    """
    functions = [function] if callable(function) else list(function) if isinstance(function, Sequence) else []
    if not functions or not all(map(callable, functions)):
        raise InputError(f"make_model needs a function or a torch module, but got {type(function).__name__}.")
    if len(set(map(id, functions))) < len(functions):
        raise InputError("The same network is listed twice, and copies cannot count as independent networks.")
    rate = Renderer(sampling_rate).sampling_rate
    if window_s is not None and not 0.001 <= window_s <= LONGEST_S:
        raise InputError(f"window_s must be from 0.001 to {LONGEST_S:g} seconds, but got {window_s}.")
    if positive not in ("right", "left"):
        raise unknown_name("side for positive", positive, ["right", "left"])
    sign = 1 if positive == "right" else -1
    grid = space.wrap(sign * np.ravel([] if azimuths_deg is None else azimuths_deg)).round(9)
    if len(np.unique(grid)) < len(grid) or 0 < len(grid) < 3:
        raise InputError("azimuths_deg needs three or more different directions (-180 and 180 are the same).")
    listeners = []
    for number, each in enumerate(functions, 1):
        label = name if len(functions) == 1 else f"{name}{number}"
        listener = FunctionListener(
            each, label, rate, grid, tuple(c.lower().replace(" ", "_") for c in categories), sign
        )
        listener.full_circle = bool(len(grid) and np.ptp(grid) > 270) if full_circle is None else full_circle
        listener.window_s = window_s
        _try_out(listener, check_sides)
        listeners.append(listener)
    return Model(name, tuple(listeners))
