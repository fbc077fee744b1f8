"""Try the default model on sounds that took no part in making it.

python default_model/outside.py NSYNTH_AUDIO ROOT

ROOT is where the Debian packages that docs/predict.md lists are installed or unpacked.
"""

import re
import sys
from pathlib import Path

import instbench
from instbench.audio import AUDIO_SUFFIXES
from instbench.text_tables import Table, percent

UNKNOWN = {"unknown"}
# Each set's files, by patterns of their paths, and the labels or families that are right for them.
SETS = {
    "NSynth's acoustic brass, reeds, flutes and strings, by family": {
        "brass_acoustic": {"brass"},
        "(reed|flute)_acoustic": {"woodwind"},
        "string_acoustic": {"bowed"},
    },
    "NSynth's guitars and electric basses": {
        "guitar_acoustic": {"acoustic_guitar"},
        "guitar_electronic": {"electric_guitar"},
        "bass_electronic": {"electric_bass"},
    },
    "NSynth's organs and synthesisers": {r"organ_electronic|_synthetic_\d": UNKNOWN},
    **{
        f"Hydrogen's {kit}": {
            f"{kit}/.*Kick": {"bass_drum"},
            f"{kit}/.*Snare": {"snare_drum"},
            f"{kit}/.*Tom": {"tenor_drum"},
            f"{kit}/.*Hat": {"hihat"},
            f"{kit}/.*(Ride|Crash|Splash|Cymbal)": {"cymbal"},
        }
        for kit in ("GMRockKit", "TR808EmulationKit")
    },
    "Telephone speech (Asterisk's digits)": {r"asterisk/sounds/.*/digits/": UNKNOWN},
    "Spoken words (Tux Paint, ALSA)": {"stamps/symbols/math/[^/]*$|alsa/[FRS]": UNKNOWN},
    "Animals (Tux Paint)": {"stamps/animals/": UNKNOWN},
    "Machines and things (Tux Paint)": {"stamps/(household|vehicles|space|naturalf)": UNKNOWN},
    "Desktop alerts (freedesktop)": {"freedesktop/stereo/(?!audio-channel)": UNKNOWN},
}


def main(notes: str, root: str) -> None:
    shared = [
        Path(root, "usr/share", name) for name in ("hydrogen", "asterisk", "tuxpaint", "sounds")
    ]
    found = (path for folder in (Path(notes), *shared) for path in folder.rglob("*"))
    # Tux Paint also says each picture's name, in many languages.
    files = sorted(str(p) for p in found if p.suffix in AUDIO_SUFFIXES and "_desc" not in p.name)
    rows = []
    for name, patterns in SETS.items():
        right = {f: own for f in files for text, own in patterns.items() if re.search(text, f)}
        if answers := instbench.predict(right).answers:
            wrong = sum(not right[each.path] & {each.label, each.family} for each in answers)
            unknown = sum(each.label in UNKNOWN for each in answers)
            rows.append(
                [name, len(answers), *(percent(n / len(answers)) for n in (wrong, unknown))]
            )
    print(Table(["sounds", "files", "wrong", "unknown"], rows).markdown())


if __name__ == "__main__":
    main(*sys.argv[1:])
