"""Time every public entry point on small and large inputs. Name sections to run only those."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

import driftnb as dn
from benchmarks.explorers import redraw_seconds
from benchmarks.yardstick import cpu_seconds, yardstick
from driftnb.meta.devices import fading_devices

Rows = Iterator[tuple[str, float, str]]  # what was timed, its seconds, and a remark


def wall_seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def warm(job: Callable[[], object]) -> float:
    """CPU seconds of a second call, once libraries and compiled kernels are loaded."""
    job()
    return cpu_seconds(job)


def in_new_process(code: str) -> tuple[float, float]:
    """Wall seconds of `code` in a process that has imported torch, and that process's peak memory in MB."""
    script = (
        f"import time, torch; start = time.perf_counter(); import driftnb as dn; {code}; "
        "print(time.perf_counter() - start, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    seconds, peak = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.split()
    return float(seconds), float(peak) / 1024


def fading(
    size: int,
    points: dn.Constellation,
    pilots: int,
) -> dn.Link:
    snr_db = 3 * points.bits.shape[1] + 6 - 10 * np.log10(size / 2)
    return dn.Link(dn.gauss_markov(3, size, size, 0.999, seed=11), snr_db, pilots, 5000, points)


def echoes(memory: int, points: dn.Constellation, pilots: int) -> dn.Link:
    taps = dn.gauss_markov(3, memory, 1, 0.999, seed=11).gains[:, 0] * 0.7 ** np.arange(memory)
    return dn.Link(dn.IsiChannel(taps), 9 + 3 * points.bits.shape[1], pilots, 5000, points)


def simulations() -> Rows:
    """Three blocks of 5,000 data symbols on a fading channel, under the default policy without a budget."""
    mimo = [(2, dn.BPSK, 16), (4, dn.QPSK, 500), (3, dn.QAM16, 2000), (4, dn.BPSK, 20_000), (8, dn.QPSK, 2000)]
    isi = [(2, dn.BPSK, 16), (8, dn.BPSK, 2000), (4, dn.QPSK, 20_000), (3, dn.QAM16, 2000)]
    jobs: list[tuple[dn.Link, dn.Receiver]] = []
    for size, points, pilots in [*mimo, (16, dn.BPSK, 2000), (16, dn.QAM16, 2000)]:
        small = len(points) ** size <= 4096
        kinds = [dn.DeepSIC, dn.Hybrid, dn.LSLMMSE] + [dn.MLP, dn.LSMAP] * small
        jobs += [(fading(size, points, pilots), kind(size, size, points)) for kind in kinds]
    for memory, points, pilots in isi:
        jobs += [(echoes(memory, points, pilots), kind(memory, points)) for kind in (dn.ViterbiNet, dn.RNN)]
    dn.simulate(*jobs[0]), dn.simulate(*jobs[1]), dn.simulate(*jobs[-1]), dn.simulate(*jobs[-4])
    for link, receiver in jobs:
        start = time.process_time()
        run = dn.simulate(link, receiver)
        size = f"memory {receiver.memory}" if receiver.memory > 1 else f"{receiver.users} x {receiver.antennas}"
        name = f"simulate {type(receiver).__name__}, {size}, {link.constellation}, {link.pilots} pilots"
        yield name, time.process_time() - start, f"BER {run.ber:.1e}, {run.retrains:.3g} retrains"


def live_blocks() -> Rows:
    """One `process` call with 16 pilots, 100 data symbols and no retrain, at torch's default thread count."""
    blocks = list(dn.Link(dn.static(1000), pilots=16, data=100).blocks())
    for policy in dn.Auto(), dn.OnDrift(dn.Hotelling(), modular=True), dn.Never():
        live, times = dn.AdaptiveReceiver(dn.DeepSIC(4, 4), policy), []
        for block in blocks:
            start = time.perf_counter()
            out = live.process(*block[:3])
            if out.symbols.size and not out.retrained:
                times.append(time.perf_counter() - start)
        yield f"process, 4 x 4 DeepSIC, {policy.label}", statistics.median(times), "median"


def growth() -> Rows:
    """Ten times the blocks or the data, and the largest DeepSIC."""
    base = None
    for name, blocks, data in ("100 blocks", 100, 5000), ("10x the blocks", 1000, 5000), ("10x the data", 100, 50_000):
        link = f"dn.Link(dn.gauss_markov({blocks}, correlation=0.999, seed=11), 6, 2000, {data})"
        seconds, peak = in_new_process(
            f"link, job = {link}, (dn.DeepSIC(4, 4), None, dn.Budget(10)); dn.simulate(dn.Link(dn.static(3)), *job); "
            "start = time.perf_counter(); dn.simulate(link, *job)"
        )
        base = base or seconds
        yield f"simulate DeepSIC, {name}", seconds, f"{seconds / base:.1f}x the time, {peak:.0f} MB"
    link = "dn.Link(dn.gauss_markov(2, 16, 16), 12, 20_000, 50_000, dn.QAM16)"
    seconds, peak = in_new_process(f"dn.simulate({link}, dn.DeepSIC(16, 16, dn.QAM16), dn.Always())")
    yield "two blocks of 16 x 16 QAM16 DeepSIC, 20,000 + 50,000 symbols", seconds, f"{peak:.0f} MB"


def threads() -> Rows:
    """Wall time with torch's default thread count against one thread, and a figure's sweep on two workers."""
    link, default = dn.Link(dn.multi_user()), torch.get_num_threads()
    job = partial(dn.simulate, link, dn.DeepSIC(4, 4), dn.Always())
    job()
    many = wall_seconds(job)
    torch.set_num_threads(1)
    one = wall_seconds(job)
    torch.set_num_threads(default)
    yield f"simulate with torch on {default} threads", many, f"{many / one:.2f}x the time on one"

    kinds = dn.DDM, dn.PHT, dn.Hotelling
    policies = [(dn.Always(), None), dn.Periodic(), dn.Auto(), *(dn.OnDrift(kind(), True, 1) for kind in kinds)]
    figure = partial(dn.sweep, link, dn.DeepSIC(4, 4), policies, snr_db=range(9, 14), budget=dn.Budget(10))
    serial, parallel = (wall_seconds(partial(figure, workers=workers, progress=False)) for workers in (1, 2))
    yield "sweep of 5 SNRs x 6 policies x 5 seeds, 1 worker", serial, ""
    yield "sweep of 5 SNRs x 6 policies x 5 seeds, 2 workers", parallel, f"{serial / parallel:.2f}x as fast"


def start_up() -> Rows:
    """A second process, from the end of `import torch` to the end of a three-block run."""
    yield "import driftnb", in_new_process("pass")[0], ""
    mimo, isi = "dn.static(3)", "dn.IsiChannel([[1, 0.5]] * 3)"
    for channel, receiver in (mimo, "DeepSIC(4, 4)"), (mimo, "Hybrid(4, 4)"), (isi, "ViterbiNet(2)"), (isi, "RNN(2)"):
        code = f"dn.simulate(dn.Link({channel}), dn.{receiver})"
        in_new_process(code)
        yield f"first run of {receiver}", in_new_process(code)[0], ""


def channels() -> Rows:
    for blocks, size in (100, 4), (1000, 4), (1000, 16):
        for make in dn.gauss_markov, dn.cost_mimo:
            yield f"{make.__name__}, {blocks} blocks of {size} x {size}", warm(partial(make, blocks, size, size)), ""
    for blocks in 100, 1000:
        yield f"paper_mimo, {blocks} blocks", warm(partial(dn.paper_mimo, blocks)), ""


def files() -> Rows:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for blocks in 1000, 100_000:
            taps = dn.gauss_markov(blocks, 8, 1, real=True).gains[:, 0]
            np.save(folder / "taps.npy", taps)
            np.savetxt(folder / "taps.csv", taps, delimiter=",")
            for file in "taps.npy", "taps.csv":
                yield (
                    f"load_channel {file}, {blocks} x 8",
                    warm(partial(dn.load_channel, folder / file, axes="block tap")),
                    "",
                )
        for size, points in (2, dn.BPSK), (8, dn.QAM16):
            link, live = fading(size, points, 500), dn.AdaptiveReceiver(dn.DeepSIC(size, size, points))
            recording = dn.Recording(dn.write_sigmf(link, folder / str(size)))
            yield (
                f"Recording.run, {size} x {size} {points}",
                cpu_seconds(partial(list, recording.run(live))),
                "3 blocks",
            )
            yield f"save, {size} x {size} {points}", warm(partial(live.save, folder / "live")), ""
            yield f"load, {size} x {size} {points}", warm(partial(dn.AdaptiveReceiver.load, folder / "live")), ""
        link = replace(link, data=50_000)
        yield "write_sigmf, 3 blocks of 50,500 x 8", cpu_seconds(partial(dn.write_sigmf, link, folder / "long")), ""


def meta_learning() -> Rows:
    for devices, pilots in (20, 32), (2000, 1600):
        recordings, learner = fading_devices(devices).recordings(pilots), dn.MAML(dn.Demodulator(dn.QAM16))
        seconds = cpu_seconds(partial(learner.meta_train, recordings, 500, progress=False))
        yield f"meta_train, 500 iterations on {devices} devices of {pilots} pilots", seconds, ""
        yield f"adapt to {pilots} pilots", warm(partial(learner.adapt, *recordings[0])), ""


def explorers() -> Rows:
    for name, times in redraw_seconds().items():
        yield f"redraw {name}", max(times), f"slowest; median {statistics.median(times):.2f} s"


SECTIONS = simulations, live_blocks, growth, threads, start_up, channels, files, meta_learning, explorers

if __name__ == "__main__":
    known = {section.__name__: section for section in SECTIONS}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("sections", nargs="*", metavar="section", help=", ".join(known))
    chosen = arguments.parse_args().sections or list(known)
    if not set(chosen) <= set(known):
        arguments.error(f"the sections are {', '.join(known)}")
    unit = yardstick()
    print(f"One yardstick is {unit:.3f} s.")
    for section in chosen:
        print(f"\n{section:<70} {'Seconds':>9} {'Yardsticks':>11}")
        for name, seconds, remark in known[section]():
            print(f"{name:<70} {seconds:>9.3g} {seconds / unit:>11.3g}  {remark}", flush=True)
