"""Versioned datasets, leak-free splits and a leaderboard for instrument recognition.

>>> import instbench
>>> rock8 = instbench.open_dataset("rock8")
>>> instbench.compute_features("mfcc", rock8).values.shape
(1455, 40)
"""

from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "Dataset",
    "InstbenchError",
    "audit",
    "build_manifest",
    "compute_features",
    "diff",
    "export",
    "fetch",
    "fit",
    "import_bundle",
    "leaderboard",
    "mix",
    "open_dataset",
    "predict",
    "run",
    "score",
    "to_huggingface",
    "tune",
    "verify",
    "workers",
]

if TYPE_CHECKING:
    from instbench.api import (
        Dataset,
        InstbenchError,
        audit,
        build_manifest,
        compute_features,
        diff,
        export,
        fetch,
        fit,
        import_bundle,
        leaderboard,
        mix,
        open_dataset,
        predict,
        run,
        score,
        to_huggingface,
        tune,
        verify,
        workers,
    )


def __getattr__(name: str) -> Any:
    # On first use, so that `instbench --help` doesn't wait for numpy.
    if name not in __all__:
        raise AttributeError(f"module 'instbench' has no attribute {name!r}")
    from instbench import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
