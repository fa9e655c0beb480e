"""Copy the shipped thesis run into deaf/, and plug both of its ears."""

import shutil
from pathlib import Path

from earwitness._io.files import shipped

shutil.copytree(shipped("model_runs", "thesis"), "deaf", ignore=shutil.ignore_patterns("recorded"), dirs_exist_ok=True)
config = Path("deaf/config.toml")
config.write_text(config.read_text().replace("impairments = []", 'impairments = ["plug:left=80", "plug:right=80"]'))
