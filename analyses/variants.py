"""Do convolutional, bidirectional, spiking or full-circle networks hear more like people?"""

import plotnine as p9
from common import SHORT_RUNS, SWEEPS, draw, keep, networks_and_mean

import earwitness as ew

VARIANTS = {
    "plain": {},
    "convolutional": {"network.convolution": [16, 32]},
    "bidirectional": {"network.bidirectional": True},
    "spiking": {"network.spiking": True},
    "full circle": {"azimuth_limit_deg": 180, "readout": "peaks"},
}
EXPERIMENTS = [
    "azimuth",
    "concurrency",
    "minimum_audible_angle",
    "itd_threshold",
    "cue_weights",
    "precedence",
    "bandwidth",
    "noise",
]

sweep = ew.sweep(SHORT_RUNS | {"factors": {"variant": VARIANTS}, "experiments": EXPERIMENTS, "scale": 0.5}, SWEEPS)
likeness = sweep.measures.query("measure == 'nrmse'")
overall = likeness.groupby(["variant", "seed"], sort=False, as_index=False)["value"].mean()
keep("variants", ew.stats.factor_effects(overall.assign(experiment="mean of eight", measure="nrmse"), ["variant"]))

plot = networks_and_mean(likeness, "experiment", "variant", joined=False) + p9.scale_y_log10()
draw(
    "variants",
    plot + p9.labs(x="", y="nrmse against people"),
    8,
    3.8,
    axis_text_x=p9.element_text(rotation=25, ha="right"),
)

# The full circle lets a model sit Lladó's rear loudspeakers too.
people = ew.read_trials(ew.study_trials("llado2022"), where="device == open ear")
circle = ew.compare(sweep.model({"variant": "full circle"}), people).curves
regions = ["front_error", "side_error", "rear_error", "front_back_confusions"]
chosen = circle[circle["measure"].isin(regions) & ~circle["observer"].isin(["guesser", "always_ahead"])]
keep("front_back", chosen[["measure", "observer", "mean", "ci_low", "ci_high", "n"]])
