"""Sweeps: the same for any number of workers, stored and resumed, and never stale."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import xarray
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import driftnb as dn
from driftnb.evaluation.fingerprints import fingerprint
from driftnb.evaluation.plots import ber_table, interval, plot_aggregated, plot_ber
from driftnb.evaluation.run import load_results, save_results
from driftnb.evaluation.sweeps import sweep
from driftnb.evaluation.thresholds import find_threshold

LINK = dn.Link(dn.single_user(8), pilots=100, data=200)
LS = dn.LSMAP(4, 4)


def notebook(source):
    """Run `source` as a notebook runs a cell: its classes can be found in no file."""
    scope = {"__name__": "__main__", "dn": dn, "np": np, "torch": torch}
    exec(source, scope)
    return scope


def small(**changes):
    return sweep(**dict(links=LINK, receivers=LS, policies=dn.Periodic(3), seeds=2, progress=False) | changes)


class Broken(dn.Policy):
    def request(self, turn):
        raise RuntimeError("naïve λ")


def test_workers_change_nothing_use_one_thread_and_may_die():
    own = notebook("""
import os, threadpoolctl
class Own(dn.Policy):
    def request(self, turn):
        blas = [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
        assert {torch.get_num_threads(), *blas} == {1}
        return [0] * (turn.index % 2)
class Fatal(dn.Policy):
    def request(self, turn):
        os._exit(1)
""")
    grid = dict(receivers=[dn.DeepSIC(4, 4), LS], policies=[own["Own"](), dn.Always()], snr_db=[6, 12], floor=True)
    serial = small(**grid)
    assert serial.identical(small(**grid, workers=2)) and serial.ber.notnull().all()

    with pytest.warns(UserWarning, match="a worker died"):
        results = small(policies=[dn.Never(), own["Fatal"]()], seeds=6, workers=2)
    assert results.ber.sel(policy="Never").count() >= 4 and results.ber.sel(policy="Fatal").count() == 0


def test_a_failing_run_leaves_the_rest(tmp_path):
    with pytest.warns(UserWarning, match="2 of 4 runs failed.*RuntimeError: naïve λ"):
        results = small(policies=[Broken(), dn.Never()], folder=tmp_path)
    assert results.ber.isnull().values.tolist() == [[True, True], [False, False]]
    assert results.error.values.tolist() == [["RuntimeError: naïve λ"] * 2, ["", ""]]
    assert len(list(tmp_path.iterdir())) == 2
    save_results(results, tmp_path / "all.nc")
    assert load_results(tmp_path / "all.nc").identical(results)
    assert len(plot_aggregated(results, Figure().subplots()).get_legend().texts) == 2
    assert "nan" in repr(ber_table(results))


def test_labels_dimensions_and_times():
    links = {"short": LINK, "long": replace(LINK, channel=dn.static(10))}
    results = small(links=links, policies=[dn.Periodic(2), dn.Periodic(5), dn.Never()], snr_db=np.array([3.0]))
    assert results.ber.dims == ("link", "policy", "snr_db", "seed") and "training_seconds" not in results
    assert list(results.policy) == ["Periodic(period=2)", "Periodic(period=5)", "Never"]
    assert results.bits.count("block").max(["policy", "snr_db", "seed"]).values.tolist() == [8, 10]
    assert small(times=True).training_seconds.min() > 0
    ax = plot_ber(results, "policy", Figure().subplots())
    assert np.allclose(ax.lines[0].get_ydata(), results.ber.sel(link="short").mean(["seed", "snr_db"]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(receivers=[]), "receivers must hold"),
        (dict(receivers=[LS, LS]), "its own label"),
        (dict(receivers=dn.LSMAP), "call it first"),
        (dict(receivers=dn.LSMAP(2, 4)), "users"),
        (dict(policies=[dn.DDM()]), "must be a Policy"),
        (dict(budget=dn.Budget(0.5)), "budget"),
        (dict(snr_db=[3, 3]), "none twice"),
        (dict(snr_db=[np.nan]), "snr_db"),
        (dict(seeds=0), "seeds"),
        (dict(seeds=[-1]), "seeds"),
        (dict(seeds=10**12), "limit"),
        (dict(seeds=2000, snr_db=np.linspace(0, 9, 2000)), "limit"),
        (dict(workers=0), "workers"),
    ],
)
def test_bad_grids_are_refused(changes, message, tmp_path):
    with pytest.raises((ValueError, TypeError), match=message):
        small(**changes, folder=tmp_path / "runs")
    assert not list(tmp_path.iterdir())


def test_files_hold_settings_and_refuse_damage(tmp_path):
    run, path = dn.simulate(LINK, LS, dn.OnDrift(dn.DDM()), seed=2**40), tmp_path / "run.nc"
    run.save(path)
    back = dn.Run.load(path)
    assert back.to_xarray().identical(run.to_xarray()) and back.retrained.dtype == bool
    assert back.settings == run.settings and xarray.load_dataset(path).driftnb == dn.__version__
    whole = path.read_bytes()
    flipped = whole.replace((800).to_bytes(4, "big"), (801).to_bytes(4, "big"), 1)
    for damaged in whole[:-50], whole[:20], b"", b"text", flipped:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="run.nc"):
            dn.Run.load(path)

    results = small(floor=True, snr_db=9)
    save_results(results, path)
    save_results(load_results(path), path)
    assert load_results(path).identical(results) and "period=3" in json.loads(results.settings)["policy"]["Periodic"]
    with pytest.raises(ValueError, match="load_results"):
        dn.Run.load(path)


SCRIPT = """
import os, signal, sys
import driftnb as dn
from driftnb.evaluation.sweeps import sweep

class Counted(dn.Periodic):
    kinds = {"sets", "of", "text", "have", "no", "fixed", "order"}

    def request(self, turn):
        if turn.index == 1:
            print("run", flush=True)
            if str(len(os.listdir(sys.argv[1]))) == sys.argv[2]:
                os.kill(os.getpid(), signal.SIGKILL)
        return super().request(turn)

link = dn.Link(dn.single_user(8), pilots=100, data=200)
print(sweep(link, dn.DeepSIC(4, 4), Counted(3), seeds=5, folder=sys.argv[1], progress=False).ber.values.tolist())
"""


def test_a_killed_sweep_resumes(tmp_path):
    def start(fatal_count, hash_seed):
        command = [sys.executable, "-c", SCRIPT, tmp_path, fatal_count]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONHASHSEED": hash_seed})

    assert start("3", "1").returncode == -signal.SIGKILL
    *runs, last = start("never", "2").stdout.splitlines()
    assert runs == ["run", "run"]
    assert json.loads(last) == small(receivers=dn.DeepSIC(4, 4), seeds=5).ber.values.tolist()


def test_only_unchanged_runs_are_reused(tmp_path):
    def written(**changes):
        before = {(file, file.stat().st_ino) for file in tmp_path.iterdir()}
        assert small(**changes, folder=tmp_path).identical(small(**changes))
        return len({(file, file.stat().st_ino) for file in tmp_path.iterdir()} - before)

    assert [written(), written(), written(seeds=3), written(policies={"renamed": dn.Periodic(3)})] == [2, 0, 1, 0]
    next(tmp_path.iterdir()).write_bytes(b"CDF")
    assert written(seeds=3) == 1
    moved = dn.single_user(8)
    moved.gains[7, 3, 3] += 1e-9
    for changes in (
        dict(links=replace(LINK, channel=moved)),
        dict(links=replace(LINK, data=201)),
        dict(links=replace(LINK, receiver=[lambda y: y.clip(-1, 1)])),
        dict(links=replace(LINK, receiver=[lambda y: y.clip(-1, 2)])),
        dict(receivers=dn.LSMAP(4, 4).fit(*LINK.block(0)[:2])),
        dict(receivers=dn.LSMAP(4, 4).fit(*LINK.block(1)[:2])),
        dict(policies=dn.Periodic(4)),
        dict(budget=dn.Budget(2)),
        dict(snr_db=11),
    ):
        assert written(**changes) == 2, changes


CELL = """
import dataclasses, functools, types
LEVEL, TABLE, WEIGHT = 101, np.array([102]), torch.tensor(103.0)
tools = types.ModuleType("tools")
tools.gain = 104

@functools.cache
def cached(): return 105
def maker(value): return lambda: value
closed = maker(106)
def recursive(n): return recursive(n - 1) if n else 107

@dataclasses.dataclass
class Settings:
    width: int = 108

class Net(torch.nn.Module):
    @torch.no_grad()
    def forward(self, x): return x + 109

class Base(dn.Policy):
    constant = {110, "a"}
    def helper(self, default=111, *, keyword=112): return [LEVEL + TABLE + WEIGHT for _ in "ab"]
    @property
    def computed(self): return 113
    @functools.cached_property
    def kept(self): return 114
    @staticmethod
    def static(): return 115
    @classmethod
    def made(cls): return 116

class Own(Base):
    def __init__(self):
        super().__init__()
        self.net, self.bound, self.rng = Net(), functools.partial(max, 117), np.random.default_rng(118)
        self.pick = np.sin
    def request(self, turn):
        return tools.gain, cached(), closed(), recursive(2), Settings(), 119
"""


@pytest.mark.parametrize("old", [*map(str, range(101, 120)), "sin"])
def test_any_edit_to_a_notebook_changes_the_fingerprint(old):
    first, again, edited = (
        fingerprint(notebook(cell)["Own"]())
        for cell in (CELL, "# moved down\n\n" + CELL, CELL.replace(old, "cos" if old == "sin" else "999"))
    )
    assert first == again != edited


def test_an_edit_to_an_imported_file_changes_the_fingerprint(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    function, found = notebook("def f():\n    from lab_tools import gain\n    return gain()")["f"], []
    for body in "1", "1", "22":
        (tmp_path / "lab_tools.py").write_text(f"def gain(): return {body}")
        found.append(fingerprint(function))
        del sys.modules["lab_tools"]
    assert found[0] == found[1] != found[2]


@given(st.lists(st.integers(0, 50), min_size=1, max_size=6))
def test_an_interval_holds_its_estimate(counts):
    errors = xarray.DataArray(counts, dims="seed")
    found = interval(errors, xarray.full_like(errors, 50))
    assert 0 <= found.low <= sum(counts) / 50 / len(counts) + 1e-12 and found.low < found.high <= 1
    assert found.ber <= found.high


def test_no_errors_are_drawn_as_a_bound():
    ax = plot_ber(small(links=replace(LINK, channel=dn.static(8)), snr_db=[40, 0]), ax=Figure().subplots())
    curve, bound = ax.lines
    assert np.isnan(curve.get_ydata()[1]) and bound.get_marker() == "v"
    assert np.allclose(bound.get_xydata(), [[40, 3 / 12_800]], rtol=0.01)


def test_thresholds_in_either_direction():
    link, budget = replace(LINK, channel=dn.multi_user(30)), dn.Budget(2, 15)

    def policy(threshold):
        return dn.OnDrift(dn.Posterior(threshold))

    found = find_threshold(link, LS, policy, budget, touchy=1, deaf=0.3, seeds=[100])
    assert 0.3 < found < 1 and dn.simulate(link, LS, policy(found), seed=100).cost.reshape(2, 15).sum(1).max() == 2
    with pytest.raises(ValueError, match="even the threshold"):
        find_threshold(link, LS, policy, budget, touchy=1, deaf=0.999)
    assert 0.999 < find_threshold(link, LS, policy, budget, touchy=1, deaf=0.999, steps=2, enforced=True) < 1
