"""Record the shipped networks' trials in the experiments whose audio must be fetched.

Run it after retraining one, with `earwitness data fetch natsound165 corpus` done.
"""

import sys
from pathlib import Path

import earwitness as ew

for name in sys.argv[1:] or ["reference", "resnet", "thesis"]:
    heard = ew.probe(name, ["categories", "esc"])
    if len(heard.skipped) or any("recorded" in " ".join(each.caveats[name]) for each in heard.outcomes):
        sys.exit("Fetch natsound165 and the corpus first.")
    heard.write_trials(Path(__file__).parent.parent / "model_runs" / name / "recorded")
