from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftnb.channels.impairments import ImpulsiveNoise, IQImbalance, PhaseNoise, Quantiser, Rapp, Tanh
from driftnb.channels.linear import IsiChannel
from driftnb.channels.link import Link
from driftnb.channels.profiles import gauss_markov, static
from driftnb.system import QPSK

ALL = [Tanh(), Rapp(), Quantiser(), IQImbalance(), PhaseNoise(), ImpulsiveNoise(0.2)]
HARMLESS = [Tanh(1e9), Rapp(1e9), Quantiser(32, 50), IQImbalance(0, 0), PhaseNoise(0), ImpulsiveNoise(0)]
LINKS = [
    Link(static(3), pilots=8, data=50),
    Link(gauss_markov(3), pilots=8, data=50, constellation=QPSK),
    Link(IsiChannel([[1, 0.5]] * 3), pilots=0, data=50),
]


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("side", ["transmitter", "receiver"])
def test_impairments_keep_the_symbols_and_noise(link, side):
    plain = link.block(1, seed=3)
    for harmless, harmful in zip(HARMLESS, ALL):
        same, other = (replace(link, **{side: [step]}).block(1, seed=3) for step in (harmless, harmful))
        assert np.allclose(same.data_samples.real, plain.data_samples.real, atol=1e-6)
        assert np.array_equal(other.data_symbols, plain.data_symbols)
        assert not np.allclose(other.data_samples, plain.data_samples)


def test_random_impairments_differ_by_block_seed_and_place():
    link = replace(LINKS[0], receiver=[np.zeros_like, ImpulsiveNoise(1)])
    first = link.block(0).data_samples
    assert np.array_equal(first, link.block(0).data_samples)
    twice = replace(link, receiver=[*link.receiver, ImpulsiveNoise(1)]).block(0)
    for other in link.block(1).data_samples, link.block(0, seed=1).data_samples, twice.data_samples - first:
        assert not np.allclose(first, other)


@given(st.lists(st.complex_numbers(max_magnitude=1e100), max_size=5), st.floats(1e-3, 1e3))
def test_outputs_stay_within_the_level(signal, level):
    assert np.all(np.abs(Rapp(level, 50)(signal)) <= level * (1 + 1e-12))
    for step in Tanh(level), Quantiser(2, level):
        assert np.all(np.abs(step(signal).real) <= level)


@pytest.mark.parametrize("step", ALL)
def test_the_input_is_left_alone(step):
    signal = np.full((6, 20), 0.7 + 1j).T
    assert step(signal).shape == signal.shape and np.all(signal == 0.7 + 1j)


@pytest.mark.parametrize(
    "build, message",
    [
        (lambda: Tanh(0), "level"),
        (lambda: Rapp([1, -1]), "level"),
        (lambda: Tanh([[1]]), "level"),
        (lambda: Quantiser(2.5), "bits"),
        (lambda: ImpulsiveNoise(2), "probability"),
        (lambda: Tanh([1, 2])(0.5, block=2), "block"),
        (lambda: Link(static(3), receiver=[Tanh]), "receiver must list"),
        (lambda: Link(static(3), transmitter=[Tanh([1, 2])]), "2 blocks"),
        (lambda: Link(static(3), receiver=[np.sum]).block(0), "shape"),
        (lambda: Link(static(3), receiver=[lambda y: y * np.nan]).block(0), r"receiver\[0\] holds NaN"),
    ],
)
def test_bad_settings_are_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()
