"""Real commands, really killed: each must end with the numbers of a run that nothing disturbed."""

import importlib
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pytest
from pandas.testing import assert_frame_equal

import ewnn

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


@pytest.fixture
def start(grid_file, tmp_path):
    """Start `ewnn run` into tmp_path. Whatever is left of it is killed after the test."""
    with ExitStack() as stack:

        def start(*flags, **popen):
            command = [sys.executable, "-m", "ewnn", "run", grid_file, "--out", tmp_path, *flags]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
            process = stack.enter_context(subprocess.Popen(command, **pipes, **popen))
            stack.callback(process.kill)
            return process

        yield start


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stored(folder):
    return ewnn.load_results(folder) if (folder / "experiment.json").exists() else []


def workers(command):
    found = []
    for child in psutil.Process(command.pid).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if "popen_loky" in " ".join(child.cmdline()) else []
    return found


def ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def assert_same_numbers(folder, undisturbed):
    assert_frame_equal(
        *(ewnn.load_results(f).drop(columns="seconds") for f in (folder, undisturbed)), check_exact=True
    )


def assert_carries_on(grid_file, folder, undisturbed, computed):
    before = set(stored(folder)["run"])
    everything = set(ewnn.run_experiment(grid_file, folder)["run"])
    assert set() < before < everything
    assert sorted(computed) == sorted(everything - before)
    assert_same_numbers(folder, undisturbed)


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_killed_command_leaves_no_worker_and_carries_on(
    how, start, grid_file, tmp_path, undisturbed, computed
):
    # A test run in the background inherits an ignored SIGINT.
    command = start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    wait_until(lambda: len(stored(tmp_path)) >= 3)
    (worker,) = workers(command)
    command.send_signal(signal.Signals[how])
    assert command.wait() != 0
    wait_until(lambda: ended(worker))
    assert_carries_on(grid_file, tmp_path, undisturbed, computed)


def test_a_dead_worker_is_replaced(start, tmp_path, undisturbed):
    command = start("--jobs", "2")
    wait_until(lambda: len(stored(tmp_path)) >= 3)
    workers(command)[0].kill()
    assert len(stored(tmp_path)) < 38
    assert "40 of 40 runs are stored" in command.communicate()[0]
    assert command.returncode == 0
    assert_same_numbers(tmp_path, undisturbed)


def test_a_run_that_kills_every_worker_is_recorded_and_the_rest_go_on(start, tmp_path):
    command, killed = start(), set()
    while len(killed) < 2:
        wait_until(lambda: set(workers(command)) - killed)
        (worker,) = set(workers(command)) - killed
        worker.kill()
        killed.add(worker)
    assert "worker died twice" in command.communicate()[0]
    assert command.returncode == 1
    assert list(stored(tmp_path)["status"]) == ["failed"] + 39 * ["ok"]


def test_a_disk_that_takes_no_more_loses_nothing(start, grid_file, tmp_path, undisturbed, computed):
    import resource

    # Past this limit the system cuts a write short and then refuses it, as it does on a full disk.
    command = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    output = command.communicate()[0]
    assert command.returncode == 1
    assert "the same command carries on" in output and "Traceback" not in output
    assert_carries_on(grid_file, tmp_path, undisturbed, computed)


def test_too_many_workers_for_the_limit_on_open_files_are_named(start):
    import resource

    command = start("--jobs", "8", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    output = command.communicate()[0]
    assert "--jobs 8" in output and "Traceback" not in output
    assert command.returncode == 2


def test_a_second_command_on_one_folder_is_turned_away(start, tmp_path, undisturbed):
    first = start()
    wait_until(lambda: len(stored(tmp_path)) >= 1)
    first.send_signal(signal.SIGSTOP)
    second = start()
    assert "another command is writing" in second.communicate()[0]
    first.send_signal(signal.SIGCONT)
    assert (first.wait(), second.returncode) == (0, 2)
    assert_same_numbers(tmp_path, undisturbed)


OWN_MODULE = "SLOPE = 0.1\ndef square(z): return z * z\ndef bent(z): return square(z) + SLOPE * z"


def test_a_cluster_survives_the_death_of_a_worker(start, grid_file, tmp_path, undisturbed, monkeypatch):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, silence_logs=50)
    with cluster, Client(cluster) as client, ExitStack() as stack:
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        worker += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        pair = [stack.enter_context(subprocess.Popen(worker, stderr=subprocess.DEVNULL)) for _ in range(2)]
        for process in pair:
            stack.callback(process.kill)
        client.wait_for_workers(2, timeout=180)

        command = start("--scheduler", cluster.scheduler_address)
        wait_until(lambda: len(stored(tmp_path)) >= 3)
        wait_until(lambda: all(client.processing().values()))  # a worker is idle between two runs
        pair[0].kill()
        assert command.wait() == 0
        assert client.scheduler_info()["n_workers"] == 1
        assert_same_numbers(tmp_path, undisturbed)

        ewnn.run_experiment(grid_file, tmp_path / "by_client", scheduler=client)
        assert_same_numbers(tmp_path / "by_client", undisturbed)
        assert client.status == "running"

        # The worker cannot import this module, and claims another version of ewnn.
        (tmp_path / "my_activations.py").write_text(OWN_MODULE, encoding="utf-8")
        monkeypatch.syspath_prepend(tmp_path)
        client.run(exec, "from ewnn.experiments import execution; execution.our_version = lambda: '9.9'", {})
        model = {"activation": importlib.import_module("my_activations").bent, "gamma": 0.5, "delta": 1}
        grid = {"method": "gamp", "d": 8, "alpha": 1, "model": model}
        (row,) = ewnn.run_experiment(grid, tmp_path / "own", scheduler=client).itertuples()
        assert (row.status, row.activation, row.version) == ("ok", "bent", "9.9")
