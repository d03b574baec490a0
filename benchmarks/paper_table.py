"""Our BER and retrains beside those of the drift paper's published code, on the authors' traces.

Detectors retrain on the block after an alarm, within 10 retrains in 100 blocks. Each threshold is calibrated for its
cell on seeds 100 to 104. The published figures are one seed of nicoleva/modular-concept-drift-for-receivers at b6c3a72,
at 12 dB with the authors' thresholds. Exits with 1 if a cell other than Periodic is over 15% above its figure.
"""

import sys
from dataclasses import replace

from joblib import Parallel, delayed

import driftnb as dn
from benchmarks.traces import SEEDS, parser, scenarios
from driftnb.display import Table
from driftnb.evaluation.paper import Effort
from driftnb.evaluation.plots import interval
from driftnb.evaluation.sweeps import sweep

MARGIN = 1.15
RECEIVERS = {"ViterbiNet": dn.ViterbiNet(4), "RNN": dn.RNN(4), "DeepSIC": dn.DeepSIC(4, 4), "MLP": dn.MLP(4, 4)}
SCHEDULES = {"Always": dn.Always(), "Periodic": dn.Periodic(10)}
FLOORS = {"SISO COST": 1.80e-3, "Single-user": 4.62e-3, "Multi-user": 3.60e-2, "MIMO COST": 1.61e-2}
PUBLISHED = {  # BER and retrains
    ("SISO COST", "ViterbiNet"): {
        "Always": (4.55e-3, 100), "Periodic": (5.61e-3, 10), "DDM": (4.48e-3, 9), "PHT": (5.52e-3, 7),
    },
    ("SISO COST", "RNN"): {"Always": (4.47e-3, 100), "Periodic": (7.65e-3, 10), "DDM": (5.87e-3, 7)},
    ("Single-user", "DeepSIC"): {
        "Always": (6.81e-3, 100), "Periodic": (2.23e-2, 10), "DDM": (9.43e-3, 8), "Hotelling": (9.37e-3, 8),
        "Modular DDM": (1.03e-2, 3.5), "Modular Hotelling": (9.94e-3, 2.25),
    },
    ("Single-user", "MLP"): {"Periodic": (1.86e-2, 10), "DDM": (1.33e-2, 10), "Hotelling": (8.63e-3, 10)},
    ("Multi-user", "DeepSIC"): {
        "Always": (4.01e-2, 100), "Periodic": (7.89e-2, 10), "DDM": (7.47e-2, 10), "Hotelling": (6.87e-2, 8),
        "Modular DDM": (6.18e-2, 8), "Modular Hotelling": (6.49e-2, 10),
    },
    ("Multi-user", "MLP"): {"Periodic": (9.15e-2, 10), "DDM": (7.97e-2, 10), "Hotelling": (7.61e-2, 10)},
    ("MIMO COST", "DeepSIC"): {
        "Always": (1.93e-2, 100), "Periodic": (4.17e-2, 10), "DDM": (2.86e-2, 8), "Hotelling": (2.80e-2, 10),
        "Modular DDM": (3.10e-2, 10), "Modular Hotelling": (2.44e-2, 8),
    },
    ("MIMO COST", "MLP"): {
        "Always": (5.31e-2, 100), "Periodic": (7.30e-2, 10), "DDM": (7.07e-2, 7), "Hotelling": (6.86e-2, 10),
    },
}  # fmt: skip


def measure(link: dn.Link, receiver: str, method: str) -> tuple[str, float, float, float]:
    """One cell: its threshold, and its BER, the half-width of that BER's 95% interval and its retrains."""
    link = replace(link, pilots=1000, data=9000) if receiver == "RNN" else link
    if method in SCHEDULES:
        plan, threshold = SCHEDULES[method], ""
    else:
        plan = Effort(calibration=range(100, 105), steps=6).calibrate(link, RECEIVERS[receiver], method)
        threshold = f"{plan[0].detector.threshold:.3g}"
    results = sweep(link, RECEIVERS[receiver], plan, seeds=SEEDS, progress=False)
    ber = interval(results.bit_errors.sum("block"), results.bits.sum("block"))
    return threshold, float(ber.ber), float(ber.high - ber.ber), float(results.retrains.mean(skipna=False))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--workers", type=int, default=1, help="processes")
    arguments.add_argument("--only", default="", help="just the cells whose name holds this text, such as 'RNN, DDM'")
    options = arguments.parse_args()
    links = scenarios(options.folder)
    cells = [(*row, method) for row in PUBLISHED for method in PUBLISHED[row]]
    cells = [cell for cell in cells if options.only in ", ".join(cell)]
    if not cells:
        arguments.error(f"--only: no cell's name holds {options.only!r}")
    measured = Parallel(options.workers)(delayed(measure)(links[scenario], *rest) for scenario, *rest in cells)

    rows = []
    for (scenario, receiver, method), (threshold, ber, half, retrains) in zip(cells, measured):
        theirs, spent = PUBLISHED[scenario, receiver][method]
        verdict = "not held to it" if method == "Periodic" else "met" if ber <= MARGIN * theirs else "MISSED"
        ours, published = f"{ber:.2e} ± {half:.0e} [{retrains:.3g}]", f"{theirs:.2e} [{spent:g}]"
        rows.append([scenario, receiver, method, threshold, ours, published, f"{ber / theirs:.2f}", verdict])
    print(Table(["Scenario", "Receiver", "Policy", "Threshold", "Ours", "Published", "Ratio", "Within 15%"], rows))
    floors = [
        [name, f"{sum(dn.known_channel(links[name], seed).ber for seed in SEEDS) / len(SEEDS):.2e}", f"{floor:.2e}"]
        for name, floor in FLOORS.items()
        if any(cell[0] == name for cell in cells)
    ]
    print(f"\n{Table(['Known channel', 'Ours', 'Expected'], floors)}")
    sys.exit(any(row[-1] == "MISSED" for row in rows))


if __name__ == "__main__":
    main()
