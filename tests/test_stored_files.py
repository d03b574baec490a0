"""Files that earlier releases wrote still open, and carry on.

A checkpoint stores attributes by name, so renaming or adding one breaks old files. If a test here fails, raise the
format and migrate on loading: never rewrite `stored/`. `python tests/test_stored_files.py` adds the present format.
"""

from pathlib import Path

import numpy as np
import pytest

import driftnb as dn
from driftnb.adaptation.checkpoints import FORMAT
from driftnb.meta.devices import fading_devices

STORED = Path(__file__).parent / "stored"
FOLDERS = pytest.mark.parametrize("folder", sorted(STORED.glob("format*")), ids=lambda folder: folder.name)
SAVED_AT = 4
STREAMS = {
    "deepsic": (dn.DeepSIC(2, 2), dn.Auto()),
    "mlp": (dn.MLP(2, 2), dn.OnDrift(dn.PHT(0.1))),
    "hybrid": (dn.Hybrid(2, 2), dn.Auto()),
    "kalman": (dn.KalmanDeepSIC(2, 2, iterations=1, hidden=2), dn.OnDrift(dn.Posterior(), modular=True)),
    "rls": (dn.RLS(2, 2), dn.Periodic(3)),
    "viterbinet": (dn.ViterbiNet(2), dn.OnDrift(dn.DDM())),
    "rnn": (dn.RNN(2), dn.OnDrift(dn.Hotelling())),
}


def link_for(receiver):
    "Nine blocks. The channel flips and doubles at block 3, and returns at block 6."
    change = np.repeat([1, -2, 1], 3)
    if receiver.memory > 1:
        return dn.Link(dn.IsiChannel(change[:, None] * [1, 0.4]), 18, pilots=100, data=100)
    return dn.Link(dn.MimoChannel(change[:, None, None] * [[1, 0.3], [0.2, 1]]), 18, pilots=100, data=100)


def write(folder):
    folder.mkdir(parents=True)
    for name, (receiver, policy) in STREAMS.items():
        live, link = dn.AdaptiveReceiver(receiver, policy, dn.Budget(6, 9)), link_for(receiver)
        for index in range(SAVED_AT):
            live.process(*link.block(index)[:3])
        live.save(folder / f"{name}.ckpt")
    learner = dn.MAML(dn.Demodulator(dn.QAM16)).meta_train(fading_devices(100).recordings(64), 300, progress=False)
    learner.save(folder / "maml.ckpt")
    dn.simulate(link_for(dn.LSMAP(2, 2)), dn.LSMAP(2, 2), dn.Never()).save(folder / "run.nc")


@FOLDERS
@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_carries_on_through_a_change(folder, name):
    live = dn.AdaptiveReceiver.load(folder / f"{name}.ckpt")
    assert live.blocks == SAVED_AT and live.retrains == pytest.approx(2)
    for *block, sent in list(link_for(live.receiver).blocks())[SAVED_AT:]:
        assert np.mean(live.process(*block).symbols != sent) < 0.02


@FOLDERS
def test_a_learner_adapts_and_trains_on(folder):
    learner, devices = dn.MAML.load(folder / "maml.ckpt"), fading_devices(20, snr_db=35, seed=1)
    errors = [learner.adapt(*pilots).detect(data) != sent for *pilots, data, sent in zip(*devices.packets(16, 100))]
    assert np.mean(errors) < 0.1
    assert len(learner.meta_train(devices.recordings(64), 2, progress=False).losses) == 302


@FOLDERS
def test_a_run_keeps_its_counts(folder):
    run = dn.Run.load(folder / "run.nc")
    assert run.label == "Never" and run.retrains == 1
    assert run.bit_errors.tolist() == [0] * 3 + [200] * 3 + [0] * 3  # every bit is wrong while the channel is flipped


def test_the_present_format_is_stored():
    assert (STORED / f"format{FORMAT}").is_dir()


if __name__ == "__main__":
    write(STORED / f"format{FORMAT}")
