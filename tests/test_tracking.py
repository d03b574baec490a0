"""What every tracking receiver must do, and the particulars of RLS and the Kalman filter."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest

from driftnb.adaptation.loop import AdaptiveReceiver
from driftnb.adaptation.policies import Always, Never
from driftnb.channels.link import Link
from driftnb.channels.profiles import gauss_markov
from driftnb.evaluation.simulation import simulate
from driftnb.receivers.classical import LSMAP
from driftnb.receivers.hybrid import Hybrid
from driftnb.receivers.kalman import KalmanDeepSIC
from driftnb.receivers.rls import RLS
from driftnb.system import BPSK, PAM4, QAM16, QPSK, Pilots

TRACKERS = pytest.mark.parametrize("tracker", [RLS, KalmanDeepSIC, Hybrid])
LINK = Link(gauss_markov(6, 2, 4, 0.995), 8, pilots=[48] + [8] * 5, data=300, constellation=QPSK)


def frozen(state):
    "A state as bytes, whichever of its arrays are the same object."
    if isinstance(state, dict):
        return frozen(list(state.values()))
    return [frozen(item) for item in state] if isinstance(state, list | tuple) else pickle.dumps(np.array(state))


@TRACKERS
@pytest.mark.parametrize("points, real", [(BPSK, True), (BPSK, False), (PAM4, True), (QPSK, True), (QAM16, False)])
def test_every_constellation_on_real_and_complex_channels(tracker, points, real):
    link = Link(gauss_markov(4, 2, 6, 0.999, real), 20, pilots=[64, 8, 0, 8], data=200, constellation=points)
    assert simulate(link, tracker(2, 6, points)).ber < 0.01


@TRACKERS
def test_the_scale_of_the_samples_does_not_matter(tracker):
    plain = simulate(LINK, tracker(2, 4, QPSK))
    for scale in 1e-6, 1e4:
        run = simulate(replace(LINK, receiver=[lambda y, scale=scale: scale * y]), tracker(2, 4, QPSK))
        assert np.abs(run.bit_errors - plain.bit_errors).max() <= 1


@TRACKERS
def test_needless_retrains_on_two_pilots_lose_nothing(tracker):
    link = Link(gauss_markov(15, 3, 4, 0.9995), 5, pilots=[64] + [2] * 14, data=500, constellation=QPSK)
    always, never = (simulate(link, tracker(3, 4, QPSK), policy).ber for policy in (Always(), Never()))
    assert always < 1.15 * never


@pytest.mark.parametrize("tracker", [KalmanDeepSIC, Hybrid])
def test_a_retrain_changes_only_its_module_and_can_be_undone(tracker):
    receiver = tracker(2, 4, QPSK).fit(*LINK.block(0)[:2])
    moved = copy.deepcopy(LINK)
    moved.channel.gains[:, :, 1] *= -1
    symbols, samples, data, sent = moved.block(0, seed=1)
    states, llrs = [receiver.state(module) for module in range(receiver.modules)], receiver.soft(data).llrs
    before = frozen(states)

    receiver.fit(symbols, samples, modules=[1])
    assert np.mean(receiver.detect(data) != sent) < 0.03
    for module in range(receiver.modules):
        assert (frozen(receiver.state(module)) == before[module]) == (module != 1)

    receiver.track(Pilots(*moved.block(1)[:2]), data)
    for module, state in enumerate(states):
        receiver.restore(module, state)
    assert np.array_equal(receiver.soft(data).llrs, llrs)


@pytest.mark.parametrize("tracker", [RLS, KalmanDeepSIC])
def test_pilots_that_were_just_learned_are_not_tracked_again(tracker):
    receiver = tracker(2, 4, QPSK)
    for symbols, samples, data, _ in map(LINK.block, range(2)):
        before = frozen(receiver.fit(symbols, samples).state(0))
        receiver.track(Pilots(symbols, samples), data)
        assert frozen(receiver.state(0)) == before


@TRACKERS
def test_silence_and_empty_blocks_are_survived(tracker):
    live = AdaptiveReceiver(tracker(2, 4, QPSK))
    symbols, samples, data, sent = LINK.block(0)
    live.process(symbols, samples, data)
    assert np.isfinite(live.process(symbols, 0 * samples, 0 * data).llrs).all()
    assert live.process(symbols[:0], samples[:0], data[:0]).symbols.shape == (0, 2)
    assert np.mean(live.process(*LINK.block(0, seed=1)[:3]).symbols != LINK.block(0, seed=1).data_symbols) < 0.05


def test_rls_without_memory_is_least_squares():
    receiver = RLS(2, 4, QPSK, forgetting=0).fit(*LINK.block(0)[:2])
    symbols, samples, data, _ = LINK.block(1)
    receiver.track(Pilots(symbols, samples), data)
    assert np.allclose(receiver.soft(data).llrs, LSMAP(2, 4, QPSK).fit(symbols, samples).soft(data).llrs, atol=1e-2)


@pytest.mark.parametrize(
    "build, name",
    [
        (lambda: RLS(2, 2, forgetting=1.5), "forgetting"),
        (lambda: RLS(2, 2, detection="zf"), "detection"),
        (lambda: RLS(8, 16, QAM16), "lmmse"),
        (lambda: KalmanDeepSIC(2, 2, noise=0), "noise"),
        (lambda: KalmanDeepSIC(2, 4, QPSK, hidden=2000).fit(*LINK.block(0)[:2]), "Kalman covariances"),
        (lambda: Hybrid(2, 2, self_training="no"), "self_training"),
    ],
)
def test_bad_settings_are_named(build, name):
    with pytest.raises((ValueError, TypeError), match=name):
        build()
