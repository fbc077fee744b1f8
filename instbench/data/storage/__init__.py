"""Where audio is on this machine, and how it gets here."""
