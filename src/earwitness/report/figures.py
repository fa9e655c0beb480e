"""Which figures a report has, with their captions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd
from plotnine import ggplot

from earwitness.analysis.result import Result
from earwitness.experiments.experiment import Experiment
from earwitness.report import curves, matrices, sphere
from earwitness.report.wording import rows
from earwitness.tasks.answer import NULL_LISTENERS
from earwitness.tasks.sphere import PointOnSphere
from earwitness.tasks.trial_table import HUMAN
from earwitness.trials.responses import PEER

_MATRIX_CAPTIONS = {
    "marks": "How often each direction was marked, for each layout of sources.",
    "presence": "For each category, how often it was named when present and when absent.",
    "lateral": "Answered against true lateral angle, in bins of 15°, pooled over listeners.",
    "polar": "Answered against true polar angle near the median plane, in bins of 15°, pooled over listeners: 0° is "
    "ahead, 90° above and 180° behind. Answers on the dashed line are mirrored from front to back.",
    "centroids": "The sphere from inside, with straight ahead in the middle. A line joins each target (+) to the "
    "centroid of its answers, whose size is their spread: the angle whose cosine is their mean cosine with it.",
}


@dataclass(frozen=True)
class Figure:
    """`experiment` is '' for the overview. A wide figure takes a row of the page to itself."""

    name: str
    experiment: str
    caption: str
    build: Callable[[], ggplot]
    wide: bool = False


def plan_figures(result: Result) -> list[Figure]:
    contrasts, models = result.contrasts, result.model_names
    tested = contrasts[contrasts["model"].isin(models) & contrasts["ci_low"].notna() & (contrasts["margin"] > 0)]
    caption = (
        "Each planned contrast, model minus people, with its 95% interval. It is equivalent if the whole interval lies "
        "in the grey band. A difference beyond the axis is drawn at its edge."
    )
    overview = (
        [Figure("contrasts", "", caption, partial(curves.contrast_plot, tested, models), True)] if len(tested) else []
    )
    return overview + [
        figure
        for experiment in result.experiments
        if result.reading or set(rows(result.curves, experiment=experiment.name)["observer"]) & set(models)
        for plan in (_curve_figures, _other_figures)
        for figure in plan(result, experiment)
    ]


def _curve_caption(y_label: str, means: pd.DataFrame, experiment: Experiment) -> str:
    parts = [f"{y_label}."]
    if means["n"].max() > 1:
        parts.append("Faint lines or dots are single listeners and networks; bars are 95% t intervals of the mean.")
    if means["n"].max() > curves.MOST_LISTENERS_DRAWN:
        parts.append(f"The first {curves.MOST_LISTENERS_DRAWN} listeners are drawn.")
    if means["cell"].nunique() > curves.MOST_CELLS_DRAWN:
        parts.append(f"The first {curves.MOST_CELLS_DRAWN} conditions are drawn; the tables have all.")
    if PEER in set(means["observer"]):
        parts.append("Stars are the published curve of one outside network.")
    if experiment.not_simulated and set(means["observer"]) != {HUMAN}:
        parts.append("Conditions that are not simulated show people alone.")
    return " ".join(parts)


def _simulated(table: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    return table[(table["observer"] == HUMAN) | ~table["cell"].isin(experiment.not_simulated)]


def _curve_figures(result: Result, experiment: Experiment) -> Iterator[Figure]:
    name = experiment.name
    for panel in experiment.panels:
        means, singles, fitted = (
            _simulated(rows(table, experiment=experiment.name, measure=panel.measure + suffix), experiment)
            for table, suffix in [(result.curves, ""), (result.measures, ""), (result.measures, "_fitted")]
        )
        if len(means) and not means["observer"].isin(NULL_LISTENERS).all():
            build = partial(curves.curve_plot, means, singles, fitted, panel, result.model_names)
            caption = _curve_caption(panel.y_label, means, experiment)
            caption += " Lines are fitted curves, and their mean." * bool(len(fitted))
            yield Figure(
                name or f"{experiment.name}_{panel.measure}",
                experiment.name,
                caption,
                build,
                means["cell"].nunique() > 1 and not curves.is_one_figure_a_cell(means),
            )
            name = ""  # the first figure alone takes the experiment's name


def _other_figures(result: Result, experiment: Experiment) -> Iterator[Figure]:
    name, models = experiment.name, result.model_names
    if len(criteria := rows(result.criterion_curves, experiment=name)):
        build = partial(curves.criterion_plot, criteria, rows(result.measures, experiment=name), models)
        caption = (
            "Lines follow a model through every marking criterion. Each dot is a listener, or a "
            "network at its own criterion."
        )
        yield Figure(f"{name}_criteria", name, caption, build, True)
    if len(items := rows(result.items, experiment=name)):
        finest = rows(items, attribute=items["attribute"].max())
        yield Figure(
            f"{name}_items",
            name,
            "The difficulty of each sound, slightly jittered.",
            partial(curves.item_plot, finest, models),
        )
    on_sphere = any(isinstance(answer, PointOnSphere) for answer in experiment.answers.values())
    listeners = rows(result.listeners, experiment=name)
    if len(listeners) and (on_sphere or listeners["ci_low"].notna().any()):
        caption = "Each listener's value of each contrast, with listeners numbered in the order of listeners.csv."
        caption += " Bars are 95% intervals from that listener's trials." * bool(listeners["ci_low"].notna().any())
        caption += " A model's differ where it had each listener's ears or head." * bool(models)
        if listeners["contrast"].nunique() > curves.MOST_CONTRASTS_DRAWN:
            caption += f" The first {curves.MOST_CONTRASTS_DRAWN} contrasts are drawn."
        yield Figure(f"{name}_listeners", name, caption, partial(curves.listener_plot, listeners, models), True)
    counts = _simulated(rows(result.confusions, experiment=name), experiment)
    for matrix, part in counts.groupby(counts["matrix"].str.split().str[0], sort=False) if len(counts) else ():
        caption = _MATRIX_CAPTIONS.get(
            matrix, f"Confusions of {matrix}: each row is one target's responses, pooled over listeners."
        )
        if matrix in ("centroids", "lateral", "polar") and part["cell"].nunique() > sphere.MOST_CELLS_DRAWN:
            caption += f" The first {sphere.MOST_CELLS_DRAWN} conditions are drawn."
        if matrix == "centroids":
            yield Figure(f"{name}_map", name, caption, partial(sphere.map_plot, part, models), True)
            continue
        if matrix in ("lateral", "polar"):
            yield Figure(f"{name}_{matrix}", name, caption, partial(sphere.angle_plot, part, matrix, models), True)
            continue
        stem = name if matrix == counts["matrix"].iloc[0].split()[0] else f"{name}_{matrix}"
        yield Figure(f"{stem}_confusions", name, caption, partial(matrices.matrix_plot, part, matrix), True)
