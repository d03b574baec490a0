"""Checkpoints give back what was saved, refuse what they should, and resume a stream bit for bit."""

import enum
import functools
import json
import random
import sys
import threading
import zipfile
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import driftnb as dn
from driftnb.adaptation.checkpoints import atomic, load, save
from driftnb.channels.walks import cost_isi, cost_mimo
from driftnb.meta.demodulator import Demodulator
from driftnb.meta.devices import fading_devices
from driftnb.meta.learners import CAVIA, MAML, Reptile
from driftnb.receivers.hybrid import Hybrid
from driftnb.receivers.rls import RLS
from driftnb.system import QAM16, Pilots


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.ckpt"


def rewrite(path, change):
    "Apply `change` to the table of the checkpoint at `path`, keeping its checksums right."
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    contents = json.loads(members["checkpoint.json"])
    change(contents)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"checkpoint.json": json.dumps(contents)}).items():
            archive.writestr(name, data)


class Mode(enum.Enum):
    CALM = 1
    ALERT = 2


@dataclass(frozen=True, slots=True)
class Setting:
    level: float = 0


class Own:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def twice(self):
        return 2 * self.count


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.complex_numbers() | st.text() | st.binary()


@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(LEAVES, inner)))
def test_plain_values(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "value.ckpt"
    save(value, path)
    assert repr(load(path)) == repr(value)


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)), st.data())
def test_any_view_of_any_array(tmp_path_factory, array, data):
    path = tmp_path_factory.getbasetemp() / "view.ckpt"
    view = np.asarray(array[data.draw(arrays.basic_indices(array.shape))]).T
    save([view, array], path)
    for before, after in zip([view, array], load(path)):
        assert (before.dtype, before.shape, before.tobytes()) == (after.dtype, after.shape, after.tobytes())
        assert not before.size or before.strides == after.strides


@pytest.mark.parametrize(
    "value",
    [
        [np.float32(0.1), np.float64("-inf"), np.int8(-3), np.bool_(True), np.str_("a"), -0.0, 2**200, np.dtype(">f4")],
        [{1, 2}, frozenset({(1, 2)}), deque([1, 2], maxlen=2), range(3), slice(1, None), Path("a/b")],
        [OrderedDict(b=1, a=2), defaultdict(list, a=[1]), Counter("aab"), SimpleNamespace(a=1)],
        [torch.ones(2, dtype=kind) for kind in (torch.bool, torch.bfloat16, torch.complex128)],
        [torch.tensor(1j).conj(), torch.empty(0, 3), torch.ones(1, requires_grad=True), torch.ones(1).expand(2, 2)],
        [torch.device("cpu"), torch.float16, torch.Size([2, 3]), torch.nn.Parameter(torch.ones(2))],
        [Pilots(np.zeros((1, 1), int), np.ones((1, 1), complex)), QAM16, np.zeros(2, [("a", "i4"), ("b", "f8")])],
    ],
)
def test_types_survive(path, value):
    save(value, path)
    assert repr(load(path)) == repr(value)


def test_generators_go_on_where_they_stopped(path):
    def draw(new, old, python, tensor):
        return new.random(), new.spawn(1)[0].random(), old.random(), python.random(), torch.rand(1, generator=tensor)

    generators = (
        np.random.default_rng(1),
        np.random.Generator(np.random.MT19937(2)),
        random.Random(3),
        torch.Generator(),
    )
    draw(*generators)
    save(generators, path)
    assert draw(*load(path)) == draw(*generators)


def test_sharing_and_cycles(path):
    array, loop = np.arange(6.0), []
    loop.append((loop,))
    save([array, array, array[::-2], torch.from_numpy(array)[1:], loop, QAM16], path)
    array, again, view, tensor, loop, constellation = load(path)
    array[5] = 9
    assert again is array and view[0] == tensor[4] == 9 and loop[0][0] is loop
    assert not constellation.points.flags.writeable


def test_a_small_view_saves_only_itself(path):
    save(np.zeros(1_000_000)[500:510], path)
    assert path.stat().st_size < 2000


def test_own_classes_and_functions_come_from_the_supplied_instance(path):
    def build():
        own = Own(count=0, mode=Mode.CALM, parts=[Setting()], rules=[lambda x: x + 1, lambda x: x - 1, np.tanh])
        own.method, own.rounded = own.twice, functools.partial(round, ndigits=1)
        return own

    used = build()
    used.count, used.mode, used.parts = 4, Mode.ALERT, [Setting(1), Setting(2)]
    save(used, path)
    with pytest.raises(ValueError, match="state.ckpt.*Own.*into="):
        load(path)
    fresh = build()
    assert load(path, into=fresh) is fresh and fresh.method.__self__ is fresh
    assert (fresh.method(), fresh.mode, fresh.parts) == (8, Mode.ALERT, [Setting(1), Setting(2)])
    assert [rule(0) for rule in fresh.rules] == [1, -1, 0] and fresh.rounded(0.26) == 0.3


