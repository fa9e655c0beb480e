"""The result of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness._io.errors import unknown_name
from earwitness._io.files import PathLike, write_text
from earwitness._io.outputs import writing_folder
from earwitness.analysis.comparison import Tables
from earwitness.probing.probe import Heard
from earwitness.report.findings import findings
from earwitness.report.material import Material
from earwitness.trials import export
from earwitness.trials.people import People
from earwitness.trials.reader import Reading

if TYPE_CHECKING:
    import xarray as xr
    from plotnine import ggplot


@dataclass(frozen=True, repr=False)
class Result(Tables):
    """Each table of the report is an attribute: `scorecard`, `contrasts`, `curves` and the rest."""

    heard: Heard
    people: Mapping[str, People | None]
    planned: Sequence[str]
    reading: Reading | None

    @property
    def _material(self) -> Material:
        heard = self.heard
        return Material(self, heard.outcomes, heard.facts, self.people, heard.context, self.planned, self.reading)

    @property
    def findings(self) -> list[str]:
        """The main results in plain sentences."""
        return [sentence for _, sentences in findings(self._material) for sentence in sentences]

    @property
    def dataset(self) -> "xr.Dataset":
        """Every listener's and network's measures, as in `results.nc`."""
        return export.as_dataset(self.measures)

    def plot(self, name: str) -> "ggplot":
        """A figure of the report, such as `azimuth` or `azimuth_bias`, as a plotnine object to show or restyle."""
        from earwitness.report.figures import plan_figures

        figures = {figure.name: figure for figure in plan_figures(self._material)}
        if name not in figures:
            raise unknown_name("figure", name, figures)
        return figures[name].build()

    def report(self, out: PathLike) -> Path:
        """Write the report folder, and return the path of its page."""
        from earwitness.report.drawing import save_figures
        from earwitness.report.figures import plan_figures
        from earwitness.report.page import render_page

        material = self._material
        with writing_folder(Path(out)) as folder:
            figures = plan_figures(material)
            save_figures(figures, folder / "figures")
            export.write_tables({each.name: getattr(self, each.name) for each in fields(Tables)}, folder / "tables")
            export.write_dataset(self.dataset, folder / "results.nc")
            if self.heard.models or not self.reading:  # a user's own table is not copied
                self.heard.write_trials(folder)
            write_text(folder / "index.html", render_page(material, figures, folder / "figures"))
        return Path(out) / "index.html"

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        from earwitness.report.page import render_summary

        return render_summary(self._material)
