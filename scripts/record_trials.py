"""Record the shipped networks' trials in the experiments whose audio must be fetched.

Run it after retraining one, with `earwitness data fetch natsound165 corpus` done.
"""

import sys
from pathlib import Path

import earwitness as ew
from earwitness.trials.storage import save_responses

for name in sys.argv[1:] or ["reference", "resnet", "thesis"]:
    heard = ew.probe(name, ["categories", "esc"])
    if len(heard.skipped) or any("recorded" in " ".join(each.caveats) for each in heard.responses):
        sys.exit("Fetch natsound165 and the corpus first.")
    save_responses(heard.responses, heard.record, Path(__file__).parent.parent / "model_runs" / name / "recorded")
