import json
import shutil

import pandas as pd
import pytest
from conftest import TINY

import earwitness as ew
from earwitness.acoustics.corpus import load_corpus
from earwitness.model.config import load_config
from earwitness.model.pair_world import PairWorld
from earwitness.model.random_world import RandomWorld


def test_a_run_holds_its_config_weights_log_and_provenance(tiny_run):
    assert {path.name for path in tiny_run.iterdir()} == {
        "config.toml",
        "weights.safetensors",
        "log.csv",
        "provenance.json",
    }
    provenance = json.loads((tiny_run / "provenance.json").read_text())
    assert (provenance["seed"], provenance["heads"], provenance["corpus_sha256"]) == (
        1,
        ["kemar"],
        load_corpus("starter").hash,
    )
    assert load_config(tiny_run / "config.toml") == load_config("quick", TINY)


def test_an_interrupted_run_resumes_to_the_same_weights(tiny_run, tmp_path, interrupted_after):
    with interrupted_after(5):
        ew.train("quick", tmp_path / "run", changes=TINY)
    with pytest.raises(ew.InputError, match="unfinished"):
        ew.load_model(tmp_path / "run")
    with pytest.raises(ew.InputError, match="another config"):
        ew.train("quick", tmp_path / "run", changes=TINY | {"seed": 2})
    ew.train("quick", tmp_path / "run", changes=TINY)
    assert (tmp_path / "run/weights.safetensors").read_bytes() == (tiny_run / "weights.safetensors").read_bytes()


def test_a_finished_run_is_never_overwritten(tiny_run):
    with pytest.raises(ew.InputError, match="never overwritten"):
        ew.train("quick", tiny_run, changes=TINY)


def test_training_stops_early_and_takes_lesions_from_birth(tmp_path):
    stalled = {"training.min_improvement": 100, "training.patience": 2}
    run = ew.train("quick", tmp_path / "run", changes=TINY | stalled, lesions=["no_itd", "silence:what=0.5"])
    assert pd.read_csv(run / "log.csv")["step"].tolist() == [2, 4, 6]
    assert ew.load_model(run).listeners[0].config.impairments == ("no_itd",)


def test_damaged_weights_later_formats_and_copies_are_refused(tiny_run, tmp_path):
    for name in ("a", "b"):
        shutil.copytree(tiny_run, tmp_path / "model" / name)
    with pytest.raises(ew.InputError, match="copies"):
        ew.load_model(tmp_path / "model")
    (tmp_path / "model/a/weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(ew.InputError, match="damaged"):
        ew.load_model(tmp_path / "model/a")
    (tmp_path / "model/b/provenance.json").write_text('{"format_version": 99}')
    with pytest.raises(ew.InputError, match="upgrade"):
        ew.load_model(tmp_path / "model/b")


def test_training_and_validation_scenes_share_no_recording():
    world = RandomWorld(load_config("quick", TINY | {"training.batch_size": 64}), load_corpus("starter"))
    for split in ("train", "valid"):
        clips = world.scenes(split, 0).clips
        assert set(world.clips["split"].iloc[clips[clips >= 0]]) == {split}


def test_the_thesis_design_has_51300_scenes_split_80_to_20():
    config = load_config("thesis")
    world = PairWorld(config, load_corpus("starter"))
    assert world.validation_batches() == -(-10_260 // 32)
    assert len(world.scenes("train", config.training.validate_every - 1).spectra) == 41_040 % 32
