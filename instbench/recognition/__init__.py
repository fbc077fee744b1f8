"""Naming what new audio holds: its notes, their instruments, and the default model."""
