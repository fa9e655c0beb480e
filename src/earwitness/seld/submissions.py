"""The four entries that Ranjan et al. submitted to the challenge."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike
from earwitness._io.outputs import check_replaceable, writing_folder
from earwitness._io.progress import note
from earwitness._io.settings import dotted_names, with_changes
from earwitness.model.run_folder import locked, pick_device, write_config
from earwitness.seld import features, layout, system
from earwitness.seld.annotations import write_submissions
from earwitness.seld.config import Decoding, SystemConfig, load_config
from earwitness.seld.prediction import hear
from earwitness.seld.training import CACHE, is_finished, train_system

COMMAND = "seld submit"
_FIRST_ENTRY_BANDS = 64


def submit(
    config: PathLike, data: PathLike, out: PathLike, *, changes: Mapping[str, Any] | None = None, device: str = "auto"
) -> dict[str, Path]:
    """Train the systems of the paper's four entries, and write each entry's files for the evaluation set.

    1 is fold 1, with 64 bands for detection; 2 is fold 3; 3 is the ensemble of the four folds; and 4 learns from
    all four splits. With none left to validate on, it takes its last weights and the folds' median decoding.

    Parameters
    ----------
    config : str or path
        `paper`, `narrow`, `crnn` or a TOML file.
    data : path
        The folder that holds `metadata_dev`, with `foa_dev` and `foa_eval` or with `mic_dev` and `mic_eval`.
    out : path
        The folder for `systems` and `submission1` to `submission4`. The same call resumes there.
    changes : mapping, optional
        Settings to override, like `{"format": "mic"}`.
    device : {"auto", "cpu", "cuda"}
        Where to train.

    Returns
    -------
    dict
        Each submission's folder, by its name.

    Raises
    ------
    InputError
        If `scheme` or `fold` is set, or `out` holds edited submissions, or systems of another config or other data.

    Examples
    --------
    Training takes hours, so every setting is checked first:

    >>> ew.seld.submit("narrow", "tau", "entries", changes={"fold": 2})
    Traceback (most recent call last):
    earwitness._io.errors.InputError: Each entry has its own scheme and fold, so set neither.
    """
    root, folder, base, processor = Path(data), Path(out), load_config(config, changes), pick_device(device)
    if {"scheme", "fold"} & {*dotted_names(changes or {})} or (base.scheme, base.fold) != ("evaluation", 1):
        raise InputError("Each entry has its own scheme and fold, so set neither.")
    if not (unseen := layout.files_by_stem(root / f"{base.format}_eval", [".wav"])):
        raise InputError(f"'{root / f'{base.format}_eval'}' holds no recordings.")
    for path in unseen.values():
        features.count_frames(path)
    entries = {f"submission{number}": folder / f"submission{number}" for number in range(1, 5)}
    for entry in entries.values():
        check_replaceable(entry, COMMAND, [config, root])

    def trained(name: str, own: Mapping[str, Any], direction_from: Path | None = None) -> Path:
        settings = SystemConfig.checked(with_changes(base.model_dump(), own), f"the system {name}")
        if not is_finished(settings, root, home := folder / "systems" / name):
            note(f"System {name}:")
            if direction_from and not (home / "direction").exists():
                write_config(settings, home)
                shutil.copytree(direction_from / "direction", home / ".direction", dirs_exist_ok=True)
                (home / ".direction").rename(home / "direction")
            train_system(settings, root, home, folder / CACHE, processor)
        return home

    with locked(folder):
        folds = [trained(f"fold{fold}", {"fold": fold}) for fold in layout.SPLITS]
        first = folds[0]
        if base.detection.features.bands != _FIRST_ENTRY_BANDS:
            narrower = {"detection.features.bands": _FIRST_ENTRY_BANDS}
            first = trained(f"fold1_{_FIRST_ENTRY_BANDS}_bands", narrower, direction_from=first)
        decoding = system.shared_decoding([Decoding(**system.read_summary(each)["decoding"]) for each in folds])
        whole = trained("all_splits", {"scheme": "all", "decoding": decoding.model_dump()})
        shutil.rmtree(folder / CACHE, ignore_errors=True)
        for entry, systems in zip(entries.values(), [[first], [folds[2]], folds, [whole]], strict=True):
            with writing_folder(entry, COMMAND, [config, root]) as scratch:
                write_submissions(hear(unseen, system.load_systems(systems)), scratch)
    return entries
