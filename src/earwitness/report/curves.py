"""Figures of measures against conditions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from mizani.breaks import breaks_log

from earwitness.report import style
from earwitness.report.wording import natural_order
from earwitness.tasks.answer import NULL_LISTENERS
from earwitness.tasks.measures import Panel
from earwitness.tasks.trial_table import HUMAN, label

MOST_LISTENERS_DRAWN = 200
MOST_CELLS_DRAWN = 24
MOST_CONTRASTS_DRAWN = 12


def _nulls_in_view(curves: pd.DataFrame, low: float, high: float) -> pd.DataFrame:
    """A null listener is drawn only if some of it falls within the range of the others."""
    seen = curves["mean"].between(low, high).groupby(curves["observer"]).transform("any")
    return curves[~curves["observer"].isin(NULL_LISTENERS) | seen]


def curve_plot(
    curves: pd.DataFrame, singles: pd.DataFrame, fitted: pd.DataFrame, panel: Panel, models: Sequence[str]
) -> p9.ggplot:
    """Means with their 95% intervals, over thin lines or dots for each listener and network.

    Where there are `fitted` curves, those are the lines.
    """
    cells = sorted(set(curves["cell"]), key=natural_order)[:MOST_CELLS_DRAWN]
    curves, singles, fitted = (each[each["cell"].isin(cells)] for each in (curves, singles, fitted))
    if is_one_figure_a_cell(curves):
        factors = {cell.partition("=")[0] for cell in cells if cell.count("=") == 1}
        prefix = f"{factors.pop()}=" if len(factors) == 1 else ""
        curves = curves.sort_values("cell", key=lambda each: each.map(cells.index), kind="stable")
        curves, singles = (t.assign(condition=t["cell"].str.removeprefix(prefix), cell="") for t in (curves, singles))
        cells, panel = [""], replace(panel, x_label=prefix[:-1] or panel.x_label)
    if len(fitted):
        singles, fitted = (
            fitted,
            fitted[fitted["observer"].isin(curves["observer"]) & ~fitted["observer"].isin(NULL_LISTENERS)],
        )
        fitted = fitted.groupby(["observer", "cell", "condition"], as_index=False, sort=False).agg(
            mean=("value", "mean")
        )
    who = singles.groupby("observer")["listener"]
    singles = singles[
        (who.transform("nunique") > 1) & (who.transform(lambda n: pd.factorize(n)[0]) < MOST_LISTENERS_DRAWN)
    ]
    real = pd.concat([curves.loc[~curves["observer"].isin(NULL_LISTENERS), "mean"], singles["value"]])
    # Axes start at zero, so that small differences do not look large; a logarithm has no such origin.
    lowest = real.min() if panel.measure.startswith("log_") else min(0, real.min())
    pad = 0.02 * ((real.max() - lowest) or 1)
    limits = (lowest - pad, real.max() + pad)
    curves = _nulls_in_view(curves, *limits)
    singles = singles[singles["observer"].isin(curves["observer"])]
    numeric = pd.to_numeric(curves["condition"], errors="coerce").notna().all()
    conditions, order = list(dict.fromkeys(curves["condition"])), list(dict.fromkeys(curves["observer"]))

    def placed(table: pd.DataFrame) -> pd.DataFrame:
        """Observers stand side by side where the conditions are names."""
        rank = (
            table["observer"]
            .map({name: index - (len(order) - 1) / 2 for index, name in enumerate(order)})
            .astype(float)
        )
        x = (
            table["condition"].astype(float)
            if numeric
            else table["condition"].map(conditions.index).astype(float) + rank * 0.6 / len(order)
        )
        strips = style.in_order(table["cell"].map(style.wrapped), [style.wrapped(cell) for cell in cells])
        return table.assign(x=x.astype(float), cell=strips, observer=style.in_order(table["observer"], order))

    curves, singles = placed(curves), placed(singles).assign(who=singles["observer"] + singles["listener"])
    plot = p9.ggplot(curves, p9.aes("x", "mean", color="observer"))
    joined = numeric and len(conditions) > 1
    if len(singles) and joined:
        lines = singles[singles.groupby(["who", "cell"], observed=True)["x"].transform("size") > 1]
        plot += p9.geom_line(p9.aes(y="value", group="who"), lines, size=0.3, alpha=0.25, show_legend=False)
    elif len(singles):
        plot += p9.geom_point(p9.aes(y="value"), singles, size=1.2, alpha=0.3, stroke=0, show_legend=False)
    if len(bars := curves.dropna(subset="ci_low")):
        plot += p9.geom_linerange(p9.aes(ymin="ci_low", ymax="ci_high"), bars, size=0.6, show_legend=False)
    if joined:
        plot += p9.geom_line(p9.aes(linetype="observer"), placed(fitted) if len(fitted) else None, size=0.8)
    plot += p9.geom_point(p9.aes(shape="observer"), size=1.9, stroke=0.5)
    plot += style.observer_scales(order, models, ("color", "shape", "linetype")[: 2 + joined])
    columns = min(3, len(cells))
    crowded = not numeric and sum(map(len, conditions)) > 45 / columns
    size = (4.3, 3.4) if len(cells) == 1 else (1 + 2.5 * columns, 1.2 + 2.1 * -(-len(cells) // columns))
    return (
        plot
        + _x_scale(conditions, curves["x"], numeric, panel.log_x)
        + (p9.facet_wrap("cell", ncol=columns) if cells != [""] else None)
        + (_in_own_units(*limits) if panel.measure.startswith("log_") else None)
        + p9.coord_cartesian(ylim=limits)
        + p9.labs(x=panel.x_label, y=panel.y_label)
        + style.theme(*size, axis_text_x=style.tick_labels(slanted=crowded))
    )


def is_one_figure_a_cell(curves: pd.DataFrame) -> bool:
    """Such figures, like thresholds, are drawn with the cells along the x-axis."""
    return set(curves["condition"]) == {"all"} and set(curves["cell"]) != {""}


def _in_own_units(low: float, high: float) -> Any:
    """An axis of natural logarithms, labelled with what they are logarithms of."""
    breaks = [each for each in breaks_log(6)((np.exp(low), np.exp(high))) if each > 0]
    return p9.scale_y_continuous(breaks=list(np.log(breaks)), labels=[f"{each:g}" for each in breaks])


def _x_scale(conditions: list[str], x: pd.Series, numeric: bool, logarithmic: bool) -> Any:
    if not numeric:
        labels = [text.replace("_", " ")[:30] for text in conditions]
        return p9.scale_x_continuous(breaks=list(range(len(labels))), labels=labels, limits=(-0.5, len(labels) - 0.5))
    values = np.unique(x)
    logarithmic = logarithmic and values[0] > 0
    gaps = np.diff(np.log(values) if logarithmic else values)
    breaks: dict[str, Any] = {}
    if len(values) > 1 and len(values) <= 9 and gaps.min() > gaps.sum() / 14:
        breaks = {"breaks": list(values), "labels": [label(round(each, 3)).replace("-", "−") for each in values]}
    elif values[0] == -90 and values[-1] == 90:
        breaks = {"breaks": list(range(-90, 91, 30))}
    return (p9.scale_x_log10 if logarithmic else p9.scale_x_continuous)(**breaks)


def criterion_plot(curves: pd.DataFrame, measures: pd.DataFrame, models: Sequence[str]) -> p9.ggplot:
    """Each model's hits against false marks over all criteria, with the listeners and its own criterion on it."""
    points = measures[measures["observer"].isin([HUMAN, *models]) & measures["condition"].isin(["2", "3"])]
    points = points.pivot_table("value", ["observer", "listener", "condition"], "measure").reset_index()
    curves = curves[curves["sources"].isin([2, 3])].assign(
        observer=curves["model"], condition=curves["sources"].astype(str)
    )
    points, curves = (each.assign(sources=each["condition"] + " sources") for each in (points, curves))
    order = [name for name in (HUMAN, *models) if name in set(points["observer"])]
    return (
        p9.ggplot(points, p9.aes("false_marks", "hit_share", color="observer"))
        + p9.geom_path(data=curves, size=0.8, show_legend=False)
        + p9.geom_point(p9.aes(shape="observer"), size=1.8, alpha=0.65, stroke=0)
        + p9.facet_wrap("sources")
        + style.observer_scales(order, models, ("color", "shape"))
        + p9.coord_cartesian(xlim=(0, max(6, points["false_marks"].max())), ylim=(0, 1))
        + p9.labs(x="False marks a trial", y="Share of true directions marked")
        + style.theme(7, 3.2)
    )


