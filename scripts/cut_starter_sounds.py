"""Rebuild the embedded starter sounds and the KEMAR head from Debian's packages (needs apt and dpkg).

Run `python scripts/cut_starter_sounds.py`. Categories are model-labelled, from the files' names.
"""

import hashlib
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from earwitness.acoustics.audio import read_mono
from earwitness.acoustics.clips import Clip
from earwitness.acoustics.signals import ramped

PACKAGES = ("scratch", "openttd-opensfx", "pocketsphinx-testdata", "sonic-pi-samples", "libmysofa1")
EMBEDDED = Path(__file__).parent.parent / "src" / "earwitness" / "acoustics" / "embedded"
RATE, LONGEST_S = 16_000, 4

SCRATCH = {
    "nature": "Dog1 Dog2 SeaLion HorseGallop Owl Rooster Bird WolfHowl Crickets Kitten Goose Meow Duck Horse Cat "
    "Ripples Bubbles WaterRunning",
    "human": "Laugh-female Scream-female Cough-female Footsteps-1 Footsteps-2 BabyCry Cough-male Slurp "
    "Sneeze-male Sneeze-female Scream-male1 Scream-male2 Laugh-male1 Laugh-male2 Laugh-male3",
    "music": "GuitarStrum Trumpet1 Trumpet2 Tambura Dijjeridoo Singer1 Singer2 GuitarChords1 GuitarChords2 "
    "Medieval1 Medieval2 Xylo1 Xylo2 DrumSet1 Triumph HipHop",
    "urban": "Typing MotorcyclePassing BellToll DoorClose DoorCreak SewingMachine CarPassing",
}
SONIC_PI = {
    "music": "ambi_choir ambi_piano guit_e_slide guit_harmonics guit_em9 loop_tabla loop_compus loop_safari",
    "nature": "misc_crow",
    "human": "misc_burp",
    "urban": "perc_till",
}
OPENSFX = {
    "urban": "Steam train station departure|Ship horn|Propeller plane start|Early jet take off|Level crossing|"
    "Helicopter|Modern bus start|Old bus start|Jackhammer|Modern car horn|Sawmill|Lumber mill: Chainsaw|"
    "Mining machinery|Building bridge",
    "nature": "Sheep|Cow|Horse|Wind|Tropical: Bird (1)|Tropical: Bird (2)|Tropical: Monkeys",
    "human": "Applause",
}
# One speaker a group, as far as the package tells.
SPHINX = {"librivox": ["librivox/*.wav"], "cards": ["cards/*.wav"], "commands": ["*.raw"]}

Found = tuple[Path, str, str, str, str, str]  # file, category, recording, package, licence, credit


def scratch(root: Path) -> Iterator[Found]:
    for category, names in SCRATCH.items():
        for name in names.split():
            path = next((root / "usr/share/scratch/Media/Sounds").rglob(f"{name}.*"))
            # Takes of one sound, and one performer's noises, stay together.
            recording = re.sub(r"-?\d$", "", name).lower()
            recording = re.sub(r".*-(female|male)$", r"\1", recording) if "Laugh" not in name else recording
            credit = "Massachusetts Institute of Technology (2011)"
            yield path, category, f"scratch-{recording}", "scratch", "CC-BY-SA-3.0", credit


def sonic_pi(root: Path) -> Iterator[Found]:
    notice = (root / "usr/share/doc/sonic-pi-samples/copyright").read_text()
    for category, names in SONIC_PI.items():
        for name in names.split():
            entry = re.search(rf"{name}\.flac\nCopyright: \d+ ([^<\n]+).*\nSource: (.*)\nLicense: CC0", notice)
            assert entry, name
            path = root / f"usr/share/sonic-pi/samples/{name}.flac"
            yield (path, category, f"sonic-pi-{name}", "sonic-pi-samples", "CC0-1.0", f"{entry[1].strip()}, {entry[2]}")


def opensfx(root: Path) -> Iterator[Found]:
    """The catalogue is a table of offsets and sizes; each entry is a title and then a WAV file."""
    catalogue = next(root.rglob("opensfx.cat")).read_bytes()
    table_end = struct.unpack_from("<I", catalogue)[0] & 0x7FFFFFFF
    for flagged, size in struct.iter_unpack("<II", catalogue[:table_end]):
        offset = flagged & 0x7FFFFFFF
        start = offset + 1 + catalogue[offset]
        credit = catalogue[offset + 1 : start - 1].decode()
        title = credit.split('"')[1]
        for category in (c for c, titles in OPENSFX.items() if title in titles.split("|")):
            path = root / f"{re.sub(r'[^a-z0-9]+', '_', title.lower()).strip('_')}.wav"
            path.write_bytes(catalogue[start : start + size])
            recording = f"opensfx-{re.sub(r'_[0-9]$', '', path.stem)}"
            yield path, category, recording, "openttd-opensfx", "CC-BY-SA-3.0", f"OpenSFX: {credit}"


def sphinx(root: Path) -> Iterator[Found]:
    for speaker, patterns in SPHINX.items():
        for path in sorted(p for pattern in patterns for p in next(root.rglob("test/data")).glob(pattern)):
            if path.suffix == ".raw":
                soundfile.write(path.with_suffix(".wav"), np.fromfile(path, "<i2"), RATE)
            credit = "Carnegie Mellon University (1995-2014) and Alpha Cephei Inc. (2014-2015)"
            yield (
                path.with_suffix(".wav"),
                "speech",
                f"sphinx-{speaker}",
                "pocketsphinx-testdata",
                "BSD-2-Clause",
                credit,
            )


def main() -> None:
    folder = EMBEDDED / "starter"
    shutil.rmtree(folder, ignore_errors=True)
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=root, check=True)
        for package in root.glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, root], check=True)
        shutil.copy(root / "usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa", EMBEDDED)
        notice = (root / "usr/share/doc/pocketsphinx-testdata/copyright").read_text()
        terms = notice[notice.index("Copyright:") :].split("\n\n")[0]
        (EMBEDDED / "LICENSE-pocketsphinx.txt").write_text(terms + "\n")
        for source in (scratch, sonic_pi, opensfx, sphinx):
            for path, category, recording, *origin in source(root):
                signal = Clip(read_mono(path, RATE), RATE).window(LONGEST_S * RATE)
                name = f"{category}/{origin[0].split('-')[0]}_{path.stem.lower()[-28:]}.ogg"
                (folder / category).mkdir(parents=True, exist_ok=True)
                soundfile.write(
                    folder / name, ramped(0.8 * signal / np.abs(signal).max(), 32), RATE, compression_level=0.3
                )
                rows.append((name, category, recording, *origin))
    clips = pd.DataFrame(rows, columns=["path", "category", "recording", "package", "licence", "credit"])
    # Shipped models train on none of these, so a generous share is kept for testing.
    shuffled = clips["recording"].map(lambda name: hashlib.sha256(name.encode()).hexdigest())
    rank = shuffled.groupby(clips["category"]).rank(method="dense").astype(int) - 1
    turns = np.array(["train", "eval", "valid", "train", "eval", "train"])
    clips.insert(3, "split", turns[rank % len(turns)])
    clips.sort_values("path").to_csv(folder / "manifest.csv", index=False)
    print(pd.crosstab(clips["category"], clips["split"]))


if __name__ == "__main__":
    main()
