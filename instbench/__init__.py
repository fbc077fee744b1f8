"""Versioned datasets, leak-free splits and a leaderboard for instrument recognition.

>>> import instbench
>>> rock8 = instbench.open_dataset("rock8")
>>> instbench.compute_features("mfcc", rock8).values.shape
(1455, 40)
"""

import lazy_loader

__version__ = "0.2.0"

# __init__.pyi lists the names. Each loads on first use, so that `--help` doesn't wait for numpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
