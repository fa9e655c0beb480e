"""The untrained model of the sphere, and with it own ears and head turns."""

import json
import shutil

import netCDF4
import numpy as np
import pandas as pd
import pytest
import soundfile

import earwitness as ew
from earwitness._io.files import shipped

PLACES = ew.Directions.spread_evenly(80)[20:]
ANSWER = ew.PointOnSphere()


@pytest.fixture(scope="module")
def template():
    return ew.load_model("template")


@pytest.fixture(scope="module")
def changed_kemar(tmp_path_factory):
    def write(name, rate=44_100, kept=lambda azimuth: np.ones(len(azimuth), bool)):
        path = tmp_path_factory.mktemp("heads") / f"{name}.sofa"
        shutil.copy(shipped("acoustics", "embedded", "MIT_KEMAR_normal_pinna.sofa"), path)
        with netCDF4.Dataset(path, "a") as file:
            file["Data.SamplingRate"][:] = rate
            places, responses = file["SourcePosition"][:], file["Data.IR"][:]
            rows = np.resize(np.flatnonzero(kept(places[:, 0])), len(places))
            file["SourcePosition"][:], file["Data.IR"][:] = places[rows], responses[rows]
        return path

    return write


@pytest.fixture(scope="module")
def small(changed_kemar):
    """KEMAR at five sixths of its size, so with every notch a fifth higher."""
    return changed_kemar("jane_doe", rate=53_000)


def task(name="anywhere", places=PLACES, **scene):
    def stimulus(trial, context):
        return ew.Scene(
            [ew.Source(ew.Noise(), trial.target_azimuth, 0.4, elevation_deg=trial.target_elevation)], **scene
        )

    sheet = pd.DataFrame({"target_azimuth": places.azimuth_deg, "target_elevation": places.elevation_deg})
    parts = {"answers": {"response_azimuth": ANSWER}, "measures": ANSWER.measures, "panels": ANSWER.panels()}
    return ew.Experiment(name=name, design=lambda context, rng: sheet, stimulus=stimulus, **parts)


def overall(heard):
    return heard.profiles.query("condition == 'all'").set_index("measure")["value"]


def test_it_hears_elevation_but_is_not_at_floor(template):
    scores = overall(ew.probe(template, task()))
    assert 5 < scores["great_circle_error"] < 25 and scores["lateral_rms"] < 8 and scores["elevation_gain"] > 0.7


def test_it_does_better_through_its_own_ears_than_through_anothers(template, small):
    cases = [{}, {"ears": small}, {"head": small}, {"ears": small, "head": "kemar"}]
    errors = [overall(ew.probe(template, task(), **each))["great_circle_error"] for each in cases]
    assert 1.4 * max(errors[:2]) < min(errors[2:])


def test_ears_given_to_a_model_a_probe_or_a_scene_are_the_same_ears(template, small):
    def answers(model="", scene=None, **options):
        heard = ew.probe(
            model or ew.lesion(template, "plug:left=3"), task(places=PLACES[::10], **scene or {}), **options
        )
        return heard.trials[["response_azimuth", "response_elevation"]].to_numpy().tolist()

    loaded = ew.lesion(ew.load_model(template, ears=small), "plug:left=3")
    assert answers(ears=small) == answers(loaded) == answers(scene={"ears": small}) != answers()
    assert answers(loaded, head="kemar") == answers(scene={"ears": small, "head": "kemar"}) != answers(loaded)
    assert answers(ew.lesion(loaded, "head:kemar")) == answers(loaded, head="kemar")


def test_a_head_turn_tells_front_from_back(template, small):
    still, held, turning = (
        overall(ew.probe(template, task(head=small, head_turn_deg=turn))) for turn in (None, (1, 1), (0, 20, -20, 0))
    )
    assert turning["front_back_confusions"] < 0.4 * min(still["front_back_confusions"], held["front_back_confusions"])
    assert turning["great_circle_error"] < 0.8 * min(still["great_circle_error"], held["great_circle_error"])


