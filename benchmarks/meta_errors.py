"""The meta-learning chapter's error rates over several seeds. Run `python -m benchmarks.meta_errors [part ...]`.

Each seed draws new starting weights, meta-training tasks and test tasks. One seed of all four parts takes about three
minutes.
"""

import argparse

import numpy as np
from scipy.stats import sem, t

from driftnb.display import Table
from driftnb.meta.autoencoder import Autoencoder, block_errors, rayleigh_taps
from driftnb.meta.demodulator import Demodulator, symbol_errors
from driftnb.meta.devices import classical_errors, fading_devices, toy_devices
from driftnb.meta.learners import CAVIA, FOMAML, MAML, Reptile
from driftnb.meta.online import AdaptivePilots, serve
from driftnb.system import PAM4, QAM16

OLD = 1000  # added to a seed for the meta-training tasks, so that they differ from every test task


def demodulator(seed: int) -> dict[str, float]:
    """SER of 16-QAM at 20 dB with 8 pilots on 2,000 new devices, with default settings."""
    old, new = fading_devices(1000, seed=OLD + seed).recordings(400, OLD + seed), fading_devices(2000, seed=seed)
    packets = new.packets(8, 500, seed)
    errors = classical_errors(new, packets)
    for equalise, kinds in (True, [MAML, FOMAML, Reptile, CAVIA]), (False, [MAML, CAVIA]):
        for kind in kinds:
            learner = kind(Demodulator(QAM16, equalise=equalise), seed=seed).meta_train(old, progress=False)
            errors[kind.__name__ + ("" if equalise else ", raw samples")] = symbol_errors(learner, packets)
    return {name: ser.mean() for name, ser in errors.items()}


def toy(seed: int) -> dict[str, float]:
    """SER of 4-PAM with binary fading from one pilot, on 400 new devices."""
    old, new = toy_devices(20).recordings(1000, OLD + seed), toy_devices(400)
    packets = new.packets(1, 10_000, seed)
    learner = MAML(Demodulator(PAM4, hidden=30, equalise=False), 1, 0.1, batch=20, seed=seed)
    learner.meta_train(old, 6000, progress=False, support=1, shuffle=False)
    return {"MAML": symbol_errors(learner, packets).mean(), "Ideal": classical_errors(new, packets)["Ideal"].mean()}


def online(seed: int) -> dict[str, float]:
    """Pilots, and SER relative to always sending 32, over the last 500 of 600 devices."""
    packets = fading_devices(600, seed=seed).packets(32, 500, seed)
    learner = MAML(Demodulator(QAM16), steps=1, seed=seed)
    always = serve(AdaptivePilots(learner, threshold=0), packets)[1][100:].mean()
    spent, errors = serve(AdaptivePilots(learner), packets)
    return {"Mean pilots": spent[100:].mean(), "SER / always 32": errors[100:].mean() / always}


def autoencoder(seed: int) -> dict[str, float]:
    """Block error rate after one step, on 1,000 new Rayleigh channels."""
    results = {}
    for name, taps in ("MAML", 0), ("MAML, equaliser", 3):
        learner = MAML(Autoencoder(equaliser=taps), 1, 0.3, 0.01, batch=20, seed=seed)
        learner.meta_train(rayleigh_taps(10_000, seed=OLD + seed), progress=False)
        results[name] = block_errors(learner, rayleigh_taps(1000, seed=seed), [1], seed=seed).mean()
    return results


def main() -> None:
    parts = {part.__name__: part for part in (demodulator, toy, online, autoencoder)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.seeds < 2 or not set(arguments.parts) <= set(parts):
        parser.error(f"an interval needs 2 seeds or more, and the parts are {', '.join(parts)}")
    for part in map(parts.__getitem__, arguments.parts or parts):
        results = [part(seed) for seed in range(arguments.seeds)]
        columns = {name: np.array([result[name] for result in results]) for name in results[0]}
        rows = [[name, x.mean(), t.ppf(0.975, len(x) - 1) * sem(x), x.max()] for name, x in columns.items()]
        print(part.__doc__, Table(["", "Mean", "± 95%", "Worst seed"], rows), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
