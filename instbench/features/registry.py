"""The names of feature sets. `list` reads this, so it imports nothing heavy."""

from instbench.plugins import plugin_names
from instbench.workspace import Workspace

# Between the names of sets that are joined.
JOINER = "+"
TABLE = "table"

# Each is a module of sets/ with a `features` function and a `VERSION`. One that hears only part of
# a clip has an `opening` too.
BUILT_IN_FEATURES = {
    "peaks10": "frequency, power and amplitude of the ten strongest spectral peaks",
    "mfcc": "mean and deviation of 20 MFCCs",
    "timbre": "onset-aligned spectra, decay and pitch-relative partials",
    "acoustics": "timbre, with formants, breath, attacks, vibrato and modes",
    "bands": "band levels over time and the two strongest pitches, for pairs",
    "spectrogram": "two log-frequency spectrograms from the onset, for networks",
}
# Their parameters say where the values come from.
EMBEDDINGS = {
    "pretrained": "a Hugging Face audio model's hidden states; needs instbench[neural]",
    TABLE: "embeddings made elsewhere, from a .npy, CSV or Parquet file",
}


def feature_sets(workspace: Workspace) -> dict[str, str]:
    """Each name on offer, with a description."""
    plugins = dict.fromkeys(plugin_names(workspace, "features"), "plugin")
    modules = dict.fromkeys(plugin_names(workspace, "get_scene_embeddings"), "HEAR module")
    return BUILT_IN_FEATURES | EMBEDDINGS | modules | plugins
