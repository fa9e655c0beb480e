"""What an install holds."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from conftest import ROOT

from earwitness._io.files import shipped

SHIPPED = ("src", "human_data", "model_runs")


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The sdist, and the wheel built from it."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", folder, ROOT], check=True, capture_output=True
    )
    return folder


@pytest.fixture
def installed(dist):
    """Run a command from the unpacked wheel."""
    shutil.unpack_archive(next(dist.glob("*.whl")), "site", "zip")
    script = "import sys; sys.path.insert(0, 'site'); from earwitness.cli.main import main; main()"
    return lambda command: subprocess.run(
        [sys.executable, "-c", script, *command.split()], capture_output=True, text=True
    )


def test_a_clone_needs_no_symlinks_and_is_read_in_place():
    assert [path for top in SHIPPED for path in (ROOT / top).rglob("*") if path.is_symlink()] == []
    assert shipped("model_runs").samefile(ROOT / "model_runs")


def test_the_sdist_holds_the_package_and_no_bulk(dist):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as archive:
        paths = [Path(name).parts for name in archive.getnames()]
    assert {parts[1] for parts in paths if len(parts) > 2} == set(SHIPPED)


def test_the_wheel_holds_all_that_a_report_needs(installed):
    done = installed("report --experiment categories --experiment noise --scale 0.1 --out out")
    assert done.returncode == 0 and Path("out/figures/categories.svg").is_file(), done.stderr


@pytest.mark.parametrize(("folder", "model"), [("human_data", "duplex"), ("model_runs", "reference")])
def test_an_install_without_its_data_says_so(installed, folder, model):
    shutil.rmtree(f"site/earwitness/{folder}")
    done = installed(f"report --model {model} --experiment azimuth --scale 0.05")
    assert done.returncode == 2 and f"lacks its folder '{folder}'" in done.stderr and not Path("report").exists()
