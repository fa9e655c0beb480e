"""The thesis put to the test: its network on its design, scored on a split by scene and on one by recording.

The shipped run is used if it is there. A second network, trained on the 49 training clips of the starter
set, shows what a small pool of recordings does. Needs `earwitness data fetch all`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import plotnine as p9
import torch
from common import SWEEPS, draw, keep
from sklearn.metrics import f1_score, log_loss, multilabel_confusion_matrix
from sklearn.preprocessing import normalize

import earwitness as ew
from earwitness.acoustics.corpus import load_corpus
from earwitness.model.objective import Batches
from earwitness.model.pair_world import PairWorld
from earwitness.report.style import colour_bar

SHIPPED = Path(__file__).parent.parent / "model_runs" / "thesis"
BY_SCENE, BY_RECORDING = "split by scene", "split by recording"
PUBLISHED = pd.DataFrame(
    [(BY_SCENE, 0.9617, 0.0858, 0.1819, 0.2976, 33.6), (BY_RECORDING, 0.3888, 1.8251, 0.0730, 0.3763, 52.5)],
    columns=["split", "what_f1", "what_bce", "where_f1", "where_bce", "thesis_error_deg"],
).assign(network="published")


def trained(folder, sounds, changes):
    if not (folder / "weights.safetensors").is_file():
        ew.train("thesis", folder, sounds=sounds, changes=changes)
    return ew.load_model(folder).listeners[0]


@torch.no_grad()
def answers(listener, world):
    """True labels and probabilities for the 10,260 scenes that a world holds out."""
    batches, parts = Batches(world, "valid"), []
    for batch in (batches[number] for number in range(world.validation_batches())):
        output = listener.network(batch["ears"], batch["brainstem"])
        parts.append((batch["what"], output.what.sigmoid(), batch["where"], output.where.sigmoid()))
    what, what_scores, where, where_scores = (torch.cat(each).double().numpy() for each in zip(*parts, strict=True))
    return {"what": (what, what_scores), "where": (where, where_scores)}


def two_best(scores):
    return np.sort(np.argsort(-scores, axis=1)[:, :2], axis=1)


def marked(scores):
    return np.eye(scores.shape[1])[two_best(scores)].sum(axis=1)


def scores_of(tasks):
    row = {}
    for task, (true, scores) in tasks.items():
        row[f"{task}_f1"] = f1_score(true, marked(scores), average="micro")
        row[f"{task}_f1_above_half"] = f1_score(true, scores > 0.5, average="micro", zero_division=0)
        row[f"{task}_bce"] = log_loss(true.ravel(), scores.ravel())
    target, response = (two_best(each) * 10 for each in tasks["where"])
    # On a line, pairing in order is the Hungarian match. The thesis instead pairs each answer with both targets.
    return row | {
        "thesis_error_deg": np.abs(target[..., None] - response[:, None]).mean(),
        "matched_error_deg": np.abs(target - response).mean(),
    }


def readings(counts):
    """Each target's row as shares, and L2-normalised as the thesis prints it."""
    return {"share": normalize(counts, "l1"), "L2-normalised": normalize(counts, "l2")}


corpus, rows, matrices, multilabel = load_corpus("corpus"), [], [], []
runs = {
    "thesis": (SHIPPED, "corpus", {"training.steps": 7698}),
    "few recordings": (SWEEPS / "thesis_few", "starter", {"training.steps": 1283, "training.validation_scenes": 320}),
}
for name, (folder, sounds, changes) in runs.items():
    listener = trained(folder, sounds, changes)
    for split, source, part in [(BY_SCENE, load_corpus(sounds), "train"), (BY_RECORDING, corpus, "eval")]:
        tasks = answers(
            listener, PairWorld(listener.config.changed({"training.validation_scenes": 10_260}), source, part)
        )
        rows.append({"network": name, "split": split, **scores_of(tasks)})
        if name != "thesis":
            continue
        (what, what_scores), (where, where_scores) = tasks.values()
        for reading, matrix in readings(where.T @ marked(where_scores)).items():
            cells = pd.DataFrame(matrix, listener.azimuths_deg, listener.azimuths_deg).rename_axis(
                index="target", columns="response"
            )
            matrices.append(cells.stack().rename("value").reset_index().assign(split=split, reading=reading))
        for category, counts in zip(
            listener.categories, multilabel_confusion_matrix(what, marked(what_scores)), strict=True
        ):
            multilabel += [(split, category, reading, *matrix.ravel()) for reading, matrix in readings(counts).items()]

rng = np.random.default_rng(0)
guesses = {task: (true, true.mean() + rng.uniform(-1e-6, 1e-6, true.shape)) for task, (true, _) in tasks.items()}
keep("thesis_scores", pd.concat([pd.DataFrame([*rows, {"network": "chance", **scores_of(guesses)}]), PUBLISHED]))
keep("thesis_multilabel", pd.DataFrame(multilabel, columns=["split", "category", "reading", "TN", "FP", "FN", "TP"]))

tiles = p9.ggplot(pd.concat(matrices), p9.aes("response", "target", fill="value")) + p9.geom_tile()
axes = [p9.scale_x_continuous(breaks=range(-90, 91, 45)), p9.scale_y_continuous(breaks=range(-90, 91, 45))]
labels = p9.labs(x="Response (°), counted for both targets", y="Target (°)")
draw(
    "thesis_confusions",
    tiles + p9.facet_grid("reading", "split") + p9.scale_fill_cmap("Blues") + colour_bar() + axes + labels,
    6.4,
    5.4,
    legend_position="right",
    legend_key_height=90,
)

log = pd.read_csv(SHIPPED / "log.csv").assign(epoch=lambda table: table.index + 1)
losses = log.melt("epoch", ["train_what", "valid_what", "train_where", "valid_where"])
losses[["part", "task"]] = losses["variable"].str.replace("valid", "held-out scenes").str.split("_", expand=True)
curves = (
    p9.ggplot(losses, p9.aes("epoch", "value", linetype="part"))
    + p9.geom_line()
    + p9.facet_wrap("task", scales="free_y")
)
draw("thesis_losses", curves + p9.labs(x="Epoch", y="Binary cross-entropy"))

result = ew.compare(ew.probe("thesis", ["azimuth", "concurrency", "categories"]))
keep("thesis_scorecard", result.scorecard[["experiment", "model", "r", "nrmse", "verdict"]])
keep(
    "thesis_contrasts",
    result.contrasts.query("model == 'thesis'")[["contrast", "human_effect", "model_effect", "p", "verdict"]],
)
keep("thesis_categories", result.curves.query("measure == 'balanced_agreement'")[["observer", "mean"]])
