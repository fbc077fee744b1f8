"""Downloading files with pooch, over reused connections and with bounded retries."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pooch
import requests
import urllib3.exceptions
from urllib3.util import Retry

from instbench.data.storage.urls import without_secrets
from instbench.errors import InstbenchError
from instbench.progress import progress_bar

CONNECTIONS = 8
ATTEMPTS = 4
LONGEST_WAIT_SECONDS = 120
_FIRST_WAIT_SECONDS = 0.25
_TIMEOUT_SECONDS = (10, 30)
_TOO_MANY_REQUESTS = 429
_WORTH_RETRYING = {408, _TOO_MANY_REQUESTS, 500, 502, 503, 504}
# GitHub doesn't say how long it blocks a client; it is about this long.
_USUAL_BLOCK_SECONDS = 30 * 60
# After this many files in a row get no connection, a host's other files are not tried.
_FAILURES_BEFORE_GIVING_UP = 3 * CONNECTIONS


class DownloadError(InstbenchError):
    pass


class WrongChecksum(DownloadError):
    pass


class TooLarge(DownloadError):
    pass


@dataclass
class _Hosts:
    """What each server has said, which holds for all its files."""

    unanswered: Counter[str] = field(default_factory=Counter)
    paused_until: dict[str, float] = field(default_factory=dict)
    given_up: dict[str, str] = field(default_factory=dict)

    def wait_for(self, host: str) -> None:
        while host not in self.given_up:
            if (left := self.paused_until.get(host, 0) - time.monotonic()) <= 0:
                return
            time.sleep(left)
        raise DownloadError(self.given_up[host])

    def pause(self, host: str, seconds: float) -> None:
        self.paused_until[host] = max(self.paused_until.get(host, 0), time.monotonic() + seconds)

    def blocked(self, host: str, cause: str, asked: float) -> DownloadError:
        wait = asked if asked > LONGEST_WAIT_SECONDS else _USUAL_BLOCK_SECONDS
        said = f"asks to wait {asked:.0f} s" if wait == asked else "keeps doing so"
        resume = time.strftime("%H:%M on %d %b", time.localtime(time.time() + min(wait, 1e8)))
        message = f"{host} {cause}, and {said}. It was asked for no more. Try again after {resume}."
        return DownloadError(self.given_up.setdefault(host, message))

    def gave_no_answer(self, host: str) -> None:
        self.unanswered[host] += 1
        if self.unanswered[host] >= _FAILURES_BEFORE_GIVING_UP:
            self.given_up.setdefault(host, f"not tried, as {host} doesn't answer")


class Downloader:
    """Safe to share between threads."""

    def __init__(self, limit_bytes: int) -> None:
        self._limit_bytes = limit_bytes
        self._session = requests.Session()
        self._hosts = _Hosts()
        # pooch logs whole URLs, which may hold a token.
        pooch.get_logger().setLevel(logging.WARNING)

    def get(self, url: str, folder: Path, checksum: str | None = None) -> Path:
        """Download into an existing folder, which must not be in use for the same URL."""
        return self._retrieve(url, folder / "file", checksum, self._save)

    def get_large(self, url: str, target: Path, checksum: str) -> Path:
        """Download with progress, going on from what an earlier try left in `target`'s folder."""
        partial = target.with_name(f"{target.name}.partial")

        def save(url: str, output_file: str, _pooch: object) -> None:
            self._append(url, partial)
            partial.replace(output_file)

        def arrived() -> int:
            return partial.stat().st_size if partial.exists() else 0

        # pooch's own temporary file stays behind if the process is killed, perhaps complete.
        for left in set(target.parent.glob("tmp*")) - {target, partial}:
            left.replace(partial) if left.stat().st_size > arrived() else left.unlink()
        if arrived():
            try:
                return self._retrieve(url, target, checksum, save, arrived)
            except WrongChecksum:
                pass  # The earlier part may have come from another file, so start afresh.
        return self._retrieve(url, target, checksum, save, arrived)

    def _retrieve(
        self,
        url: str,
        target: Path,
        checksum: str | None,
        save: Callable[[str, str, Any], None],
        arrived: Callable[[], int] = lambda: 0,
    ) -> Path:
        shown = without_secrets(url)
        host, failures, most = _host(url), 0, arrived()
        while True:
            self._hosts.wait_for(host)
            wait, failures = _FIRST_WAIT_SECONDS * 2**failures, failures + 1
            try:
                return Path(pooch.retrieve(url, checksum, target.name, target.parent, None, save))
            except requests.HTTPError as error:
                response: Any = error.response
                cause = f"answered {response.status_code} {response.reason}"
                asked, limited = _retry_after(response), response.status_code == _TOO_MANY_REQUESTS
                if asked > LONGEST_WAIT_SECONDS or (limited and failures == ATTEMPTS):
                    raise self._hosts.blocked(host, cause, asked) from None
                if asked or limited:
                    self._hosts.pause(host, max(wait, asked))
                elif response.status_code not in _WORTH_RETRYING:
                    failures = ATTEMPTS
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                cause = f"gave no complete answer ({type(error).__name__})"
                if arrived() > most:
                    # A long download may break any number of times, as long as it advances.
                    most, failures, wait = arrived(), 0, 0
                if failures == ATTEMPTS:
                    self._hosts.gave_no_answer(host)
            except ValueError:
                raise WrongChecksum(
                    f"{shown} doesn't match its checksum: the file has changed"
                ) from None
            if failures == ATTEMPTS:
                raise DownloadError(f"{shown} {cause}")
            time.sleep(wait)

    def _open(self, url: str, headers: dict[str, str]) -> requests.Response:
        response = self._session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
        self._hosts.unanswered.pop(_host(url), None)
        return response

    def _save(self, url: str, output_file: str, _pooch: object) -> None:
        with self._open(url, {}) as response:
            _check_status(response)
            self._check_size(url, _declared_size(response))
            with open(output_file, "wb") as file:
                for block in response.iter_content(2**18):
                    file.write(block)
                    self._check_size(url, file.tell())

    def _append(self, url: str, partial: Path) -> None:
        with partial.open("ab") as file:
            start = file.tell()
            wanted = {"Range": f"bytes={start}-"} if start else {}
            with self._open(url, {"Accept-Encoding": "identity", **wanted}) as response:
                if start and response.status_code == requests.codes.range_not_satisfiable:
                    return
                _check_status(response)
                if response.status_code != requests.codes.partial_content:
                    start = file.truncate(0)
                self._check_size(url, total := start + _declared_size(response))
                with progress_bar(f"Downloading {partial.stem}", total or None, "B") as bar:
                    bar.update(start)
                    # Undecoded, as some servers declare a .tar.gz to be gzip in transit.
                    while block := response.raw.read1(2**20, decode_content=False):
                        self._check_size(url, start := start + len(block))
                        file.write(block)
                        file.flush()
                        bar.update(len(block))

    def _check_size(self, url: str, size: int) -> None:
        if size > self._limit_bytes:
            limit = f"{self._limit_bytes >> 20:,} MiB"
            raise TooLarge(f"{without_secrets(url)} is over the limit of {limit}")


def _host(url: str) -> str:
    return urlsplit(without_secrets(url)).netloc


def _check_status(response: requests.Response) -> None:
    if not response.ok:
        # Reading a short error page lets the connection be used again.
        for _ in zip(response.iter_content(2**16), range(2), strict=False):
            pass
        response.raise_for_status()


def _declared_size(response: requests.Response) -> int:
    declared = response.headers.get("Content-Length", "")
    return int(declared) if declared.isdecimal() else 0


def _retry_after(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except urllib3.exceptions.InvalidHeader:
        return 0
