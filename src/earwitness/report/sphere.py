"""Figures of answers on the sphere."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from earwitness.report import style
from earwitness.report.wording import natural_order, observer_label
from earwitness.space import Directions

MOST_CELLS_DRAWN = 8
_GREY = "#C8C8C8"


def _in_panels(counts: pd.DataFrame) -> pd.DataFrame:
    cells = sorted(set(counts["cell"]), key=natural_order)[:MOST_CELLS_DRAWN]
    counts = counts[counts["cell"].isin(cells)]
    return counts.assign(
        panel=style.in_order(counts["observer"].map(observer_label).map(style.wrapped)),
        cell=style.in_order(counts["cell"].map(style.wrapped), [style.wrapped(cell) for cell in cells]),
    )


def _facets(table: pd.DataFrame, width: float, height: float, **look: Any) -> list:
    """A column for each observer, and a row for each condition."""
    rows, columns = table["cell"].nunique(), table["panel"].nunique()
    size, title = (0.9 + width * columns, 1 + height * rows), p9.element_text(size=8)
    facets = p9.facet_grid(None if set(table["cell"]) == {" "} else "cell", "panel")
    return [facets, style.theme(*size, legend_title=title, panel_spacing=0.015, **look)]


def angle_plot(counts: pd.DataFrame, angle: str, models: list[str]) -> p9.ggplot:
    """Answered against true lateral or polar angle."""
    table = _in_panels(counts).astype({"target": float, "response": float})
    table["share"] = table["count"] / table.groupby(["panel", "cell", "target"], observed=True)["count"].transform(
        "sum"
    )
    low, high, step = (-90, 270, 90) if angle == "polar" else (-90, 90, 45)
    ticks: dict = {"breaks": list(range(low, high + 1, step)), "limits": (low, high)}
    return (
        p9.ggplot(table, p9.aes("target", "response"))
        + p9.geom_abline(color=_GREY, size=0.4)
        + (p9.geom_abline(intercept=180, slope=-1, color=_GREY, size=0.4, linetype="dashed") if high > 90 else None)
        + p9.geom_point(p9.aes(size="share", color="observer"), stroke=0, alpha=0.8)
        + p9.scale_size_area(max_size=3.5 if high > 90 else 5.5, limits=(0, 1), breaks=[0.05, 0.25, 1])
        + style.observer_scales(list(table["observer"]), models, ("color",))
        + p9.guides(color="none")
        + p9.scale_x_continuous(**ticks)
        + p9.scale_y_continuous(**ticks)
        + p9.labs(x=f"True {angle} angle (°)", y=f"Answered {angle} angle (°)", size="Share of the target's trials")
        + _facets(table, 2.4, 2.4, aspect_ratio=1)
    )


def centroids(counts: pd.DataFrame) -> pd.DataFrame:
    """Each target's mean answer, and the spread: the angle whose cosine is the answers' mean cosine with it."""
    keys = [name for name in ("panel", "observer", "cell", "target") if name in counts]
    sums = counts.pivot_table("count", keys, "response", "sum", observed=True, sort=False).fillna(0).reset_index()
    mean = sums[["ahead", "right", "up"]].to_numpy() / sums[["trials"]].to_numpy()
    centre, true = Directions.from_vectors(mean), sums["target"].str.split(expand=True).astype(float)
    return sums[keys].assign(
        target_azimuth=true[0],
        target_elevation=true[1],
        azimuth=centre.azimuth_deg,
        elevation=centre.elevation_deg,
        spread=np.degrees(np.arccos(np.linalg.norm(mean, axis=1).clip(max=1))),
    )


def _projected(azimuth_deg: np.ndarray, elevation_deg: np.ndarray) -> dict[str, np.ndarray]:
    """Hammer's projection, which keeps areas."""
    half, height = np.radians(azimuth_deg) / 2, np.radians(elevation_deg)
    scale = np.sqrt(1 + np.cos(height) * np.cos(half))
    return {"x": 2 * np.cos(height) * np.sin(half) / scale, "y": np.sin(height) / scale}


def _graticule() -> pd.DataFrame:
    along = np.linspace(-1, 1, 61)
    lines = [(np.full(61, azimuth), 90 * along) for azimuth in range(-180, 181, 45)]
    lines += [(180 * along, np.full(61, elevation)) for elevation in range(-60, 61, 30)]
    return pd.concat(pd.DataFrame(_projected(*line)).assign(line=number) for number, line in enumerate(lines))


def _arcs(table: pd.DataFrame) -> pd.DataFrame:
    """The great circle from each target to its centroid, broken where it crosses the map's edge."""
    ends = [Directions(table[f"{side}azimuth"], table[f"{side}elevation"]).vectors for side in ("target_", "")]
    steps = np.linspace(0, 1, 25)[:, None]
    path = Directions.from_vectors(((1 - steps) * ends[0][:, None] + steps * ends[1][:, None]).reshape(-1, 3))
    starts = np.tile(steps[:, 0] == 0, len(table)) | (np.abs(np.diff(path.azimuth_deg, prepend=0)) > 180)
    arcs = table.loc[table.index.repeat(len(steps)), ["panel", "cell", "observer"]]
    arcs = arcs.assign(**_projected(path.azimuth_deg, path.elevation_deg), line=starts.cumsum())
    return arcs[arcs["line"].duplicated(keep=False)].dropna()


def map_plot(counts: pd.DataFrame, models: list[str]) -> p9.ggplot:
    table = centroids(_in_panels(counts))
    targets = table.assign(**_projected(table["target_azimuth"], table["target_elevation"]))
    marks = pd.DataFrame({"azimuth": [-90, 0, 90, -180, -180], "elevation": [-45, -45, -45, 30, 60]})
    marks = marks.assign(
        **_projected(marks["azimuth"], marks["elevation"]), text=["left", "front", "right", "30°", "60°"]
    )
    blank = dict.fromkeys(["axis_line", "axis_text", "axis_ticks", "axis_title"], p9.element_blank())
    return (
        p9.ggplot(table.assign(**_projected(table["azimuth"], table["elevation"])), p9.aes("x", "y"))
        + p9.geom_path(p9.aes(group="line"), _graticule(), color=_GREY, size=0.3)
        + p9.geom_text(p9.aes(label="text"), marks, size=7, color="#555555")
        + p9.geom_path(p9.aes(group="line", color="observer"), _arcs(table), size=0.4)
        + p9.geom_point(p9.aes(size="spread", color="observer"), stroke=0, alpha=0.55)
        + p9.geom_point(data=targets, shape="+", size=1.8, stroke=0.5, color="#B03030")
        + p9.scale_size_radius(range=(0.8, 7), limits=(0, 90), breaks=[10, 30, 60])
        + style.observer_scales(list(table["observer"]), models, ("color",))
        + p9.guides(color="none")
        + p9.labs(size="Spread (°)")
        + _facets(table, 3.6, 2.1, aspect_ratio=0.5, **blank)
    )
