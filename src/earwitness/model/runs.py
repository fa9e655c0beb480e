"""Run folders: one trained network each, with its config, weights, log and provenance."""

import json
from pathlib import Path
from typing import Any

from earwitness._io.errors import InputError
from earwitness._io.files import check_format, sha256
from earwitness._io.settings import Settings, read_toml

FORMAT_VERSION = 1
CONFIG, WEIGHTS, LOG, PROVENANCE = "config.toml", "weights.safetensors", "log.csv", "provenance.json"


def read_provenance(folder: Path) -> dict[str, Any]:
    try:
        provenance = dict(json.loads((folder / PROVENANCE).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"The run '{folder}' has no readable {PROVENANCE}; restore it, or move the run away."
        ) from None
    check_format(provenance.get("format_version"), FORMAT_VERSION, f"The run '{folder}'")
    return provenance


def has_config(folder: Path, config: Settings) -> bool:
    try:
        return type(config).checked(read_toml(folder / CONFIG), CONFIG) == config
    except InputError:
        return False


def find_runs(folder: Path) -> list[Path]:
    """The folder itself if it is a run, or else the runs inside it; all must be finished and whole."""
    # Any one of its files marks a run, so that none is left out for want of another.
    within = {path.parent for name in (CONFIG, WEIGHTS, LOG, PROVENANCE) for path in folder.glob(f"*/{name}")}
    found = [folder] if (folder / PROVENANCE).is_file() else sorted(within)
    if not found:
        raise InputError(f"'{folder}' is not a run folder, and holds none: there is no {PROVENANCE}.")
    for run in found:
        provenance = read_provenance(run)
        if not provenance.get("finished"):
            raise InputError(f"The run '{run}' is unfinished; repeat its `earwitness train` command to resume.")
        if not (run / WEIGHTS).is_file() or sha256(run / WEIGHTS) != provenance.get("weights_sha256"):
            raise InputError(f"The weights in '{run}' are missing or damaged: their checksum does not match.")
    return found
