"""Confusion matrices, side by side."""

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9

from earwitness.report import style
from earwitness.report.wording import observer_label

_MOST_FACETS = 24
_KEY = (0, 0.05, 0.25, 0.5, 1)


def _ordered(labels: pd.Series) -> list[str]:
    names = list(dict.fromkeys(labels))
    try:
        return sorted(
            names, key=lambda text: (len(text.split()), [abs(float(text.split()[0])) if " " in text else float(text)])
        )
    except ValueError:
        return sorted(names)


def _layout_name(layout: str) -> str:
    places = layout.split()
    if len(places) > 3:
        return f"{len(places)} sources"
    return ", ".join(places).replace("-", "−")


def matrix_plot(counts: pd.DataFrame, matrix: str) -> p9.ggplot:
    """The share of each target's trials that got each response, a panel for each observer and cell."""
    cells = counts["cell"].map(lambda cell: f": {cell}" if cell else "")
    counts = counts.assign(panel=counts["observer"].map(observer_label) + cells)
    if presence := counts["matrix"].str.startswith("presence").all():
        counts = counts.assign(
            panel=counts["matrix"].str.removeprefix("presence of ")
            + ("" if counts["panel"].nunique() == 1 else ", " + counts["panel"])
        )
    counted = counts["count"].where((counts["response"] == "trials") | (matrix != "marks"))
    counts = counts.assign(
        share=counts["count"] / counted.groupby([counts["panel"], counts["target"]]).transform("sum")
    )
    counts = counts[(counts["response"] != "trials") | (matrix != "marks")]
    panels, targets = list(dict.fromkeys(counts["panel"]))[:_MOST_FACETS], _ordered(counts["target"])
    responses = _ordered(
        counts["response"] if presence or matrix == "marks" else pd.concat([counts["target"], counts["response"]])
    )
    responses = responses[::-1] if presence else responses
    every = pd.MultiIndex.from_product([panels, targets, responses], names=["panel", "target", "response"])
    table = counts.set_index(list(every.names))["share"].reindex(every, fill_value=0).reset_index()
    table = table.assign(
        x=table["response"].map(responses.index),
        y=table["target"].map(targets.index),
        panel=style.in_order(table["panel"].map(style.wrapped)),
        text=table["share"].map("{:.2f}".format),
        dark=table["share"] > 0.3,
        shade=np.sqrt(table["share"]),  # a square root keeps rare confusions visible
    )
    columns = min(5 if presence else 3, len(panels))
    height = (1.3 if presence else 2.7) * -(-len(panels) // columns) + 0.8 + 0.4 * (matrix == "kind")
    plot = p9.ggplot(table, p9.aes("x", "y")) + p9.geom_tile(p9.aes(fill="shade"))
    if len(responses) <= 6:
        plot += p9.geom_text(p9.aes(label="text", color="dark"), size=7, show_legend=False)
        plot += p9.scale_color_manual(values={False: "#222222", True: "white"})
    names = {"marks": ("Direction marked (°)", "Sources at (°)"), "azimuth": ("Response (°)", "Target (°)")}
    x_label, y_label = names.get(matrix, ("Response", "Target"))
    y_names = [_layout_name(each) for each in targets] if matrix == "marks" else targets
    return (
        plot
        + p9.facet_wrap("panel", ncol=columns)
        + p9.scale_fill_cmap(
            "Blues", limits=(0, 1), breaks=list(np.sqrt(_KEY)), labels=[f"{share:g}" for share in _KEY]
        )
        + p9.scale_x_continuous(**_ticks(responses, 10), expand=(0, 0))
        + p9.scale_y_continuous(**_ticks(y_names, 13), expand=(0, 0))
        + style.colour_bar()
        + p9.labs(x=x_label, y=y_label, fill="Share")
        + style.theme(
            1.7 + (1.3 if presence else 2.7) * columns,
            height,
            legend_position="right",
            legend_title=p9.element_text(size=8),
            legend_key_height=90,
            legend_key_width=8,
            axis_line=p9.element_blank(),
            panel_spacing=0.02,
            axis_text_x=style.tick_labels(slanted=matrix not in names),
        )
    )


def _ticks(names: list[str], most: int) -> dict[str, Any]:
    """Every n-th label, such that zero is among them."""
    step = -(-len(names) // most) if "0" in names else -(-len(names) // 30)
    places = np.arange(names.index("0") % step if "0" in names else 0, len(names), step)
    return {
        "breaks": list(places),
        "labels": [
            names[i].replace("-", "−").replace("_", " ")[:30] if "0" in names or "_" in names[i] else names[i][:30]
            for i in places
        ],
    }
