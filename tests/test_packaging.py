import json
import os
import shutil
import subprocess
import sys
import zipfile

from support import REPOSITORY


def built_wheel(source, folder):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    return zipfile.ZipFile(next(folder.glob("*.whl")))


def test_a_dataset_built_in_a_clone_stays_out_of_the_wheel(tmp_path):
    for name in ("pyproject.toml", "hatch_build.py", "README.md"):
        shutil.copy(REPOSITORY / name, tmp_path)
    for name in (
        "instbench",
        "recipes",
        "leaderboard/reference",
        "manifests/ours",
        "manifests/hers",
    ):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "file").touch()
    for command in (["git", "init"], ["git", "add", "manifests/ours"]):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with built_wheel(tmp_path, tmp_path / "dist") as wheel:
        manifests = [name for name in wheel.namelist() if "manifests" in name]
    assert manifests == ["instbench/builtin/manifests/ours/file"]


def test_the_main_job_works_from_a_wheel_in_an_empty_folder(tmp_path):
    with built_wheel(REPOSITORY, tmp_path) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "empty").mkdir()
    env = os.environ | {
        "PYTHONPATH": str(tmp_path / "site"),
        "INSTBENCH_CACHE": str(tmp_path / "c"),
    }

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path / "empty", env=env, text=True)

    built_in = python("-c", "from instbench.workspace import BUILT_IN; print(BUILT_IN)")
    assert built_in.startswith(str(tmp_path / "site"))
    assert "1,455 clips" in python("-m", "instbench", "build-manifest")
    ran = json.loads(python("-m", "instbench", "run", "recipe", "peaks10-svmpoly", "--json"))
    assert 0.25 < ran[0]["error"] < 0.32
    assert "reference" in python("-m", "instbench", "leaderboard", "--format", "html")
