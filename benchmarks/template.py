"""From one person's SOFA file to some 3,000 answers: `template` beside `bayesian_listener`, whose cache is off.

Usage: template.py FILE.sofa [PYTHON], where PYTHON has bayesian_listener installed (by default, this one). Each job
runs in a new process, start-up included, and answers equally often for every direction that the file holds. Ours
renders and hears a fresh noise for each answer; the peer adds noise to features of the responses themselves.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import earwitness as ew

ANSWERS, ROUNDS = 3000, 3
TASK = """
import earwitness as ew

def build():
    targets, answer = ew.Directions.from_vectors(ew.load_head({sofa!r}).directions), ew.PointOnSphere()

    def design(context, rng):
        sheet = ew.crossed({repeats}, place=range(len(targets.azimuth_deg)))
        played = targets[sheet["place"]]
        return sheet.assign(target_azimuth=played.azimuth_deg, target_elevation=played.elevation_deg)

    def stimulus(trial, context):
        return ew.Scene([ew.Source(ew.Noise(), trial.target_azimuth, 0.1, elevation_deg=trial.target_elevation)])

    return ew.Experiment(name="everywhere", design=design, stimulus=stimulus, answers=dict(response_azimuth=answer),
                         measures=answer.measures, panels=answer.panels())
"""
OURS = "import earwitness as ew; assert len(ew.probe('template', 'task.py:build', ears={sofa!r}).trials) == {answers}"
THEIRS = """
from bayesian_listener import BayesianListener
listener = BayesianListener({sofa!r})
listener.compute_template(use_cache=False)
assert listener.localise(repetitions={repeats}, seed=0).csize == {answers}
"""


def seconds(command, folder):
    """The wall time and the processor time of a command."""
    started, before = time.perf_counter(), os.times()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return time.perf_counter() - started, sum(after[2:4]) - sum(before[2:4])


sofa, peer = str(Path(sys.argv[1]).resolve()), sys.argv[2] if len(sys.argv) > 2 else sys.executable
directions = len(ew.load_head(sofa).directions)
repeats = -(-ANSWERS // directions)
job = {"sofa": sofa, "repeats": repeats, "answers": repeats * directions}
probe = ["probe", "template", "--experiment", "task.py:build", "--ears", sofa, "--out", "out"]
commands = {
    "bayesian_listener": [peer, "-c", THEIRS.format(**job)],
    "ew.probe": [sys.executable, "-c", OURS.format(**job)],
    "earwitness probe": [sys.executable, "-m", "earwitness", *probe],
}
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "task.py").write_text(TASK.format(**job))
    rows = [(name, *seconds(command, folder)) for _ in range(ROUNDS) for name, command in commands.items()]
best = pd.DataFrame(rows, columns=["job", "wall_s", "cpu_s"]).groupby("job", sort=False).min()
print(f"{job['answers']:,} answers, the best of {ROUNDS}")
print(best.join((best.loc["bayesian_listener"] / best).add_suffix("_ratio")).round(2).to_string())
