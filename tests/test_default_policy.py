"""False-alarm rates, and the default policy's promises on channels that it was not tuned on."""

import numpy as np
import pytest

import driftnb as dn


@pytest.mark.parametrize("rate", [0.01, 0.05])
@pytest.mark.parametrize("detector", [dn.Hotelling, dn.Shift])
@pytest.mark.parametrize("points, snr_db, pilots", [(dn.BPSK, 6, 100), (dn.QPSK, 15, 500)], ids=str)
def test_false_alarms_stay_within_twice_the_rate(points, snr_db, pilots, detector, rate):
    link = dn.Link(dn.static(300), snr_db, pilots, 1, points)
    policy = dn.OnDrift(detector(false_alarm=rate), modular=True)
    assert dn.simulate(link, dn.DeepSIC(4, 4, points, trainer=dn.GaussNewton(1)), policy).alarms.mean() <= 2 * rate


def test_shift_sees_a_rise_in_noise():
    live = dn.AdaptiveReceiver(dn.LSMAP(4, 4))
    outputs = [live.process(*dn.Link(dn.static(), snr, 200, 1).block(t)[:3]) for t, snr in enumerate([20, 20, 10])]
    assert [bool(out.retrained) for out in outputs] == [True, False, True]
    assert live.receiver.model.noise == pytest.approx(0.1, rel=0.2)


@pytest.mark.parametrize("pilots", [16, 100, 2000])
def test_a_static_channel_is_left_alone(pilots):
    run = dn.simulate(dn.Link(dn.gauss_markov(200, correlation=1, seed=7), 6, pilots, 1), dn.DeepSIC(4, 4))
    assert np.mean(run.cost > 0) < 0.05


@pytest.mark.parametrize("pilots, correlation", [(50, 0.99), (50, 0.998), (500, 0.998)])
def test_without_a_budget_it_keeps_up_with_always(pilots, correlation):
    link = dn.Link(dn.gauss_markov(50, correlation=correlation, real=True, seed=7), 6, pilots, 1000)
    auto, always = (dn.simulate(link, dn.DeepSIC(4, 4), policy) for policy in (None, dn.Always()))
    assert auto.ber < 1.1 * always.ber and auto.retrains < always.retrains


@pytest.mark.parametrize("seed", [7, 8])
def test_on_jumps_it_halves_the_excess_of_periodic(seed):
    link = dn.Link(dn.random_jumps(real=True, seed=seed), 9, 500, 500)
    auto, periodic = (dn.simulate(link, dn.DeepSIC(4, 4), p, dn.Budget(10)) for p in (None, dn.Periodic(10)))
    floor = dn.known_channel(link).ber
    assert auto.ber - floor < (periodic.ber - floor) / 2
