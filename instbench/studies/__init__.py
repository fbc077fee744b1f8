"""Each publication's experiments and report. None of them records a result."""
