"""Channel files as people save them: the right gains, or a message that names the cause."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from scipy.special import j0

import driftnb as dn
from driftnb.channels.files import load_channel
from driftnb.channels.linear import IsiChannel, MimoChannel

RNG = np.random.default_rng(0)
GAINS = RNG.normal(size=(5, 3, 2)) + 1j * RNG.normal(size=(5, 3, 2))
TAPS = [[0.8, -0.25], [1.5, 0.001], [0.75, 0.5]]


def save_73(path, **arrays):
    "A file laid out as MATLAB's `save -v7.3` does it."
    h5py = pytest.importorskip("h5py")
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            stored = np.rec.fromarrays([values.real, values.imag], names="real,imag") if values.imag.any() else values
            file.create_dataset(name, data=stored.T).attrs["MATLAB_class"] = np.bytes_("double")
        file.create_dataset("note", data=np.uint16([[104], [105]])).attrs["MATLAB_class"] = np.bytes_("char")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "h.npy": np.save,
    "h.npz": lambda path, values: np.savez_compressed(path, H=values, rate=20e6, note="hall"),
    "v5.MAT": lambda path, values: savemat(path, {"H": values, "rate": 20e6, "note": "hall"}, appendmat=False),
    "struct.mat": lambda path, values: savemat(path, {"run": {"H": values, "rate": 20e6}}, do_compression=True),
    "v73.mat": lambda path, values: save_73(path, H=values),
    "struct73.mat": lambda path, values: save_73(path, **{"run/H": values}),
}


def from_text(tmp_path, text, axes="block tap", **options):
    path = tmp_path / "h.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_channel(path, axes, normalise=False, **options)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("gains", [GAINS, GAINS.real], ids=["complex", "real"])
def test_every_format_gives_the_same_channel(tmp_path, name, gains):
    WRITERS[name](tmp_path / name, gains.transpose(2, 1, 0))
    np.savetxt(tmp_path / "h.txt", gains.reshape(5, 6))
    loaded = load_channel(tmp_path / name, "user antenna block", normalise=False)
    assert isinstance(loaded, MimoChannel) and loaded.gains.dtype == gains.dtype
    assert np.array_equal(loaded.gains, gains)
    text = load_channel(tmp_path / "h.txt", "block (antenna user)", antennas=3)
    assert np.array_equal(text.gains, load_channel(str(tmp_path / name), "Users, Antennas, Blocks").gains)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.3, 0.9])
def test_a_cut_file_is_refused_by_name(tmp_path, name, kept):
    path = tmp_path / name
    WRITERS[name](path, RNG.normal(size=(500, 4)))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=name):
        load_channel(path, "block tap")


@given(st.permutations([0, 1, 2]), st.floats(-200, 200))
def test_axis_order_and_path_loss_do_not_matter(tmp_path_factory, order, exponent):
    path = tmp_path_factory.getbasetemp() / "h.npy"
    np.save(path, 10**exponent * GAINS.transpose(order))
    loaded = load_channel(path, " ".join(["block", "antenna", "user"][axis] for axis in order))
    assert np.allclose(loaded.gains, GAINS / np.sqrt(np.mean(np.abs(GAINS) ** 2)))


def test_taps_get_unit_total_power(tmp_path):
    np.save(tmp_path / "h.npy", np.int16([[300, 400], [400, -300]]))
    channel = load_channel(tmp_path / "h.npy", "block tap")
    assert isinstance(channel, IsiChannel) and np.allclose(channel.taps, [[0.6, 0.8], [0.8, -0.6]])


def test_matlab_adds_and_drops_axes_of_length_one(tmp_path):
    savemat(tmp_path / "h.mat", {"row": [[1.0, 2, 3]], "flat": np.ones((5, 3))})
    assert load_channel(tmp_path / "h.mat", "block", "row").gains.shape == (3, 1, 1)
    assert load_channel(tmp_path / "h.mat", "block antenna user", "FLAT").gains.shape == (5, 3, 1)


def test_decibels(tmp_path):
    assert np.allclose(from_text(tmp_path, "-20,-Inf\n0,-40", db=True).taps, [[0.1, 0], [1, 0.01]])
    assert from_text(tmp_path, "-20,-30", db=False).taps.tolist() == [[-20, -30]]


@pytest.mark.parametrize(
    "text",
    [
        "0.8,-0.25\n1.5,0.001\n0.75,0.5",
        "\ufeff0.8, -0.25\r\n1.5, 1E-3\r\n.75, +0.5\r\n\r\n",
        "0,8;-0,25\r1,5;0,001\r0,75;0,5\r",
        "sep=;\nWalk 3, hall B;;\n;;\nBLOCK;Tap 0;Tap 1\n1;0,8;-0,25\n;;\n2;1,5;1,0E-03\n3;0,75;0,5\n",
        '"0,8","-0,25"\n"1,5","0,001"\n"0,75","0,5"',
        "   0,8   -0,25\n   1,5   0,001\n   0,75   0,5\n",
        "% 3 2\n8.0D-1\t\u22120.25\t\n1.5\t0.001\t\n# moved on\n0.75\t0.5\t\n",
        "| h0 | h1 |\n|---|---|\n| 0.8 | -0.25 |\n| 1.5 | 0.001 |\n| 0.75 | 0.5 |",
        ",0,1\n0,0.8,-0.25\n1,1.5,0.001\n2,0.75,0.5",
        "Time,h0,h1,Remark\ns,,,\n0.0,0.8,-0.25,door open\n0.1,1.5,0.001,\n0.2,0.75,0.5,",
        "timestamp,a,b\n2024-05-01 10:00,0.8,-0.25\n2024-05-01 10:01,1.5,0.001\n2024-05-01 10:02,0.75,0.5",
        "# time h0 h1\n5 0.8 -0.25\n6 1.5 0.001\n7 0.75 0.5",
        "Measured at 20 °C\n\n0.8 -0.25\n1.5 0.001\n0.75 0.5".encode("cp1252"),
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    assert from_text(tmp_path, text).taps.tolist() == TAPS


@pytest.mark.parametrize(
    ("text", "axes"),
    [
        ("1+2i,-0.5I\n3,1e-3-4e+1i", "block tap"),
        (" (1+2j)  (0+-0.5j)\n (3+0j)  (0.001-40J)", "block tap"),
        ("1.0 + 2.0i   0.0 - 0.5i\n3.0 + 0.0i   0.001 - 40.0i", "block tap"),
        ("1+2*i;3\n-0,5i;0,001-40i", "tap block"),
        ("I,Q,I,Q\n1,2,0,-0.5\n3,0,0.001,-40", "block (tap part)"),
        ("re0,re1,im0,im1\n1,0,2,-0.5\n3,0.001,0,-40", "block (part tap)"),
    ],
)
def test_complex_text(tmp_path, text, axes):
    assert from_text(tmp_path, text, axes).taps.tolist() == [[1 + 2j, -0.5j], [3, 0.001 - 40j]]


@given(
    st.lists(st.floats(-1e6, 1e6), min_size=6, max_size=6),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), ("\t", "."), ("  ", "."), ("  ", ",")]),
)
def test_any_dialect_keeps_every_digit(tmp_path_factory, values, dialect):
    rows = np.reshape(values, (2, 3))
    text = "\n".join(dialect[0].join(f"{value:.17e}".replace(".", dialect[1]) for value in row) for row in rows)
    assert np.array_equal(from_text(tmp_path_factory.getbasetemp(), text, db=False).taps, rows)


def test_one_very_long_row(tmp_path):
    assert from_text(tmp_path, ",".join(["0.123456789"] * 12_000), "block").blocks == 12_000


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        ("0,1\n0.8,-0.25\n1.5,0.001\n0.75,0.5", "line 1.*skip=1", {"skip": 1}),
        ("carrier,5.3e9\n0.8,-0.25\n1.5,0.001\n0.75,0.5", "line 1.*skip=1", {"skip": 1}),
        ("1,0.8,-0.25\n2,1.5,0.001\n3,0.75,0.5", r"counts the rows.*columns=\[1, 2\]", {"columns": [1, 2]}),
        ("tap_1,tap_0\n-0.25,0.8\n0.001,1.5\n0.5,0.75", "out of order", {"columns": ["Tap 0", "Tap 1"]}),
        ("h0,h1,h2\n0.8,,-0.25\n1.5,,0.001\n0.75,,0.5", "one is empty", {"columns": ["h0", "h2"]}),
        ("block,a,b\n2,0.8,-0.25\n1,1.5,0.001\n3,0.75,0.5", "does not rise", {"columns": ["a", "b"]}),
        ("0.8,-0.25\n1.5,0.001\n0.75,0.5".encode("utf-16"), "encoding=", {"encoding": "utf-16"}),
        ("0.8:-0.25\n1.5:0.001\n0.75:0.5", "delimiter=", {"delimiter": ":"}),
        ("a (dB),b (dB)\n0.8,-0.25\n1.5,0.001\n0.75,0.5", "decibels", {"db": False}),
    ],
)
def test_doubtful_text_names_its_remedy(tmp_path, text, message, remedy):
    with pytest.raises(ValueError, match=message):
        from_text(tmp_path, text)
    assert from_text(tmp_path, text, **remedy).taps.tolist() == TAPS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no numbers"),
        ("1,5\n2,25", "decimal mark or a delimiter"),
        ("#N/A,0.5\n0.1,0.2\n0.3,0.4", "line 1, column 0: '#N/A'"),
        ("0.1,0.2\n0.3\n0.5,0.6", "line 2, column 1: a value is missing"),
        ("0.1,0.2\n0.3,(0.4)", r"line 2, column 1: '\(0.4\)'"),
        ("0,5;1.234,5\n0,5;0,25", "line 1, column 1: '1.234,5'"),
        ("0.1,0.2\n0.3,NaN", "block 1 holds NaN"),
        ("-60.5,-70\n-61.5,-72", "decibels"),
        ("Real,Imag\n0.1,0.2", "imaginary parts"),
    ],
)
def test_faulty_text_names_the_place(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"h.csv.*{message}"):
        from_text(tmp_path, text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": "block tap"}, r"variable=. Found H \(5, 3, 2\), zero \(4, 2\)"),
        ({"variable": "G"}, r"no variable 'G'. Found H \(5, 3, 2\)"),
        ({"variable": "H"}, r"H has shape \(5, 3, 2\): name its axes"),
        ({"variable": "H", "axes": "block tap"}, r"H has shape \(5, 3, 2\): axes names 2"),
        ({"variable": "H", "axes": "block antenna user", "users": 3}, "2 cannot hold 3 users"),
        ({"variable": "H", "axes": "block antenna user", "db": True}, "complex"),
        ({"variable": "H", "axes": "block block user"}, "each axis once"),
        ({"variable": "H", "axes": "block tap user"}, "either taps"),
        ({"variable": "zero", "axes": "block (antenna user)"}, "pass antennas= or users="),
        ({"variable": "zero", "axes": "block tap"}, "every gain is zero"),
    ],
)
def test_ambiguous_arrays_list_what_was_found(tmp_path, options, message):
    np.savez(tmp_path / "h.npz", H=GAINS, zero=np.zeros((4, 2)))
    with pytest.raises(ValueError, match=message):
        load_channel(tmp_path / "h.npz", **options)


@pytest.mark.parametrize("name", ["h.npy", "h.npz"])
def test_pickled_arrays_are_refused(tmp_path, name):
    WRITERS[name](tmp_path / name, np.array([[1.0, 2.0]], dtype=object))
    with pytest.raises(ValueError, match=name):
        load_channel(tmp_path / name, "block tap")


@pytest.mark.parametrize("name", ["h.npy", "h.mat", "h.csv"])
def test_a_missing_file(tmp_path, name):
    with pytest.raises(FileNotFoundError):
        load_channel(tmp_path / name, "block tap")


def test_the_sionna_example_runs_and_has_the_right_doppler():
    pytest.importorskip("sionna.phy").config.seed = 0
    notebook = Path(__file__).parent.parent / "nbs/13_your_own_link/01_channel_files.ipynb"
    cells = [cell for cell in json.loads(notebook.read_text())["cells"] if cell["cell_type"] == "code"]
    (source,) = [source for cell in cells if "sionna.phy" in (source := "".join(cell["source"]))]
    names = {"dn": dn}
    exec(source, names)
    link = names["link"]
    assert link.channel.gains.shape == (100, 4, 2) and link.block(0).data_samples.shape == (link.data, 4)
    assert names["run"].ber < 0.5 * dn.simulate(link, dn.DeepSIC(2, 4, dn.QPSK), dn.Never()).ber

    paths, _ = names["model"](batch_size=500, num_time_steps=21, sampling_frequency=1000)
    fading = paths.sum(dim=-2).numpy(force=True)
    correlation = np.mean(fading[..., 20] * fading[..., 0].conj())
    assert abs(correlation - j0(2 * np.pi * 3.5e9 / 3e8 * 0.020)) < 0.06  # Jakes, at 1 m/s after 20 ms
