"""How `stored/` was made, with the package as it stood at commit e06fb7d."""

import os
import shutil
from pathlib import Path

import tomli_w

import earwitness as ew

TINY = {f"network.{name}_widths": [8] for name in ("ear", "shared", "what", "where")} | {
    "duration_s": 0.4,
    "network.brainstem_width": 16,
    "network.dropout": [0.1],
    "world.heads": ["kemar"],
    "world.environments": 2,
    "training.steps": 150,
    "training.batch_size": 16,
    "training.validate_every": 50,
    "training.validation_scenes": 16,
}
SELD = {
    f"{model}.{name}": value
    for model in ("detection", "direction")
    for name, value in {
        "training.steps": 2,
        "training.batch_size": 2,
        "network.stem": 4,
        "network.channels": [4, 4, 4],
        "network.recurrent_widths": [4],
    }.items()
}

(stored := Path(__file__).parent / "stored").mkdir()
os.chdir(stored)
ew.train("quick", "run", sounds="starter", changes=TINY)
heard = ew.probe("run", ["azimuth", "concurrency", "scenes", "precedence"], scale=0.02, sounds="starter")
heard.save("trials")
ew.compare(ew.probe("run", "concurrency", scale=0.02)).report("results")
study = {"seeds": [1, 2], "experiments": ["azimuth"], "scale": 0.02, "cores": 1, "sounds": "starter"}
study |= {"set": TINY | {"training.steps": 4}, "factors": {"lesion": ["none", "no_itd"]}}
Path("sweep.toml").write_text(tomli_w.dumps(study))
ew.sweep("sweep.toml", "sweep")
ew.seld.synth("synthetic", sounds="starter", recordings=1, duration_s=6, formats=["foa"])
ew.seld.train("narrow", "synthetic", "seld", changes=SELD)
for audio in Path("synthetic").glob("foa_*"):  # too large to keep
    shutil.rmtree(audio)
