"""Recordings give back their samples in every format, and say when one is cut short."""

import json
import tracemalloc
import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from driftnb.adaptation.loop import AdaptiveReceiver
from driftnb.adaptation.policies import Always, Periodic
from driftnb.channels.link import Link
from driftnb.channels.profiles import gauss_markov, static
from driftnb.channels.walks import paper_siso
from driftnb.evaluation.simulation import simulate
from driftnb.receivers.classical import LSMAP, LSViterbi
from driftnb.recordings import Recording, write_sigmf
from driftnb.system import QPSK, bit_errors

sigmf = pytest.importorskip("sigmf")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")
LINK = Link(gauss_markov(4, users=2, antennas=3), pilots=20, data=30, constellation=QPSK)


def samples_of(blocks):
    return np.concatenate([part for block in blocks for part in block[1:3]])


def everything(recording):
    return samples_of(map(recording.block, range(len(recording))))


def by_hand(path, stored, datatype, channels=1, capture=(), **fields):
    stored.tofile(path.with_suffix(".sigmf-data"))
    info = {"core:datatype": datatype, "core:num_channels": channels, "core:version": "1.0.0", **fields}
    captures = [{"core:sample_start": 0, **dict(capture)}]
    path.with_suffix(".sigmf-meta").write_text(json.dumps({"global": info, "captures": captures, "annotations": []}))
    return path


@pytest.mark.parametrize(
    ("link", "receiver"),
    [
        (LINK, LSMAP(2, 3, QPSK)),
        (replace(LINK, pilots=[40, 0, 10, 5]), LSMAP(2, 3, QPSK)),
        (Link(paper_siso(4), snr_db=4, pilots=50, data=200), LSViterbi(memory=4)),
    ],
)
def test_a_written_link_gives_the_same_decisions(tmp_path, link, receiver):
    recording = Recording(write_sigmf(link, tmp_path / "run.v2", seed=3, sample_rate=1e6))
    direct, errors = AdaptiveReceiver(receiver, Periodic(2)), 0
    for out, block in zip(recording.run(AdaptiveReceiver(receiver, Periodic(2))), link.blocks(3), strict=True):
        assert np.array_equal(out.llrs, direct.process(*block[:3]).llrs)
        errors += bit_errors(block.data_symbols, out.symbols)
    bits = len(link) * link.data * receiver.users * receiver.constellation.bits.shape[1]
    assert errors / bits == pytest.approx(simulate(link, receiver, Periodic(2), seed=3).ber)


@pytest.mark.parametrize("datatype", ["cf64_be", "cf32_le", "ci32_le", "ci16_be", "cu16_le", "ci8", "cu8"])
def test_the_sigmf_library_reads_what_we_write(tmp_path, datatype):
    path = write_sigmf(LINK, tmp_path / "run", datatype=datatype)
    ours, theirs, sent = everything(Recording(path)), sigmf.fromfile(path), samples_of(LINK.blocks())
    theirs.validate()
    assert np.allclose(ours, theirs.read_samples(), atol=1e-6)
    assert np.allclose(ours / np.linalg.norm(ours), sent / np.linalg.norm(sent), atol=1e-3 if "8" in datatype else 1e-5)


@pytest.mark.parametrize(
    ("stored", "datatype", "channels", "expected"),
    [
        (np.array([16384, -32768, 0, 8192], "<i2"), "ci16_le", 1, [[0.5 - 1j], [0.25j]]),
        (np.array([16384, -32768, 0, 8192], ">i2"), "ri16_be", 2, [[0.5, -1], [0, 0.25]]),
        (np.array([192, 0, 128, 160], "u1"), "cu8", 1, [[0.5 - 1j], [0.25j]]),
        (np.arange(8, dtype="<f4"), "cf32_le", 2, [[1j, 2 + 3j], [4 + 5j, 6 + 7j]]),
    ],
)
def test_hand_made_files(tmp_path, stored, datatype, channels, expected):
    path = by_hand(tmp_path / "a", stored, datatype, channels)
    sigmf.fromfile(path).archive(tmp_path / "packed.sigmf")
    for name in "a", "a.sigmf-meta", "a.sigmf-data", "packed.sigmf":
        assert everything(Recording(tmp_path / name, [0], 1)).tolist() == expected


def test_header_and_trailing_bytes(tmp_path):
    stored, capture = np.int8([9, 9, 64, 32, 9]), {"core:header_bytes": 2}
    path = by_hand(tmp_path / "a", stored, "ri8", capture=capture, **{"core:trailing_bytes": 1})
    assert everything(Recording(path, [0], 1)).tolist() == [[0.5], [0.25]]


def test_arrays_tensors_and_one_file_per_antenna(tmp_path):
    samples, known = samples_of(LINK.blocks()), np.stack([block.pilot_symbols for block in LINK.blocks()])
    files = [by_hand(tmp_path / f"rx{antenna}", samples[:, antenna], "cf64_le") for antenna in range(3)]
    np.save(tmp_path / "all.npy", np.asfortranarray(samples))
    for source in samples, samples.tolist(), torch.from_numpy(samples), tmp_path / "all.npy", files:
        for recording in Recording(source, known, 30), Recording(source, known.__getitem__, 30, pilots=20):
            assert len(recording) == 4 and all(map(np.array_equal, recording.block(2), LINK.block(2)))