def test_it_sits_horizontal_experiments(template):
    heard = ew.probe(template, ["azimuth", "numerosity"], scale=0.02)
    trials = heard.trials.query("experiment == 'azimuth'")
    assert heard.skipped.empty and (trials["response_azimuth"] - trials["target_azimuth"]).abs().mean() < 6


def test_cues_are_measured_against_the_ears_that_are_heard_through(small):
    heard = ew.probe("template", "cue_weights", ears=small, scale=0.1)
    stored = ew.load_probe(heard.save("out"))
    cues = np.array(stored.trials.query("cue == 'itd'")["head_cues"].iloc[0].split(), float)
    assert cues == pytest.approx(ew.load_head(small).interaural_cues(np.arange(-90, 91, 5), 500, 2000)[0], abs=0.01)
    assert stored.profiles["value"].tolist() == pytest.approx(heard.profiles["value"].tolist())


def test_results_hold_the_checksum_of_the_ears_and_not_their_name(cli, small, tmp_path):
    status, _, err = cli(
        "probe", "template", "--experiment", "cue_weights", "--ears", small, "--scale", 0.1, "--out", "out"
    )
    assert status == 0, err
    written = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert b"jane_doe" not in written and ew.load_head(small).sha256.encode() in written


def test_a_model_without_ears_or_scores_on_the_sphere_sits_what_it_can(duplex, small):
    scenes = {"own": {"ears": small}, "foreign": {"ears": small, "head": "kemar"}, "turn": {"head_turn_deg": (0, 20)}}
    heard = ew.probe(duplex, [task(name, PLACES[:4], **scene) for name, scene in scenes.items()])
    reasons = heard.skipped.set_index("experiment")["reason"]
    assert list(reasons.index) == ["foreign", "turn"] and "foreign" in reasons["foreign"] and "turn" in reasons["turn"]
    assert any("cannot take a head as its own" in each for each in heard.responses[0].caveats)
    with pytest.raises(ew.InputError, match="cannot take other ears"):
        ew.load_model(duplex, ears=small)


def test_ears_that_a_scene_would_replace_are_refused(template, small):
    with pytest.raises(ew.InputError, match="ears cannot be used here"):
        ew.probe(template, task(ears="kemar"), ears=small)


@pytest.mark.parametrize(
    ("change", "as_ears", "as_head"),
    [
        ({"rate": 30_000}, "reach 16 kHz", "nothing above 15 kHz"),
        ({"kept": lambda azimuth: np.cos(np.radians(azimuth)) > -0.01}, "all around", "no measurement within"),
    ],
)
def test_a_head_that_lacks_band_or_directions_is_refused_as_ears_and_skipped_as_a_head(
    template, changed_kemar, change, as_ears, as_head
):
    head = changed_kemar("lacking", **change)
    with pytest.raises(ew.InputError, match=as_ears):
        ew.load_model(template, ears=head)
    (skipped,) = ew.probe(template, [task(), "minimum_audible_angle"], head=head, scale=0.01).skipped.itertuples()
    assert skipped.experiment == "anywhere" and as_head in skipped.reason and "lacking" not in skipped.reason
    with pytest.raises(ew.InputError, match=as_head):
        ew.probe(template, task(), head=head)


def test_a_source_below_the_heads_last_measurement_is_told(template):
    (caveat,) = ew.probe(template, task(places=ew.Directions([0, 0], [0, -55]))).responses[0].caveats
    assert "15° past" in caveat


def test_listen_gives_elevations(cli, small):
    scene = ew.Scene([ew.Source(ew.Noise(), 40, 0.5, elevation_deg=30)], head=small)
    soundfile.write("noise.wav", ew.Renderer(48_000).render(scene, 0).T, 48_000, "FLOAT")
    (heard,) = json.loads(
        cli("listen", "noise.wav", "--model", "template", "--ears", small, "--sources", 1, "--json")[1]
    )
    assert ew.Directions(heard["azimuths_deg"], heard["elevations_deg"]).angle_to(ew.Directions(40, 30)) < 15
    assert ew.listen("noise.wav", "duplex", sources=1)[0]["elevations_deg"] == []
