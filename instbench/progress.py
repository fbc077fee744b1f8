"""Notes and progress bars. Both go to standard error, never among the results."""

import logging
import sys
from typing import Any

log = logging.getLogger("instbench")


def progress_bar(description: str, total: int | None, unit: str, hidden: bool = False) -> Any:
    """A tqdm bar that shows when notes are wanted and the work takes more than a moment."""
    from tqdm import tqdm

    on_screen = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        disable=hidden or not log.isEnabledFor(logging.INFO),
        leave=False,
        # A log file gets a line now and then, not ten a second.
        delay=0.5 if on_screen else 5,
        mininterval=0.1 if on_screen else 10,
    )
