"""Work on a real card is ordered on the caller's stream, however far that lags behind."""

import os

import numpy as np
import pytest
from kinds import assert_filtered, noise, wide
from scipy import signal

cudadsp = pytest.importorskip("cudadsp")
pytestmark = [
    pytest.mark.skipif("CUDADSP_SIMULATED" in os.environ, reason="it needs a real card"),
    pytest.mark.parametrize("backend", ["cuda"], indirect=True),
    pytest.mark.usefixtures("backend"),
]

SOS = signal.butter(4, 0.01, output="sos")
X = noise(4, 40000)
EXPECTED = signal.sosfilt(SOS, wide(X))
LAG_CYCLES = 50_000_000


@pytest.mark.parametrize("on_default_stream", [True, False])
def test_a_call_follows_the_current_stream_and_does_not_wait_for_it(on_default_stream):
    torch = pytest.importorskip("torch")
    source, window = torch.from_numpy(X).cuda(), torch.hann_window(400, device="cuda")
    stream = torch.cuda.default_stream() if on_default_stream else torch.cuda.Stream()

    def work(x):
        spectra = cudadsp.stft(cudadsp.sosfilt(SOS, x), 400, window=window)
        return cudadsp.istft(spectra, 400, window=window, length=X.shape[1]) + 0

    with torch.cuda.stream(stream):
        x = torch.zeros_like(source)
        work(x)
        torch.cuda.synchronize()
        torch.cuda._sleep(LAG_CYCLES)
        x.copy_(source)
        y = work(x)
        x.zero_()
        assert not stream.query()
        assert_filtered(y.cpu().numpy(), EXPECTED, X)


def test_state_follows_the_pieces_from_stream_to_stream():
    torch = pytest.importorskip("torch")
    operator, outputs = cudadsp.SosFilter(SOS), []
    pieces = [piece.contiguous() for piece in torch.from_numpy(X).cuda().chunk(6, -1)]
    streams = [torch.cuda.Stream(), torch.cuda.default_stream(), torch.cuda.Stream()]
    torch.cuda.synchronize()
    for index, piece in enumerate(pieces):
        with torch.cuda.stream(streams[index % 3]):
            torch.cuda._sleep(LAG_CYCLES // (1 + index))
            outputs.append(operator.process(piece))
    torch.cuda.synchronize()
    assert_filtered(torch.cat(outputs, -1).cpu().numpy(), EXPECTED, X)


def test_streams_may_be_destroyed_while_their_operators_are_kept():
    cupy = pytest.importorskip("cupy")
    for _ in range(70):
        with cupy.cuda.Stream(non_blocking=True):
            y = cudadsp.sosfilt(SOS, cupy.asarray(X)).get()
        assert_filtered(y, EXPECTED, X)
    cudadsp.clear_cache()
    cupy.cuda.Device().synchronize()


def test_a_window_on_the_card_is_read_again_when_it_has_changed():
    torch = pytest.importorskip("torch")
    x, window = torch.from_numpy(X).cuda(), torch.ones(256, device="cuda")
    first = cudadsp.stft(x, 256, window=window)
    window *= 2
    np.testing.assert_allclose(cudadsp.stft(x, 256, window=window).cpu(), 2 * first.cpu())


def test_the_capture_of_a_graph_is_refused():
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(X).cuda()
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        doubled = 2 * x
        with pytest.raises(cudadsp.DeviceError, match="graph"):
            cudadsp.sosfilt(SOS, doubled)
    assert_filtered(cudadsp.sosfilt(SOS, x).cpu().numpy(), EXPECTED, X)
