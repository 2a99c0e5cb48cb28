"""cudawaterfall's trace, and its limits of frequency."""

import numpy as np
import pytest
from pipeline import PipelineError, audio_caps, iq_caps, process
from receiver import synthetic
from recorder import SINK, parse, play
from test_waterfall import FIXED, FULL_SCALE, draw, iq_tone, real_tone

STFT = "cudastft fft-size=256 hop=256 center=false output=dbfs"
TUNED = iq_caps(6400) + ",center-frequency=1e8"  # a spectrum for each picture, and 25 Hz a bin
COLOURS = {"present": 0xFFFFFFFF, "mean": 0xFF38BDF8, "hold": 0xFFF97316}
# A pixel is a decibel, in a trace that is 100 high.
TRACE = "cudawaterfall axes=false trace=true min-db=-95.5 max-db=4.5"


def traces(signal, settings, backend, width=256, height=300):
    video = f"video/x-raw,format=BGRx,width={width},height={height},framerate=25/1"
    pixels = process(signal, TUNED, f"{STFT} ! {TRACE} {settings} ! {video}", backend, np.uint32)
    return pixels.reshape(-1, height, width)


def decibels(column):
    """Of the top of each curve that shows."""
    tops = {name: np.flatnonzero(column == colour) for name, colour in COLOURS.items()}
    return {name: 4 - rows[0] for name, rows in tops.items() if len(rows)}


def burst_then_quiet(spectra):
    signal = 0.001 * iq_tone(0.25, 256 * spectra)
    signal[:256] *= 1000
    return signal


@pytest.mark.parametrize("mode", ["scroll", "whole"])
def test_the_curves_are_the_present_level_the_mean_power_and_the_peak(backend, mode):
    picture = traces(burst_then_quiet(10), f"mode={mode}", backend)[-1]
    assert decibels(picture[:100, 192]) == {"present": -60, "mean": -10, "hold": 0}
    assert decibels(picture[:100, 64]) == {}
    assert picture[100:, 192].max() != picture[100:, 64].max()


def test_automatic_levels_cut_off_neither_the_noise_nor_the_peak(backend):
    noise = np.random.default_rng(2).standard_normal((256 * 40, 2)) @ [1e-3, 1e-3j]
    signal = (noise + 0.34 * iq_tone(0.25, len(noise))).astype(np.complex64)
    elements = f"{STFT} average=40 ! cudawaterfall axes=false trace=true mode=whole"
    video = "video/x-raw,format=BGRx,width=256,height=300"
    picture = process(signal, TUNED, f"{elements} ! {video}", backend, np.uint32)
    rows, _ = np.nonzero(picture.reshape(300, 256)[:100] == COLOURS["present"])
    assert rows.min() >= 3
    assert rows.max() <= 92


def test_the_end_of_a_whole_stream_shows_no_splatter_from_its_padding(backend):
    video = "video/x-raw,format=BGRx,width=256,height=300"
    elements = f"cudastft fft-size=256 hop=64 ! {TRACE} mode=whole ! {video}"
    picture = process(iq_tone(0.25, 2560), TUNED, elements, backend, np.uint32).reshape(300, 256)
    assert decibels(picture[:100, 192])["present"] == 0
    assert "present" not in decibels(picture[:100, 180])


def test_the_trace_lies_to_the_right_where_time_runs_across(backend):
    picture = traces(burst_then_quiet(10), "orientation=horizontal", backend, 400, 256)[-1]
    assert decibels(picture[255 - 192, :299:-1]) == {"present": -60, "mean": -10, "hold": 0}


def test_the_peak_is_held_after_it_has_scrolled_away(backend):
    picture = traces(burst_then_quiet(4), "scroll-step=100", backend)[-1]
    assert decibels(picture[:100, 192]) == {"present": -60, "hold": 0}


@pytest.mark.parametrize(
    ("limits", "column"),
    [
        ("min-frequency=100000800 max-frequency=100002400", 32),
        ("min-frequency=800 max-frequency=2400", 32),
        ("min-frequency=100001200", 12),
        ("min-frequency=0 max-frequency=100002000", 59),
        ("max-frequency=2e8", 48),
    ],
)
def test_limits_are_as_the_labels_read_or_offsets(backend, limits, column):
    picture = draw(iq_tone(0.25, 256), TUNED, f"{STFT} ! {FIXED} {limits}", backend, 64, 2)[0]
    assert (picture[0].argmax(), picture[0].max()) == (column, FULL_SCALE)


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_what_lies_outside_the_limits_is_not_drawn(backend, scale):
    signal = real_tone(500) + real_tone(6000) + 0.01 * real_tone(2000)
    waterfall = f"{FIXED} mode=whole frequency-scale={scale} min-frequency=1000 max-frequency=4000"
    picture = draw(signal, audio_caps(16000), f"{STFT} ! {waterfall}", backend, 96, 2)[0]
    assert picture[0].max() == FULL_SCALE - 80
    assert picture[0].argmax() == {"linear": 32, "log": 48}[scale]


def test_limits_between_two_bins_show_the_nearer(backend):
    waterfall = f"{FIXED} min-frequency=1602 max-frequency=1604"
    picture = draw(iq_tone(0.25, 256), TUNED, f"{STFT} ! {waterfall}", backend, 16, 2)[0]
    assert set(picture[0]) == {FULL_SCALE}


@pytest.mark.parametrize("limits", ["min-frequency=2e8", "min-frequency=900 max-frequency=800"])
def test_limits_that_leave_nothing_are_refused(limits):
    with pytest.raises(PipelineError, match=r"min-frequency=.* 99996800 to 100003200 Hz"):
        draw(iq_tone(0.25, 256), TUNED, f"{STFT} ! {FIXED} {limits}", "cpu", 16, 2)


def test_a_receiver_that_is_tuned_away_from_the_limits_is_still_drawn(backend):
    pipeline = parse(
        f"soapysrc name=radio device={synthetic()} num-buffers=10 ! {STFT} ! {TRACE} "
        f"min-frequency=100e6 max-frequency=100.01e6 "
        f"! video/x-raw,width=64,height=30 ! {SINK} name=end",
        backend,
    )
    pictures = []

    def retune(*_):
        pictures.append(1)
        pipeline.get_by_name("radio").set_property("center-frequency", 2e8)

    pipeline.get_by_name("end").connect("handoff", retune)
    assert "has no effect while the band lies outside" in play(pipeline)[0]
    assert len(pictures) >= 5
