"""From a source of labelled audio to a manifest, and checks of what came in."""
