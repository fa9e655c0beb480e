"""Training a binaural network in its world."""

from functools import partial
from pathlib import Path

from earwitness._io.progress import note
from earwitness.acoustics.corpus import Corpus
from earwitness.acoustics.sofa import load_head
from earwitness.model.config import Config
from earwitness.model.objective import Batches, Objective
from earwitness.model.pair_world import PairWorld
from earwitness.model.random_world import RandomWorld
from earwitness.model.run_folder import check_resumable, pick_device, train_into
from earwitness.model.trainer import fast_dtype, mean_losses


def train_run(config: Config, corpus: Corpus, folder: Path, device: str = "auto") -> Path:
    """Train into `folder`, or carry on an unfinished run of the same config and sounds there."""
    processor = pick_device(device)
    check_resumable(folder, config, corpus.hash)
    heads = [load_head(name).name for name in config.world.heads]
    note(f"Preparing scenes from the sounds '{corpus.name}' and the heads {', '.join(dict.fromkeys(heads))}.")
    world = (PairWorld if config.world.design == "pairs" else RandomWorld)(config, corpus)
    dtype = fast_dtype(config.training, processor)
    batches, held_out = Batches(world, "train", dtype), Batches(world, "valid", dtype)
    validation = [held_out[number] for number in range(world.validation_batches())]
    train_into(
        folder,
        config,
        {"seed": config.seed, "heads": heads, "corpus": corpus.name, "corpus_sha256": corpus.hash},
        partial(Objective, config, batches.kinds),
        batches,
        partial(mean_losses, validation, processor),
        config.training,
        processor,
    )
    return folder