def test_a_network_and_its_optimiser_train_on_alike(path):
    def build():
        with torch.random.fork_rng():
            layers = torch.nn.ModuleList([torch.nn.LSTM(2, 3), torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 1)])
        return Own(layers=layers, optimiser=torch.optim.Adam(layers.parameters(), 0.1))

    def step(own):
        memory, norm, last = own.layers
        own.optimiser.zero_grad()
        loss = last(norm(memory(torch.arange(10.0).view(5, 2))[0])).square().mean()
        loss.backward()
        own.optimiser.step()
        return loss.item()

    used = build()
    step(used)
    save(used, path)
    resumed = load(path, into=build())
    assert [step(resumed) for _ in range(3)] == [step(used) for _ in range(3)]
    assert torch.equal(resumed.layers[1].running_mean, used.layers[1].running_mean)


@pytest.mark.parametrize("name", ["ADWIN", "PageHinkley"])
def test_a_river_detector_alarms_at_the_same_place(path, name):
    make = getattr(pytest.importorskip("river.drift"), name)

    def alarms(own, values):
        return [index for index, value in enumerate(values) if own.inner.update(value) or own.inner.drift_detected]

    values, used = np.random.default_rng(0).normal(np.repeat([0, 2], 300)).tolist(), Own(inner=make())
    alarms(used, values[:290])
    save(used, path)
    assert alarms(load(path, into=Own(inner=make())), values[290:]) == alarms(used, values[290:]) != []


@pytest.mark.parametrize(
    "part", [threading.Lock(), iter(range(3)), np.array([None]), [].append, sys, torch.eye(2).to_sparse()]
)
def test_what_cannot_be_saved_is_named_and_the_old_file_stays(path, part):
    save("old", path)
    with pytest.raises(TypeError, match=r"cannot save Own.parts\[1\]"):
        save(Own(parts=[0, part]), path)
    assert load(path) == "old" and list(path.parent.iterdir()) == [path]


def test_an_interrupted_write_leaves_the_old_file(path):
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]
    with pytest.raises(FileNotFoundError, match="no folder"):
        save(1, path.parent / "absent" / "state.ckpt")


def test_damage_never_goes_unnoticed(path):
    save(Own(count=7, weights=np.arange(5.0)), path)
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(0, len(whole), 3)]
    for damaged in [b"", whole[:100], whole[:-1], *flipped]:
        path.write_bytes(damaged)
        into = Own(count=0)
        try:
            load(path, into)
        except ValueError as error:
            assert "state.ckpt" in str(error) and vars(into) == {"count": 0}
        else:  # a harmless byte, such as a time stamp
            assert into.count == 7 and into.weights.tolist() == [0, 1, 2, 3, 4]


def test_a_newer_or_different_file_is_refused(path):
    save(Own(count=7, part=Setting()), path)
    into = Own(count=0)
    with pytest.raises(ValueError, match="needs .*Setting"):
        load(path, into)
    with pytest.raises(ValueError, match="holds a .*Own, not a .*SimpleNamespace"):
        load(path, SimpleNamespace())
    rewrite(path, lambda contents: contents.update(format=2))
    with pytest.raises(ValueError, match="state.ckpt.*newer format 2"):
        load(path, into)
    assert vars(into) == {"count": 0}
    save(QAM16, path)
    with pytest.raises(ValueError, match="holds a Constellation, not a Pilots"):
        load(path, kind=Pilots)


@pytest.mark.parametrize(
    "row",
    [
        ["object", "this:Anything", False, [1], None, None, None],
        ["object", "driftnb.adaptation.checkpoints:MethodType", False, [1], None, None, None],
        ["object", "driftnb.adaptation.checkpoints:save", True, [1], None, None, None],
        ["object", "driftnb.system:Constellation", True, [1], None, None, None],
        ["object", "driftnb.__main__:Anything", False, [1], None, None, None],
        ["code", "builtins:print", 0],
    ],
)
def test_names_outside_the_library_are_not_looked_up(path, row):
    save([], path)
    rewrite(path, lambda contents: contents.update(rows=[row, ["tuple"]]))
    with pytest.raises(ValueError, match="it needs"):
        load(path)
    assert "this" not in sys.modules


def test_tensors_from_an_absent_device_can_be_moved(path):
    save(torch.ones(2), path)
    rewrite(
        path,
        lambda contents: contents["rows"][contents["rows"].index(["torch_device", "cpu"])].__setitem__(1, "cuda:99"),
    )
    with pytest.raises(ValueError, match="device='cpu'"):
        load(path)
    assert load(path, device="cpu").tolist() == [1, 1]


