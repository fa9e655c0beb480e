"""The four entries that Ranjan et al. submitted to the challenge."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike
from earwitness._io.progress import note
from earwitness.seld import layout, system
from earwitness.seld.config import Decoding, load_config
from earwitness.seld.prediction import predict
from earwitness.seld.training import CACHE, is_finished, train

_FIRST_ENTRY_BANDS = 64


def submit(
    config: PathLike, data: PathLike, out: PathLike, *, changes: Mapping[str, Any] | None = None, device: str = "auto"
) -> dict[str, Path]:
    """Train the systems of the four entries in `out`, and write each entry's files for the evaluation set.

    1 is fold 1, with 64 bands for detection; 2 is fold 3; 3 is the ensemble of the four folds; and 4 learns from
    all four splits. With none left to validate on, it takes its last weights and the folds' median decoding.
    """
    root, folder, base = Path(data), Path(out), load_config(config, changes)
    unseen = root / f"{base.format}_eval"
    if not layout.files_by_stem(unseen, [".wav"]):
        raise InputError(f"'{unseen}' holds no recordings.")

    def trained(name: str, own: Mapping[str, Any]) -> Path:
        settings, home = {**(changes or {}), **own}, folder / "systems" / name
        if not is_finished(load_config(config, settings), root, home):
            note(f"System {name}:")
            train(config, root, home, changes=settings, cache=folder / CACHE, device=device)
        return home

    folds = [trained(f"fold{fold}", {"scheme": "evaluation", "fold": fold}) for fold in layout.SPLITS]
    first = folds[0]
    if base.detection.features.bands != _FIRST_ENTRY_BANDS:
        narrower = {"scheme": "evaluation", "fold": 1, "detection.features.bands": _FIRST_ENTRY_BANDS}
        first = trained(f"fold1_{_FIRST_ENTRY_BANDS}_bands", narrower)
    decoding = system.shared_decoding([Decoding(**system.read_summary(each)["decoding"]) for each in folds])
    whole = trained("all_splits", {"scheme": "all", "decoding": decoding.model_dump()})
    shutil.rmtree(folder / CACHE, ignore_errors=True)
    entries = {f"submission{n}": each for n, each in enumerate([[first], [folds[2]], folds, [whole]], 1)}
    for name, systems in entries.items():
        predict(unseen, systems, out=folder / name)
    return {name: folder / name for name in entries}
