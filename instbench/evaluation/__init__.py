"""Recipes, the fold runner, searches, metrics and results."""
