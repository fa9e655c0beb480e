"""Norman-Haignere et al. (2015): shares of category votes for 165 sounds."""

from pathlib import Path

import pandas as pd

from earwitness.studies.study import Study

_POOLS = {
    "speech": ["EngSpeech", "ForSpeech"],
    "nature": ["AniVoc", "AniNonVoc", "Nature"],
    "music": ["Music", "Song"],
    "human": ["HumVoc", "HumNonVoc"],
    "urban": ["Mechanical", "EnvSound"],
}


def items(folder: Path) -> pd.DataFrame:
    """Each sound's share of votes for each of our categories. Its target is the majority after pooling."""
    from scipy.io import loadmat

    stored = loadmat(folder / "ecog_component_responses.mat", simplify_cells=True)["C"]
    votes = pd.DataFrame(stored["continuous_scores"], stored["stim_names"], stored["category_labels"][:11])
    pooled = pd.DataFrame({category: votes[columns].sum(axis=1) for category, columns in _POOLS.items()})
    pooled = pooled.assign(target_category=pooled.idxmax(axis=1)).rename_axis("item").reset_index()
    shares = pooled.melt(["item", "target_category"], var_name="response_category", value_name="weight")
    return shares[shares["weight"] > 0].sort_values(["item", "response_category"], ignore_index=True)


STUDY = Study({"natsound165": "165 sounds with shares of category votes"}, "items", {"categories": items})
