"""The C API as Python sees it, and the examples that use it."""

import re
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from pipeline import (
    BUILD,
    ROOT,
    SIMULATED,
    TIMEOUT_SECONDS,
    assert_transform_accuracy,
    audio_caps,
    process,
    require_introspection,
)
from scipy.io import wavfile
from scipy.signal import get_window

EXAMPLES = ROOT / "examples"


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 0, result.stderr
    return result.stdout


def require_torch():
    if SIMULATED:
        pytest.skip("PyTorch cannot use the simulator")
    return pytest.importorskip("torch")


def with_introspection(script):
    require_introspection()
    prelude = """
        import gi, gstcudadsp, numpy as np
        gi.require_versions({"Gst": "1.0", "GstCudaDsp": "1.0"})
        from gi.repository import Gst, GstCudaDsp
        Gst.init([])
    """
    return python("-c", textwrap.dedent(prelude) + textwrap.dedent(script)).split()


def test_an_array_keeps_wrapped_memory_until_it_is_dropped():
    printed = with_introspection("""
        signal = np.arange(12, dtype=np.float32)
        buffer = GstCudaDsp.buffer_new_wrapped(
            -1, signal.ctypes.data, signal.nbytes, None, lambda: print("released"))
        caps = Gst.Caps.from_string("audio/x-raw,format=F32LE,rate=8000,channels=3")
        frames = gstcudadsp.Frames(Gst.Sample.new(buffer, caps, None, None))
        frames.__dlpack__()  # which nobody takes
        array = np.from_dlpack(frames)
        del buffer, frames
        print(np.shares_memory(array, signal), array[3, 1])
        del array
        print("dropped")
    """)
    assert printed == ["True", "10.0", "released", "dropped"]


def test_an_untaken_capsule_is_released_while_an_exception_is_on_its_way():
    printed = with_introspection("""
        signal = np.zeros(4, np.float32)
        caps = Gst.Caps.from_string("audio/x-raw,format=F32LE,rate=8000,channels=1")
        def capsule(**options):
            buffer = GstCudaDsp.buffer_new_wrapped(
                -1, signal.ctypes.data, signal.nbytes, None, lambda: print("released"))
            return gstcudadsp.Frames(Gst.Sample.new(buffer, caps, None, None)).__dlpack__(**options)
        for version in (None, (1, 2)):
            try:
                [capsule(max_version=version), 1 / 0]
            except ZeroDivisionError:
                print("raised")
    """)
    assert printed == ["released", "raised"] * 2


def test_what_is_no_sample_is_refused_and_daemon_threads_let_the_interpreter_exit():
    printed = with_introspection("""
        import threading, time
        buffer = Gst.Buffer.new_wrapped(bytes(1 << 20))
        try:
            gstcudadsp.Frames(buffer)
        except TypeError:
            print("refused")
        caps = Gst.Caps.from_string("audio/x-raw,format=F32LE,rate=8000,channels=1")
        frames = gstcudadsp.Frames(Gst.Sample.new(buffer, caps, None, None))
        def copy_for_ever():
            while True:
                np.from_dlpack(frames, copy=True)
        threading.Thread(target=copy_for_ever, daemon=True).start()
        time.sleep(0.05)
    """)
    assert printed == ["refused"]


def test_frames_are_read_only_unless_they_are_copied(backend):
    printed = with_introspection(f"""
        import ctypes
        pipeline = Gst.parse_launch(
            "audiotestsrc ! cudafft backend={backend} ! appsink name=sink max-buffers=1")
        pipeline.set_state(Gst.State.PLAYING)
        sample = pipeline.get_by_name("sink").emit("pull-sample")
        pipeline.set_state(Gst.State.NULL)
        frames, buffer = gstcudadsp.Frames(sample), sample.get_buffer()

        contents = ctypes.pythonapi.PyCapsule_GetPointer
        contents.restype = ctypes.POINTER(ctypes.c_uint64)
        for copy in (None, False, True):
            capsule = frames.__dlpack__(max_version=(1, 0), copy=copy)
            version, _, _, flags = contents(ctypes.py_object(capsule), b"dltensor_versioned")[:4]
            print(f"{{version}}:{{flags}}")

        class OnTheHost:
            def __dlpack__(self, **options):
                return frames.__dlpack__(dl_device=(1, 0), copy=True)
        print(np.from_dlpack(OnTheHost()).tobytes() == buffer.extract_dup(0, buffer.get_size()))
        try:
            frames.__dlpack__(dl_device=(2, 1), copy=False)
        except BufferError:
            print("refused")
    """)
    assert printed == ["1:1", "1:1", "1:2", "True", "refused"]


