"""Requests past a limit are refused before they cost anything: they run with 200 MB and 10 CPU seconds to spare."""

import json
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

from driftnb.channels.files import load_channel
from driftnb.channels.linear import IsiChannel, MimoChannel
from driftnb.channels.link import Link
from driftnb.channels.profiles import gauss_markov, static
from driftnb.channels.walks import cost_isi, cost_mimo, paper_mimo
from driftnb.checks import LIMITS
from driftnb.evaluation.simulation import known_channel
from driftnb.evaluation.sweeps import sweep
from driftnb.meta.demodulator import Demodulator
from driftnb.meta.learners import MAML
from driftnb.receivers.classical import LSMAP
from driftnb.receivers.deepsic import DeepSIC
from driftnb.receivers.hybrid import Hybrid
from driftnb.receivers.joint import MLP, ViterbiNet
from driftnb.receivers.kalman import KalmanDeepSIC
from driftnb.receivers.trainers import GaussNewton
from driftnb.recordings import Recording
from driftnb.system import QAM16, Constellation

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")


def huge(*shape):
    "An array that takes no memory until someone copies it."
    return np.broadcast_to(1.0, shape)


def sparse_file(name):
    with open(name, "wb") as file:
        file.truncate(10**10)
    return name


def claiming(name, shape):
    "An `.npz` file with only the header of an array of `shape`."
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    with zipfile.ZipFile(name, "w") as archive, archive.open("H.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)
    return name


def unwritten_matlab(name, shape):
    import h5py

    with h5py.File(name, "w", userblock_size=512) as file:
        file.create_dataset("H", shape, float, chunks=True)
    with open(name, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return name


def fit(receiver):
    return receiver.fit(np.eye(8, receiver.users), np.eye(8, receiver.antennas))


REQUESTS = [
    ("users", lambda: DeepSIC(users=10**6, antennas=4)),
    ("antennas", lambda: static(antennas=10**9)),
    ("antennas", lambda: Recording(huge(4, 10**9), [0], 1)),
    ("taps", lambda: IsiChannel(huge(1, 10**8))),
    ("taps", lambda: ViterbiNet(memory=10**12)),
    ("taps", lambda: cost_isi(memory=10**9)),
    ("constellation points", lambda: Constellation(huge(2**20))),
    ("blocks", lambda: paper_mimo(10**10)),
    ("values in a channel", lambda: gauss_markov(10**7, 256, 1024)),
    ("values in a channel", lambda: MimoChannel(huge(10**6, 100, 100))),
    ("values in a channel", lambda: cost_mimo(100_000, 256, 1024)),
    ("values in a channel", lambda: load_channel(claiming("h.npz", (10**6, 10**3)), "block tap")),
    ("values in a channel", lambda: load_channel(unwritten_matlab("h.mat", (10**3, 10**6)), "block tap")),
    ("values in a block", lambda: Link(static(1), data=10**10)),
    ("values in a block", lambda: fit(LSMAP(4, 4)).detect(huge(10**9, 4))),
    ("values in a block", lambda: Recording(huge(10**10), [0], 10**9)),
    ("steps of a walk", lambda: cost_mimo(10**7)),
    ("steps of a walk", lambda: cost_isi(route=huge(10**7, 2))),
    ("steps of a walk", lambda: cost_mimo(routes=huge(4, 10**8, 2))),
    ("bytes of a text file", lambda: load_channel(sparse_file("h.csv"), "block tap")),
    ("joint symbols for MAP", lambda: LSMAP(8, 8, QAM16)),
    ("joint symbols for MAP", lambda: known_channel(Link(static(1, 64, 64)))),
    ("joint symbols for MLP", lambda: MLP(64, 64)),
    ("trellis states", lambda: ViterbiNet(memory=40)),
    ("users of Hybrid", lambda: Hybrid(256, 8)),
    ("antennas of Hybrid", lambda: Hybrid(4, 1024)),
    ("weights in a receiver", lambda: fit(DeepSIC(4, 4, hidden=10**9))),
    ("weights for Gauss-Newton", lambda: fit(DeepSIC(4, 4, hidden=10**4, trainer=GaussNewton()))),
    ("values in Kalman covariances", lambda: fit(KalmanDeepSIC(4, 4, hidden=2000))),
    ("weights in an inner loop", lambda: MAML(Demodulator(), batch=10**8)),
    ("runs in a sweep", lambda: sweep(Link(static(1)), LSMAP(4, 4), seeds=10**9)),
    ("blocks in a sweep", lambda: sweep(Link(static(10**4)), LSMAP(4, 4), seeds=10**5)),
]


def try_all_under_a_cap():
    import resource

    import h5py  # noqa: F401 (libraries are mapped before the cap is set)
    import scipy.io  # noqa: F401
    import xarray  # noqa: F401

    fit(DeepSIC(4, 4))
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + 200_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 10,) * 2)
    for _, request in REQUESTS:
        try:
            request()
            yield "accepted"
        except (ValueError, MemoryError) as error:
            yield repr(error)


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    result = subprocess.run([sys.executable, __file__], cwd=tmp_path_factory.mktemp("limits"), capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return json.loads(result.stdout)


@pytest.mark.parametrize("index", range(len(REQUESTS)), ids=[name for name, _ in REQUESTS])
def test_refused_by_name(answers, index):
    name = REQUESTS[index][0]
    assert f"{name} is over the limit of {LIMITS[name]:,}" in answers[index]


if __name__ == "__main__":
    print(json.dumps(list(try_all_under_a_cap())))
