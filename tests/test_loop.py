"""The adaptation loop: its accounts, its refusals, and what it leaves untouched."""

import copy
import pickle

import matplotlib.pyplot
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import driftnb as dn

LINK = dn.Link(dn.multi_user(30), pilots=200, data=50)


class Scripted(dn.Policy):
    def __init__(self, script):
        self.script = script

    def request(self, turn):
        return self.script.get(turn.index, [])


class Counter(dn.Receiver):
    """Four modules that learn nothing, for testing the accounts quickly."""

    modules = 4

    def learn(self, pilots, modules):
        pass

    def infer(self, samples):
        return dn.Soft(np.zeros((1, 2, len(samples))), dn.BPSK)


def retrained(live, blocks):
    return [live.process([0, 1], [1, -1], [1]).retrained for _ in range(blocks)]


@given(
    st.dictionaries(st.integers(1, 29), st.lists(st.integers(0, 3), max_size=4)),
    st.floats(1, 4),
    st.integers(1, 12),
)
def test_no_period_of_a_budget_is_overspent(script, retrains, period):
    live = dn.AdaptiveReceiver(Counter(), Scripted(script), dn.Budget(retrains, period))
    costs = np.array([len(modules) / 4 for modules in retrained(live, 30)])
    assert live.retrains == costs.sum()
    assert all(costs[start : start + period].sum() <= retrains + 1e-9 for start in range(0, 30, period))


def test_a_refused_request_waits_for_the_next_period():
    live = dn.AdaptiveReceiver(Counter(), Scripted({1: [(0, 1), 3]}), dn.Budget(1.25, 3))
    assert retrained(live, 5) == [(0, 1, 2, 3), (3,), (), (0, 1), ()]


@pytest.mark.parametrize("delay", [0, 1, 3])
def test_delay(delay):
    run = dn.simulate(dn.Link(dn.single_user(12), data=10), dn.LSMAP(4, 4), dn.OnDrift(dn.DDM(), delay=delay))
    assert np.flatnonzero(run.cost).tolist() == [0, 6 + delay] and run.alarms[6].all()


def test_an_alarm_waits_for_pilots_but_a_schedule_cannot():
    link = dn.Link(dn.single_user(9), pilots=[500] * 6 + [0, 0, 500], data=2000)
    run = dn.simulate(link, dn.LSMAP(4, 4), dn.OnDrift(dn.PHT()))
    assert run.alarms[6].all() and np.flatnonzero(run.cost).tolist() == [0, 8]
    assert np.flatnonzero(dn.simulate(link, dn.LSMAP(4, 4)).cost).tolist() == [0, 8]
    with pytest.raises(ValueError, match="pilot_symbols"):
        dn.simulate(link, dn.LSMAP(4, 4), dn.Always())


def test_a_receiver_trained_elsewhere_is_checked_on_the_first_block():
    receiver = dn.DeepSIC(4, 4).fit(*dn.Link(dn.gauss_markov(1, real=True)).block(0)[:2])
    assert dn.simulate(dn.Link(dn.static(3)), receiver, budget=dn.Budget(10)).ber < 0.02


BAD_BLOCKS = {
    "pilot_symbols": [
        lambda s, p, d: (s[:, :3], p, d),
        lambda s, p, d: (s + 1, p, d),
        lambda s, p, d: (1 - 2 * s, p, d),
        lambda s, p, d: (s / 2, p, d),
        lambda s, p, d: (s[1:], p, d),
        lambda s, p, d: (s[:0], p[:0], d),
        lambda s, p, d: (None, p, d),
    ],
    "pilot_samples": [lambda s, p, d: (s, p.T, d), lambda s, p, d: (s, p * np.nan, d), lambda s, p, d: (s, p * 1j, d)],
    "data_samples": [
        lambda s, p, d: (s, p, d[None]),
        lambda s, p, d: (s, p, d * np.inf),
        lambda s, p, d: (s, p, d * 1e200),
        lambda s, p, d: (s, p, "text"),
    ],
}


@pytest.mark.parametrize("name, spoil", [(name, spoil) for name, spoils in BAD_BLOCKS.items() for spoil in spoils])
def test_a_bad_block_is_named_and_changes_nothing(name, spoil):
    live = dn.AdaptiveReceiver(dn.LSMAP(4, 4), dn.Always())
    live.process(*LINK.block(0)[:3])
    before = pickle.dumps(live)
    with pytest.raises(ValueError, match=name):
        live.process(*spoil(*LINK.block(1)[:3]))
    assert pickle.dumps(live) == before


