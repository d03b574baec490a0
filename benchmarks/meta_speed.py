"""How fast is meta-training? Run `python -m benchmarks.meta_speed`; it takes under a minute.

The first three rows have the sizes of the authors' code (kclip/meta-demodulator and kclip/meta-autoencoder). Its times
were measured on one thread of a machine on which a yardstick took 0.25 s, and are scaled to this one. Ours include
checking the input and drawing the episodes.
"""

from functools import partial

from benchmarks.yardstick import cpu_seconds, yardstick
from driftnb.display import Table
from driftnb.meta.autoencoder import Autoencoder, rayleigh_taps
from driftnb.meta.demodulator import Demodulator
from driftnb.meta.devices import fading_devices
from driftnb.meta.learners import MAML

ITERATIONS = 2000


def main() -> None:
    unit, devices, taps = yardstick(), fading_devices(1000).recordings(3200), rayleigh_taps(100)
    demodulator = MAML(Demodulator(hidden=(10, 30, 30), activation="relu", equalise=False), 1, 0.1, 0.001, batch=5)
    plain, equalised = (MAML(Autoencoder(equaliser=size), 1, 0.1, 0.01, batch=20) for size in (0, 3))
    rows = []
    for name, train, published in (
        ("16-QAM demodulator", partial(demodulator.meta_train, devices, support=4, query=160), 0.077),
        ("Autoencoder", partial(plain.meta_train, taps), 0.152),
        ("Autoencoder with equaliser", partial(equalised.meta_train, taps), 0.348),
    ):
        seconds = cpu_seconds(partial(train, iterations=ITERATIONS, progress=False), repeats=3) / ITERATIONS
        rows.append([name, 1000 * seconds, seconds / unit, published / 0.25 * unit / seconds])
    print(f"One yardstick is {unit:.3f} s of CPU time.")
    print(Table(["MAML iteration", "ms", "Yardsticks", "Times faster"], rows))
    default = cpu_seconds(partial(MAML(Demodulator()).meta_train, devices))
    print(f"The default meta_train takes {default:.1f} s, or {default / unit:.0f} yardsticks.")


if __name__ == "__main__":
    main()
