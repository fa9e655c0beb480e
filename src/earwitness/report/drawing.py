"""Writing figures as SVG and PDF."""

import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
from plotnine import ggplot
from plotnine.composition import Compose

from earwitness._io.machine import available_cores, end_with
from earwitness._io.progress import progress
from earwitness.report.figures import Figure
from earwitness.report.style import RC

#: Without dates, so that files are repeatable.
FORMATS = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}


def save_plot(plot: ggplot | Compose, stem: Path, formats: Sequence[str] = ("svg", "pdf")) -> None:
    with matplotlib.rc_context(RC), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG leaves such letters to the browser's fonts
        warnings.filterwarnings("ignore", ".*Each group consist of only one observation")
        figure = plot.draw()
        for suffix in formats:
            figure.savefig(f"{stem}.{suffix}", metadata=FORMATS[suffix], dpi=200)
            figure.set_layout_engine("none")  # laying out costs as much as drawing, and once is enough
        plt.close(figure)


def _save(figure: Figure, folder: Path) -> None:
    save_plot(figure.build(), folder / figure.name)


def save_figures(figures: Sequence[Figure], folder: Path) -> None:
    """On several cores where a process can be forked safely, since matplotlib cannot use threads."""
    folder.mkdir()
    alone = sys.platform != "linux" or threading.active_count() > 1 or multiprocessing.current_process().daemon
    workers = 1 if alone else min(available_cores(), len(figures) // 3, 4)
    if workers < 2:
        with progress("Drawing figures", len(figures)) as advance:
            for figure in figures:
                _save(figure, folder)
                advance()
        return
    forking = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(workers, forking, end_with, (os.getpid(),)) as pool, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*use of fork.*")  # the idle threads are those of numerical libraries
        jobs = [pool.submit(_save, figure, folder) for figure in figures]
        with progress("Drawing figures", len(figures)) as advance:
            for job in jobs:
                job.result()
                advance()
