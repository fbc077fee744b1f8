"""Try the default model on sounds that took no part in making it.

python default_model/outside.py NSYNTH_AUDIO ROOT

ROOT is where the Debian packages that docs/predict.md lists are installed or unpacked.
"""

import re
import sys
import tempfile
from pathlib import Path

from soundfont import GUITARS, ORCHESTRAL, write_notes

import instbench
from instbench.audio import AUDIO_SUFFIXES
from instbench.text_tables import Table, percent

UNKNOWN = {"unknown"}
KITS = {
    "recorded kits": "GMRockKit|BJA_Pacific|Colombo[^/]*|Forzee[^/]*|Millo[^/]*",
    "electronic kits": "TR808[^/]*|ElectricEmpireKit|HardElectro1|VariBreaks|Audiophob",
}
DRUMS = {
    "kick|bass ?dr|bd": "bass_drum",
    "snare|(?<=/)sn": "snare_drum",
    "(?<!s)tom(?!ach)": "tenor_drum",
    "hat|hh": "hihat",
    "ride|crash|splash|cymb|china": "cymbal",
    "clap": "clap",
}
# Each set's files, by patterns of their paths, and the labels or families that are right for them.
SETS = {
    **{
        f"FluidR3's {name}": {f"/notes/{label}-": {label} for label in labels}
        for name, labels in (("orchestral notes", ORCHESTRAL), ("guitars and basses", GUITARS))
    },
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
        f"Hydrogen's {name}": {
            f"(?i)/({kits})/[^/]*({drum})(?![^/]*(rim|stick|bell))": {label}
            for drum, label in DRUMS.items()
        }
        for name, kits in KITS.items()
    },
    "Telephone speech (Asterisk's digits)": {r"asterisk/sounds/.*/digits/": UNKNOWN},
    "Spoken words (Tux Paint, ALSA)": {"stamps/symbols/math/[^/]*$|alsa/[FRS]": UNKNOWN},
    "Animals (Tux Paint)": {"stamps/animals/": UNKNOWN},
    "Machines and things (Tux Paint)": {"stamps/(household|vehicles|space|naturalf)": UNKNOWN},
    "Desktop alerts (freedesktop)": {"freedesktop/stereo/(?!audio-channel)": UNKNOWN},
}


def main(notes: str, root: str, scratch: str) -> None:
    write_notes(Path(root, "usr/share/sounds/sf2/FluidR3_GM.sf2"), Path(scratch))
    shared = [
        Path(root, "usr/share", name) for name in ("hydrogen", "asterisk", "tuxpaint", "sounds")
    ]
    found = (path for folder in (Path(notes), Path(scratch), *shared) for path in folder.rglob("*"))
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
    with tempfile.TemporaryDirectory() as temporary:
        main(*sys.argv[1:], temporary)
