"""JSON documents that carry a format number, and may come from anyone."""

from typing import TypeVar

import msgspec

from instbench.errors import InstbenchError

Document = TypeVar("Document")


class _Versioned(msgspec.Struct):
    format: int


def decode_versioned(content: bytes, kind: type[Document], newest: int, where: object) -> Document:
    """Parse a document, unless its format is newer than we know."""
    try:
        found = msgspec.json.decode(content, type=_Versioned).format
        if found > newest:
            raise InstbenchError(
                f"{where} has format {found}, and this instbench reads up to format {newest}. "
                "Upgrade instbench."
            )
        return msgspec.json.decode(content, type=kind)
    except (ValueError, RecursionError) as error:
        raise damaged(where, error) from None


def damaged(where: object, cause: object) -> InstbenchError:
    return InstbenchError(
        f"{where} is damaged or was edited: {cause}. Restore it, or get a fresh copy."
    )
