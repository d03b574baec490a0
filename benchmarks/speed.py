"""CPU time of the paper's runs on one thread, beside the published code's, in yardsticks."""

import resource
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import driftnb as dn
from benchmarks.traces import SEEDS, TUNING_SEEDS, parser, scenarios
from benchmarks.yardstick import cpu_seconds, yardstick
from driftnb.display import Table

TEN = dn.Budget(10, 100)


def hotelling(threshold: float | None = None, beta: float = 0.05) -> dn.OnDrift:
    return dn.OnDrift(dn.Hotelling(threshold, beta), modular=True, delay=1)


def timed(link: dn.Link, *rest: Any, seeds: range = SEEDS) -> tuple[float, float, float]:
    """The mean CPU seconds, BER and retrains of `simulate` over seeds."""
    runs: list[dn.Run] = []
    seconds = cpu_seconds(lambda: runs.extend(dn.simulate(link, *rest, seed=seed) for seed in seeds))
    return seconds / len(runs), float(np.mean([r.ber for r in runs])), float(np.mean([r.retrains for r in runs]))


def main_job(link: dn.Link) -> Table:
    """Modular Hotelling on MIMO COST 2100, with its defaults and with λ and β chosen on other seeds."""
    run = partial(timed, link, dn.DeepSIC(4, 4))
    grid = [(threshold, beta) for threshold in (2, 3, 4.5, 7, 10) for beta in (0.02, 0.05, 0.2)]
    best = min(grid, key=lambda setting: run(hotelling(*setting), TEN, seeds=TUNING_SEEDS)[1])
    policies = {"Defaults": hotelling(), f"λ = {best[0]}, β = {best[1]}": hotelling(*best)}
    return Table(["Modular Hotelling", "BER", "Retrains"], [[name, *run(p, TEN)[1:]] for name, p in policies.items()])


def against_published(folder: Path, published_sizes: bool) -> Table:
    links = scenarios(folder)
    cost, siso = links["MIMO COST"], links["SISO COST"]
    ddm, whole = dn.OnDrift(dn.DDM(), delay=1), dn.OnDrift(dn.Hotelling(), delay=1)
    # The published code's yardsticks, then the link, the receiver's class and sizes, the policy and the budget.
    jobs: dict[str, tuple[Any, ...]] = {
        "DeepSIC, modular Hotelling, MIMO COST": (166, cost, dn.DeepSIC, (4, 4), hotelling(), TEN),
        "DeepSIC, Auto with a budget of 8, MIMO COST": (166, cost, dn.DeepSIC, (4, 4), dn.Auto(), dn.Budget(8)),
        "DeepSIC, Always, single-user": (1230, links["Single-user"], dn.DeepSIC, (4, 4), dn.Always(), None),
        "ViterbiNet, DDM": (178, siso, dn.ViterbiNet, (4,), ddm, TEN),
        "MLP, Hotelling, MIMO COST": (38, cost, dn.MLP, (4, 4), whole, TEN),
        "RNN, DDM": (32, replace(siso, pilots=1000, data=9000), dn.RNN, (4,), ddm, TEN),
    }
    unit, rows = yardstick(), []
    for name, (theirs, link, kind, sizes, policy, budget) in jobs.items():
        if published_sizes and isinstance(policy, dn.Auto):
            continue
        dn.simulate(link, kind(*sizes), dn.Periodic(50))  # load libraries and compiled kernels
        receiver, seeds = (kind.published(*sizes), range(1)) if published_sizes else (kind(*sizes), SEEDS)
        seconds, ber, retrains = timed(link, receiver, policy, budget, seeds=seeds)
        rows.append([name, theirs, seconds / unit, f"{theirs * unit / seconds:.3g}x", seconds, ber, retrains])
    print(f"One yardstick is {unit:.3f} s.")
    return Table(["Run", "Published code", "driftnb", "Speed-up", "Seconds", "BER", "Retrains"], rows)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--published-sizes", action="store_true", help="the paper's networks and Adam, on one seed")
    given = arguments.parse_args()
    if not given.published_sizes:
        print(main_job(scenarios(given.folder)["MIMO COST"]), end="\n\n", flush=True)
    print(against_published(given.folder, given.published_sizes))
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB.")
