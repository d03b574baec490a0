"""Tracking receivers on the workloads of Gusakov et al. (arXiv:2511.06045), in about two minutes.

    python -m benchmarks.few_pilots FOLDER

FOLDER holds the two files `adr/experiments/data/*/eval/channel_coefficients.mat` of
github.com/gusakovy/adaptive-deep-receivers (MIT), renamed to `COST2100.mat` and `QuaDRiGa_3GPP_LOS.mat`.
SNRs are in this library's convention; that paper's labels are 3.01 dB lower.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.yardstick import cpu_seconds, yardstick
from driftnb.adaptation.loop import AdaptiveReceiver
from driftnb.adaptation.policies import Never
from driftnb.channels.files import load_channel
from driftnb.channels.linear import MimoChannel
from driftnb.channels.link import Link
from driftnb.display import Table
from driftnb.evaluation.run import Run
from driftnb.evaluation.simulation import known_channel, simulate
from driftnb.receivers.hybrid import Hybrid
from driftnb.receivers.kalman import KalmanDeepSIC
from driftnb.receivers.rls import RLS
from driftnb.system import QPSK

SIZE = 3, 5, QPSK
WARM_UP = 64  # pilots in each of the first blocks, which are not scored


def workloads(folder: Path) -> dict[str, Link]:
    """The three links."""

    def channel(name: str, blocks: int) -> MimoChannel:
        return MimoChannel(load_channel(folder / name, "user antenna block", normalise=False).matrices[:blocks, :5, :3])

    linear, pilots = channel("COST2100.mat", 300), [WARM_UP] * 2 + [2] * 298
    distorted = channel("QuaDRiGa_3GPP_LOS.mat", 100), 11.01, [WARM_UP] * 4 + [16] * 96
    return {
        "Linear, 3.01 dB": Link(linear, 3.01, pilots, 5000, QPSK),
        "Linear, 11.01 dB": Link(linear, 11.01, pilots, 5000, QPSK),
        "Distorted, 11.01 dB": Link(*distorted, 5000, QPSK, receiver=[lambda y: np.tanh(y / 2)]),
    }


def score(link: Link, runs: list[Run]) -> tuple[float, float]:
    """The BER after the warm-up, and half the width of its 95% interval over seeds."""
    scored = np.asarray(link.pilots) != WARM_UP
    rates = [run.bit_errors[scored].sum() / run.bits[scored].sum() for run in runs]
    return float(np.mean(rates)), float(stats.sem(rates) * stats.t.ppf(0.975, len(rates) - 1))


def block_time(link: Link) -> float:
    """The CPU seconds that `AdaptiveReceiver(Hybrid(...))` takes per block, decisions included."""
    blocks = list(link.blocks())

    def stream() -> list[np.ndarray]:
        live = AdaptiveReceiver(Hybrid(*SIZE))
        return [live.process(*block[:3]).symbols for block in blocks]

    return cpu_seconds(stream, repeats=5) / len(blocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--time-only", action="store_true", help="skip the error rates")
    arguments = parser.parse_args()
    links, seeds = workloads(arguments.folder), range(5)

    columns = []
    for link in [] if arguments.time_only else links.values():
        scores = {
            name: score(link, [simulate(link, receiver, seed=seed) for seed in seeds])
            for name, receiver in {
                "Hybrid": Hybrid(*SIZE),
                "KalmanDeepSIC": KalmanDeepSIC(*SIZE),
                "RLS + MAP": RLS(*SIZE),
            }.items()
        }
        scores["RLS + MAP, best fixed factor"] = min(
            score(link, [simulate(link, RLS(*SIZE, factor), Never(), seed=seed) for seed in seeds])
            for factor in (0.5, 0.7, 0.85, 0.93, 0.96)
        )
        scores["Known linear channel"] = score(link, [known_channel(link, seed) for seed in seeds])
        columns.append({name: f"{ber:.2e} ± {width:.0e}" for name, (ber, width) in scores.items()})
    if columns:
        print(Table(["BER, 5 seeds", *links], [[name, *(column[name] for column in columns)] for name in columns[0]]))

    seconds = block_time(links["Distorted, 11.01 dB"])
    print(f"\nA distorted block takes Hybrid {1e3 * seconds:.1f} ms, or {seconds / yardstick():.3f} yardsticks.")


if __name__ == "__main__":
    main()
