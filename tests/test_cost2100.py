"""The indoor hall against the official model's statistics, and the channels made from it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftnb.channels.cost2100 import LIGHT, REGION_RADIUS, Hall
from driftnb.channels.walks import cost_isi, cost_mimo, paper_mimo, paper_siso, stroll

# (value, standard error) over 328 halls of the official COST 2100 code by Liu, Oestges et al.
# (github.com/cost2100/cost2100, version 3.1, IndoorHall_5GHz, under Octave 7.3), on the two routes below.
OFFICIAL = {
    "regions": (1201.1, 32.2),
    "clusters": (241.71, 6.45),
    "visible mean": (9.6314, 0.27),
    "visible std": (5.6389, 0.225),
    "visible per density": (2.4298, 0.0222),
    "none visible": (0.011364, 0.00249),
    "delay spread 10%": (17.385, 1.36),
    "delay spread 50%": (38.666, 0.511),
    "delay spread 90%": (53.195, 0.452),
    "gain at 2 m": (-49.652, 0.0152),
    "gain at 10 m": (-63.434, 0.0277),
    "gain at 22 m": (-70.033, 0.0369),
    "path loss exponent": (1.9534, 0.00274),
    "gain at 1 m": (-43.876, 0.0217),
    "gain over free space": (3.5115, 0.0157),
    "far share": (0.10298, 0.003),
    "early share": (0.002773, 0.000614),
    "share of bin 0": (0.90648, 0.00264),
    "share of bin 1": (0.024164, 0.00131),
    "share of bin 2": (0.029485, 0.0011),
    "share of bin 3": (0.022203, 0.000764),
    "fading power": (1.023, 0.0228),
    "fading power squared": (1.8552, 0.0785),
    "fades below -10 dB": (0.086908, 0.00523),
    "antenna correlation at the base": (0.35119, 0.0115),
    "antenna correlation at the user": (0.48465, 0.00469),
    "real autocorrelation 1 cm": (0.57915, 0.00485),
    "real autocorrelation 2 cm": (-0.25611, 0.0127),
    "real autocorrelation 3 cm": (-0.66951, 0.015),
    "real autocorrelation 5 cm": (0.36664, 0.015),
    "real autocorrelation 10 cm": (-0.045984, 0.0137),
    "real autocorrelation 100 cm": (-0.26792, 0.0294),
    "imaginary autocorrelation 1 cm": (-0.4933, 0.0177),
    "imaginary autocorrelation 2 cm": (-0.45669, 0.0203),
    "imaginary autocorrelation 3 cm": (0.05872, 0.0133),
    "imaginary autocorrelation 5 cm": (0.37084, 0.0176),
    "imaginary autocorrelation 10 cm": (0.54903, 0.018),
    "imaginary autocorrelation 100 cm": (0.41874, 0.03),
    "power correlation 1 cm": (0.52253, 0.0235),
    "power correlation 2 cm": (0.18479, 0.0324),
    "power correlation 3 cm": (0.39072, 0.0313),
    "power correlation 5 cm": (0.20077, 0.0283),
    "power correlation 10 cm": (0.21012, 0.0359),
    "power correlation 100 cm": (0.093346, 0.0509),
}
LONG, SHORT = np.linspace([10, 8], [10, -12], 201), np.linspace([10, 5], [10, 4], 101)
DISTANCES = np.arange(2, 23, 2)  # of every 20th step of the long route
CENTIMETRES = np.array([*range(11), 15, 20, 30, 50, 100])  # the recorded steps of the short one


def narrowband(paths):
    return paths.total(paths.amplitudes * np.exp(-2j * np.pi * 5.3e9 * paths.delays))


def far_count(paths):
    return np.bincount(paths.steps) // 3 - 2


def measure(hall):
    "One hall's figures at each recorded position. Like the official ones, they leave out those with no far cluster."
    long, short = hall.paths(LONG), hall.paths(SHORT, user=1)
    share = np.abs(long.amplitudes) ** 2 / long.power[long.steps]

    def mean(values):
        return long.total(share * values)

    figures = {
        "spread": 1e9 * np.sqrt(mean(long.delays**2) - mean(long.delays) ** 2),
        "gain": 10 * np.log10(long.power),
        "far share": mean(np.arange(len(share)) - np.searchsorted(long.steps, long.steps) >= 6),
        "early share": mean(long.excess_delays < 0),
        "fading power": np.abs(narrowband(long)) ** 2 / long.power,
        **{f"share of bin {k}": mean(np.floor(long.excess_delays / 50e-9 + 0.5) == k) for k in range(4)},
        "antenna correlation at the base": np.abs(mean(np.exp(-1j * np.pi * np.cos(long.azimuths[0])))),
        "antenna correlation at the user": np.abs(mean(np.exp(-1j * np.pi * np.cos(long.azimuths[1])))),
    }
    return {
        **{name: np.where(far_count(long), values, np.nan)[::20] for name, values in figures.items()},
        "visible": far_count(long)[::20],
        "regions": len(hall.far.regions),
        "clusters": len(hall.far.weights),
        "g": np.where(far_count(short), narrowband(short) / np.sqrt(short.power), np.nan)[CENTIMETRES],
    }


def statistics(halls):
    found = {name: np.nanmean(values) for name, values in halls.items() if name in OFFICIAL}
    visible, gains = halls["visible"], np.nanmean(halls["gain"], axis=0)
    fading = halls["fading power"][visible > 0]
    slope, intercept = np.polyfit(10 * np.log10(DISTANCES), gains, 1)
    found |= {
        "visible mean": visible.mean(),
        "visible std": visible.std(),
        "visible per density": np.mean(visible.T / np.round(halls["regions"] / 304.2)),
        "none visible": np.mean(visible == 0),
        "path loss exponent": -slope,
        "gain at 1 m": intercept,
        "gain over free space": np.nanmean(halls["gain"] + 20 * np.log10(DISTANCES * 5.3e9) - 147.56),
        "fading power squared": np.mean(fading**2),
        "fades below -10 dB": np.mean(fading < 0.1),
        **{f"delay spread {q}%": np.nanpercentile(halls["spread"], q) for q in (10, 50, 90)},
        **{f"gain at {distance} m": gain for distance, gain in zip(DISTANCES, gains)},
    }
    for lag in 1, 2, 3, 5, 10, 100:
        x, y = (halls["g"][:, steps] for steps in np.nonzero(CENTIMETRES - CENTIMETRES[:, None] == lag))
        x, y = x[np.isfinite(x * y)], y[np.isfinite(x * y)]
        correlation = np.vdot(x, y) / (np.linalg.norm(x) * np.linalg.norm(y))
        found[f"real autocorrelation {lag} cm"] = correlation.real
        found[f"imaginary autocorrelation {lag} cm"] = correlation.imag
        found[f"power correlation {lag} cm"] = np.corrcoef(np.abs(x) ** 2, np.abs(y) ** 2)[0, 1]
    return np.array([found[name] for name in OFFICIAL])


def test_statistics_agree_with_the_official_model():
    measured = [measure(Hall(seed)) for seed in range(400)]
    halls = {name: np.array([hall[name] for hall in measured]) for name in measured[0]}
    draws = np.random.default_rng(0).integers(400, size=(200, 400))
    our_error = np.std([statistics({name: v[draw] for name, v in halls.items()}) for draw in draws], axis=0)
    official, error = np.array(list(OFFICIAL.values())).T
    scores = dict(zip(OFFICIAL, np.abs(statistics(halls) - official) / np.hypot(error, our_error)))
    print(f"largest of {len(scores)} gaps: {max(scores.values()):.2f} standard errors")
    assert not {name: score for name, score in scores.items() if not score <= 4}


@given(st.integers(0, 10**6))
def test_visible_clusters_match_brute_force(seed):
    hall, route = Hall(seed), stroll(5, speed=1, interval=2, seed=seed)[0]
    distance = np.linalg.norm(route[:, None] - hall.far.regions[:, :2], axis=-1)
    expected = {}
    for step, region in zip(*np.nonzero(distance < REGION_RADIUS)):
        key = step, hall.far.owners[region]
        expected[key] = min(distance[step, region], expected.get(key, np.inf))
    assert {(step, cluster): rho for step, cluster, rho in zip(*hall.visible(route))} == pytest.approx(expected)


def test_without_a_far_cluster_the_local_ones_remain():
    hall = Hall()
    hall.far.regions[:] = 100
    paths = hall.paths([[10, 5], [10, 0]])
    wavelength = LIGHT / 5.3e9
    assert paths.power == pytest.approx(2 * (wavelength / (4 * np.pi * np.array([5, 10]))) ** 2, rel=2e-3)


def test_taps_are_the_band_limited_impulse_response():
    hall, route = Hall(3), stroll(3, interval=1)[0]
    paths, offsets = hall.paths(route), (np.arange(2000) - 999.5) / 2000  # across the band, in bandwidths
    phases = 5.3e9 * paths.delays + 20e6 * offsets[:, None] * paths.excess_delays
    response = np.array([paths.total(paths.amplitudes * np.exp(-2j * np.pi * phase)) for phase in phases])
    taps = response.T @ np.exp(2j * np.pi * np.outer(offsets, range(6)))
    taps /= np.sqrt(np.mean(np.sum(np.abs(taps) ** 2, axis=1)))
    assert np.allclose(cost_isi(memory=6, route=route, hall=hall).taps, taps, atol=1e-4)


def test_mimo_gains_follow_the_array_response():
    hall, routes = Hall(4), stroll(4, users=2)
    gains = cost_mimo(antennas=3, routes=routes, hall=hall, power_control=False).gains
    expected = np.empty_like(gains)
    for antenna, user in np.ndindex(3, 2):
        paths = hall.paths(routes[user], user)
        steered = paths.amplitudes * np.exp(-1j * np.pi * antenna * np.cos(paths.azimuths[0]))
        expected[:, antenna, user] = narrowband(paths._replace(amplitudes=steered))
    assert np.allclose(gains, expected / np.sqrt(np.mean(np.abs(expected) ** 2)))


def test_speed_sets_the_step():
    assert np.linalg.norm(np.diff(stroll(50, 3, speed=2, interval=0.005), axis=1), axis=2) == pytest.approx(0.01)
    assert np.allclose(np.diff(cost_mimo(speed=0).gains[1:], axis=0), 0)


@pytest.mark.parametrize("make", [cost_isi, cost_mimo, paper_siso, paper_mimo])
def test_a_seed_fixes_a_channel_of_any_length(make):
    assert np.array_equal(make(seed=1).matrices, make(seed=1).matrices)
    assert not np.allclose(make(seed=1).matrices, make(seed=2).matrices)
    assert [len(make(blocks)) for blocks in (1, 230)] == [1, 230]


def test_paper_traces_jump_where_the_room_changes():
    assert set(1 + np.diff(paper_siso().taps.sum(axis=1)).argsort()[-2:]) == {25, 63}
    change = np.abs(np.diff(paper_mimo().gains, axis=0)).sum(axis=(1, 2))
    assert {33, 67} <= set(1 + change.argsort()[-3:]) and np.median(change) < 0.1 * change.max()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cost_isi(route=[[10, 10]]), "through the base station"),
        (lambda: cost_isi(route=[[0, 0], [40, 0]]), "route must stay in the hall"),
        (lambda: cost_isi(route=[1, 2, 3]), "route must hold"),
        (lambda: cost_isi(route=[[0, np.nan]]), "route holds NaN"),
        (lambda: cost_isi(profile=[1, 1]), "profile must hold 4"),
        (lambda: cost_isi(speed=-1), "speed"),
        (lambda: cost_mimo(routes=[[0, 0]]), "routes must have shape"),
        (lambda: cost_mimo(users=0), "users"),
        (lambda: Hall(carrier=5.3), "carrier"),
        (lambda: paper_mimo(seed=-1), "seed"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
