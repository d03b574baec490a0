"""A user's PyTorch network as a receiver."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

import driftnb as dn
from driftnb.receivers.custom import TorchReceiver

LINK = dn.Link(dn.static(9), pilots=200, data=300)
LINK.channel.gains[6:, :, 0] *= -1
QUICK = dn.Adam(30, 0.03)


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def layered():
    body = nn.Sequential(nn.Linear(4, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.1))
    return nn.Sequential(body, nn.Sequential(nn.BatchNorm1d(16), nn.Linear(16, 8)))


def same(first, second):
    return all(torch.equal(value, second[name]) for name, value in first.items())


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.out = nn.LSTM(1, 8), nn.Linear(8, 2)

    def forward(self, samples):
        return self.out(self.lstm(samples)[0])


@pytest.mark.parametrize("chosen", [0, 1])
def test_only_the_chosen_layer_changes(chosen):
    receiver = TorchReceiver(layered(), 4, 4, layers=["0", "1"], trainer=QUICK).fit(*LINK.block(0)[:2])
    assert np.allclose(receiver.shares, [112 / 280, 168 / 280])
    before = [copy.deepcopy(layer.state_dict()) for layer in receiver.network]
    receiver.fit(*LINK.block(6)[:2], modules=[chosen])
    after = [layer.state_dict() for layer in receiver.network]
    assert same(before[1 - chosen], after[1 - chosen])
    assert not any(torch.equal(value, after[chosen][name]) for name, value in before[chosen].items())


def test_a_run_is_repeatable_and_touches_nothing():
    network = layered()
    weights, random = copy.deepcopy(network.state_dict()), torch.get_rng_state()
    receiver = TorchReceiver(network, 4, 4, layers="1", trainer=QUICK)
    policy = dn.OnDrift(dn.DDM(10), modular=[[0]])
    first = dn.simulate(LINK, receiver, policy)
    assert torch.equal(random, torch.get_rng_state()) and network.training
    assert same(weights, network.state_dict()) and same(weights, receiver.network.state_dict())
    torch.manual_seed(1)
    assert np.array_equal(first.bit_errors, dn.simulate(LINK, receiver, policy).bit_errors)
    assert first.retrained[6].tolist() == [True, False] and first.cost[6] == pytest.approx(0.6)


def test_training_is_pytorchs_own():
    network, (symbols, samples, data, _) = nn.Linear(4, 8).double(), LINK.block(0)
    receiver = TorchReceiver(network, 4, 4, pretrained=True, trainer=QUICK)
    assert np.allclose(receiver.soft(data).logits.T.swapaxes(1, 2).reshape(-1, 8), network(torch.tensor(data)).detach())
    optimiser = torch.optim.Adam(network.parameters(), lr=0.03)
    for _ in range(30):
        optimiser.zero_grad()
        logits = network(torch.tensor(samples)).view(-1, 2)
        nn.functional.cross_entropy(logits, torch.tensor(symbols).flatten()).backward()
        optimiser.step()
    assert torch.allclose(receiver.fit(symbols, samples).network.weight, network.weight, atol=1e-4)


def test_complex_tiny_samples_and_memory():
    turned = dn.MimoChannel([1e-6j * np.eye(2)])
    *pilots, data, sent = dn.Link(turned, snr_db=140, pilots=200, data=200, constellation=dn.QPSK).block(0)
    network = nn.Sequential(nn.Linear(4, 8), nn.Unflatten(1, (2, 4)))
    assert np.array_equal(TorchReceiver(network, 2, 2, dn.QPSK).fit(*pilots).detect(data), sent)

    link = dn.Link(dn.IsiChannel([[1, 0.9]] * 2), snr_db=20, pilots=300, data=300)
    assert dn.simulate(link, TorchReceiver(Recurrent(), memory=2, trainer=dn.Adam(60, 0.1)), dn.Never()).ber < 0.05


def test_frozen_weights_stay_and_cost_nothing():
    network = nn.Sequential(nn.Linear(4, 4).requires_grad_(False), nn.Linear(4, 8))
    receiver = TorchReceiver(network, 4, 4, layers=["1"], trainer=QUICK).fit(*LINK.block(0)[:2])
    assert receiver.shares.tolist() == [1] and same(network[0].state_dict(), receiver.network[0].state_dict())


def test_a_failed_training_changes_nothing():
    def diverge(problem, weights):
        return QUICK(problem, weights) * torch.nan

    receiver = TorchReceiver(layered(), 4, 4, pretrained=True, trainer=diverge)
    before = receiver.state(0)
    with pytest.raises(ValueError, match="NaN"):
        receiver.fit(*LINK.block(0)[:2])
    assert same(before, receiver.state(0)) and not receiver.network[0][3].training


def test_a_checkpoint_resumes_bit_for_bit(tmp_path):
    def build():
        return dn.AdaptiveReceiver(TorchReceiver(layered(), 4, 4, layers=["1"], trainer=QUICK), dn.Always())

    live = build()
    live.process(*LINK.block(0)[:3])
    live.save(tmp_path / "live")
    resumed = dn.AdaptiveReceiver.load(tmp_path / "live", into=build())
    assert np.array_equal(live.process(*LINK.block(6)[:3]).llrs, resumed.process(*LINK.block(6)[:3]).llrs)


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (nn.Linear, {}, "call it first"),
        (nn.ReLU(), {}, "weights to train"),
        (nn.LazyLinear(8), {}, "lazy"),
        (nn.Linear(4, 4), {}, r"\[200, 4, 2\], got \[200, 4\]"),
        (nn.Linear(3, 8), {}, r"given \[time, feature\] = \[200, 4\]"),
        (nn.LSTM(4, 8), {}, "got a tuple"),
        (layered(), dict(layers=["head"]), "There are .*'1.1'"),
        (layered(), dict(layers=["0", "0.1"]), "shares weights"),
        (layered(), dict(trainer=dn.GaussNewton()), "Use Adam"),
        (layered(), dict(device="nowhere"), "device"),
    ],
)
def test_unfit_networks_are_refused(network, options, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        TorchReceiver(network, 4, 4, **options).fit(*LINK.block(0)[:2])