@pytest.mark.parametrize(
    "name, call",
    [
        ("users", lambda: dn.DeepSIC(0, 4)),
        ("antennas", lambda: dn.MLP(2, 2.5)),
        ("constellation", lambda: dn.DeepSIC(2, 2, "qpsk")),
        ("hidden", lambda: dn.DeepSIC(2, 2, hidden=(4, 0))),
        ("activation", lambda: dn.DeepSIC(2, 2, activation="swish")),
        ("trainer", lambda: dn.DeepSIC(2, 2, trainer=dn.Adam)),
        ("device", lambda: dn.DeepSIC(2, 2, device="abacus")),
        ("memory", lambda: dn.ViterbiNet(0)),
        ("4,096.*RNN", lambda: dn.ViterbiNet(4, dn.QAM16)),
        ("4,096.*DeepSIC", lambda: dn.MLP(4, 4, dn.QAM16)),
        ("65,536.*LSLMMSE", lambda: dn.LSMAP(8, 8, dn.QAM16)),
        ("65,536.*lmmse", lambda: dn.known_channel(dn.Link(dn.static(1, 8, 8), constellation=dn.QAM16))),
        ("rate", lambda: dn.Adam(rate=0)),
        ("threshold", lambda: dn.DDM(-1)),
        ("threshold", lambda: dn.Posterior(2)),
        ("beta", lambda: dn.PHT(beta=1.5)),
        ("not both", lambda: dn.Hotelling(3, false_alarm=0.01)),
        ("false_alarm", lambda: dn.Auto(1)),
        ("period", lambda: dn.Periodic(0)),
        ("delay", lambda: dn.OnDrift(dn.DDM(), delay=-1)),
        ("detector", lambda: dn.OnDrift(dn.DDM)),
        ("modular", lambda: dn.OnDrift(dn.DDM(), [[0, 1], [1]])),
        ("modular", lambda: dn.AdaptiveReceiver(dn.DeepSIC(2, 2), dn.OnDrift(dn.DDM(), [[2]]))),
        ("policy", lambda: dn.AdaptiveReceiver(dn.DeepSIC(2, 2), dn.DDM())),
        ("retrains", lambda: dn.Budget(float("nan"))),
        ("budget", lambda: dn.AdaptiveReceiver(dn.DeepSIC(2, 2), budget=dn.Budget(0.5))),
        ("snr_db", lambda: dn.Link(dn.static(), snr_db=np.inf)),
        ("pilots", lambda: dn.Link(dn.static(), pilots=[1, 2])),
        ("gains", lambda: dn.MimoChannel(np.ones((3, 3)))),
        ("taps", lambda: dn.IsiChannel([[1, np.nan]])),
        ("correlation", lambda: dn.gauss_markov(correlation=1.1)),
        ("users", lambda: dn.simulate(LINK, dn.DeepSIC(3, 4))),
        ("constellation", lambda: dn.simulate(LINK, dn.DeepSIC(4, 4, dn.QPSK))),
        ("seed", lambda: dn.simulate(LINK, dn.DeepSIC(4, 4), seed=-1)),
        ("untrained", lambda: dn.DeepSIC(1, 1).detect([1.0])),
    ],
)
def test_nonsense_is_refused_by_name(name, call):
    with pytest.raises((ValueError, TypeError), match=name):
        call()


def test_an_interrupted_retrain_leaves_the_receiver_usable():
    fuse = [4]

    def trainer(problem, weights):
        fuse[0] -= 1
        if fuse[0] == -1:
            raise KeyboardInterrupt
        return dn.GaussNewton()(problem, weights)

    live = dn.AdaptiveReceiver(dn.DeepSIC(4, 4, trainer=trainer))
    first, later = LINK.block(0), LINK.block(25)
    llrs = live.process(*first[:3]).llrs
    with pytest.raises(KeyboardInterrupt):
        live.process(*later[:3])
    assert live.retrains == 1 and np.array_equal(live.receiver.soft(first.data_samples).llrs, llrs)
    assert live.process(*later[:3]).retrained == (0, 1, 2, 3)


def test_simulate_is_the_live_loop_and_touches_nothing():
    receiver, policy = dn.DeepSIC(4, 4), dn.Auto()

    def world():
        generators = np.random.get_state(), torch.get_rng_state().numpy()  # noqa: NPY002
        return pickle.dumps((receiver, policy, LINK, generators, torch.get_num_threads())), dict(matplotlib.rcParams)

    matplotlib.pyplot.figure()
    before = world()
    run = dn.simulate(LINK, receiver, policy, dn.Budget(4), seed=3)
    run.plot()
    assert world() == before

    live = dn.AdaptiveReceiver(receiver, budget=dn.Budget(4))
    errors = [(live.process(*block[:3]).symbols != block.data_symbols).sum() for block in LINK.blocks(3)]
    assert errors == run.bit_errors.tolist() and live.retrains == run.retrains


@pytest.mark.parametrize("receiver", [dn.ViterbiNet(2), dn.RNN(2), dn.DeepSIC(1, 1)], ids=repr)
def test_layouts_and_reused_buffers(receiver):
    link = dn.Link(dn.IsiChannel([[1, 0.2], [-1, 0.2]]), pilots=100, data=30)
    first, second = ([part[:, 0].copy() for part in block[:3]] for block in link.blocks())
    live = dn.AdaptiveReceiver(receiver)
    columns = copy.deepcopy(live).process(*(torch.tensor(part[:, None]) for part in first))
    assert (columns.symbols.shape, columns.posteriors.shape, columns.llrs.shape) == ((30, 1), (30, 1, 2), (30, 1, 1))

    flat = live.process(*first)
    first[2][:] = 0  # outputs are lazy, yet neither this nor a later retrain may change them
    assert live.process(*second).retrained
    assert np.array_equal(flat.symbols, columns.symbols[:, 0]) and np.array_equal(flat.llrs, columns.llrs[:, 0])
    assert live.process(second[0], second[1], []).llrs.shape == (0, 1)


def test_what_the_default_policy_keeps_is_bounded():
    live, sizes = dn.AdaptiveReceiver(dn.LSMAP(2, 2)), []
    for index, block in enumerate(dn.Link(dn.gauss_markov(400, 2, 2, 0.9), pilots=30, data=1).blocks()):
        live.process(*block[:3])
        if index in (99, 399):
            sizes.append(len(pickle.dumps(live)))
    assert sizes[1] < 1.05 * sizes[0]


@pytest.mark.parametrize("detector", [dn.DDM(), dn.Hotelling()], ids=repr)
def test_a_jump_on_the_block_after_a_retrain_is_not_taken_for_the_norm(detector):
    channel = dn.static(4)
    channel.gains[1:, :, 0] *= -1
    run = dn.simulate(dn.Link(channel, pilots=300, data=10), dn.LSMAP(4, 4), dn.OnDrift(detector))
    assert np.flatnonzero(run.cost).tolist() == [0, 1]
