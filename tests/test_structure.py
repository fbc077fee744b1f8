"""The commands are a thin layer over the Python API, and a task or a source is one file."""

import ast
import re
import runpy
from textwrap import dedent

import pytest
import typer
from support import REPOSITORY

import instbench
import instbench.data.sources
import instbench.tasks
from instbench.cli import app

PACKAGE = REPOSITORY / "instbench"
# Where a command's own name is taken in Python.
FUNCTIONS = {
    "run recipe": "run",
    "features": "export_features",
    "import": "import_bundle",
    "list": "inventory",
}


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name


@pytest.mark.parametrize("command", list(commands(typer.main.get_command(app))))
def test_every_command_has_its_documented_function(command):
    name = FUNCTIONS.get(command) or re.sub("[ -]", "_", command)
    assert name in instbench.__all__
    assert getattr(instbench, name).__doc__
    assert f"`{name}(" in (REPOSITORY / "docs/python.md").read_text("utf-8")


def test_the_benchmarks_time_every_command_and_function():
    jobs = runpy.run_path(str(REPOSITORY / "benchmarks/jobs.py"))
    for command in commands(typer.main.get_command(app)):
        assert any(f"{job.command} ".startswith(f"{command} ") for job in jobs["ALL"]), command
    called = set().union(*map(jobs["functions_in"], jobs["ALL"]))
    assert set(instbench.__all__) - called == {"Dataset", "InstbenchError", "workers"}


def test_the_commands_import_only_the_api():
    allowed = re.compile(r"instbench(\.(api|cli|errors|files|progress|workspace)\b.*)?")
    for path in PACKAGE.glob("cli/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("instbench"):
                assert allowed.fullmatch(node.module), f"{path.name} imports {node.module}"


def add_module(package, folder, name, code, monkeypatch):
    (folder / f"{name}.py").write_text(dedent(code))
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])


def test_a_task_is_one_new_file(bench, notes, tmp_path, monkeypatch):
    code = """
        from instbench.tasks.single import Single

        class Ordinal(Single):
            name = "ordinal"

            def losses(self, truth, guesses):
                return abs(truth - guesses)[:, 0] / 2

        TASK = Ordinal()
    """
    add_module(instbench.tasks, tmp_path, "ordinal", code, monkeypatch)
    bench("build-manifest notes --name steps --task ordinal --folds 3")
    bench("run recipe majority -d steps --split cv")
    # It always answers the first of three classes, which are 0, 1 and 2 steps away.
    assert bench.json("leaderboard -d steps")[0]["error"] == 0.5


def test_a_kind_of_source_is_one_new_file(bench, notes, tmp_path, monkeypatch):
    code = """
        from dataclasses import replace
        from instbench.data.sources import File, Source
        from instbench.files import sha256

        class Reversed(Source, frozen=True):
            file: File
            id = property(lambda self: sha256("reversed " + self.file.id))
            files = property(lambda self: (self.file,))

            @classmethod
            def from_row(cls, row, parts):
                return cls(File.from_row(row, parts))

            def row_keys(self):
                return self.file.row_keys() | {"source": {"kind": "backwards"}}

            def audio(self, disk):
                audio = self.file.audio(disk)
                return replace(audio, samples=audio.samples[::-1].copy())

        SOURCE = Reversed
    """
    add_module(instbench.data.sources, tmp_path, "backwards", code, monkeypatch)
    from instbench.data.sources.backwards import Reversed
    from msgspec.structs import replace

    from instbench.data.manifest import Manifest
    from instbench.data.manifest_store import store

    forwards = instbench.open_dataset("notes")
    clips = [replace(clip, source=Reversed(clip.source)) for clip in forwards.clips]
    store(
        forwards.workspace, Manifest.of(replace(forwards.manifest.header, version="2.0.0"), clips)
    )
    backwards = instbench.open_dataset("notes")
    row = backwards.paths.index(forwards.paths[0])
    assert (backwards.audio(row)[0] == forwards.audio(0)[0][::-1]).all()
    assert bench.json("run recipe mfcc-logistic -d notes --split cv")[0]["error"] < 0.1
    assert bench.json("verify -d notes")["ok"]