def test_an_array_goes_into_a_pipeline_and_is_kept_until_it_was_read(backend):
    printed = with_introspection(f"""
        import weakref
        def transform(elements, caps, array):
            pipeline = Gst.parse_launch(
                f"appsrc name=in caps={{caps}} ! {{elements}} name=fft backend={backend} "
                "! appsink name=out")
            pipeline.set_state(Gst.State.PLAYING)
            pipeline.get_by_name("in").emit("push-buffer", gstcudadsp.Frames.to_buffer(array))
            sample = pipeline.get_by_name("out").emit("pull-sample")
            stats = pipeline.get_by_name("fft").get_property("stats")
            pipeline.set_state(Gst.State.NULL)
            return sample, stats.get_value("bytes-uploaded")

        signal = np.arange(2048, dtype=np.float32)
        alive = weakref.ref(signal)
        caps = "audio/x-raw,format=F32LE,rate=8000,channels=1,layout=interleaved"
        spectra, _ = transform("cudafft", caps, signal)
        del signal
        caps = spectra.get_caps().to_string().replace(" ", "")
        back, uploaded = transform("cudafft inverse=true", caps, gstcudadsp.Frames(spectra))
        samples = np.frombuffer(back.get_buffer().extract_dup(0, 8192), np.float32)
        print(alive(), uploaded, np.allclose(samples, np.arange(2048), atol=1e-2))
        try:
            gstcudadsp.Frames.to_buffer(np.zeros((4, 2), np.float32).T)
        except ValueError as error:
            print("contiguous" in str(error))
    """)
    assert printed == ["None", "0", "True", "True"]


@pytest.mark.parametrize(
    "first", ["GstCudaDsp.Reading.new(Gst.Buffer.new_wrapped(b'x'), None)", ""]
)
def test_the_api_knows_the_plugins_buffers_whichever_loads_first(backend, first):
    printed = with_introspection(f"""
        {first}
        pipeline = Gst.parse_launch(
            "audiotestsrc ! cudafft name=fft backend={backend} ! appsink name=sink max-buffers=1")
        pipeline.set_state(Gst.State.PLAYING)
        buffer = pipeline.get_by_name("sink").emit("pull-sample").get_buffer()
        reading = GstCudaDsp.Reading.new(buffer, None)
        stats = pipeline.get_by_name("fft").get_property("stats")
        pipeline.set_state(Gst.State.NULL)
        print(GstCudaDsp.buffer_get_device(buffer), bool(reading.get_data()))
        print(stats.get_value("bytes-downloaded"))
    """)
    assert printed == ["0" if backend == "cuda" else "-1", "True", "0"]


def test_spectra_reach_numpy_with_the_shape_of_the_caps(backend, speech_wav, tmp_path):
    pytest.importorskip("gi")
    saved = tmp_path / "spectra.npy"
    python(EXAMPLES / "spectra-to-numpy.py", speech_wav, "--save", saved, "--backend", backend)
    padded = np.pad(wavfile.read(speech_wav)[1] / 32768, 512, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 1024)[::256]
    spectra = np.load(saved)
    assert spectra.shape == (len(frames), 1, 513)
    assert_transform_accuracy(spectra, np.fft.rfft(frames * get_window("hann", 1024)))


def test_log_mel_frames_reach_pytorch_without_a_download(backend, speech_wav, tmp_path):
    torch = require_torch()
    saved = tmp_path / "features.pt"
    printed = python(
        EXAMPLES / "mel-to-torch.py", speech_wav, "--save", saved, "--backend", backend
    )
    assert (
        printed == f"[201, 80] on {'cuda:0' if backend == 'cuda' else 'cpu'}, bytes-downloaded=0\n"
    )
    mel = "cudamelspectrogram fft-size=400 hop=160 output=log10"
    frames = process(wavfile.read(speech_wav)[1], audio_caps(16000, 1, "S16LE"), mel, "cpu")
    expected = (np.maximum(frames, frames.max() - 8) + 4) / 4
    np.testing.assert_allclose(torch.load(saved).cpu().numpy().ravel(), expected, atol=1e-4)


def test_the_core_library_runs_on_a_programs_own_memory_and_stream(backend):
    program = "on-cpu" if backend == "cpu" else "on-simulator" if SIMULATED else "on-gpu"
    printed = subprocess.check_output(
        BUILD / "examples" / program, text=True, timeout=TIMEOUT_SECONDS
    )
    offset = re.search(r"the peak is -6.02 dBFS at 1000 Hz, and the offset (\S+) dBFS", printed)[1]
    assert float(offset) < -100