@given(st.integers(1, 4), st.integers(1, 5), st.integers(0, 3), st.integers(0, 3), st.integers(8, 60))
def test_every_sample_is_accounted_for(pilots, data, start, gap, length):
    with warnings.catch_warnings(record=True, action="always") as caught:
        recording = Recording(np.arange(length), np.zeros(pilots), data, start=start, gap=gap)
    assert bool(caught) == bool(recording.missing or recording.unused)
    place = (np.arange(start, length) - start) % (pilots + data + gap)
    decoded = np.concatenate([recording.block(index)[2] for index in range(len(recording))])
    assert decoded[:, 0].tolist() == (start + np.flatnonzero((place >= pilots) & (place < pilots + data))).tolist()
    assert recording.missing == len(recording) * data - len(decoded)
    assert recording.unused == (place[-1] + 1 if place[-1] < pilots else 0)


@pytest.mark.parametrize(
    ("cut", "lengths", "message"),
    [
        (5, [30, 30, 30, 29], "block 3 lacks its last 1 samples"),
        (48 * 10, [30, 30, 30, 20], "block 3 lacks its last 10 samples"),
        (48 * 35, [30, 30, 30], "last 15 samples are not decoded; it holds 3 of 4"),
        (48 * 50, [30, 30, 30], "it holds 3 of 4 blocks"),
    ],
)
def test_a_truncated_file_is_reported(tmp_path, cut, lengths, message):
    data = write_sigmf(LINK, tmp_path / "run").with_suffix(".sigmf-data")
    data.write_bytes(data.read_bytes()[:-cut])  # a symbol time takes 48 bytes
    with pytest.warns(UserWarning, match=message):
        recording = Recording(data)
    assert [len(out.symbols) for out in recording.run(AdaptiveReceiver(LSMAP(2, 3, QPSK), Always()))] == lengths


def test_a_chosen_number_of_blocks_draws_no_warning():
    assert len(Recording(np.zeros(105), [0], 9, blocks=3)) == 3


def test_a_stream_resumes_from_a_checkpoint(tmp_path):
    recording, live = Recording(write_sigmf(LINK, tmp_path / "run")), AdaptiveReceiver(LSMAP(2, 3, QPSK), Periodic(3))
    stream = recording.run(live)
    next(stream)
    live.save(tmp_path / "live.ckpt")
    resumed = AdaptiveReceiver.load(tmp_path / "live.ckpt")
    for one, other in zip(stream, recording.run(resumed, first=resumed.blocks), strict=True):
        assert np.array_equal(one.llrs, other.llrs)


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(blocks):
        tracemalloc.start()
        path = write_sigmf(Link(static(blocks, 1, 1), pilots=100, data=20_000), tmp_path / str(blocks))
        for out in Recording(path).run(AdaptiveReceiver(LSMAP(1, 1), Always())):
            assert len(out.symbols) == 20_000
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(1)  # imports
    assert peak(60) < 1.2 * peak(6)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((np.zeros(10),), {}, "pass pilot_symbols and data"),
        ((np.zeros(10), [0] * 10, 5), {}, "before the data of its first block"),
        ((np.zeros((2, 5000)), [0], 5), {}, r"axes of samples are \[time, antenna\]"),
        ((np.zeros((2, 2, 2)), [0], 1), {}, "samples must have shape"),
        ((np.zeros(10), lambda block: [0], 4), {}, "pass pilots"),
        ((np.zeros(10), lambda block: [0], 4), {"pilots": -1}, "pilots must be"),
        ((np.zeros(10), [0], 0), {}, "data must be"),
        ((np.zeros(10), [0], 4), {"start": -1}, "start must be"),
    ],
)
def test_a_bad_frame_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        Recording(*arguments, **options)


def test_bad_files_and_blocks_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.sigmf-meta"):
        Recording(tmp_path / "absent", [0], 1)
    with pytest.raises(ValueError, match="odd.*datatype"):
        Recording(by_hand(tmp_path / "odd", np.zeros(4), "cf16_le"), [0], 1)
    (tmp_path / "odd.sigmf-meta").write_text("{")
    with pytest.raises(ValueError, match="odd.sigmf-meta"):
        Recording(tmp_path / "odd.sigmf-meta", [0], 1)
    path = by_hand(tmp_path / "gap", np.array([1, -1, 1, 1, -1, np.nan]), "rf64_le")
    with pytest.raises(ValueError, match="block 1: data_samples holds NaN"):
        list(Recording(path, [0, 1], 1).run(AdaptiveReceiver(LSMAP(1, 1), Always())))


def test_a_refused_write_leaves_the_files_as_they_were(tmp_path):
    write_sigmf(LINK, tmp_path / "run")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write_sigmf(LINK, tmp_path / "run", seed=1)
    with pytest.raises(ValueError, match="the link is complex"):
        write_sigmf(LINK, tmp_path / "run", datatype="rf32_le", overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
