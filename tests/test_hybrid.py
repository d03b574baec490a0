from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftnb.adaptation.loop import AdaptiveReceiver
from driftnb.adaptation.on_drift import OnDrift
from driftnb.adaptation.policies import Never
from driftnb.channels.impairments import ImpulsiveNoise, IQImbalance, PhaseNoise, Quantiser, Rapp, Tanh
from driftnb.channels.link import Link
from driftnb.channels.profiles import gauss_markov
from driftnb.detectors.ddm import DDM
from driftnb.detectors.hotelling import Hotelling
from driftnb.detectors.pht import PHT
from driftnb.detectors.posterior import Posterior
from driftnb.evaluation.simulation import known_channel, simulate
from driftnb.receivers.hybrid import Hybrid
from driftnb.receivers.rls import RLS
from driftnb.system import BPSK, QAM16, QPSK, as_real

LINK = Link(gauss_markov(10, 3, 4), 6, pilots=16, data=1500, constellation=QPSK)


def test_two_pilots_a_block_come_close_to_the_known_channel():
    link = replace(LINK, snr_db=3, pilots=[32] + [2] * 9)
    assert simulate(link, Hybrid(3, 4, QPSK)).ber < 1.1 * known_channel(link).ber


@pytest.mark.parametrize(
    "impairment, share",
    [
        (dict(receiver=[Tanh(0.8)]), 0.5),
        (dict(transmitter=[IQImbalance(0.15, 15)]), 0.5),
        (dict(receiver=[IQImbalance(0.15, 15)]), 0.5),
        (dict(receiver=[ImpulsiveNoise(0.03, 20)]), 0.5),
        (dict(receiver=[lambda y: y + 0.25 * np.abs(y) ** 2]), 0.5),
        (dict(receiver=[lambda y: y + (1 + 1j)]), 0.5),
        (dict(receiver=[PhaseNoise(12)]), 0.9),
        (dict(receiver=[Rapp(1.2)]), 0.9),
        (dict(receiver=[lambda y: as_real(y).clip(-0.8, 0.8).view(complex)]), 1),
        (dict(receiver=[Quantiser(2, 2.5)]), 1),
        (dict(receiver=[Quantiser(1, 1)]), 1.1),
    ],
)
def test_errors_as_a_share_of_rls(impairment, share):
    link = replace(LINK, **impairment)
    assert simulate(link, Hybrid(3, 4, QPSK)).ber < share * simulate(link, RLS(3, 4, QPSK)).ber


@pytest.mark.parametrize("policy", [Never(), None])
@pytest.mark.parametrize("change, pilots", [("flip", 2), ("turn one", 2), ("move one", 4), ("move all", 16)])
@pytest.mark.parametrize("receiver", [[], [Tanh(1.5)]])
def test_self_training_does_not_lock_in(change, pilots, policy, receiver):
    channel, other = gauss_markov(6, 3, 5, 1), gauss_markov(1, 3, 5, seed=1).gains
    after = channel.gains[4:]
    after *= {"flip": -1, "turn one": [1, 1j, 1], "move one": [0, 1, 1], "move all": 0}[change]
    after += other * (after == 0)
    link = Link(channel, 10, [64] + [pilots] * 5, 1000, QPSK, receiver=receiver)
    run = simulate(link, Hybrid(3, 5, QPSK), policy)
    assert np.all(run.bit_errors[4:] < 0.005 * run.bits[4:])


@pytest.mark.parametrize("detector", [DDM, PHT, Posterior, Hotelling])
def test_any_detector_will_do(detector):
    link = replace(LINK, data=300)
    assert simulate(link, Hybrid(3, 4, QPSK), OnDrift(detector(), modular=True)).ber < 1.3 * known_channel(link).ber


@pytest.mark.parametrize("users, antennas", [(1, 1), (2, 3), (5, 8)])
def test_a_link_without_noise_has_no_errors(users, antennas):
    gains, rng = gauss_markov(1, users, antennas).gains[0], np.random.default_rng(0)
    live = AdaptiveReceiver(Hybrid(users, antennas, QAM16))
    for sent in rng.integers(16, size=(4, 330, users)):
        samples = QAM16.points[sent] @ gains.T
        assert np.array_equal(live.process(sent[:30], samples[:30], samples[30:]).symbols, sent[30:])


def test_a_dead_antenna_and_a_wild_sample_do_little_harm():
    def damage(samples):
        samples[:, 0], samples[-1] = 0, 1e12
        return samples

    three = replace(LINK, channel=type(LINK.channel)(LINK.channel.gains[:, 1:]))
    assert simulate(replace(LINK, receiver=[damage]), Hybrid(3, 4, QPSK)).ber < 1.5 * known_channel(three).ber


@given(
    st.sampled_from([(1, 1, BPSK), (3, 2, BPSK), (2, 2, QAM16), (9, 3, QPSK)]),
    st.lists(st.tuples(st.integers(1, 12), st.integers(0, 40), st.sampled_from([0, 1e-9, 1, 1e9])), max_size=4),
    st.booleans(),
)
def test_any_blocks_give_finite_llrs(size, blocks, whole_numbers):
    (users, antennas, points), rng = size, np.random.default_rng(0)
    live = AdaptiveReceiver(Hybrid(users, antennas, points), Never())
    for pilots, data, scale in blocks:
        samples = scale * rng.normal(size=(pilots + data, antennas)).round(0 if whole_numbers else 15)
        out = live.process(rng.integers(len(points), size=(pilots, users)), samples[:pilots], samples[pilots:])
        assert np.isfinite(out.llrs).all() and len(out.llrs) == data
