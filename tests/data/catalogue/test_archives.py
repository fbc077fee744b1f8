"""Downloading, unpacking and repairing, and the entries that users write."""

import hashlib
import io
import re
import shutil
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest
from publishers import offer
from support import REPOSITORY, wait_for, write_notes

from instbench.data.storage import verify
from instbench.data.storage.unpacking import unpack
from instbench.errors import InstbenchError

NAME, ARCHIVE = "nsynth-test", "nsynth-test.jsonwav.tar.gz"


@pytest.fixture
def dataset(published):
    return published(NAME)


def test_a_download_goes_on_after_a_kill_and_after_every_break(bench, dataset):
    release = threading.Event()

    def trouble(handler, content):
        if len(content) > 10_000:
            handler.reply(
                206 if "Range" in handler.headers else 200, content[:10_000], (), len(content)
            )
            handler.wfile.flush()
            release.wait(60)
        return len(content) > 10_000

    with offer(dataset.files, trouble) as (url, asked):
        dataset.add_entry(bench, url)
        process = bench.start("fetch -d", NAME)
        wait_for(
            lambda: [p for p in bench.cache.glob("archives/*/*") if p.stat().st_size == 10_000]
        )
        process.kill()
        process.communicate()
        release.set()
        bench("fetch -d", NAME)
    size = (dataset.files / ARCHIVE).stat().st_size
    assert [start for _, start in asked] == list(range(0, size, 10_000))
    assert [path.name for path in bench.cache.glob("archives/*/[!.]*")] == [ARCHIVE]


@pytest.mark.parametrize("left", ["another file", "all", "no ranges"])
def test_whatever_an_earlier_download_left_is_put_right(bench, dataset, left):
    content = (dataset.files / ARCHIVE).read_bytes()
    store = bench.cache / "archives" / hashlib.md5(content).hexdigest()
    store.mkdir(parents=True)
    (store / "tmpx").write_bytes(content if left == "all" else b"x" * 99)

    def whole(handler, _):
        return left == "no ranges" and not handler.reply(200, content)

    with offer(dataset.files, whole) as (url, asked):
        dataset.add_entry(bench)
        bench("fetch -d", NAME, "--mirror", f"{url}/{ARCHIVE}")
    starts = {"another file": [99, 0], "all": [len(content)], "no ranges": [99]}
    assert [start for _, start in asked] == starts[left]


def test_a_second_fetch_reads_nothing_and_repairs_damage(bench, colleague, dataset, monkeypatch):
    with offer(dataset.files) as (url, asked):
        dataset.add_entry(bench, url)
        folder = Path(bench("fetch -d", NAME).out.strip())
        with monkeypatch.context() as patch:
            patch.setattr(verify, "file_sha256", None)
            assert bench.json("fetch -d", NAME)["downloaded"] == 0
        spoilt, lost, *_ = dataset.expected
        (folder / spoilt).write_bytes((folder / spoilt).read_bytes()[::-1])
        (folder / lost).unlink()
        assert bench.json("fetch -d", NAME) == {
            "folder": str(folder),
            "downloaded": 2,
            "failed": {},
        }
        assert bench.json("verify -d", NAME)["ok"]
        # Another workspace on this cache must not build from a damaged table.
        (folder / "nsynth-test/examples.json").write_text("{}")
        colleague.cache = bench.cache
        dataset.add_entry(colleague, url)
        colleague("fetch -d", NAME)
    assert len(asked) == 1
    manifest = f"manifests/{NAME}/1.0.0.jsonl"
    assert (colleague.root / manifest).read_bytes() == (bench.root / manifest).read_bytes()


@pytest.mark.parametrize(
    "mirror", ["files", f"files/{ARCHIVE}", "unpacked", "unpacked/nsynth-test"]
)
def test_what_the_user_has_is_used_in_place(bench, colleague, dataset, mirror):
    place = dataset.files.parent / mirror
    dataset.add_entry(bench)
    folder = Path(bench("fetch -d", NAME, "--mirror", place).out.strip())
    assert (folder == place) == mirror.startswith("unpacked")
    assert not list(bench.cache.glob("archives/*/*"))
    # A colleague with a bundle of it, under whatever name, gets its audio in the same way.
    bench("build-manifest --name ours", folder)
    bench("export -d ours -o ours.zip")
    dataset.add_entry(colleague)
    colleague("import", bench.root / "ours.zip")
    assert colleague.json("fetch -d ours --mirror", place)["downloaded"] == len(dataset.expected)
    assert colleague.json("verify -d ours")["ok"]
    assert [path.name for path in colleague.root.glob("manifests/*")] == ["ours"]


