"""A sweep on a real Dask cluster on loopback, with classes from a notebook and workers that get killed."""

import joblib
import pytest

import driftnb as dn
from driftnb.evaluation.sweeps import sweep

distributed = pytest.importorskip("distributed")

CELL = """
import os, pathlib, signal
import driftnb as dn

class ErrorRate(dn.Detector):
    def update(self, seen):
        return seen.errors.mean() > 0.02

class Mortal(dn.OnDrift):
    "Kills the worker that first runs it."
    def request(self, turn):
        if os.getpid() != caller and turn.index == 4:
            try:
                pathlib.Path(marker).touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os.kill(os.getpid(), signal.SIGKILL)
        return super().request(turn)

class Fatal(dn.Policy):
    "Kills every worker that runs it."
    def request(self, turn):
        os.kill(os.getpid(), signal.SIGKILL)

caller = os.getpid()
"""


def test_results_survive_a_killed_worker(tmp_path):
    cell = {"__name__": "__main__", "marker": str(tmp_path / "killed")}
    exec(CELL, cell)
    policies = {"own": dn.OnDrift(cell["ErrorRate"]()), "mortal": cell["Mortal"](dn.DDM()), "periodic": dn.Periodic(3)}
    link = dn.Link(dn.single_user(10), pilots=200, data=300)

    def run(**options):
        return sweep(link, dn.DeepSIC(4, 4), policies, snr_db=[8, 12], seeds=3, floor=True, progress=False, **options)

    options = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with (
        distributed.LocalCluster(**options, local_directory=tmp_path) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        results = run(folder=tmp_path / "runs")
        # Dask gives up on a run that kills every worker, and joblib never hears of it.
        with pytest.warns(UserWarning, match="1 of 1 runs failed.*timeout"):
            sweep(link, dn.DeepSIC(4, 4), cell["Fatal"](), seeds=1, timeout=0.5, progress=False)
    assert (tmp_path / "killed").exists() and results.ber.notnull().all()
    assert results.identical(run()) and len(list((tmp_path / "runs").iterdir())) == 24
