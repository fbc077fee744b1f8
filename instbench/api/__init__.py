"""Every use case, as Python calls it and as the commands do. The workspace is the current folder.

Each module also offers the text that the commands print for its results.
"""

from os import PathLike

AnyPath = str | PathLike[str]
