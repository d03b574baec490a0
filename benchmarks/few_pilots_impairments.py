"""Hybrid against the better of RLS + MAP and DeepSIC on each impairment, in about five minutes.

    python -m benchmarks.few_pilots_impairments [IMPAIRMENT ...]

All run under the default policy, on 30 blocks of 3,000 data symbols, with a new generated channel for each of five
seeds. RLS gets the best of its automatic and two fixed forgetting factors. A row is marked where Hybrid is more than
10% above the better rival, with 95% confidence over the seeds.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from driftnb.channels.impairments import ImpulsiveNoise, IQImbalance, PhaseNoise, Quantiser, Rapp, Tanh
from driftnb.channels.linear import MimoChannel
from driftnb.channels.link import Link
from driftnb.channels.profiles import gauss_markov, random_jumps
from driftnb.display import Table
from driftnb.evaluation.simulation import simulate
from driftnb.receivers.deepsic import DeepSIC
from driftnb.receivers.hybrid import Hybrid
from driftnb.receivers.rls import RLS
from driftnb.system import BPSK, QAM16, QPSK, Constellation

BLOCKS = 30
SCENARIOS: dict[str, tuple[Callable[[int], MimoChannel], Constellation, float]] = {
    "3 x 5 QPSK, fading, 4 dB": (lambda seed: gauss_markov(BLOCKS, 3, 5, 0.99, seed=seed), QPSK, 4),
    "4 x 4 BPSK, real, jumps, 9 dB": (lambda seed: random_jumps(BLOCKS, 4, 4, 3, True, seed), BPSK, 9),
    "2 x 4 16-QAM, fading, 12 dB": (lambda seed: gauss_markov(BLOCKS, 2, 4, 0.998, seed=seed), QAM16, 12),
}


def impairments(size: float) -> dict[str, dict[str, Any]]:
    """Each impairment, for a signal of this root mean square on each real axis."""
    return {
        "None": {},
        "Tanh": dict(receiver=[Tanh(size)]),
        "Tanh, hard": dict(receiver=[Tanh(size / 6)]),
        "Tanh, drifting": dict(receiver=[Tanh(size * np.linspace(3, 0.7, BLOCKS))]),
        "Rapp, transmitter": dict(transmitter=[Rapp(1)]),
        "3 bits": dict(receiver=[Quantiser(3, 2.5 * size)]),
        "2 bits": dict(receiver=[Quantiser(2, 2 * size)]),
        "1 bit": dict(receiver=[Quantiser(1, size)]),
        "I/Q, transmitter": dict(transmitter=[IQImbalance(0.15, 15)]),
        "I/Q, receiver": dict(receiver=[IQImbalance(0.15, 15)]),
        "Phase noise": dict(receiver=[PhaseNoise(10)]),
        "Impulses": dict(receiver=[ImpulsiveNoise(0.02, 20)]),
        "Own function": dict(receiver=[lambda y: y + 0.2 * np.abs(y) ** 2 / size]),
    }


def compare(links: list[Link]) -> list[Any]:
    """The three BERs, Hybrid's over the better rival's, and the mark."""
    size = links[0].channel.users, links[0].channel.antennas, links[0].constellation
    hybrid, deep, *linear = (
        np.array([simulate(link, receiver, seed=seed).ber for seed, link in enumerate(links)])
        for receiver in (Hybrid(*size), DeepSIC(*size), RLS(*size), RLS(*size, 0.5), RLS(*size, 0.9))
    )
    rls = min(linear, key=np.mean)
    rival = min(rls, deep, key=np.mean)
    worse = stats.ttest_rel(hybrid, 1.1 * rival, alternative="greater").pvalue < 0.05
    rates = (f"{each.mean():.2e}" for each in (hybrid, rls, deep))
    return [*rates, f"{hybrid.mean() / rival.mean():.2f}", "*" * bool(worse)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="IMPAIRMENT", help="such as 'Phase noise'; all by default")
    names = parser.parse_args().names or list(impairments(1))
    if not set(names) <= set(impairments(1)):
        parser.error(f"the impairments are {list(impairments(1))}")
    for title, (channel, points, snr_db) in SCENARIOS.items():
        channels = [channel(seed) for seed in range(5)]
        size = np.sqrt(channels[0].users / (2 if np.iscomplexobj(channels[0].gains) else 1))
        rows = [
            [name, pilots, *compare([Link(each, snr_db, pilots, 3000, points, **chains) for each in channels])]
            for name, chains in impairments(size).items()
            if name in names
            for pilots in (16, 500)
        ]
        print(Table([title, "Pilots", "Hybrid", "RLS + MAP", "DeepSIC", "Ratio", ""], rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
