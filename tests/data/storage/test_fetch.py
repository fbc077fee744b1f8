import csv
import shutil
import signal
import threading
import time
from collections import Counter

import pytest
from msgspec.structs import replace
from support import SHARED, needs_shared, read_csv, serve, wait_for

from instbench.data.manifest import Manifest
from instbench.data.manifest_store import load_manifest
from instbench.data.storage import downloads
from instbench.data.storage.fetch import fetch
from instbench.files import file_sha256
from instbench.workspace import Workspace

ORIGINALS = SHARED / "rock8" / "originals"


def build_from_originals(bench, url):
    """The twenty rock8 rows whose originals are at hand, pointed at our server."""
    names = {path.stem: path.name for path in ORIGINALS.iterdir()}
    rows = [r for r in read_csv(SHARED / "rock8/sources.csv") if r["url_sha256"] in names]
    with (bench.root / "twenty.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"url": f"{url}/{names[row['url_sha256']]}"} for row in rows)
    bench("build-manifest twenty.csv")
    return {f"/{names[row['url_sha256']]}": row for row in rows}


def original(handler):
    return (ORIGINALS / handler.path[1:]).read_bytes()


@needs_shared
def test_fetch_survives_a_troubled_server(bench):
    asked, ports, times, trouble = Counter(), set(), [], {}

    def respond(handler):
        asked[handler.path] += 1
        ports.add(handler.client_address[1])
        fault, first = trouble.get(handler.path), asked[handler.path] == 1
        if fault == "busy":
            times.append(time.monotonic())
        if fault == "dead":
            handler.reply(404)
        elif fault == "changed":
            handler.reply(200, b"other bytes")
        elif fault == "busy" and first:
            handler.reply(429, headers={"Retry-After": "1"})
        elif fault == "dropped" and first:
            handler.reply(200, original(handler)[:999], length=len(original(handler)))
        else:
            handler.reply(200, original(handler))

    with serve(respond) as url:
        rows = build_from_originals(bench, url)
        dead, changed, busy, dropped, spoilt, *_ = rows
        trouble |= {dead: "dead", changed: "changed", busy: "busy", dropped: "dropped"}
        failed = bench("fetch -d twenty", status=1)
        assert f"{rows[dead]['path']}: {url}{dead} answered 404" in failed.err
        assert f"{rows[changed]['path']}: {url}{changed} doesn't match" in failed.err
        assert (asked[dead], asked[busy], asked[dropped]) == (1, 2, 2)
        assert asked[changed] <= 4
        assert times[1] - times[0] >= 1
        assert len(ports) <= 10

        folder = bench.cache / "audio" / "twenty"
        (folder / rows[spoilt]["path"]).write_bytes(b"spoilt")
        assert bench.json("verify -d twenty", status=1) == {
            "ok": False,
            "missing": sorted([rows[dead]["path"], rows[changed]["path"]]),
            "corrupt": [rows[spoilt]["path"]],
        }
        trouble.clear()
        asked.clear()
        assert bench.json("fetch -d twenty")["downloaded"] == 3
        assert set(asked) == {dead, changed, spoilt}
    found = {p.relative_to(folder).as_posix(): file_sha256(p) for p in folder.rglob("*.*")}
    assert found == {row["path"]: row["sha256"] for row in rows.values()}


@needs_shared
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_fetch_leaves_nothing_half_written(bench, stop):
    stalled, release = set(), threading.Event()

    def respond(handler):
        content = original(handler)
        if handler.path in stalled:
            handler.reply(200, content[:999], length=len(content))
            release.wait(60)
        else:
            handler.reply(200, content)

    with serve(respond) as url:
        stalled.add(list(build_from_originals(bench, url))[-1])
        process = bench.start("fetch -d twenty")
        wait_for(lambda: len(list(bench.cache.glob("audio/twenty/*/[!.]*"))) == 19)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        state = bench.json("verify -d twenty", status=1)
        assert (len(state["missing"]), state["corrupt"]) == (1, [])
        stalled.clear()
        release.set()
        assert bench.json("fetch -d twenty")["downloaded"] == 1


def test_a_mirror_may_be_a_url_or_come_from_the_environment(bench, notes, colleague, monkeypatch):
    bench("export -d notes -o notes.zip")
    colleague("import", bench.root / "notes.zip")
    assert "--mirror" in colleague("fetch -d notes", status=1).err
    with serve(lambda handler: handler.reply(200, (notes / handler.path[1:]).read_bytes())) as url:
        monkeypatch.setenv("INSTBENCH_MIRROR", url)
        assert colleague.json("fetch -d notes")["downloaded"] == 36
    assert colleague.json("verify -d notes")["ok"]


def test_an_absurd_retry_after_is_not_waited_for(bench):
    with serve(lambda handler: handler.reply(503, headers={"Retry-After": "3600"})) as url:
        error = bench("import", f"{url}/x.zip?token=secret", status=1).err
    assert "wait 3600 s" in error
    assert "secret" not in error


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "1800"}])
def test_a_lasting_429_stops_the_requests_and_says_when_to_resume(bench, headers, monkeypatch):
    monkeypatch.setattr(downloads, "_FIRST_WAIT_SECONDS", 0.01)
    asked = []
    with serve(lambda handler: handler.reply(429, asked.append(1) or b"", headers)) as url:
        error = bench("fetch -d rock8 --mirror", url, status=1).err
    assert len(asked) <= downloads.CONNECTIONS * (1 if headers else downloads.ATTEMPTS)
    assert "1,455 clips didn't arrive" in error
    assert "Try again after" in error
    assert len(error.splitlines()) < 6


def test_the_folder_printed_after_a_repair_holds_every_clip(bench, notes):
    mirror = shutil.copytree(notes, bench.root / "mirror")
    assert bench("fetch -d notes").out.strip() == str(notes)
    edited = next(notes.rglob("*.wav"))
    edited.write_bytes(b"her edit")
    for downloaded in (1, 0):
        fetched = bench.json("fetch -d notes --mirror", mirror)
        assert fetched["downloaded"] == downloaded
        for file in mirror.rglob("*.wav"):
            assert file_sha256(fetched["folder"] / file.relative_to(mirror)) == file_sha256(file)
    assert edited.read_bytes() == b"her edit"


@needs_shared
def test_a_late_start_is_cut_from_an_original_but_not_from_a_mirror(bench):
    studio32 = load_manifest(Workspace(), "studio32")
    originals = {path.stem: path for path in (SHARED / "studio32/originals").iterdir()}
    clips = [clip for clip in studio32.clips if clip.source.origin.sha256 in originals]
    assert [clip.source.origin.start_seconds > 0 for clip in clips] == [True, True]
    with serve(lambda handler: handler.reply(200, originals[handler.path[1:]].read_bytes())) as url:
        origins = [replace(c.source.origin, url=f"{url}/{c.source.origin.sha256}") for c in clips]
        clips = [
            replace(clip, source=replace(clip.source, origin=origin))
            for clip, origin in zip(clips, origins, strict=True)
        ]
        for cache, mirror in (("a", None), ("b", str(SHARED / "studio32/clips"))):
            workspace = Workspace(bench.root, bench.cache / cache)
            fetched = fetch(workspace, Manifest.of(studio32.header, clips), mirror)
            assert (fetched.downloaded, fetched.failed) == (2, {})
