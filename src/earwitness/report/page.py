"""The report as one self-contained HTML page."""

import base64
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from earwitness.experiments.battery import CLASSICS
from earwitness.probing.outcome import FROM_TABLE, Outcome
from earwitness.report import grids
from earwitness.report.findings import contrast_sentences, findings, joined
from earwitness.report.material import Material, rows
from earwitness.studies.published import PEER, PEER_CITATION
from earwitness.tasks.trial_table import HUMAN

if TYPE_CHECKING:
    from earwitness.report.figures import Figure

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("earwitness.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def _notes(material: Material, outcome: Outcome) -> Iterator[str]:
    """Where a model did not sit the experiment as people did."""
    if outcome.sounds:
        advice = " (`earwitness data fetch corpus` gives a larger one)" if outcome.sounds == "starter" else ""
        yield f"The natural sounds come from the eval split of the set '{outcome.sounds}'{advice}."
    for model, reason in outcome.skipped.items():
        yield f"{model} did not sit this experiment. {reason[0].upper()}{reason[1:].rstrip('.')}."
    for model, caveats in outcome.caveats.items():
        if caveats:
            yield f"A caveat for {model}: {'; '.join(caveats)}."
    if outcome.experiment.not_simulated and len(outcome.trials):
        yield (
            f"Not simulated: {joined(sorted(outcome.experiment.not_simulated))}. A model would hear the same audio in "
            "these as in another condition; a study file can say how they differ, or --where can select one."
        )


def _section(material: Material, outcome: Outcome) -> dict:
    experiment, people = outcome.experiment, material.people[outcome.experiment.name]
    count = rows(material.tables.curves, experiment=experiment.name, observer=HUMAN)["n"].max()
    if people is None:
        support = "There are no matching human trials, so the model stands alone and gets no verdict."
    elif people.are_individuals:
        support = f"The human data are single listeners' results (N = {count})."
    else:
        support = "Only the group's figures are known for people, which allows r and nrmse but no verdict."
    told_here = material.model_names if experiment.name in CLASSICS else []
    return {
        "experiment": experiment,
        "support": support,
        "sentences": [each for model in told_here for each in contrast_sentences(material, experiment.name, model)],
        "notes": list(_notes(material, outcome)),
        "grids": list(grids.for_experiment(material, experiment.name)),
    }


def _references(material: Material) -> list[str]:
    found = {}
    for outcome in material.outcomes:
        people = material.people[outcome.experiment.name]
        source = (
            f" Data: {people.source['origin']} (licence: {people.source['licence']})."
            if people and people.source
            else ""
        )
        found[outcome.experiment.citation] = outcome.experiment.citation + source
    peer = [PEER_CITATION] if len(rows(material.tables.curves, observer=PEER)) else []
    return sorted([*(text for text in found.values() if text), *peer])


def render_summary(material: Material) -> str:
    return _TEMPLATES.get_template("summary.html").render(
        findings=findings(material), overview=list(grids.overview(material))
    )


def render_page(material: Material, figures: Sequence["Figure"], folder: Path) -> str:
    return _TEMPLATES.get_template("page.html").render(
        material=material,
        subject=joined(material.model_names) if material.models else "",
        version=version("earwitness"),
        findings=findings(material),
        overview=list(grids.overview(material)),
        sections=[_section(material, outcome) for outcome in material.outcomes],
        figures=figures,
        images={each.name: base64.b64encode((folder / f"{each.name}.svg").read_bytes()).decode() for each in figures},
        references=_references(material),
        rendered=any(model.description != FROM_TABLE for model in material.models),
    )