RECEIVERS = {
    "DeepSIC": lambda points: dn.DeepSIC(2, 3, points),
    "warm-start DeepSIC": lambda points: dn.DeepSIC(2, 3, points, shortcut=False, trainer=dn.Adam(3, 0.05)),
    "MLP": lambda points: dn.MLP(2, 3, points, trainer=dn.Adam(3, 0.01)),
    "ViterbiNet": lambda points: dn.ViterbiNet(2, points, trainer=dn.Adam(3, 0.01)),
    "RNN": lambda points: dn.RNN(2, points, trainer=dn.Adam(3, 0.01)),
    "Hybrid": lambda points: Hybrid(2, 3, points),
    "RLS": lambda points: RLS(2, 3, points),
    "KalmanDeepSIC": lambda points: dn.KalmanDeepSIC(2, 3, points),
    "LSMAP": lambda points: dn.LSMAP(2, 3, points),
    "LSLMMSE": lambda points: dn.LSLMMSE(2, 3, points),
    "LSViterbi": lambda points: dn.LSViterbi(memory=2, constellation=points),
}
POLICIES = {
    "Auto": dn.Auto,
    "Always": dn.Always,
    "Never": dn.Never,
    "Periodic": lambda: dn.Periodic(3),
    "DDM": lambda: dn.OnDrift(dn.DDM(), delay=1),
    "PHT": lambda: dn.OnDrift(dn.PHT(), modular=True),
    "Posterior": lambda: dn.OnDrift(dn.Posterior(), modular=True, delay=2),
    "Hotelling": lambda: dn.OnDrift(dn.Hotelling(), modular=True, delay=1, pool=dn.Pool(), recall=dn.Recall()),
}


def returning_link(receiver):
    "Twelve blocks that jump between three channels, and come back to each. BPSK gets a real channel."
    isi = receiver.memory > 1
    gains = cost_isi(3, 2, speed=50, profile=[2, 1]).taps if isi else cost_mimo(3, 2, 3, speed=50).gains
    gains = gains[[0, 0, 0, 1, 1, 1, 0, 0, 2, 2, 1, 1]]
    channel = (dn.IsiChannel if isi else dn.MimoChannel)(gains.real if receiver.constellation == dn.BPSK else gains)
    return dn.Link(channel, pilots=80, data=40, constellation=receiver.constellation)


def assert_resumes(build, path, into=lambda: None):
    "A receiver that is saved and loaded before every block decides as one that never stops."
    unbroken, resumed = build(), build()
    for block in returning_link(unbroken.receiver).blocks():
        resumed.save(path)
        resumed = dn.AdaptiveReceiver.load(path, into())
        one, other = unbroken.process(*block[:3]), resumed.process(*block[:3])
        assert one.llrs.tobytes() == other.llrs.tobytes() and one.statistics.tobytes() == other.statistics.tobytes()
        assert (one.alarms, one.recalled, one.retrained) == (other.alarms, other.recalled, other.retrained)
    assert resumed.retrains == unbroken.retrains
    return resumed


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("receiver", RECEIVERS)
def test_every_receiver_and_policy_resumes_bit_for_bit(path, receiver, policy):
    points = [dn.BPSK, dn.QPSK][([*RECEIVERS].index(receiver) + [*POLICIES].index(policy)) % 2]
    assert_resumes(lambda: dn.AdaptiveReceiver(RECEIVERS[receiver](points), POLICIES[policy](), dn.Budget(2, 5)), path)


def test_an_own_detector_and_trainer_resume(path):
    class Coin(dn.Detector):
        def __init__(self):
            self.rng = np.random.default_rng(0)

        def update(self, seen):
            return self.rng.random() < 0.4

    def trainer(problem, weights):
        return dn.GaussNewton(1)(problem, weights)

    def build():
        return dn.AdaptiveReceiver(dn.DeepSIC(2, 3, trainer=trainer), dn.OnDrift(Coin(), modular=True))

    assert assert_resumes(build, path, into=build).retrains > 2


@pytest.mark.parametrize("kind", [MAML, Reptile, CAVIA])
def test_meta_training_resumes_bit_for_bit(path, kind):
    devices = fading_devices(20).recordings(32)
    unbroken = kind(Demodulator(QAM16)).meta_train(devices, iterations=2, progress=False)
    save(unbroken, path)
    resumed = load(path, kind=kind)
    for learner in unbroken, resumed:
        learner.meta_train(devices, iterations=2, progress=False)
    assert torch.equal(resumed.weights, unbroken.weights)