def item_plot(items: pd.DataFrame, models: Sequence[str]) -> p9.ggplot:
    items = items.assign(observer=items["model"])
    return (
        p9.ggplot(items, p9.aes("people", "model_share", color="observer", shape="observer"))
        + p9.geom_abline(color="#BBBBBB", size=0.4)
        + p9.geom_jitter(width=0.008, height=0.015, random_state=0, size=1.6, alpha=0.6, stroke=0)
        + style.observer_scales(list(items["observer"]), models, ("color", "shape"))
        + p9.coord_cartesian(xlim=(0, 1), ylim=(0, 1))
        + p9.labs(x="People's share correct on a sound", y="Networks' share correct on it")
        + style.theme()
    )


def listener_plot(listeners: pd.DataFrame, models: Sequence[str]) -> p9.ggplot:
    """Each listener's value of each contrast, beside each model's. Listeners are numbered, and never named."""
    table = listeners.assign(x=pd.factorize(listeners["listener"])[0] + 1)
    names = list(dict.fromkeys(table["contrast"]))[:MOST_CONTRASTS_DRAWN]
    table = table[table["contrast"].isin(names) & (table["x"] <= MOST_LISTENERS_DRAWN)]
    table["contrast"] = style.in_order(table["contrast"].map(lambda name: style.wrapped(name.replace("_", " "), 30)))
    people = table.drop_duplicates(["contrast", "x"]).assign(observer=HUMAN, value=table["human_effect"])
    both = pd.concat([people, table.assign(observer=table["model"], value=table["model_effect"])]).dropna(
        subset="value"
    )
    bars, columns, count = people.dropna(subset="ci_low"), min(3, len(names)), int(table["x"].max())
    return (
        p9.ggplot(both, p9.aes("x", "value", color="observer"))
        + p9.geom_hline(yintercept=0, size=0.3, color="#BBBBBB")
        + (p9.geom_linerange(p9.aes(ymin="ci_low", ymax="ci_high"), bars, show_legend=False) if len(bars) else None)
        + p9.geom_point(p9.aes(shape="observer"), size=1.7, stroke=0.3)
        + style.observer_scales(list(both["observer"]), models, ("color", "shape"))
        + p9.facet_wrap("contrast", ncol=columns, scales="free_y")
        + p9.scale_x_continuous(breaks=list(range(1, count + 1, -(-count // 8))), limits=(0.5, count + 0.5))
        + p9.labs(x="Listener", y="")
        + style.theme(1.2 + 2.4 * columns, 1 + 1.9 * -(-len(names) // columns))
    )


def contrast_plot(contrasts: pd.DataFrame, models: Sequence[str]) -> p9.ggplot:
    """Each difference from people, in margins, with the band inside which it counts as equivalent."""
    is_shared = contrasts.groupby("contrast")["experiment"].transform("nunique") > 1
    contrasts = contrasts.assign(contrast=(contrasts["experiment"] + ": ").where(is_shared, "") + contrasts["contrast"])
    names = list(dict.fromkeys(contrasts["contrast"]))[:40]
    contrasts = contrasts[contrasts["contrast"].isin(names)]
    offset = contrasts["model"].map(
        {name: (index - (len(models) - 1) / 2) * 0.6 / len(models) for index, name in enumerate(models)}
    )
    scaled = {name: contrasts[name] / contrasts["margin"] for name in ("difference", "ci_low", "ci_high")}
    table = contrasts.assign(**scaled, observer=contrasts["model"], y=-contrasts["contrast"].map(names.index) - offset)
    reach = float(np.clip(table[["ci_low", "ci_high"]].abs().max().max(), 2, 8))
    table["difference"] = table["difference"].clip(-reach, reach)
    return (
        p9.ggplot(table, p9.aes("difference", "y", color="observer"))
        + p9.annotate("rect", xmin=-1, xmax=1, ymin=-np.inf, ymax=np.inf, fill="#E8E8E8")
        + p9.geom_vline(xintercept=0, size=0.4, color="#777777")
        + p9.geom_segment(p9.aes(x="ci_low", xend="ci_high", yend="y"), size=0.7, show_legend=False)
        + p9.geom_point(p9.aes(shape="observer"), size=2)
        + style.observer_scales(list(table["observer"]), models, ("color", "shape"))
        + p9.scale_y_continuous(
            breaks=[-i for i in range(len(names))],
            labels=[style.wrapped(n, 44) for n in names],
            limits=(0.5 - len(names), 0.5),
        )
        + p9.coord_cartesian(xlim=(-reach, reach))
        + p9.labs(x="Model minus people, in margins", y="")
        + style.theme(7, 1.1 + len(names) * (0.2 + 0.06 * len(models)))
    )
