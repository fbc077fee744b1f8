import json
import os
import subprocess
import sys
import zipfile

from support import REPOSITORY


def test_the_main_job_works_from_a_wheel_in_an_empty_folder(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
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
