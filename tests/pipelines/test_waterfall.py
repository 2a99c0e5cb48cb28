import numpy as np
import pytest
from pipeline import audio_caps, iq_caps, launch, process

GRAY = "cudawaterfall axes=false colormap=gray"
# Each shade is half a decibel, and 0 dB lies in the middle of shade 235.
FIXED = f"{GRAY} min-db=-117.75 max-db=10.25"
FULL_SCALE = 235
PNG_START = b"\x89PNG"


def draw(signal, caps, elements, backend, width, height):
    video = f"video/x-raw,format=BGRx,width={width},height={height},framerate=25/1"
    pixels = process(signal, caps, f"{elements} ! {video}", backend, np.uint8)
    return pixels.reshape(-1, height, width, 4)[..., 0]


def iq_tone(cycles_per_sample, length):
    return np.exp(2j * np.pi * cycles_per_sample * np.arange(length)).astype(np.complex64)


def real_tone(hertz, length=4096):
    return np.cos(2 * np.pi * hertz / 16000 * np.arange(length)).astype(np.float32)


@pytest.mark.parametrize("mode", ["scroll", "whole"])
def test_a_short_burst_is_drawn_at_full_level_wherever_it_falls(backend, mode):
    # A row is 80000 samples. The bursts, each at its own frequency, lie around its end.
    starts = [0, 4097, 41983, 78976, 84000, 120511, 157952]
    signal = np.zeros(160000, np.complex64)
    for index, start in enumerate(starts):
        signal[start : start + 2048] = iq_tone((index - 3) / 8, 2048)
    stft = "cudastft fft-size=1024 hop=1024 center=false"
    pictures = draw(signal, iq_caps(2000000), f"{stft} ! {FIXED} mode={mode}", backend, 64, 2)
    assert list(pictures[-1].max(axis=0)[8::8]) == [FULL_SCALE] * len(starts)


def test_a_narrow_carrier_keeps_its_brightness_from_bin_to_bin(backend):
    signal = np.concatenate([iq_tone((1024 + step) / 8192, 8192) for step in range(16)])
    stft = "cudastft fft-size=8192 hop=8192 center=false output=dbfs"
    picture = draw(signal, iq_caps(2000000), f"{stft} ! {FIXED} mode=whole", backend, 512, 16)[0]
    assert list(picture[:, 256 + 64]) == [FULL_SCALE] * 16


TRANSFORMS = [
    "cudastft fft-size=256 center=false",
    "cudastft fft-size=256 center=false output=magnitude window=flattop shift=true",
    "cudastft fft-size=400 center=false output=power window-length=320 average=3",
    "cudastft fft-size=256 center=false output=dbfs",
    "cudafft size=256",
    "cudafft size=64 norm=ortho shift=true",
    "cudafft size=512 norm=forward",
    "cudafft shape=8x64",
    "cudafft shape=8x64 axes=1 shift=true",
]


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize(
    ("signal", "caps", "column"),
    [
        (real_tone(2000), audio_caps(16000), 8),
        (real_tone(2000).astype(np.float64), audio_caps(16000, 1, "F64LE"), 8),
        (iq_tone(-1 / 8, 4096), iq_caps(16000), 12),
    ],
    ids=["real", "64-bit", "iq"],
)
def test_a_tone_has_one_place_and_level_in_every_spectrum(backend, transform, signal, caps, column):
    row = draw(signal, caps, f"{transform} ! {FIXED} mode=whole", backend, 32, 1)[0, 0]
    assert row[column] == row.max() == FULL_SCALE
    assert row[column + 6 :].max() < FULL_SCALE - 80


def test_a_constant_reads_its_own_level(backend):
    elements = f"cudafft size=64 ! {FIXED} mode=whole"
    row = draw(np.ones(64, np.float32), audio_caps(16000), elements, backend, 4, 1)[0, 0]
    assert list(row) == [FULL_SCALE, 0, 0, 0]


def test_both_sides_of_a_real_signal_lie_around_the_middle(backend):
    elements = f"cudafft size=64 onesided=false ! {FIXED} mode=whole"
    row = draw(real_tone(2000), audio_caps(16000), elements, backend, 32, 1)[0, 0]
    assert list(np.flatnonzero(row)) == [12, 20]


