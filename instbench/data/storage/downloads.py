"""Downloading files with pooch, over reused connections and with bounded retries."""

import logging
import re
import time
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pooch
import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from instbench.errors import InstbenchError

CONNECTIONS = 8
ATTEMPTS = 4
LONGEST_WAIT_SECONDS = 120
_FIRST_WAIT_SECONDS = 0.25
_TIMEOUT_SECONDS = (10, 30)
_WORTH_RETRYING = {408, 429, 500, 502, 503, 504}
# After this many files in a row get no connection, a host's other files are not tried.
_FAILURES_BEFORE_GIVING_UP = 3 * CONNECTIONS


class DownloadError(InstbenchError):
    pass


def is_url(text: str) -> bool:
    return bool(re.match(r"https?://", text, re.IGNORECASE))


def without_secrets(url: str) -> str:
    """A URL that can be shown: no password and no query."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


class Downloader:
    """Safe to share between threads."""

    def __init__(self, limit_bytes: int) -> None:
        self._limit_bytes = limit_bytes
        self._session = requests.Session()
        self._failures: Counter[str] = Counter()
        # pooch logs whole URLs, which may hold a token.
        pooch.get_logger().setLevel(logging.WARNING)

    def get(self, url: str, folder: Path, checksum: str | None = None) -> Path:
        """Download into an existing folder, which must not be in use for the same URL."""
        shown, host = without_secrets(url), urlsplit(url).netloc
        if self._failures[host] >= _FAILURES_BEFORE_GIVING_UP:
            raise DownloadError(f"{shown} was not tried, as its server doesn't answer")
        for attempt in range(ATTEMPTS):
            wait = _FIRST_WAIT_SECONDS * 2**attempt
            try:
                file = pooch.retrieve(url, checksum, "file", folder, downloader=self._save)
            except requests.HTTPError as error:
                response: Any = error.response
                cause = f"answered {response.status_code} {response.reason}"
                wait = max(wait, _retry_after(response))
                if wait > LONGEST_WAIT_SECONDS:
                    raise DownloadError(f"{shown} {cause}, and asks to wait {wait:.0f} s") from None
                if response.status_code not in _WORTH_RETRYING:
                    break
            except requests.RequestException as error:
                cause = f"gave no complete answer ({type(error).__name__})"
                self._failures[host] += attempt == ATTEMPTS - 1
            except ValueError:
                cause, wait = "doesn't match its checksum: the file has changed", 0
            else:
                return Path(file)
            if attempt < ATTEMPTS - 1:
                time.sleep(wait)
        raise DownloadError(f"{shown} {cause}")

    def _save(self, url: str, output_file: str, _pooch: object) -> None:
        with self._session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            self._failures.pop(urlsplit(url).netloc, None)
            if not response.ok:
                # Reading a short error page lets the connection be used again.
                for _ in zip(response.iter_content(2**16), range(2), strict=False):
                    pass
                response.raise_for_status()
            declared = response.headers.get("Content-Length", "")
            self._check_size(url, int(declared) if declared.isdecimal() else 0)
            with open(output_file, "wb") as file:
                for block in response.iter_content(2**18):
                    file.write(block)
                    self._check_size(url, file.tell())

    def _check_size(self, url: str, size: int) -> None:
        if size > self._limit_bytes:
            limit = f"{self._limit_bytes >> 20:,} MiB"
            raise DownloadError(f"{without_secrets(url)} is over the limit of {limit}")


def _retry_after(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0
