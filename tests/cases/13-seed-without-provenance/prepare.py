"""Copy three shipped seeds into runs/, and take the provenance from one."""

import shutil
from pathlib import Path

from earwitness._io.files import shipped

for seed in ("seed1", "seed2", "seed3"):
    shutil.copytree(shipped("model_runs", "reference", seed), Path("runs", seed), dirs_exist_ok=True)
Path("runs/seed2/provenance.json").unlink()
