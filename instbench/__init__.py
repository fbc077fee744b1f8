"""Versioned datasets, leak-free splits and a leaderboard for instrument recognition."""
