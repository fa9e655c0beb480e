"""The shipped SELD systems on the evaluation set of the synthetic data that docs/seld.md describes."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import RESULTS, keep

import earwitness as ew
from earwitness.report.drawing import save_plot

data, rows = Path(sys.argv[1]), []
for system in ("narrow", "crnn"):
    with tempfile.TemporaryDirectory() as folder:
        ew.seld.predict(data / "foa_eval", system, out=Path(folder, "heard"))
        scores = ew.seld.score(data / "metadata_eval", Path(folder, "heard"))
    for sources, each in {"all": scores, **scores["by_overlap"]}.items():
        rows.append({"system": system, "sources": sources} | {name: each[name] for name in scores["by_overlap"][1]})
keep("seld", pd.DataFrame(rows))
save_plot(ew.plot_events(ew.seld.predict(data / "foa_eval" / "split0_2.wav")), RESULTS / "seld_events", ["svg"])
