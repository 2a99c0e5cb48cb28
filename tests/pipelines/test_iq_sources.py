"""rawiqparse and sigmfsrc deliver the samples that NumPy reads from the same files."""

import hashlib
import json
import wave

import numpy as np
import pytest
from pipeline import PipelineError, data_file, launch, run

STREAM_TYPES = {
    "f32": ("<f4", "F32LE"),
    "f64": ("<f8", "F64LE"),
    "i32": ("<i4", "S32LE"),
    "u32": ("<i4", "S32LE"),
    "i16": ("<i2", "S16LE"),
    "u16": ("<i2", "S16LE"),
    "i8": ("i1", "S8"),
    "u8": ("u1", "U8"),
}
DATATYPES = [
    domain + name + order
    for domain in "cr"
    for name in STREAM_TYPES
    for order in ([""] if name.endswith("8") else ["", "_le", "_be"])
]


def output_of(description, folder, dtype, backend="cpu"):
    run(f"{description} ! filesink location={folder}/out", backend)
    return np.fromfile(folder / "out", dtype)


def write_sigmf(folder, data, fields):
    (folder / "a.sigmf-data").write_bytes(data)
    meta = {"global": {f"core:{key}": value for key, value in fields.items()}, "captures": []}
    (folder / "a.sigmf-meta").write_text(json.dumps(meta))
    return f"sigmfsrc location={folder}/a.sigmf-meta"


def test_a_receivers_bytes_have_no_dc_offset(backend, tmp_path):
    source = f"filesrc location={data_file('adsb-2Msps.cu8')} ! rawiqparse sample-rate=2e6"
    samples = output_of(f"{source} ! cudasosfilter", tmp_path, np.complex64, backend)
    mean = samples.mean(dtype=complex)
    assert samples.size == data_file("adsb-2Msps.cu8").stat().st_size // 2
    assert max(abs(mean.real), abs(mean.imag)) < 2e-4


@pytest.mark.parametrize(("swap", "peak"), [("false", 768), ("true", 256)])
def test_the_spectrum_is_mirrored_only_on_request(backend, tmp_path, swap, peak):
    (1j ** np.arange(4096)).astype(np.complex64).tofile(tmp_path / "in")
    spectra = output_of(
        f"filesrc location={tmp_path}/in blocksize=1001 "
        f"! rawiqparse format=cf32le sample-rate=1e6 swap-iq={swap} "
        "! cudastft fft-size=1024 center=false shift=true output=power",
        tmp_path,
        np.float32,
        backend,
    )
    assert spectra.reshape(-1, 1024).argmax(axis=1).tolist() == [peak] * 13


@pytest.mark.parametrize("live", ["false", "true"])
def test_a_pipe_loses_no_byte(tmp_path, live):
    data = np.random.default_rng(1).bytes(600_000)
    launch(
        f"fdsrc blocksize=4099 ! rawiqparse format=cs16le channels=3 sample-rate=1e6 "
        f"is-live={live} ! filesink location={tmp_path}/out",
        "cpu",
        stdin=data,
    )
    assert (tmp_path / "out").read_bytes() == data


def test_a_stereo_wav_file_is_iq_at_its_own_rate(tmp_path):
    samples = np.random.default_rng(2).integers(-32768, 32768, 20000).astype("<i2")
    with wave.open(str(tmp_path / "in.wav"), "wb") as file:
        file.setparams((2, 2, 192000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    actual = output_of(
        f"filesrc location={tmp_path}/in.wav ! wavparse ! rawiqparse "
        "! application/x-iq,format=CS16LE,rate=192000,channels=1",
        tmp_path,
        "<i2",
    )
    np.testing.assert_array_equal(actual, samples)


@pytest.mark.parametrize("datatype", DATATYPES)
def test_every_sigmf_datatype_keeps_its_values(tmp_path, datatype):
    name = datatype[1:].split("_")[0]
    bits = int(name[1:])
    stored = np.dtype(f"{'>' if datatype.endswith('be') else '<'}{name[0]}{bits // 8}")
    rng = np.random.default_rng(3)
    values = rng.normal(size=600) if name[0] == "f" else rng.integers(0, 2**bits, 600)
    values = values.astype(stored)

    dtype, caps_format = STREAM_TYPES[name]
    expected = values.astype(float) - (2 ** (bits - 1) if name in {"u16", "u32"} else 0)
    caps = f"audio/x-raw,format={caps_format}"
    if datatype[0] == "c":
        if name in {"i32", "u32"}:
            dtype, caps_format, expected = "<f4", "F32LE", expected / 2**31
        caps = f"application/x-iq,format=C{caps_format}"
    fields = {"datatype": datatype, "sample_rate": 1e6, "num_channels": 3}
    source = write_sigmf(tmp_path, values.tobytes(), fields)
    actual = output_of(f"{source} blocksize=100 ! {caps},rate=1000000,channels=3", tmp_path, dtype)
    np.testing.assert_array_equal(actual, expected.astype(dtype))


def test_a_sigmf_recording_reaches_an_operator_unchanged(backend, tmp_path):
    values = np.random.default_rng(4).integers(-32768, 32768, 100_000).astype(">i2")
    source = write_sigmf(
        tmp_path, values.tobytes(), {"datatype": "ci16_be", "sample_rate": 1e3 / 3}
    )
    actual = output_of(f"{source} ! cudasosfilter", tmp_path, np.float32, backend)
    np.testing.assert_array_equal(actual, values / 32768)


def test_a_checksum_shows_truncation_between_two_samples(tmp_path):
    data = np.random.default_rng(5).bytes(200_000)
    fields = {"datatype": "cu8", "sample_rate": 1e3, "sha512": hashlib.sha512(data).hexdigest()}
    assert output_of(write_sigmf(tmp_path, data, fields), tmp_path, "u1").tobytes() == data
    source = write_sigmf(tmp_path, data[:-2], fields)
    with pytest.raises(PipelineError, match="does not match core:sha512"):
        output_of(source, tmp_path, "u1")
    assert output_of(f"{source} verify=false", tmp_path, "u1").tobytes() == data[:-2]


@pytest.mark.parametrize(
    "source",
    ["sigmfsrc location={}/a", "filesrc location={}/a.sigmf-data ! rawiqparse sample-rate=1000"],
)
def test_a_next_element_that_refuses_the_samples_has_the_field_named(source, tmp_path):
    (tmp_path / "a.sigmf-data").write_bytes(bytes(100))
    description = {"core:datatype": "cu8", "core:sample_rate": 1000}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": description}))
    with pytest.raises(PipelineError, match=r"rate=1000, but .* only rate=2000"):
        run(f"{source.format(tmp_path)} ! application/x-iq,rate=2000 ! fakesink", "cpu")
