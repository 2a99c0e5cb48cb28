"""sigmfsrc plays SigMF archives, and the WAV files that receivers' programs record."""

import hashlib
import io
import json
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from pipeline import PipelineError, run
from recorder import SINK, Gst, parse, play, seek

SAMPLES = np.random.default_rng(0).bytes(400_000)
ARCHIVES = [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip", ".SIGMF"]


def output_of(location, settings="", start=None):
    """The bytes, the caps and the warnings."""
    pipeline = parse(f"sigmfsrc location={location} {settings} ! {SINK} name=end")
    pieces, caps = [], []

    def note(_sink, buffer, pad):
        pieces.append(buffer.extract_dup(0, buffer.get_size()))
        caps.append(pad.get_current_caps().to_string())

    pipeline.get_by_name("end").connect("handoff", note)
    warnings = play(pipeline, start and (lambda: seek(pipeline, Gst.SeekFlags.FLUSH, start)))
    return b"".join(pieces), caps[0], warnings


def pair(stem, data=SAMPLES):
    fields = {"datatype": "ci16_le", "sample_rate": 1e5, "sha512": hashlib.sha512(data).hexdigest()}
    meta = {
        "global": {f"core:{key}": value for key, value in fields.items()},
        "captures": [{"core:sample_start": 0, "core:frequency": 7e6}],
    }
    return {f"{stem}.sigmf-data": data, f"{stem}.sigmf-meta": json.dumps(meta).encode()}


def pack(path, files, tar_format=tarfile.PAX_FORMAT):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return path
    mode = {".gz": "w:gz", ".xz": "w:xz"}.get(path.suffix, "w")
    with tarfile.open(path, mode, format=tar_format) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


@pytest.mark.parametrize("suffix", ARCHIVES)
def test_an_archive_plays_and_seeks(suffix, tmp_path):
    path = pack(tmp_path / f"a{suffix}", {"b/._c.sigmf-meta": b"\0\5", **pair("b/c")})
    data, caps, warnings = output_of(path)
    assert (data, warnings) == (SAMPLES, [])
    assert "center-frequency=(double)7000000" in caps
    for start in (0.01, 0.75):
        assert output_of(path, start=start)[0] == SAMPLES[int(400_000 * start) :]


@pytest.mark.parametrize("tar_format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
@pytest.mark.parametrize("stem", ["../out", "é/ü", "long" * 60], ids=["up", "accents", "long"])
def test_any_name_in_an_archive_plays_and_nothing_is_unpacked(stem, tar_format, tmp_path):
    (tmp_path / "in").mkdir()
    path = pack(tmp_path / "in/a.sigmf", pair(stem), tar_format)
    assert output_of(path)[0] == SAMPLES
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["a.sigmf", "in"]


def test_one_of_several_recordings_must_be_named(tmp_path):
    path = pack(tmp_path / "a.sigmf", {**pair("x/one", b"1111"), **pair("x/two", b"2222")})
    assert output_of(path, "recording=two")[0] == b"2222"
    assert output_of(path, "recording=x/one.sigmf-meta")[0] == b"1111"
    for settings in ("", "recording=ne"):
        with pytest.raises(PipelineError, match=r'recording .*"x/one", "x/two"'):
            output_of(path, settings)


@pytest.mark.parametrize("suffix", ARCHIVES)
def test_a_cut_or_incomplete_archive_is_an_error(suffix, tmp_path):
    files = dict(reversed(pair("b").items()))
    path = pack(tmp_path / f"a{suffix}", files)
    path.write_bytes(path.read_bytes()[:200_000])
    with pytest.raises(PipelineError, match="cannot be read as an archive"):
        output_of(path)
    for name in files:
        with pytest.raises(PipelineError, match="holds no"):
            output_of(pack(path, {name: files[name]}))


def test_an_archive_of_sigmf_python_plays(tmp_path):
    sigmf = pytest.importorskip("sigmf")
    for name, data in pair("b").items():
        (tmp_path / name).write_bytes(data)
    fields = {"core:datatype": "ci16_le", "core:sample_rate": 1e5}
    recording = sigmf.SigMFFile(data_file=tmp_path / "b.sigmf-data", global_info=fields)
    recording.add_capture(0)
    recording.archive(str(tmp_path / "a.sigmf"))
    assert output_of(tmp_path / "a.sigmf")[0] == SAMPLES


def chunk(name, data, size=None):
    return (
        name + struct.pack("<I", len(data) if size is None else size) + data + bytes(len(data) % 2)
    )


def wav(data, bits=16, code=1, channels=2, before=b"", after=b"", size=None, rf64=False):
    align = channels * bits // 8
    body = chunk(
        b"fmt ", struct.pack("<HHIIHH", code, channels, 2000000, 2000000 * align, align, bits)
    )
    body += before + chunk(b"data", data, 0xFFFFFFFF if rf64 else size) + after
    if not rf64:
        return chunk(b"RIFF", b"WAVE" + body)
    sizes = chunk(b"ds64", struct.pack("<QQQI", len(body) + 40, len(data), len(data) // align, 0))
    return chunk(b"RF64", b"WAVE" + sizes + body, 0xFFFFFFFF)


AUXI = chunk(b"auxi", bytes(32) + struct.pack("<I", 2_400_000_000) + bytes(128))
XML = '<?xml version="1.0"?><SDR-XML-Root><Definition RadioCenterFreq="2400000000"/></SDR-XML-Root>'


@pytest.mark.parametrize("rf64", [False, True])
@pytest.mark.parametrize(
    ("name", "chunks"),
    [
        ("a_5Hz.wav", {"before": AUXI}),
        ("a.WAV", {"after": AUXI}),
        ("a.wav", {"before": chunk(b"auxi", XML.encode("utf-16-le"))}),
        ("baseband_2400000000Hz_12-00-00.wav", {"after": chunk(b"LIST", b"INFO")}),
        ("wifi_2400.0MHz.wav", {}),
        ("HDSDR_20240101_120000Z_2400000kHz_RF.wav", {"before": chunk(b"JUNK", b"odd!")}),
    ],
)
def test_a_wav_file_is_iq_around_its_frequency(name, chunks, rf64, tmp_path):
    (tmp_path / name).write_bytes(wav(SAMPLES, rf64=rf64, **chunks))
    data, caps, warnings = output_of(tmp_path / name)
    assert (data, warnings) == (SAMPLES, [])
    assert "CS16LE, rate=(int)2000000, channels=(int)1, center-frequency=(double)2400000000" in caps
    assert caps.replace("2400000000", "7") == output_of(tmp_path / name, "center-frequency=7")[1]


@pytest.mark.parametrize(
    ("bits", "code", "stored", "expected"),
    [
        (8, 1, bytes([0, 192]), np.int8([-128, 64])),
        (24, 1, bytes([0, 0, 128, 0, 0, 64]), np.float32([-1, 0.5])),
        (32, 1, struct.pack("<2i", -(2**31), 2**30), np.float32([-1, 0.5])),
        (32, 3, struct.pack("<2f", -1, 0.5), np.float32([-1, 0.5])),
        (64, 3, struct.pack("<2d", -1, 0.5), np.float64([-1, 0.5])),
    ],
)
def test_each_width_of_a_wav_file(bits, code, stored, expected, tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(stored, bits, code))
    data, caps, _ = output_of(tmp_path / "a.wav")
    assert data == expected.tobytes()
    assert "center-frequency" not in caps


@pytest.mark.parametrize("size", [0, 4000, 800_000, 0xFFFFFFFF])
def test_a_wav_file_that_was_never_finished_plays_whole(size, tmp_path):
    content = wav(SAMPLES, size=size)
    riff_size = struct.pack("<I", min(size + 36, 0xFFFFFFFF))
    (tmp_path / "a.wav").write_bytes(content[:4] + riff_size + content[8:] + b"x")
    data, _, warnings = output_of(tmp_path / "a.wav")
    assert data == SAMPLES
    assert "header" in warnings[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (wav(b"1234", channels=1), "is not IQ"),
        (wav(b""), "no samples"),
        (wav(b"1234")[:30], "cannot be read as a WAV"),
        (wav(b"1234", 8, 7), "compressed"),
        (b"1234", "rawiqparse"),
    ],
    ids=["mono", "empty", "cut", "mu-law", "bare"],
)
def test_what_is_no_iq_wav_is_refused(content, cause, tmp_path):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(PipelineError, match=cause):
        output_of(tmp_path / "a.wav")


def test_large_reads_keep_every_sample_in_its_place(backend, tmp_path):
    samples = np.arange(5_000_002, dtype=np.float32)
    (tmp_path / "a.wav").write_bytes(wav(samples.tobytes(), 32, 3))
    source = f"sigmfsrc location={tmp_path}/a.wav"
    run(f"{source} ! cudademod mode=iq ! filesink location={tmp_path}/out", backend)
    assert np.array_equal(np.fromfile(tmp_path / "out", np.float32), samples)
