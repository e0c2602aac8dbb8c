"""What can happen to a Dask cluster. test_survival.py has one with real worker processes."""

import threading

import pytest
from distributed import Client, LocalCluster

import ewnn
from ewnn.experiments import cluster as cluster_module
from ewnn.experiments.reading import read_experiment

GRID = {
    "method": "gamp",
    "d": 8,
    "alpha": 1,
    "instances": 6,
    "model": {"activation": "he2", "gamma": 1, "delta": 1},
}


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr(cluster_module, "PATIENCE", 0.05)
    options = {
        "processes": False,
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "dashboard_address": None,
        "silence_logs": 50,
    }
    with LocalCluster(n_workers=0, threads_per_worker=4, **options) as cluster:
        yield cluster


def test_with_no_worker_it_says_what_it_waits_for(cluster, tmp_path, monkeypatch):
    said, waiting = [], threading.Event()
    monkeypatch.setattr(cluster_module, "say", lambda message: (said.append(message), waiting.set()))
    threading.Thread(target=lambda: waiting.wait(60) and cluster.scale(1), daemon=True).start()
    with Client(cluster) as client:
        assert set(ewnn.run_experiment(GRID, tmp_path, scheduler=client)["status"]) == {"ok"}
    assert "waiting for workers" in said[0]


def test_results_that_die_with_their_worker_are_computed_again(cluster):
    runs = read_experiment(GRID).runs
    cluster.scale(1)
    with Client(cluster) as client:
        outcomes = cluster_module.on_cluster(runs.values(), False, client)
        first = next(outcomes)
        while any(client.processing().values()) or len(client.who_has()) < 5:
            threading.Event().wait(0.05)
        (worker,) = cluster.workers.values()
        cluster.sync(worker.close)  # with five finished results that nobody has fetched
        threading.Timer(0.5, cluster.scale, [2]).start()
        finished = {run.name: row["status"] for run, (row, _) in [first, *outcomes]}
    assert finished == dict.fromkeys(runs, "ok")
