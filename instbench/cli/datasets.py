"""Commands that build, fetch and inspect datasets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from instbench.cli.common import (
    DatasetOption,
    JobsOption,
    JsonOption,
    answer,
    app,
    open_dataset,
    warn,
)
from instbench.errors import count
from instbench.parallel import workers
from instbench.workspace import DEFAULT_DATASET, Workspace

if TYPE_CHECKING:
    from instbench.data.manifest import Manifest
    from instbench.data.storage.verify import Verification


@app.command("build-manifest")
def build_manifest(
    source: Annotated[
        str | None,
        Argument(
            help="A folder, a label table or a Hugging Face dataset (default: rock8's table)."
        ),
    ] = None,
    name: Annotated[str | None, Option(help="The dataset's name (default: the source's).")] = None,
    pattern: Annotated[
        str | None,
        Option(metavar="REGEX", help="Searched in each path; named groups label, label2, group."),
    ] = None,
    label_column: Annotated[str | None, Option(help="The table's column of labels.")] = None,
    group_column: Annotated[str | None, Option(help="The table's column of groups.")] = None,
    fold_column: Annotated[str | None, Option(help="Keep the official folds in it.")] = None,
    path_column: Annotated[str | None, Option(help="The table's column of files.")] = None,
    audio: Annotated[
        Path | None, Option(help="The folder that a table's paths start from.")
    ] = None,
    aliases: Annotated[Path | None, Option(help="A file of labels to merge: alias,label.")] = None,
    label_separator: Annotated[
        str | None, Option(help="What stands between two instruments in one label.")
    ] = None,
    folds: Annotated[int | None, Option(help="For cv (default: as before, or 10).")] = None,
    seed: Annotated[int | None, Option(help="For the splits (default: as before, or 0).")] = None,
    resplit: Annotated[bool, Option("--resplit", help="Make the splits afresh.")] = False,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Record bad files as excluded.")] = False,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build a version of a dataset, with checksums and splits."""
    from instbench.data.ingest import build
    from instbench.data.ingest.readers.listing import BuildOptions

    options = BuildOptions(
        pattern=pattern,
        path_column=path_column,
        label_column=label_column,
        group_column=group_column,
        fold_column=fold_column,
        audio=audio,
        aliases=aliases,
        label_separator=label_separator,
        folds=folds,
        seed=seed,
        resplit=resplit,
        skip_bad=skip_bad,
    )
    with workers(jobs):
        _describe(build.build_manifest(Workspace(), source, name, options), as_json)


@app.command()
def mix(
    name: Annotated[str, Option(help="The new dataset's name.")],
    dataset: DatasetOption = DEFAULT_DATASET,
    train_mixtures: Annotated[int, Option(min=0, max=1_000_000)] = 300,
    test_mixtures: Annotated[int, Option(min=1, max=1_000_000)] = 600,
    seed: int = 0,
    as_json: JsonOption = False,
) -> None:
    """Derive a two-instrument dataset."""
    from instbench.data import mixing

    source = open_dataset(dataset)
    _describe(mixing.mix(source, name, train_mixtures, test_mixtures, seed), as_json)


def _describe(manifest: "Manifest", as_json: bool) -> None:
    from instbench.data.dataset import Dataset
    from instbench.data.ingest.audit import adjustments
    from instbench.report.tables import Table

    header = manifest.header
    for finding in adjustments(Dataset(Workspace(), manifest)):
        warn(finding.message)
    document = identity(manifest) | {"classes": manifest.class_counts, "excluded": header.excluded}
    splits = [split + " (official)" * (split in header.official) for split in manifest.splits]
    answer(
        as_json,
        document | {"splits": manifest.splits},
        lambda: (
            f"{manifest}: {count(header.clips, 'clip')}, digest {header.digest[:12]}, "
            f"splits {', '.join(splits)}\n\n"
            + Table(["class", "clips"], list(manifest.class_counts.items())).text()
        ),
    )


def identity(manifest: "Manifest") -> dict[str, object]:
    return {key: getattr(manifest.header, key) for key in ("name", "version", "digest", "clips")}


@app.command()
def fetch(
    dataset: DatasetOption = DEFAULT_DATASET,
    mirror: Annotated[
        str | None,
        Option(envvar="INSTBENCH_MIRROR", metavar="DIR_OR_URL", help="Get the clips from here."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Download and check a dataset's audio, and print its folder."""
    from instbench.data.manifest_store import load_manifest
    from instbench.data.storage import fetch

    fetched = fetch.fetch(Workspace(), load_manifest(Workspace(), dataset), mirror)
    warn(f"Fetched {count(fetched.downloaded, 'clip')}.")
    answer(as_json, fetched, lambda: str(fetched.folder))
    fetched.check()


@app.command()
def verify(
    dataset: DatasetOption = DEFAULT_DATASET,
    audio: Annotated[
        Path | None,
        Option(metavar="DIR", help="Find the clips here, by checksum, and remember it."),
    ] = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the audio against the manifest."""
    from instbench.data.manifest_store import load_manifest
    from instbench.data.storage import verify

    manifest = load_manifest(Workspace(), dataset)
    with workers(jobs):
        state = verify.verify(Workspace(), manifest, audio)
    answer(as_json, {"ok": state.ok, **vars(state)}, lambda: verdict(manifest, state))
    if not state.ok:
        warn(verify.how_to_get_audio(manifest))
        raise typer.Exit(1)


def verdict(manifest: "Manifest", state: "Verification") -> str:
    if state.ok:
        return f"Every clip of {manifest} matches its checksum."
    return "\n".join(
        "\n  ".join([f"{count(len(paths), 'clip')} {kind}:", *paths])
        for kind, paths in vars(state).items()
        if paths
    )


@app.command()
def audit(dataset: DatasetOption = DEFAULT_DATASET, as_json: JsonOption = False) -> None:
    """Report copies, leaks, thin classes and formats that give away the label."""
    from instbench.data.ingest import audit

    opened = open_dataset(dataset)
    copies = [[clip.path for clip in clips] for clips in audit.copy_sets(opened)]
    findings = audit.audit(opened)
    lines = [f"copies: {' = '.join(paths)}" for paths in copies]
    lines += [f"{finding.kind}: {finding.message}" for finding in findings]
    answer(
        as_json,
        {"copies": copies, "findings": findings},
        lambda: "\n".join(lines) or "No findings.",
    )


@app.command()
def diff(
    old: Annotated[str, Argument(help="As in name@1.0.0.")],
    new: Annotated[str, Argument(help="A name alone means its newest version.")],
    as_json: JsonOption = False,
) -> None:
    """List what changed between two versions."""
    from instbench.data.manifest_store import load_manifest
    from instbench.data.versions import compare

    before, after = (load_manifest(Workspace(), reference) for reference in (old, new))
    changes = compare(before, after)

    def line(kind: str, entry: dict[str, object]) -> str:
        detail = f": {entry['from']} -> {entry['to']}" if "from" in entry else ""
        return f"{kind:<10} {entry['path']}{detail}" + (
            f" ({entry['split']})" if kind == "moved" else ""
        )

    lines = (line(kind, entry) for kind, entries in vars(changes).items() for entry in entries)
    answer(as_json, changes, lambda: "\n".join([f"{before} -> {after}: {changes}", *lines]))


@app.command("list")
def list_all(as_json: JsonOption = False) -> None:
    """List datasets and versions, recipes, feature sets and models."""
    from instbench.report.inventory import inventory, inventory_text

    found = inventory(Workspace())
    answer(as_json, found, lambda: inventory_text(found))
