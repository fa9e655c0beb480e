"""One job of a sweep. It runs in a process of its own, or on a Dask worker."""

import json
import sys
import threading
from dataclasses import replace

import pandas as pd

from earwitness._io.errors import InputError
from earwitness._io.machine import end_with
from earwitness._io.outputs import writing_folder
from earwitness._io.tables import write_csv
from earwitness.analysis.effects import statistics
from earwitness.analysis.observers import Observer
from earwitness.model import runs
from earwitness.model.loading import lesion, load_model
from earwitness.model.recipe import train
from earwitness.probing.probe import probe
from earwitness.studies.published import published_people
from earwitness.sweeps.plan import NONE, Job
from earwitness.tasks.trial_table import HUMAN

FORMAT_VERSION = 1
MEASURES = "measures.csv"
_one_job_a_process = threading.Lock()  # torch's random state and thread count are the process's


def is_trained(job: Job) -> bool:
    return (job.run / runs.PROVENANCE).is_file() and runs.read_provenance(job.run)["finished"]


def is_finished(job: Job) -> bool:
    return (job.probe / MEASURES).is_file()


def run_job(description: str) -> None:
    """Do whatever is left of a job, given as JSON."""
    import torch

    job = Job.model_validate(json.loads(description))
    with _one_job_a_process:
        if is_finished(job):
            return
        torch.set_num_threads(job.cores)
        if not is_trained(job):
            train(job.config, job.run, sounds=job.sounds, device=job.device)
        intact = replace(load_model(job.run), name="network")
        models = {name: intact if name == NONE else lesion(intact, name) for name in job.lesions}
        heard = probe(list(models.values()), job.experiments, sounds=job.sounds, scale=job.scale)
    rows = []
    for outcome in heard.outcomes:
        experiment, people = outcome.experiment, published_people(outcome.experiment.name)
        humans = Observer(HUMAN, experiment, people.measures) if people else None
        for name, model in models.items():
            if model.name in outcome.measures:
                observer = Observer(model.name, experiment, outcome.measures[model.name])
                for measure, statistic in statistics(observer, humans, by_condition=True).items():
                    rows.append((FORMAT_VERSION, name, experiment.name, measure, statistic(observer.wide)[0]))
    with writing_folder(job.probe) as folder:
        heard.write_trials(folder)
        write_csv(
            pd.DataFrame(rows, columns=["format_version", "lesion", "experiment", "measure", "value"]),
            folder / MEASURES,
        )


if __name__ == "__main__":
    end_with(int(sys.argv[1]))
    try:
        run_job(sys.stdin.read())
    except (InputError, OSError) as error:
        print(error)
        sys.exit(2)
