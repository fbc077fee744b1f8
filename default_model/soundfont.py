"""Notes from a General MIDI soundfont, to try the model on. It needs fluidsynth and mido."""

import subprocess
from pathlib import Path

import mido
import numpy as np
import soundfile

RATE = 44_100
# By class: its programs, and its lowest and highest notes.
ORCHESTRAL = {
    "violin": ((40,), 55, 91),
    "cello": ((42,), 36, 72),
    "double_bass": ((43,), 28, 55),
    "flute": ((73,), 60, 93),
    "clarinet": ((71,), 50, 86),
    "bassoon": ((70,), 34, 70),
    "saxophone": ((65,), 49, 80),
    "trumpet": ((56,), 55, 82),
    "trombone": ((57,), 40, 70),
    "french_horn": ((60,), 41, 74),
    "tuba": ((58,), 29, 58),
}
GUITARS = {
    "acoustic_guitar": ((24, 25), 40, 80),
    "electric_guitar": ((26, 27), 40, 82),
    "electric_bass": ((33, 34, 35), 28, 55),
}
_ALL_SOUND_OFF = 120
# At MIDI's default tempo.
_TICKS_IN_A_SECOND = 960


def write_notes(soundfont: Path, folder: Path) -> None:
    """Ten notes of each program, soft and loud in turn, as `notes/CLASS-PROGRAM-NOTE.wav`."""
    track, names = mido.MidiTrack(), []
    for name, (programs, lowest, highest) in (ORCHESTRAL | GUITARS).items():
        for program in programs:
            for turn, note in enumerate(np.linspace(lowest, highest, 10).round().astype(int)):
                names.append(f"{name}-{program}-{note}.wav")
                track += [
                    mido.Message("program_change", program=program, time=_TICKS_IN_A_SECOND),
                    mido.Message("note_on", note=note, velocity=(70, 110)[turn % 2]),
                    mido.Message(
                        "control_change", control=_ALL_SOUND_OFF, time=2 * _TICKS_IN_A_SECOND
                    ),
                ]
    mido.MidiFile(tracks=[track]).save(score := folder / "score.mid")
    options = f"-ni -R0 -C0 -r {RATE} -O float -T wav -F".split()
    command = ["fluidsynth", *options, played := folder / "played", soundfont, score]
    subprocess.run(command, check=True, capture_output=True)
    samples = soundfile.read(played)[0]
    (folder / "notes").mkdir()
    for number, name in enumerate(names):
        note = samples[(3 * number + 1) * RATE :][: 3 * RATE // 2]
        soundfile.write(folder / "notes" / name, note, RATE, "FLOAT")
