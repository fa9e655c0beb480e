"""The look of every figure: Okabe and Ito's colours, with shapes and dashes so that colour never stands alone."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import pandas as pd
import plotnine as p9

from earwitness.report.wording import observer_label
from earwitness.tasks.trial_table import HUMAN
from earwitness.trials.responses import PEER

MODEL_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#56B4E9", "#785EF0")
_MODEL_SHAPES = ("s", "^", "D", "v", "P", "X", "p")
_FIXED = {
    HUMAN: ("#000000", "o", "solid"),
    PEER: ("#CC79A7", "*", "dashed"),
    "guesser": ("#8A8A8A", "x", "dotted"),
    "always_ahead": ("#8A8A8A", "+", "dashdot"),
    "marks_everything": ("#8A8A8A", "1", "dashed"),
}
# Users' text stays text: a dollar sign starts no formula. A fixed salt makes files repeatable.
RC = {"text.parse_math": False, "svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "earwitness"}


def theme(width: float = 4.3, height: float = 3.4, **changes: Any) -> p9.theme:
    look = p9.theme_classic(base_size=9, base_family="DejaVu Sans") + p9.theme(
        figure_size=(width, height),
        legend_position="top",
        legend_title=p9.element_blank(),
        legend_text=p9.element_text(size=7.5),
        legend_key_height=10,
        legend_box_spacing=0.005,
        axis_line=p9.element_line(size=0.6),
        axis_text=p9.element_text(color="#222222"),
        strip_background=p9.element_blank(),
        strip_text=p9.element_text(size=8.5),
    )
    look += p9.theme(**changes)
    look._rcParams.update(RC)
    return look


def colour_bar() -> p9.guides:
    """Drawn as rectangles, since browsers get the colours of a shaded SVG gradient wrong."""
    return p9.guides(fill=p9.guide_colorbar(display="rectangles", nbin=30))


def tick_labels(slanted: bool) -> p9.element_text:
    return p9.element_text(rotation=40, ha="right") if slanted else p9.element_text()


def wrapped(text: str, width: int = 26) -> str:
    return "\n".join(textwrap.wrap(text, width)[:4]) or " "


def in_order(values: pd.Series, order: Sequence[str] | None = None) -> pd.Categorical:
    return pd.Categorical(values, list(dict.fromkeys(values if order is None else order)))


def observer_scales(
    present: Sequence[str], models: Sequence[str], aesthetics: Sequence[str] = ("color", "shape", "linetype")
) -> list:
    """Scales on the column `observer`. A model looks the same in every figure of a report."""
    looks = dict(zip(models, zip(cycle(MODEL_COLOURS), cycle(_MODEL_SHAPES), cycle(["solid"])), strict=False)) | _FIXED
    names = list(dict.fromkeys(present))
    scales = {"color": p9.scale_color_manual, "shape": p9.scale_shape_manual, "linetype": p9.scale_linetype_manual}
    labels = [wrapped(observer_label(name)) for name in names]
    columns = 2 if sum(map(len, labels)) > 42 else len(names)
    return [
        *(
            scale(values={name: looks[name][index] for name in names}, breaks=names, labels=labels)
            for index, (aesthetic, scale) in enumerate(scales.items())
            if aesthetic in aesthetics
        ),
        p9.guides(**{aesthetic: p9.guide_legend(ncol=columns) for aesthetic in aesthetics}),
    ]