def test_a_density_is_drawn_in_decibels_per_hertz(backend):
    # The tone's power of 1 lies in one bin of 100 Hz.
    stft = "cudastft fft-size=256 window=rectangular center=false output=psd"
    row = draw(iq_tone(1 / 8, 1024), iq_caps(25600), f"{stft} ! {FIXED} mode=whole", backend, 8, 1)
    assert row[0, 0, 5] == FULL_SCALE - 40


def test_octaves_are_evenly_spaced_on_a_log_axis(backend):
    # Ten octaves, from half a bin to Nyquist.
    signal = np.concatenate([real_tone(hertz, 1024) for hertz in (125, 250, 1000, 4000)])
    elements = f"cudastft hop=1024 center=false ! {GRAY} mode=whole frequency-scale=log"
    picture = draw(signal, audio_caps(16000), elements, backend, 200, 4)[0]
    assert list(picture.argmax(axis=1)) == [80, 100, 140, 180]


def test_mel_bands_look_the_same_in_every_output(backend):
    rows = [
        draw(
            real_tone(1000),
            audio_caps(16000),
            f"cudamelspectrogram fft-size=400 output={output} ! {GRAY} mode=whole",
            backend,
            81,
            1,
        )[0, 0].astype(int)
        for output in ("power", "log10", "db")
    ]
    # 1000 Hz is 15 of the 45.2 mels up to Nyquist.
    assert rows[0].argmax() == 27
    assert np.abs(np.diff(rows, axis=0)).max() <= 1


@pytest.mark.parametrize("average", [0, 1000000])
def test_one_partial_average_has_the_time_axis_of_its_signal(backend, average):
    def time_labels(frames):
        stft = f"cudastft hop=256 output=psd average={frames}"
        signal = real_tone(1000, 4 * 16000 - 1)
        picture = draw(signal, audio_caps(16000), f"{stft} ! {whole}", backend, 320, 160)
        return picture[0, :, :55]

    whole = "cudawaterfall mode=whole"
    assert np.array_equal(time_labels(average), time_labels(1))


def test_red_comes_first_in_rgba(backend):
    def pixels(order):
        video = f"video/x-raw,format={order},width=240,height=120"
        elements = f"cudastft ! cudawaterfall mode=whole ! {video}"
        return process(real_tone(1000), audio_caps(16000), elements, backend, np.uint8)

    rgba = pixels("RGBA").reshape(-1, 4)
    assert np.array_equal(rgba, pixels("BGRx").reshape(-1, 4)[:, [2, 1, 0, 3]])
    assert np.all(rgba[:, 3] == 255)


@pytest.mark.parametrize("encoder", ["pngenc", "videoconvert ! pngenc"])
def test_a_whole_picture_is_written_beside_another_branch(backend, encoder, tmp_path):
    # Three seconds are more than a queue holds while its sink waits for preroll.
    launch(
        "audiotestsrc num-buffers=24 ! audio/x-raw,format=F32LE,rate=8000 ! tee name=t "
        f"t. ! queue ! filesink location={tmp_path}/audio "
        "t. ! queue ! cudastft ! cudawaterfall mode=whole ! video/x-raw,width=320,height=160 "
        f"! {encoder} ! filesink location={tmp_path}/png",
        backend,
    )
    assert (tmp_path / "audio").stat().st_size == 24 * 1024 * 4
    assert (tmp_path / "png").read_bytes().count(PNG_START) == 1


def test_labels_are_drawn_where_no_font_is_installed(monkeypatch, tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    pictures = []
    for title in ("one", "two"):
        launch(
            f"audiotestsrc num-buffers=9 ! cudastft ! cudawaterfall mode=whole title={title} "
            f"! filesink location={tmp_path / title}",
            "cpu",
        )
        pictures.append((tmp_path / title).read_bytes())
    assert len(pictures[0]) == len(pictures[1]) == 1280 * 720 * 4
    assert pictures[0] != pictures[1]
