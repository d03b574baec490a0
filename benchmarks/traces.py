"""The paper's four scenarios, with the authors' own COST 2100 traces.

The traces are in `resources/cost2100_channel` of github.com/nicoleva/modular-concept-drift-for-receivers.
Benchmarks take that folder, which holds `SISO` and `MIMO`, as their argument.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from driftnb.channels.linear import IsiChannel, MimoChannel
from driftnb.channels.link import Link
from driftnb.channels.profiles import multi_user, single_user

SEEDS = range(5)  # reported
TUNING_SEEDS = range(100, 103)  # for choosing thresholds


def siso_cost(folder: Path) -> IsiChannel:
    """Four taps: every second entry of each trace, scaled by 0.8."""
    traces = [loadmat(folder / "SISO" / f"h_{tap}_non_periodic.mat")["h_channel_response_mag"] for tap in range(4)]
    return IsiChannel(0.8 * np.array([trace.ravel()[:200:2] for trace in traces]).T)


def mimo_cost(folder: Path) -> MimoChannel:
    """4 x 4 gains, each normalised to its peak, with a second room in blocks 33 to 66."""
    blocks, gains = np.arange(100), np.empty((100, 4, 4))
    for row, column in np.ndindex(4, 4):
        stem = folder / "MIMO" / "cost2100" / f"h_user_{row + 1}_ant_{column + 1}"
        rooms = [10 ** (loadmat(f"{stem}{room}.mat")["out"].ravel() / 10) for room in ("", "_room_2")]
        first, second = (room[blocks % 33] / room.max() for room in rooms)
        walk = np.where((blocks >= 33) & (blocks <= 66), second, first)
        gains[:, row, column] = walk * (1 if row == column else 0.33)
    return MimoChannel(gains)


def scenarios(folder: Path) -> dict[str, Link]:
    """The links at 12 dB, with the paper's block sizes."""
    return {
        "SISO COST": Link(siso_cost(folder), pilots=500, data=9500),
        "Single-user": Link(single_user()),
        "Multi-user": Link(multi_user()),
        "MIMO COST": Link(mimo_cost(folder)),
    }


def parser(description: str | None) -> argparse.ArgumentParser:
    """A command line that takes the folder of the traces."""
    arguments = argparse.ArgumentParser(description=description, epilog=__doc__)
    arguments.add_argument("folder", type=_folder, help="the authors' cost2100_channel folder")
    return arguments


def _folder(text: str) -> Path:
    if not all((Path(text) / part).is_dir() for part in ("SISO", "MIMO")):
        raise argparse.ArgumentTypeError(f"{text} must hold the folders SISO and MIMO")
    return Path(text)
