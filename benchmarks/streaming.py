"""Time per block and peak memory of long streams, simulated and from a SigMF recording.

    python -m benchmarks.streaming [BLOCKS ...]

DeepSIC follows a fading 4 x 4 channel under the default policy and Budget(10, 100), with 500 pilots and 1,500 data
symbols a block. Each figure comes from a fresh process on one thread. The recording takes 36 kB a block in the
temporary folder.
"""

import argparse
import resource
import sys
import tempfile
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import driftnb as dn
from benchmarks.yardstick import cpu_seconds
from driftnb.channels.profiles import gauss_markov
from driftnb.display import Table
from driftnb.recordings import Recording, write_sigmf


def measure(job: str, blocks: int, path: Path) -> tuple[float, float]:
    """The CPU milliseconds per block of `job`, and the peak resident megabytes of its process."""
    receiver, budget = dn.DeepSIC(users=4, antennas=4), dn.Budget(10, 100)

    def link(blocks: int) -> dn.Link:
        return dn.Link(gauss_markov(blocks, correlation=0.999, real=True), pilots=500, data=1500)

    jobs = {
        "simulate": lambda: dn.simulate(link(blocks), receiver, budget=budget),
        "write SigMF": lambda: write_sigmf(link(blocks), path, datatype="rf32_le", overwrite=True),
        "run from SigMF": lambda: deque(
            (out.symbols for out in Recording(path).run(dn.AdaptiveReceiver(receiver, budget=budget))), maxlen=0
        ),
    }
    dn.simulate(link(20), receiver)  # one-off imports are no part of the time per block
    write_sigmf(link(1), path.with_name("warm-up"), overwrite=True)
    seconds = cpu_seconds(jobs[job])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return 1000 * seconds / blocks, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("blocks", nargs="*", type=int, default=[1000, 10_000])
    rows = []
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for blocks in parser.parse_args().blocks:
            for job in "simulate", "write SigMF", "run from SigMF":
                rows.append([job, blocks, *pool.submit(measure, job, blocks, Path(folder) / "stream").result()])
    print(Table(["Job", "Blocks", "CPU ms per block", "Peak MB"], sorted(rows)))


if __name__ == "__main__":
    main()
