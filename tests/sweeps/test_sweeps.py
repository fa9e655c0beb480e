import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from conftest import TINY

import earwitness as ew
from earwitness.analysis.factors import factor_effects
from earwitness.sweeps import sweep as sweeps

STUDY = {
    "seeds": [1, 2],
    "experiments": ["azimuth"],
    "scale": 0.02,
    "cores": 1,
    "set": TINY | {"training.steps": 120, "training.validate_every": 10, "training.patience": 99},
    "factors": {"network.spiking": [False, True], "lesion": ["none", "no_itd"]},
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"factors": {"world.room_shar": [0, 1]}}, "did you mean 'room_share'"),
        ({"factors": {"world": {"room_share": [0, 2]}}}, "room_share"),
        ({"factors": {"lesion": ["none", "silence:wher"]}}, "did you mean 'where'"),
        ({"factors": {"birth_lesion": ["none", "no_idt"]}}, "no_itd"),
        ({"factors": {"network.spiking": [True]}}, "two or more"),
        ({"experiments": ["azimut"]}, "azimuth"),
        ({"seeds": [1, 1]}, "seeds"),
    ],
)
def test_an_invalid_study_is_refused_before_any_training(tmp_path, change, message):
    with pytest.raises(ew.InputError, match=message):
        ew.sweep(STUDY | change, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_effects_are_paired_by_seed_and_averaged_over_other_factors():
    table = ew.crossed(a=["x", "y"], b=["p", "q"], seed=[1, 2, 3], experiment=["e"], measure=["m"])
    table["value"] = np.random.default_rng(0).normal(size=12) + 5 * (table["a"] == "y")
    means = table.pivot_table("value", "seed", "a")
    effect = factor_effects(table, ["a", "b"]).iloc[0]
    assert (effect["seeds"], effect["p"]) == (3, pytest.approx(scipy.stats.ttest_rel(means["y"], means["x"]).pvalue))


@pytest.fixture
def cluster():
    """A real scheduler and two worker processes, on loopback."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard", "--memory-limit", "0"]
        workers = [subprocess.Popen(command + options, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            local.wait_for_workers(2, timeout=60)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_that_loses_a_worker_matches_a_local_sweep_that_loses_a_run(tmp_path, cluster, monkeypatch):
    address, workers = cluster
    with ThreadPoolExecutor(1) as background:
        running = background.submit(ew.sweep, STUDY, tmp_path / "remote", scheduler=address)
        while len(list(tmp_path.glob("remote/runs/*/checkpoint.safetensors"))) < 2:
            assert not running.done(), running.result()
            time.sleep(0.01)
        workers[0].kill()
        remote = running.result()

    real, first = subprocess.run, iter([[sys.executable, "-c", "import os; os._exit(9)"]])
    with monkeypatch.context() as patch, pytest.raises(ew.InputError, match="1 of 4 runs failed"):
        patch.setattr(sweeps.subprocess, "run", lambda command, **options: real(next(first, command), **options))
        ew.sweep(STUDY, tmp_path / "local")
    local = ew.sweep(STUDY, tmp_path / "local")
    assert (local.cost["runs"], local.cost["to_train"]) == (4, 1)
    pd.testing.assert_frame_equal(local.measures, remote.measures, check_exact=True)
    assert set(pd.read_csv(tmp_path / "local/results/effects.csv")["factor"]) == {"network.spiking", "lesion"}
    assert set(local.effects({"network.spiking": True})["factor"]) == {"lesion"}
