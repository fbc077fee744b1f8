"""Who publishes a dataset, where, when and under which licences, in schema.org's terms."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from instbench.data.catalogue.entry import entry_with_archives
from instbench.data.dataset import Dataset
from instbench.data.storage.urls import is_url
from instbench.errors import UsageError
from instbench.progress import log

_NOT_STATED = "not stated"
# Usual names that SPDX lacks. With no version, the GPL lets its user choose any.
_OTHER_LICENCES = {
    "CC0": "https://spdx.org/licenses/CC0-1.0.html",
    "GPL": "https://www.gnu.org/licenses/gpl.html",
}


@dataclass(frozen=True)
class Publication:
    """What only the user can know."""

    url: str | None = None
    creators: Sequence[str] = ()
    date: str | datetime.date | None = None
    # For the clips that state none.
    license: str | None = None

    def __post_init__(self) -> None:
        if self.url and not is_url(self.url):
            raise UsageError(f"--url takes an http(s) address, not {self.url!r}.")
        try:
            self._day()
        except ValueError:
            raise UsageError(
                f"--date-published takes a date such as 2024-03-31, not {self.date!r}."
            ) from None

    def _day(self) -> str:
        day = self.date or datetime.date.today()
        return (datetime.date.fromisoformat(day) if isinstance(day, str) else day).isoformat()

    def properties(self, dataset: Dataset) -> dict[str, Any]:
        """Nothing is made up: what nobody stated says so, and the user is told."""
        recordings = dataset.manifest.recordings
        credits = sorted({clip.credit for clip in recordings} - {""})
        licences = sorted({clip.license or self.license or _NOT_STATED for clip in recordings})
        terms = {str(term): term for term in map(_licence, licences)}
        url, creators = self.url, self.creators
        if entry := entry_with_archives(dataset.workspace, dataset.manifest):
            url, creators = url or entry.homepage, creators or list(filter(None, [entry.creator]))
        stand_ins = {
            "the digest as its url (--url)": not url,
            f"{'its credits' if credits else 'nobody'} as creator (--creator)": not creators,
            "today as its date (--date-published)": not self.date,
            "no licence for some clips (--license)": _NOT_STATED in licences,
        }
        if used := [words for words, applies in stand_ins.items() if applies]:
            log.info("The metadata gives %s.", ", ".join(used))
        creators = creators or credits or [_NOT_STATED]
        return {
            "url": url or f"urn:sha256:{dataset.digest}",
            "creator": [{"@type": "sc:Organization", "name": name} for name in creators],
            "datePublished": self._day(),
            "license": list(terms.values()),
            "creditText": credits or [_NOT_STATED],
        }


def _licence(stated: str) -> str | dict[str, str]:
    """Its URL; or its name alone, if no one licence is known by it."""
    if is_url(stated):
        return stated
    name = re.sub(r"[\s_]+", "-", stated.strip()).upper().removesuffix("-INTERNATIONAL")
    with suppress(InvalidLicenseExpression):
        if re.fullmatch(r"(?!LICENSEREF)[\w.-]+", name):
            return f"https://spdx.org/licenses/{canonicalize_license_expression(name)}.html"
    return _OTHER_LICENCES.get(name) or {"@type": "sc:CreativeWork", "name": stated}