def test_an_archive_is_a_source_for_a_build(bench, dataset):
    dataset.add_entry(bench)
    built = bench.json("build-manifest", dataset.files / ARCHIVE)
    assert (built["name"], built["clips"]) == (NAME, len(dataset.expected))


def test_another_archive_is_refused_with_the_way_to_use_it(bench, dataset):
    with offer(dataset.files) as (url, asked):
        for mirror in (url, dataset.files):
            error = bench("fetch -d", NAME, "--mirror", mirror, status=1).err
            assert "checksum" in error
            assert "instbench build-manifest FOLDER" in error
    assert len(asked) == 1
    assert not [*bench.cache.glob("a*/*/[!.]*"), *bench.root.glob("manifests")]


def test_an_archive_over_its_stated_size_is_not_downloaded(bench, dataset):
    bench.write(ARCHIVE, bytes(10**6))
    with offer(bench.root) as (url, _):
        dataset.add_entry(bench, url)
        assert "too large" in bench("fetch -d", NAME, status=1).err
    assert not any(path.stat().st_size for path in bench.cache.glob("archives/*/*"))


def test_a_full_disk_is_found_before_any_download(bench, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=30 * 10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with offer(bench.root) as (url, asked):
        error = bench("fetch -d nsynth --mirror", url, status=1).err
    assert re.search(r"needs up to 66\.6 GB .* 30\.0 GB free", error)
    assert asked == []


def packed(path, name, content=b"x", kind=tarfile.REGTYPE):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)
    else:
        with tarfile.open(path, "w:gz") as archive:
            member = tarfile.TarInfo(name)
            member.size, member.type, member.linkname = len(content), kind, ".."
            archive.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("file", ["a.zip", "a.tgz"])
def test_unpacking_stays_within_its_folder_and_size(tmp_path, file):
    def refused(cause, archive):
        with pytest.raises(InstbenchError, match=cause):
            unpack(archive, archive.name, tmp_path / "in/side", 10**6)
        archive.unlink()
        assert not [path for path in tmp_path.rglob("*") if not path.is_dir()]

    for name in ("../out", "a/../../out", str(tmp_path / "out"), "..\\out", "C:/out"):
        refused("leave its folder", packed(tmp_path / file, name))
    refused("limit of 1,000,000", packed(tmp_path / file, "big", bytes(10**6 + 1)))
    refused("a link", packed(tmp_path / "b.tgz", "link", b"", tarfile.SYMTYPE))
    (tmp_path / file).write_text("<html>")
    refused("damaged", tmp_path / file)


def test_the_manuals_entries_work(bench):
    manual = (REPOSITORY / "docs/catalogue.md").read_text("utf-8")
    (entry, _), (reader,) = (
        re.findall(f"```{k}\n(.*?)```", manual, re.S) for k in ("toml", "python")
    )
    folder = write_notes(bench.root / "parts/horns", {"low": 6, "high": 6})
    paths = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.wav"))
    rows = [f"{path},{path.split('/')[0]},{path.split('/')[1][:2]}" for path in paths]
    bench.write("parts/horns/labels.csv", "\n".join(["file,horn,player", *rows]))
    content = Path(shutil.make_archive("horns", "zip", "parts")).read_bytes()
    entry = re.sub('sha256:[^"]*', hashlib.sha256(content).hexdigest().upper(), entry)
    bench.write("catalogue/horns.toml", entry)
    bench.write("catalogue/read.py", reader)
    bench.write("catalogue/coded.toml", f'reader = "read.py"\n{entry}')
    for name in ("horns", "coded"):
        bench("fetch --mirror . -d", name)
        clips = bench.splits(name).values()
        assert sorted(f"{c['path']},{c['label']},{c['group']}" for c in clips) == rows
    bench.write("catalogue/horns.toml", entry.replace("[options]", "[options]\nfolds = 3"))
    assert bench.json("build-manifest horns")["version"] == "2.0.0"
    # Its table has no usual label column, so the entry can be read only with what is inherited.
    bench.write("catalogue/horns.toml", entry.replace('label_column = "horn"', ""))
    assert bench.json("build-manifest horns")["classes"] == {"high": 6, "low": 6}
    bench.write("catalogue/typo.toml", entry.replace("label_column", "label_colum"))
    assert "Did you mean 'label_column'" in bench("fetch --mirror . -d typo", status=1).err
    bench.write("catalogue/read.py", "def read(folder): 1 / 0")
    bench.write("catalogue/faulty.toml", f'reader = "read.py"\n{entry}')
    assert "ZeroDivisionError" in bench("fetch --mirror . -d faulty", status=1).err
