"""Wall time and peak memory of the commands, with nothing fetched. Tables of trials are simulated."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

COMMANDS = [
    "--help",
    "report --out full",
    "report --from full --out redrawn",
    "report --experiment azimuth --experiment concurrency --out two",
    "evaluate reference",
    "listen 10s.wav",
    "listen 600s.wav",
    "describe 10000.csv",
    "describe 1000000.csv",
    "compare --human 10000.csv --responses 10000.csv --out small",
    "compare --human 1000000.csv --responses 1000000.csv --out large",
]


def write_inputs(folder):
    rng = np.random.default_rng(0)
    for rows in (10_000, 1_000_000):
        target = rng.choice(np.arange(-90, 91, 15), rows)
        response = (target + rng.normal(0, 3 + np.abs(target) / 10)).round(1)
        table = {
            "subject": rng.integers(50, size=rows),
            "target_az": target,
            "resp_az": response,
            "rt": rng.random(rows),
        }
        pd.DataFrame(table).to_csv(folder / f"{rows}.csv", index=False, float_format="%.4g")
    for seconds in (10, 600):
        soundfile.write(folder / f"{seconds}s.wav", rng.integers(-999, 999, (seconds * 16_000, 2), np.int16), 16_000)


with tempfile.TemporaryDirectory() as temporary:
    write_inputs(Path(temporary))
    for command in (each for each in COMMANDS if not sys.argv[1:] or each.split()[0] in sys.argv[1:]):
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "earwitness", *command.split()],
            cwd=temporary,
            env=os.environ | {"EARWITNESS_DATA": f"{temporary}/none"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        outcome = "failed" if process.returncode else f"{time.perf_counter() - started:.1f} s"
        print(f"| `{command.split(' --out')[0]}` | {outcome} | {usage.ru_maxrss / 1e6:.2f} GB |", flush=True)
