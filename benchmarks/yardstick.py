"""The unit of CPU time: the published training recipe for one DeepSIC network, in plain PyTorch.

That is 250 full-batch Adam steps of a 7-64-32-2 network on 2,000 samples, on one thread. Times stated in this unit
carry from one machine to another.
"""

import statistics
import time
from collections.abc import Callable

import torch
from torch import nn

from driftnb.receivers.base import one_thread


def cpu_seconds(job: Callable[[], object], repeats: int = 1) -> float:
    """The median CPU time of `job` on one thread."""
    times = []
    with one_thread():
        for _ in range(repeats):
            start = time.process_time()
            job()
            times.append(time.process_time() - start)
    return statistics.median(times)


def yardstick() -> float:
    """The CPU seconds of one yardstick on this machine."""
    samples, symbols = torch.randn(2000, 7), torch.randint(2, (2000,))

    def train() -> None:
        network = nn.Sequential(nn.Linear(7, 64), nn.Sigmoid(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 2))
        adam = torch.optim.Adam(network.parameters())
        for _ in range(250):
            adam.zero_grad()
            nn.functional.cross_entropy(network(samples), symbols).backward()
            adam.step()

    return cpu_seconds(train, repeats=5)


if __name__ == "__main__":
    print(f"One yardstick is {yardstick():.3f} s of CPU time.")
