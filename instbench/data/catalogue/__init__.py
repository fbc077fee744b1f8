"""Datasets that are known by name. Each has a TOML file in entries/, and some a reader."""
