"""Telling and showing addresses, which needs no HTTP library."""

import re


def is_url(text: str) -> bool:
    return bool(re.match(r"https?://", text, re.IGNORECASE))


def without_secrets(url: str) -> str:
    """A URL that can be shown: no password and no query."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)
