"""Commands for public data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import earwitness as ew
from earwitness.cli import options
from earwitness.cli.output import as_table, show

app = Typer(help="List and fetch public data.", rich_markup_mode=None)
Source = Annotated[Path | None, Option("--from", help="Take the files from this folder.")]


@app.command("list")
def list_(as_json: options.Json = False) -> None:
    """Show every study, corpus and head, with its licence, size and whether it is here."""
    from earwitness._io.files import data_home

    table = ew.list_data()
    show(table, f"{as_table(table)}\n\nData folder: {data_home()} (set EARWITNESS_DATA to move it)", as_json)


@app.command()
def fetch(
    names: Annotated[list[str], Argument(help="Names from `data list`, or studies, heads or all.")],
    source: Source = None,
    as_json: options.Json = False,
) -> None:
    """Download data from their pinned origins. Repeat the command to get whatever is still missing."""
    paths = ew.fetch_data(names, source)
    show(paths, "\n".join(map(str, paths)), as_json)


@app.command()
def rebuild(out: options.Out = Path("human_data"), source: Source = None) -> None:
    """Recompute the summaries of the human studies from their original files."""
    from earwitness.studies.published import rebuild_human_data

    print(rebuild_human_data(out, source))
