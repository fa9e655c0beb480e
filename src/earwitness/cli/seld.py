"""Commands for sound event localisation and detection."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import earwitness as ew
from earwitness._io.errors import InputError
from earwitness.cli import options
from earwitness.cli.output import as_lines, show

app = Typer(help="Detect and localise events in four-channel recordings, as in the DCASE 2019 challenge.")
Config = Annotated[str, Argument(help="A preset (paper, narrow, crnn) or a TOML file.")]
Data = Annotated[Path, Option(help="The folder that holds metadata_dev, and foa_dev or mic_dev.")]
Classes = Annotated[list[str] | None, Option("--class", help="A class's name, in order. Repeatable.")]
_HEADINGS = {
    "error_rate": "ER",
    "f_score": "F",
    "doa_error_deg": "DoA (°)",
    "frame_recall": "recall",
    "seld_score": "SELD",
    "error_rate_20": "ER20",
    "f_score_20": "F20",
    "localisation_error_deg": "LE (°)",
    "localisation_recall": "LR",
}


@app.command()
def synth(
    out: options.Out,
    sounds: options.Sounds = None,
    recordings: Annotated[int, Option(help="In each of four splits and the evaluation set; TAU has 100.")] = 10,
    duration: Annotated[float, Option(help="Of a recording, in seconds.")] = 60.0,
    formats: Annotated[list[str] | None, Option("--format", help="foa or mic. Repeatable. [default: both]")] = None,
    classes: Classes = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Write a data set in the layout of TAU 2019, from real sounds in simulated rooms."""
    chosen = {"formats": formats or ("foa", "mic"), "classes": classes or ()}
    ew.seld.synth(out, sounds=sounds, recordings=recordings, duration_s=duration, seed=seed, **chosen)
    show({"out": out}, f"Data set: {out}", as_json)


@app.command()
def train(
    config: Config,
    data: Data,
    out: Annotated[Path | None, Option(help="The system's folder. [default: runs/seld-CONFIG]")] = None,
    scheme: Annotated[str | None, Option(help="evaluation (three splits train), development (two) or all.")] = None,
    fold: Annotated[int | None, Option(help="1 to 4.")] = None,
    format: Annotated[str | None, Option(help="foa or mic.")] = None,
    changes: options.Changes = None,
    cache: Annotated[Path | None, Option(help="Keep the features in this folder, for other runs.")] = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Train a detection and a direction model, and tune their decoding. Repeat the command to resume."""
    from earwitness.seld.system import read_summary

    named = {
        name: value for name, value in [("scheme", scheme), ("fold", fold), ("format", format)] if value is not None
    }
    settings = options.settings(changes)
    for name in named.keys() & settings.keys():
        raise InputError(f"--{name} and --set {name}=... are the same setting; give one.")
    folder = out or Path("runs", "-".join(["seld", Path(config).stem, *map(str, named.values())]))
    ew.seld.train(config, data, folder, changes=settings | named, cache=cache, device=device)
    summary = read_summary(folder)
    scores = [_score_table({"validation": summary["validation"]})] if summary["validation"] else []
    show({"system": folder, **summary}, "\n".join([*scores, f"System: {folder}"]), as_json)


@app.command()
def predict(
    recordings: Annotated[list[Path], Argument(help="Four-channel sound files, or folders of them.")],
    out: Annotated[Path, Option(help="The folder for one submission file a recording.")] = Path("predictions"),
    model: Annotated[
        list[str] | None, Option(help="A shipped system or a folder; several are an ensemble. [default: narrow]")
    ] = None,
    ambisonics: Annotated[
        str | None, Option(help="The order and gains: n3d, ambix or fuma. [default: what a file says, or else n3d]")
    ] = None,
    plot: Annotated[Path | None, Option(help="Draw events and directions in this .svg, .pdf or .png file.")] = None,
    as_json: options.Json = False,
) -> None:
    """Say what sounds when, and from where, in recordings of any length."""
    if plot:
        from earwitness.seld.figure import check_figure, save_events
        from earwitness.seld.prediction import sound_files

        if out.resolve().is_relative_to(plot.resolve()):
            raise InputError(f"'{plot}' cannot be both the figure and a folder for --out; name another file.")
        check_figure(plot, sound_files(recordings).values())
    heard = ew.seld.predict(recordings, model or "narrow", out=out, ambisonics=ambisonics)
    if plot:
        save_events(heard, plot)
    summary = {"out": out, "recordings": len(heard["recording"].cat.categories), "rows": len(heard)}
    show(summary, as_lines(summary), as_json)


@app.command()
def score(
    reference_dir: Annotated[Path, Argument(help="Label files, such as metadata_dev.")],
    prediction_dir: Annotated[Path, Argument(help="A submission file of the same name for each.")],
    fold: Annotated[list[int] | None, Option(help="Score only this split. Repeatable.")] = None,
    classes: Classes = None,
    frames: Annotated[int | None, Option(help="Of 20 ms in a recording. [default: the data set's, or 3000]")] = None,
    as_json: options.Json = False,
) -> None:
    """Give the challenge's scores and class-aware ones: overall, by fold and by overlap."""
    scores = ew.seld.score(reference_dir, prediction_dir, folds=fold or (), classes=classes or (), frames=frames)
    groups = {f"{by} {key}": each for by in ("fold", "overlap") for key, each in scores[f"by_{by}"].items()}
    show(scores, _score_table({"overall": scores, **groups}), as_json)


@app.command()
def submit(
    config: Config,
    data: Data,
    out: options.Out,
    changes: options.Changes = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Train and write the paper's four submissions. Repeat the command to resume."""
    written = ew.seld.submit(config, data, out, changes=options.settings(changes), device=device)
    show(written, as_lines(written), as_json)


def _score_table(rows: dict[str, dict[str, Any]]) -> str:
    lines = [
        f"{'':14}{'official, DCASE 2019':50}class-aware",
        " " * 10 + "".join(f"{h:>10}" for h in _HEADINGS.values()),
    ]
    for name, scores in rows.items():
        cells = ("undefined" if scores[key] is None else f"{scores[key]:.3f}" for key in _HEADINGS)
        lines.append(f"{name:10}" + "".join(f"{cell:>10}" for cell in cells))
    return "\n".join(lines)
