"""Every receiver works with every detector and policy, on real and on complex channels."""

import numpy as np
import pytest

import driftnb as dn

QUICK = dn.Adam(5, 0.01, patience=3)
MIMO = {
    "DeepSIC": lambda points: dn.DeepSIC(2, 3, points, trainer=dn.GaussNewton(2)),
    "MLP": lambda points: dn.MLP(2, 3, points, trainer=QUICK),
    "LSMAP": lambda points: dn.LSMAP(2, 3, points),
    "LSLMMSE": lambda points: dn.LSLMMSE(2, 3, points),
}
ISI = {
    "ViterbiNet": lambda points: dn.ViterbiNet(2, points, trainer=QUICK),
    "RNN": lambda points: dn.RNN(2, points, trainer=QUICK),
    "LSViterbi": lambda points: dn.LSViterbi(2, points),
}
RECEIVERS = MIMO | ISI
TRACKERS = {kind.__name__: kind for kind in (dn.RLS, dn.KalmanDeepSIC, dn.Hybrid)}
DETECTORS = [dn.DDM(), dn.PHT(0.1), dn.Posterior(), dn.Hotelling(), dn.Shift()]
POLICIES = [
    dn.Always(),
    dn.Periodic(3),
    dn.Auto(),
    *(dn.OnDrift(detector, modular) for detector in DETECTORS for modular in (False, True)),
    *(dn.OnDrift(detector, True, pool=dn.Pool(), recall=dn.Recall(), pace=dn.Pace()) for detector in DETECTORS),
]
SIGNALS = [(dn.BPSK, 1), (dn.BPSK, 1j), (dn.QPSK, 1j)]


def flipping_link(name, points, phase, scale=1, snr_db=18):
    """Five blocks. From block 3 on, the channel is flipped and doubled."""
    change = scale * np.array([1, 1, 1, -2, -2])
    if name in ISI:
        channel = dn.IsiChannel(change[:, None] * [1, 0.4 * phase])
    else:
        channel = dn.MimoChannel(change[:, None, None] * [[1, 0.3], [0.2 * phase, 1], [0.5, -0.4]])
    return dn.Link(channel, snr_db - 20 * np.log10(scale), pilots=200, data=200, constellation=points)


@pytest.mark.parametrize("points, phase", SIGNALS)
@pytest.mark.parametrize("name", RECEIVERS)
def test_every_policy_recovers_from_a_change(name, points, phase):
    link, receiver = flipping_link(name, points, phase), RECEIVERS[name](points)
    assert dn.simulate(link, receiver, dn.Never()).retrains == 1
    for policy in POLICIES:
        run = dn.simulate(link, receiver, policy, dn.Budget(5, 5))
        assert run.retrained[0].all() and run.retrained[3].all(), policy
        assert run.ber < 0.01, policy


@pytest.mark.parametrize("points, phase", SIGNALS)
@pytest.mark.parametrize("name", TRACKERS)
def test_trackers_recover_under_every_policy(name, points, phase):
    link = flipping_link(name, points, phase)
    for policy in POLICIES:
        assert dn.simulate(link, TRACKERS[name](2, 3, points), policy, dn.Budget(5, 5)).ber < 0.01, policy


@pytest.mark.parametrize("detector", DETECTORS, ids=repr)
def test_modular_on_one_module_is_unstructured(detector):
    link = dn.Link(dn.multi_user(25), pilots=300, data=100)
    whole, modular = (dn.simulate(link, dn.LSMAP(4, 4), dn.OnDrift(detector, modular)) for modular in (False, True))
    assert np.array_equal(whole.statistics, modular.statistics, equal_nan=True)
    assert np.array_equal(whole.bit_errors, modular.bit_errors)


@pytest.mark.parametrize("scale", [1e-6, 1e4])
@pytest.mark.parametrize("name", RECEIVERS)
def test_units_of_the_samples_do_not_matter(name, scale):
    plain, scaled = (dn.simulate(flipping_link(name, dn.QPSK, 1j, s, 5), RECEIVERS[name](dn.QPSK)) for s in (1, scale))
    assert plain.ber > 0 and scaled.ber == pytest.approx(plain.ber, rel=0.05)
    assert np.array_equal(plain.retrained, scaled.retrained)


def awkward_blocks(users, antennas, points):
    rng = np.random.default_rng(0)
    matrix = np.eye(antennas, users)
    for pilots, alphabet, noise, gain in [
        (50, len(points), 0, 1),  # no noise at all
        (50, 1, 0.1, 1),  # one symbol only
        (2, len(points), 0.1, 1),  # fewer pilots than unknowns
        (50, len(points), 1e6, 1),  # drowned
        (50, len(points), 0, 0),  # silence
        (50, len(points), 1e-9, 1),
    ]:
        symbols = rng.integers(alphabet, size=(pilots + 20, users))
        samples = gain * points.points[symbols] @ matrix.T + noise * rng.normal(size=(pilots + 20, antennas))
        yield symbols[:pilots], samples[:pilots], samples[pilots:], symbols[pilots:]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("points", [dn.BPSK, dn.QAM16], ids=repr)
@pytest.mark.parametrize("name", RECEIVERS)
def test_awkward_blocks_give_no_nan(name, points):
    receiver = RECEIVERS[name](points)
    blocks = list(awkward_blocks(receiver.users, receiver.antennas, points))
    for policy in [dn.Always(), dn.Auto(), *(dn.OnDrift(detector, True) for detector in DETECTORS[:4])]:
        for first in (0, 4):
            live = dn.AdaptiveReceiver(receiver, policy, dn.Budget(9, 20))
            for *block, _ in blocks[first:] + blocks[:first]:
                out = live.process(*block)
                assert np.isfinite(out.llrs).all() and np.allclose(out.posteriors.sum(-1), 1, atol=1e-5), policy
    *pilots, data, sent = blocks[0]
    assert np.array_equal(receiver.fit(*pilots).detect(data), sent)


@pytest.mark.parametrize(
    "receiver",
    [
        dn.DeepSIC.published(2, 3, dn.QPSK, trainer=dn.Adam(60, 0.01)),
        dn.MLP.published(2, 3, dn.QPSK, trainer=dn.Adam(60, 0.02)),
        dn.ViterbiNet.published(2, dn.QPSK, trainer=dn.Adam(60, 0.02)),
        dn.RNN.published(2, dn.QPSK, trainer=dn.Adam(100, 0.02, window=64)),
    ],
    ids=lambda receiver: type(receiver).__name__,
)
def test_published_sizes_learn(receiver):
    link = flipping_link(type(receiver).__name__, dn.QPSK, 1j)
    assert dn.simulate(link, receiver, dn.Periodic(3)).ber < 0.03


def test_joint_training_then_never_costs_nothing_and_beats_one_channel():
    offline = dn.Link(dn.multi_user(60), pilots=100, data=1)
    link = dn.Link(dn.multi_user(60), pilots=1000, data=500)
    joint = dn.simulate(link, dn.DeepSIC(4, 4).fit_jointly(offline.blocks(seed=9)), dn.Never(), dn.Budget(0))
    assert joint.retrains == 0 and joint.ber < dn.simulate(link, dn.DeepSIC(4, 4), dn.Never()).ber
