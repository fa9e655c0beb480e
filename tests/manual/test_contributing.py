import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from conftest import ROOT

SCRIPT = """
import earwitness as ew
from earwitness.studies import published
from earwitness.studies import study

new = [each for each in study.all_studies() if {"example", "again"} & set(each.datasets)]
published.all_studies = lambda: new
published.rebuild_human_data("earwitness/human_data", "data")
scores = ew.compare(ew.probe("duplex", "width")).scorecard
print(ew.__file__, *scores["experiment"], *scores["nrmse"].round(1), "example" in set(ew.list_data()["name"]))
"""


def test_an_answer_an_experiment_and_a_study_are_each_one_new_file(tmp_path):
    shutil.copytree(ROOT / "src/earwitness", "earwitness", ignore=shutil.ignore_patterns("starter"))
    shutil.copytree(ROOT / "human_data", "earwitness/human_data")
    Path("earwitness/model_runs/none").mkdir(parents=True)
    page = (ROOT / "docs/contributing.md").read_text(encoding="utf-8")
    files = dict(re.findall(r'```python title="(.+)"\n((?s:.*?))```', page))
    again = (
        files["studies/example.py"].replace("example", "again").replace("files=", 'citation="A replication.", files=')
    )
    for name, code in (files | {"studies/again.py": again}).items():
        Path("earwitness", name).write_text(code, encoding="utf-8")
    for name, gain in [("example", 1), ("again", 2)]:
        (folder := Path("data/human", name)).mkdir(parents=True)
        rows = [f"{who},{azimuth},{gain * azimuth}\n" for who in "ab" for azimuth in (0, 30, 60)]
        (folder / "trials.csv").write_text("listener,target_azimuth,response_width\n" + "".join(rows))
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, env=environment)
    assert done.stdout.split() == [
        str(tmp_path / "earwitness/__init__.py"),
        "width",
        "width_again",
        "0.0",
        "0.3",
        "True",
    ], done.stderr
