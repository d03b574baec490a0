"""Meta-learning on users' own data: layouts, scales, bad input and saved state."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from driftnb.adaptation.loop import AdaptiveReceiver
from driftnb.adaptation.policies import Always
from driftnb.channels.linear import IsiChannel
from driftnb.channels.link import Link
from driftnb.channels.profiles import gauss_markov, static
from driftnb.evaluation.simulation import simulate
from driftnb.meta.autoencoder import Autoencoder, block_errors, rayleigh_taps
from driftnb.meta.bounds import separate_sets, shared_data, single_task
from driftnb.meta.demodulator import AdaptedDemodulator, Demodulator, symbol_errors
from driftnb.meta.devices import fading_devices
from driftnb.meta.learners import CAVIA, FOMAML, MAML, Conventional, ImplicitMAML, Joint, Reptile
from driftnb.meta.online import AdaptivePilots, doubt
from driftnb.meta.restart import MetaRestart
from driftnb.meta.tasks import Pool, TorchModel
from driftnb.receivers.deepsic import DeepSIC
from driftnb.receivers.joint import ViterbiNet
from driftnb.system import BPSK, QAM16, QPSK

OLD = fading_devices(60, seed=100).recordings(48, seed=100)
NEW = fading_devices(40).packets(8, 200)
KNOWN, HEARD, SAMPLES, SENT = (field[0] for field in NEW)


def train(kind=MAML, devices=OLD, iterations=150, model=None, **options):
    learner = kind(model or Demodulator(QAM16), steps=1, rate=0.02)
    return learner.meta_train(devices, iterations, progress=False, **options)


@pytest.fixture(scope="module")
def learner():
    return train()


@pytest.mark.parametrize("kind", [MAML, FOMAML, Reptile, CAVIA, ImplicitMAML, Joint])
def test_every_learner_beats_training_from_scratch(kind):
    scratch = Conventional(Demodulator(QAM16), refine=30)
    assert symbol_errors(train(kind), NEW).mean() < symbol_errors(scratch, NEW).mean() / 3


@pytest.mark.parametrize("scale", [1e-9, 1e6])
@pytest.mark.parametrize("equalise", [True, False])
def test_units_do_not_matter(scale, equalise):
    def posteriors(factor):
        trained = train(MAML, [(s, factor * y) for s, y in OLD], 10, Demodulator(equalise=equalise))
        return trained.adapt(KNOWN, factor * HEARD).soft(factor * SAMPLES).posteriors

    assert np.allclose(posteriors(scale), posteriors(1), atol=1e-3)


def test_a_device_far_outside_the_trained_gains(learner):
    for scale in 1e-6, 1e4:
        scaled = NEW._replace(pilot_samples=scale * NEW.pilot_samples, data_samples=scale * NEW.data_samples)
        assert symbol_errors(learner, scaled).mean() < symbol_errors(learner, NEW).mean() + 0.05


def test_pilots_sorted_by_symbol(learner):
    ordered = [(np.sort(s), y[np.argsort(s)]) for s, y in OLD]
    assert symbol_errors(train(devices=ordered), NEW).mean() < symbol_errors(learner, NEW).mean() + 0.02


def test_layouts(learner):
    flat = learner.adapt(KNOWN, HEARD).detect(SAMPLES)
    with torch.inference_mode():
        receiver = learner.adapt(torch.tensor(KNOWN[:, None]), torch.tensor(HEARD[:, None]))
    assert flat.shape == SENT.shape and np.array_equal(receiver.detect(SAMPLES[:, None]), flat[:, None])
    assert receiver.soft(SAMPLES).llrs.shape == (200, 1, 4) and receiver.detect(SAMPLES[:0]).shape == (0,)
    assert np.isfinite(learner.adapt(KNOWN, 0 * HEARD).soft(SAMPLES).posteriors).all()


@pytest.mark.parametrize(("constellation", "real"), [(BPSK, True), (QPSK, False)])
def test_blocks_of_a_link_with_two_antennas(constellation, real):
    old, new = (Link(gauss_markov(30, 1, 2, 0, real, seed), 15, 16, 200, constellation) for seed in (100, 0))
    trained = train(FOMAML, old.blocks(), 60, Demodulator(constellation, antennas=2))
    assert simulate(new, AdaptedDemodulator(trained), Always()).ser < 0.02


def test_nothing_else_changes(learner):
    state, weights = torch.get_rng_state(), learner.weights.clone()
    trained = train()
    receiver = trained.adapt(KNOWN, HEARD)
    before = receiver.soft(SAMPLES).logits
    assert trained.weights.equal(weights) and torch.get_rng_state().equal(state)
    trained.meta_train([(s, 100 * y) for s, y in OLD], 5, progress=False)
    assert np.array_equal(receiver.fit(KNOWN, HEARD).soft(SAMPLES).logits, before)


@pytest.mark.parametrize(
    ("devices", "options", "message"),
    [
        ([], {}, "devices is empty"),
        (None, {}, "sequence of"),
        (OLD[0], {}, "sequence of"),
        ([OLD[0], ([], [])], {}, r"devices\[1\] is empty"),
        ([(KNOWN, HEARD[:-1])], {}, r"devices\[0\] is ragged"),
        ([OLD[0], (KNOWN, HEARD)], {}, "ragged=True"),
        ([(KNOWN[:4], HEARD[:4])], {}, "too few pilots"),
        (OLD, {"support": 48}, "too few pilots"),
        (OLD, {"support": []}, "support"),
        (OLD, {"query": 0}, "query"),
        (OLD, {"iterations": 0}, "iterations"),
        ([(KNOWN + 16, HEARD)], {}, r"symbols of devices\[0\]"),
        ([(KNOWN, HEARD * np.nan)], {}, "NaN"),
        ([(KNOWN, HEARD * 0)], {}, "zero"),
    ],
)
def test_bad_devices(devices, options, message):
    fresh = MAML(Demodulator())
    with pytest.raises(ValueError, match=message):
        fresh.meta_train(devices, progress=False, **options)
    assert not fresh.trained and fresh.model.gains is None


def test_bad_adaptation(learner):
    with pytest.raises(ValueError, match="meta_train first"):
        MAML(Demodulator()).adapt(KNOWN, HEARD)
    with pytest.raises(ValueError, match="pilot_symbols"):
        learner.adapt([], [])
    with pytest.raises(ValueError, match="pilot_samples"):
        learner.adapt(KNOWN, HEARD[:3])


@pytest.mark.parametrize("settings", [{"steps": -1}, {"step_size": 0}, {"rate": np.nan}, {"batch": 0}, {"context": 0}])
def test_bad_settings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        CAVIA(Demodulator(), **settings)


@pytest.mark.parametrize("kind", [MAML, FOMAML, Reptile])
@pytest.mark.parametrize("settings", [{"step_size": 1e3}, {"rate": 100}])
def test_divergence_is_an_error_and_changes_nothing(kind, settings):
    wild = kind(Demodulator(), **settings)
    weights = wild.weights.clone()
    with pytest.raises(FloatingPointError, match="diverged"):
        wild.meta_train(OLD, 100, progress=False)
    assert wild.weights.equal(weights) and not wild.trained


@pytest.mark.parametrize("kind", [MAML, CAVIA])
def test_a_loaded_learner_goes_on_exactly(kind, tmp_path):
    first = train(kind, iterations=5)
    first.save(tmp_path / "learner")
    second = kind.load(tmp_path / "learner")
    assert first.meta_train(OLD, 5, False).weights.equal(second.meta_train(OLD, 5, False).weights)
    with pytest.raises(ValueError, match="Reptile"):
        Reptile.load(tmp_path / "learner")


def test_a_torch_classifier_adapts_and_loads(tmp_path):
    def build():
        return MAML(TorchModel(nn.Linear(1, 2), nn.functional.cross_entropy), step_size=1, rate=0.1)

    x = np.linspace(-1, 1, 20)[:, None]
    tasks = [(x, (sign * x[:, 0] > 0).astype(int)) for sign in (1, -1)]
    build().meta_train(tasks, 40, progress=False, support=8).save(tmp_path / "learner")
    loaded = MAML.load(tmp_path / "learner", into=build())
    for inputs, labels in tasks:
        assert np.mean(loaded.adapt(inputs, labels)(torch.tensor(x).float()).argmax(1).numpy() == labels) >= 0.9


@given(st.lists(st.integers(5, 30), min_size=1, max_size=5), st.integers(1, 4), st.integers(1, 40), st.booleans())
def test_support_and_query_are_disjoint_and_from_one_task(lengths, size, query, shuffle):
    tasks = [[100 * index + np.arange(length)] for index, length in enumerate(lengths)]
    (supports,), (queries,) = Pool(tasks, size, query, shuffle, ragged=True)(3, np.random.default_rng(0))
    for support, rest in zip(supports, queries):
        assert len(set(support)) == size and 0 < len(rest) <= query and not set(support) & set(rest)
        assert {*support, *rest} <= set(tasks[support[0] // 100][0])
        assert shuffle or list(support % 100) == list(range(size))


def test_the_next_count_is_the_smallest_that_passes(learner):
    known, heard, samples, _ = (field[0] for field in fading_devices(1).packets(32, 200))
    doubts = {p: doubt(learner.adapt(known[:p], heard[:p]).soft(samples)) for p in (4, 8, 16)}
    for threshold in 0, *doubts.values():
        station = AdaptivePilots(learner, threshold, [4, 8, 16, 32], iterations=1)
        station.process(known, heard, samples)
        assert station.pilots == min([p for p, value in doubts.items() if value <= threshold], default=32)
    with pytest.raises(ValueError, match="data_samples"):
        station.process(known, heard, samples * np.nan)
    assert len(station.devices) == 1 and len(learner.losses) == 150


def test_the_autoencoder_matches_its_batched_score():
    trained = Joint(Autoencoder(equaliser=3, ebn0_db=200), refine=40, refine_rate=0.02)
    taps = rayleigh_taps(1)
    ends = trained.meta_train(taps, 1, progress=False).adapt(taps[0])
    wrong = ends.detect([np.convolve(word, taps[0])[:4] for word in ends.codewords]) != np.arange(16)
    assert wrong.mean() == block_errors(trained, taps, [40], rounds=1).item() < 0.5
    with pytest.raises(ValueError, match="channels"):
        trained.meta_train(taps[0], progress=False)


@given(st.integers(1, 30), st.integers(1, 12), st.integers(1, 19), st.floats(0.3, 9), st.floats(0.3, 9))
def test_bounds_hold(tasks, samples, twentieths, a, b):
    alpha = twentieths / 20
    for gap in (
        single_task(samples, a / (a + b), alpha),
        separate_sets(tasks, samples, 5, alpha, a, b),
        shared_data(tasks, samples, alpha, a, b),
    ):
        assert 0 < gap.exact < gap.tighter <= gap.bound + 1e-9


def test_a_huge_entropy_is_refused():
    with pytest.raises(ValueError, match="limit"):
        separate_sets(10**9)


def test_a_restart_touches_only_its_module_and_forgets_the_last_weights(tmp_path):
    blocks = list(Link(static(6, 2, 2), pilots=40, data=50).blocks())
    receiver = DeepSIC(2, 2, iterations=2, shortcut=False, trainer=MetaRestart())
    receiver.trainer.meta_train(receiver, blocks, pilots=16, iterations=5, progress=False)
    assert not receiver.trained and receiver.trainer.seconds > 0
    first = receiver.fit(*blocks[0][:2]).weights
    second = receiver.fit(*blocks[1][:2], modules=[1]).weights
    assert second[0].equal(first[0]) and not second[1].equal(first[1])
    AdaptiveReceiver(receiver).save(tmp_path / "live")
    assert AdaptiveReceiver.load(tmp_path / "live").receiver.fit(*blocks[0][:2]).weights.equal(first)
    with pytest.raises(ValueError, match="another size"):
        DeepSIC(2, 2, hidden=9, shortcut=False, trainer=receiver.trainer).fit(*blocks[0][:2])


def test_online_restarts_improve_with_the_past():
    link = Link(IsiChannel([[1, 0.5]] * 8), pilots=[24, 12] * 4, data=500)
    run = simulate(link, ViterbiNet(2, shortcut=False, trainer=MetaRestart()), Always())
    assert run.bit_errors[-2:].sum() < run.bit_errors[:2].sum() / 2


def test_bad_restarts():
    block = Link(static(1), pilots=16).block(0)
    with pytest.raises(ValueError, match="shortcut=False"):
        DeepSIC(4, 4, trainer=MetaRestart()).fit(*block[:2])
    trainer = MetaRestart()
    for blocks, message in ([], "empty"), ([block], "too few pilots"):
        with pytest.raises(ValueError, match=message):
            trainer.meta_train(DeepSIC(4, 4, shortcut=False), blocks, pilots=16, progress=False)
    assert not trainer.learners
