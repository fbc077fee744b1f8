"""Manifests: how they are built, split, versioned, audited and matched with audio."""
