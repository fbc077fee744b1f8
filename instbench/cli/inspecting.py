"""Commands that describe datasets and the workspace."""

from typing import Annotated

from typer import Argument

import instbench
from instbench.cli.common import (
    DatasetOption,
    JsonOption,
    answer,
    app,
    open_dataset,
)
from instbench.workspace import DEFAULT_DATASET


@app.command()
def audit(dataset: DatasetOption = DEFAULT_DATASET, as_json: JsonOption = False) -> None:
    """Report copies, leaks, thin classes and formats that give away the label."""
    from instbench.api.inspecting import copies

    opened = open_dataset(dataset)
    sets, findings = copies(opened), instbench.audit(opened)
    lines = [f"copies: {' = '.join(paths)}" for paths in sets]
    lines += [f"{finding.kind}: {finding.message}" for finding in findings]
    answer(
        as_json, {"copies": sets, "findings": findings}, lambda: "\n".join(lines) or "No findings."
    )


@app.command()
def diff(
    old: Annotated[str, Argument(help="As in name@1.0.0.")],
    new: Annotated[str, Argument(help="A name alone means its newest version.")],
    as_json: JsonOption = False,
) -> None:
    """List what changed between two versions."""
    from instbench.api.versions import changes_text, manifest_of

    before, after = manifest_of(old), manifest_of(new)
    changes = instbench.diff(before, after)
    answer(as_json, changes, lambda: changes_text(before, after, changes))


@app.command("list")
def list_all(as_json: JsonOption = False) -> None:
    """List datasets and versions, recipes, feature sets and models."""
    from instbench.api.inventory import inventory_text

    found = instbench.inventory()
    answer(as_json, found, lambda: inventory_text(found))
