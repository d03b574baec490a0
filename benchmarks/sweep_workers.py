"""How much faster is a sweep with two workers than with one? Needs two idle cores, and exits with 1 below 1.8x."""

import sys
from time import perf_counter

import driftnb as dn
from driftnb.display import Table
from driftnb.evaluation.sweeps import sweep


def main() -> None:
    link, receiver = dn.Link(dn.multi_user()), dn.DeepSIC(4, 4)
    policies = [dn.Periodic(10), dn.OnDrift(dn.Hotelling(30), modular=True)]
    sweep(link, receiver, policies, seeds=1, progress=False)  # loads the code, so that one worker is not charged for it
    seconds, results = {}, []
    for name, workers in ("One worker", 1), ("Two workers, starting them", 2), ("Two workers, already started", 2):
        start = perf_counter()
        results.append(sweep(link, receiver, policies, snr_db=range(9, 14), seeds=10, workers=workers, progress=False))
        seconds[name] = perf_counter() - start
    gains = {name: seconds["One worker"] / taken for name, taken in seconds.items()}
    print(Table([f"{results[0].ber.size} runs", "Seconds", "Speed-up"], zip(seconds, seconds.values(), gains.values())))
    same = all(other.identical(results[0]) for other in results)
    print("The results are identical." if same else "THE RESULTS DIFFER.")
    sys.exit(not same or gains["Two workers, already started"] < 1.8)


if __name__ == "__main__":
    main()
