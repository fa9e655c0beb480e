"""The report as one self-contained HTML page."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from earwitness.analysis.result import Result
from earwitness.experiments.battery import CLASSICS
from earwitness.experiments.experiment import Experiment
from earwitness.report import grids
from earwitness.report.findings import contrast_sentences, findings, joined
from earwitness.report.wording import rows
from earwitness.studies.published import PEER_CITATION
from earwitness.tasks.trial_table import HUMAN
from earwitness.trials.responses import FROM_TABLE, PEER, Responses, by_experiment

if TYPE_CHECKING:
    from earwitness.report.figures import Figure

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("earwitness.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def _notes(group: Sequence[Responses]) -> Iterator[str]:
    """Where a model did not sit the experiment as people did."""
    for sounds in {each.origin["sounds"] for each in group if "sounds" in each.origin}:
        advice = " (`earwitness data fetch corpus` gives a larger one)" if sounds == "starter" else ""
        yield f"The natural sounds come from the eval split of the set '{sounds}'{advice}."
    for each in group:
        if reason := each.skipped:
            yield f"{each.name} did not sit this experiment. {reason[0].upper()}{reason[1:].rstrip('.')}."
        if each.caveats:
            yield f"A caveat for {each.name}: {'; '.join(each.caveats)}."
    if (cells := group[0].experiment.not_simulated) and any(each.observer.role == "null" for each in group):
        yield (
            f"Not simulated: {joined(sorted(cells))}. A model would hear the same audio in these as in another "
            "condition; a study file can say how they differ, or --where can select one."
        )


def _section(result: Result, experiment: Experiment, group: Sequence[Responses]) -> dict:
    people, count = (
        result.people(experiment),
        rows(result.curves, experiment=experiment.name, observer=HUMAN)["n"].max(),
    )
    if people is None:
        support = "There are no matching human trials, so the model stands alone and gets no verdict."
    elif people.are_individuals:
        support = f"The human data are single listeners' results (N = {count})."
    elif any(not each.terms for each in experiment.contrasts):
        support = "People's answers are known for each sound, so model and people are compared sound by sound."
    else:
        support = "Only the group's figures are known for people, which allows r and nrmse but no verdict."
    told_here = result.model_names if experiment.name in CLASSICS else []
    return {
        "experiment": experiment,
        "support": support,
        "sentences": [each for model in told_here for each in contrast_sentences(result, experiment, model)],
        "notes": list(_notes(group)),
        "grids": list(grids.for_experiment(result, experiment)),
    }


def _references(result: Result) -> list[str]:
    found = {each.citation: each.citation for each in result.experiments if each.citation}
    for each in (each for each in result.responses if "licence" in each.origin):
        citation, origin = each.experiment.citation, each.origin
        found[citation] = f"{citation} Data: {origin['origin']} (licence: {origin['licence']})."
    return sorted([*found.values(), *[PEER_CITATION] * (len(rows(result.curves, observer=PEER)) > 0)])


def render_summary(result: Result) -> str:
    return _TEMPLATES.get_template("summary.html").render(
        findings=findings(result), overview=list(grids.overview(result))
    )


def render_page(result: Result, record: Mapping[str, Any], figures: Sequence["Figure"], folder: Path) -> str:
    return _TEMPLATES.get_template("page.html").render(
        result=result,
        subject=joined(result.model_names) if result.models else "",
        record=record,
        findings=findings(result),
        overview=list(grids.overview(result)),
        sections=[_section(result, *each) for each in by_experiment(result.responses).items()],
        figures=figures,
        images={each.name: base64.b64encode((folder / f"{each.name}.svg").read_bytes()).decode() for each in figures},
        references=_references(result),
        rendered=any(model.description != FROM_TABLE for model in result.models),
    )
