"""Is the bio-inspired GRU more like people than the engineer's ResNet-RNN, which grew up in the same scenes?"""

import numpy as np
import pandas as pd
import plotnine as p9
from common import draw, keep, networks_and_mean

import earwitness as ew

MODELS = ["reference", "reference+no_internal_noise", "resnet"]
result = ew.compare(ew.probe(MODELS, sounds="corpus"))
scorecard = result.scorecard[result.scorecard["model"].isin(MODELS)]
keep("gru_or_resnet_scorecard", scorecard[["experiment", "model", "r", "nrmse", "verdict", "fitted"]])
contrasts = result.contrasts[result.contrasts["model"].isin(MODELS)]
keep("gru_or_resnet_contrasts", contrasts[["contrast", "model", "human_effect", "model_effect", "verdict"]])
keep("gru_or_resnet_accuracy", pd.DataFrame(ew.evaluate(each, sounds="corpus") for each in MODELS).iloc[:, :4])

# The reference's recipe was chosen with some experiments in view, and the ResNet's was not: judge those apart.
fitted = ew.load_model("reference").fitted
likeness = result.likeness.dropna(subset="nrmse").rename(columns={"nrmse": "value"})
likeness["set"] = np.where(likeness["experiment"].isin(fitted), "fitted", "held out")
rows = []
held_out_localisation = likeness[likeness["experiment"].isin(["cue_weights", "bandwidth"])]
for name, table in [("all", likeness), *likeness.groupby("set"), ("held out, localisation", held_out_localisation)]:
    networks = table.groupby(["model", "listener"])["value"].mean()
    for model in MODELS[:2]:
        test = ew.stats.welch_test(networks["resnet"], networks[model])
        means = networks[model].mean(), networks["resnet"].mean()
        rows.append((name, table["experiment"].nunique(), model, *means, test.ci_low, test.ci_high, test.p))
tests = pd.DataFrame(rows, columns=["set", "experiments", "model", "nrmse", "resnet_nrmse", "ci_low", "ci_high", "p"])
keep("gru_or_resnet", tests.assign(p=ew.stats.adjusted(tests["p"])))
keep("gru_or_resnet_differences", result.model_differences.query("model == 'reference' and other == 'resnet'"))

plot = networks_and_mean(likeness, "experiment", "model", joined=False) + p9.scale_y_log10()
plot += p9.facet_grid(cols="set", scales="free_x", space="free_x")
slanted = p9.element_text(rotation=25, ha="right")
draw("gru_or_resnet", plot + p9.labs(x="", y="nrmse against people"), 8, 3.8, axis_text_x=slanted)
