"""The default policy with one setting throughout: on the paper's scenarios, and against blind retraining elsewhere."""

from pathlib import Path

import numpy as np

import driftnb as dn
from benchmarks.traces import SEEDS, parser, scenarios
from driftnb.adaptation.policies import Turn
from driftnb.display import Table

# For each scenario and budget: the published code's best BER, and the BER with half its excess over the floor.
PUBLISHED = {
    "SISO COST": ((9, 4.5), 4.48e-3, 3.14e-3),
    "Single-user": ((8, 1.5), 9.37e-3, 7.0e-3),
    "Multi-user": ((8, 4), 6.18e-2, 4.89e-2),
    "MIMO COST": ((8, 4), 2.44e-2, 2.03e-2),
}


class Schedule(dn.Policy):
    """Retrain the whole receiver on given blocks."""

    def __init__(self, blocks: np.ndarray) -> None:
        self.blocks = set(blocks.tolist())

    def request(self, turn: Turn) -> range:
        return range(turn.receiver.modules * (turn.index in self.blocks))


def receiver_for(link: dn.Link) -> dn.Receiver:
    channel = link.channel
    if channel.memory > 1:
        return dn.ViterbiNet(channel.memory, link.constellation)
    return dn.DeepSIC(channel.users, channel.antennas, link.constellation)


def ber(runs: list[dn.Run]) -> str:
    values = [run.ber for run in runs]
    return f"{np.mean(values):.2e} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.0e}"


def mean(runs: list[dn.Run], name: str) -> float:
    """The mean over runs of a per-run figure, or of a per-block figure's total."""
    return float(np.mean([np.sum(getattr(run, name)) for run in runs]))


def ratio(runs: list[dn.Run], rivals: list[dn.Run]) -> str:
    """The ratio of the mean BERs, with its standard error over paired seeds."""
    ours, theirs = (np.array([run.ber for run in side]) for side in (runs, rivals))
    value = ours.mean() / theirs.mean()
    return f"{value:.2f} ± {np.std(ours - value * theirs, ddof=1) / np.sqrt(len(ours)) / theirs.mean():.2f}"


def paper_scenarios(folder: Path) -> Table:
    rows = []
    for name, link in scenarios(folder).items():
        budgets, published, halved = PUBLISHED[name]
        floor = mean([dn.known_channel(link, seed) for seed in SEEDS], "ber")
        for policy, budget in [*((dn.Auto(), dn.Budget(size)) for size in budgets), (dn.Always(), None)]:
            runs = [dn.simulate(link, receiver_for(link), policy, budget, seed) for seed in SEEDS]
            spent = [mean(runs, figure) for figure in ("retrains", "training_seconds", "detection_seconds")]
            label = f"Auto, budget {budget.retrains}" if budget else "Always"
            rows.append([name, label, ber(runs), floor, published, halved, round(mean(runs, "pilots_trained")), *spent])
    figures = ["BER", "Floor", "Published", "Half its excess", "Pilots trained on", "Retrains", "Training (s)"]
    return Table(["Scenario", "Policy", *figures, "Detection (s)"], rows)


def other_links(seed: int, wifi: Path | None) -> dict[str, dn.Link]:
    """Other kinds of channel, drawn afresh for each seed. The policy was tuned on other draws."""
    channels = {
        "Gauss-Markov 0.99": (dn.gauss_markov(correlation=0.99, seed=seed), 3, dn.BPSK),
        "Gauss-Markov 0.999, QPSK": (dn.gauss_markov(correlation=0.999, seed=seed), 6, dn.QPSK),
        "Five jumps": (dn.random_jumps(real=True, seed=seed), 9, dn.BPSK),
        "Five jumps, QPSK": (dn.random_jumps(seed=seed), 6, dn.QPSK),
        "Five jumps, 8 x 8": (dn.random_jumps(users=8, antennas=8, real=True, seed=seed), 6, dn.BPSK),
        "Generated COST MIMO": (dn.paper_mimo(seed=seed), 12, dn.BPSK),
        "Generated COST SISO": (dn.paper_siso(seed=seed), 12, dn.BPSK),
        "Complex COST MIMO, QPSK": (dn.cost_mimo(seed=seed), 15, dn.QPSK),
    }
    if wifi:
        gains = dn.load_channel(wifi, axes="block antenna user").matrices
        channels["Measured Wi-Fi, QPSK"] = dn.MimoChannel(gains[150 * seed :][:100]), 12, dn.QPSK
    links = {name: dn.Link(channel, snr, 500, 2000, points) for name, (channel, snr, points) in channels.items()}
    echoes = dn.IsiChannel(dn.gauss_markov(100, 4, 1, 0.99, seed=seed).gains[:, 0] * [1, 0.6, 0.4, 0.2])
    return links | {
        "Gauss-Markov 0.99, 64 pilots": dn.Link(dn.gauss_markov(correlation=0.99, seed=seed), 3, 64, 2000),
        "Gauss-Markov 0.99 taps, 64 pilots": dn.Link(echoes, 7, 64, 2000),
    }


def other_channels(wifi: Path | None) -> Table:
    runs: dict[str, list[list[dn.Run]]] = {}
    for seed in SEEDS:
        for name, link in other_links(seed, wifi).items():
            receiver = receiver_for(link)
            paced = dn.simulate(link, receiver, dn.Auto(), dn.Budget(10), seed)
            count = int(np.ceil(paced.retrains))  # the rivals get at least as much
            blind = np.arange(count) * 100 // count, 1 + np.random.default_rng(seed).permutation(99)[: count - 1]
            rivals = [*map(Schedule, blind), dn.Auto(), dn.Always()]
            row = [dn.known_channel(link, seed), paced, *(dn.simulate(link, receiver, p, seed=seed) for p in rivals)]
            runs.setdefault(name, []).append(row)
    rows = []
    for name, by_seed in runs.items():
        floor, budgeted, periodic, random, free, always = map(list, zip(*by_seed))
        tight, loose = (f"{mean(c, 'ber'):.2e} [{mean(c, 'retrains'):.3g}]" for c in (budgeted, free))
        blind_ratios = ratio(budgeted, periodic), ratio(budgeted, random)
        rows.append([name, f"{mean(floor, 'ber'):.2e}", tight, *blind_ratios, loose, ratio(free, always)])
    header = ["Channel", "Floor", "Auto, budget 10", "Over Periodic", "Over random", "Auto, no budget", "Over Always"]
    return Table(header, rows)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--wifi", type=Path, help="a measured [block, antenna, user] trace of 700 blocks or more")
    given = arguments.parse_args()
    print("BER ± standard error over 5 seeds, retrains in brackets.\n")
    print(paper_scenarios(given.folder), end="\n\n", flush=True)
    print(other_channels(given.wifi))
