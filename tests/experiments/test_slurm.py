"""The manual's recipe for Slurm, as it stands on the page, against stand-ins for Slurm's two commands."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import ewnn

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins are Linux shell scripts")

PAGE = Path(__file__).parents[2] / "book" / "reference" / "experiments.md"
# A job is a process group that waits in the queue and then runs its script. Its number is the group's.
SBATCH = """#!/bin/bash
script=$(cat "$1")
setsid bash -c 'sleep "$QUEUE"; echo $$ >> started; eval "$0"' "$script" >> jobs.log 2>&1 < /dev/null &
echo $! >> submitted
echo "Submitted batch job $!"
"""
SCANCEL = """#!/bin/bash
grep -qx "$1" submitted && kill -TERM -- "-$1"
"""
ON_THIS_MACHINE_ONLY = """
jobqueue:
  slurm:
    scheduler-options: {host: 127.0.0.1, dashboard_address: "127.0.0.1:0"}
    worker-extra-args: [--host, 127.0.0.1, --no-dashboard]
"""
GRID = """method = "gamp"
d = 16
alpha = 1
instances = {instances}
model = {{ activation = "he2", gamma = 0.5, delta = 1.25 }}
"""


def jobs(path):
    return [int(job) for job in path.read_text(encoding="utf-8").split()] if path.exists() else []


def kill(jobs):
    for job in jobs:
        with suppress(ProcessLookupError):
            os.killpg(job, signal.SIGKILL)


@pytest.fixture
def start(tmp_path):
    (recipe,) = re.findall(r"```python\n(from dask_jobqueue.*?)```", PAGE.read_text("utf-8"), flags=re.DOTALL)
    for name, text in {"sbatch": SBATCH, "scancel": SCANCEL, "dask.yaml": ON_THIS_MACHINE_ONLY}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
        (tmp_path / name).chmod(0o755)
    started = []

    def start(instances, queue):
        (tmp_path / "grid.toml").write_text(GRID.format(instances=instances), encoding="utf-8")
        env = os.environ | {
            "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
            "DASK_CONFIG": str(tmp_path / "dask.yaml"),
            "QUEUE": str(queue),
        }
        command = [sys.executable, "-c", recipe]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True))
        return started[0]

    yield start
    for process in started:
        process.kill()
        process.communicate()
    kill(jobs(tmp_path / "submitted"))


def test_a_job_outlasts_the_queue(start, tmp_path):
    recipe = start(instances=2, queue=6)  # Dask withdraws a job that it finds needless after three seconds
    assert "waiting for workers" in recipe.communicate(timeout=180)[1]
    assert recipe.returncode == 0
    assert list(ewnn.load_results(tmp_path / "grid")["status"]) == ["ok", "ok"]


@pytest.mark.validate
def test_a_killed_job_is_replaced(start, tmp_path):
    recipe = start(instances=12, queue=10)
    deadline = time.monotonic() + 180
    while not (tmp_path / "grid" / "results.csv").exists() or ewnn.load_results(tmp_path / "grid").empty:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    kill(killed := jobs(tmp_path / "started"))
    assert len(ewnn.load_results(tmp_path / "grid")) < 12
    recipe.communicate(timeout=300)
    assert recipe.returncode == 0
    assert len(jobs(tmp_path / "started")) > len(killed)
    assert list(ewnn.load_results(tmp_path / "grid")["status"]) == 12 * ["ok"]
