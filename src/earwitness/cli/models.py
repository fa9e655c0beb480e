"""Commands that train or question a model."""

from itertools import zip_longest
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import earwitness as ew
from earwitness.cli import options
from earwitness.cli.output import as_lines, as_table, show

Model = Annotated[str, Argument(help="A shipped name, a run folder, or my_model.py:build; +LESION may follow.")]
Head = Annotated[
    str | None, Option(help="The head to hear through: a name or a SOFA file. [default: its ears, or kemar]")
]


def train(
    config: Annotated[str, Argument(help="A preset (quick, reference, thesis ...) or a TOML file.")],
    sounds: options.Sounds = None,
    out: Annotated[Path | None, Option(help="The run folder. [default: runs/CONFIG]")] = None,
    seed: Annotated[int | None, Option(min=0, help="In place of the config's seed.")] = None,
    changes: options.Changes = None,
    lesion: Annotated[list[str] | None, Option(help="A lesion from birth. Repeatable.")] = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Train one network. Repeat the command to resume after an interruption."""
    from earwitness.model.runs import read_provenance

    settings = options.settings(changes) | ({} if seed is None else {"seed": seed})
    folder = out or Path("runs", Path(config).stem + ("" if seed is None else f"-seed{seed}"))
    run = ew.train(config, folder, sounds=sounds, changes=settings, lesions=lesion or (), device=device)
    show({"run": run, **read_provenance(run)}, f"Run: {run}", as_json)


def evaluate(
    model: Model,
    sounds: options.Sounds = None,
    head: Head = None,
    ears: options.Ears = None,
    seed: options.Seed = 0,
    scale: options.Scale = 1.0,
    as_json: options.Json = False,
) -> None:
    """Score a model on two unseen sources, their number given."""
    scores = ew.evaluate(model, sounds=sounds, head=head, ears=ears, seed=seed, scale=scale)
    show(scores, as_lines(scores), as_json)


def probe(
    model: Model,
    out: options.Out,
    experiment: options.Experiments = None,
    lesion: options.Lesions = None,
    seed: options.Seed = 0,
    head: Head = None,
    ears: options.Ears = None,
    sounds: options.Sounds = None,
    scale: options.Scale = 1.0,
    as_json: options.Json = False,
) -> None:
    """Write a model's trials, profiles and confusions, with no comparison."""
    from earwitness._io.outputs import check_replaceable

    check_replaceable(out, "probe")
    heard = ew.probe(
        model, experiment, lesions=lesion or (), seed=seed, head=head, ears=ears, sounds=sounds, scale=scale
    )
    heard.save(out)
    skipped = [f"{row.model} did not sit {row.experiment}: {row.reason}" for row in heard.skipped.itertuples()]
    summary = {"out": out, "trials": len(heard.trials), "skipped": heard.skipped}
    show(summary, "\n".join([*skipped, f"Wrote {len(heard.trials):,} trials to {out}."]), as_json)


def listen(
    files: Annotated[list[Path], Argument(help="Two-channel sound files, left ear first.")],
    model: Annotated[str, Option(help="A shipped name, a run folder, or my_model.py:build.")] = "reference",
    ears: Annotated[str | None, Option(help="The head that the model calls its own.")] = None,
    sources: Annotated[int | None, Option(help="How many there are. [default: as many as it hears]")] = None,
    level: Annotated[float, Option(help="The level that each file is set to, in dB SPL.")] = 65.0,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Tell where, and what, a model hears in binaural recordings."""
    heard = ew.listen(files, model, ears=ears, sources=sources, level_db=level, seed=seed)
    lines = []
    for each in heard:
        heights = [f" (elevation {elevation:+.0f}°)" for elevation in each["elevations_deg"]]
        places = zip_longest((f"{azimuth:+.0f}°" for azimuth in each["azimuths_deg"]), heights, fillvalue="")
        parts = [", ".join(map("".join, places)), ", ".join(each["categories"])]
        note = f"  ({each['note']})" if "note" in each else ""
        lines.append(f"{each['file']}: {'  '.join(filter(None, parts)) or 'no source'}{note}")
    show(heard, "\n".join(lines), as_json)


def sweep(
    study: Annotated[Path, Argument(help="A TOML file of factors and seeds.")],
    out: Annotated[Path | None, Option(help="The folder for runs and results. [default: sweeps/STUDY]")] = None,
    sounds: options.Sounds = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler; needs the extra 'cluster'.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the file and tell the cost, but run nothing.")] = False,
    as_json: options.Json = False,
) -> None:
    """Cross factors with seeds: train, probe, and test each factor's effects."""
    result = ew.sweep(study, out or Path("sweeps", study.stem), sounds=sounds, scheduler=scheduler, dry_run=dry_run)
    if dry_run:
        show(result.cost, as_lines(result.cost), as_json)
        return
    effects = result.effects()
    show(
        {"out": result.folder, "effects": effects},
        f"{as_table(effects)}\n\nResults: {result.folder / 'results'}",
        as_json,
    )
