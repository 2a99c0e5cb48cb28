"""cudachannelmix beside audioconvert and NumPy, and cudareference beside NumPy."""

import numpy as np
import pytest
from pipeline import PipelineError, assert_filter_accuracy, audio_caps, iq_caps, process, run
from scipy.io import wavfile

MASKS = {1: "", 2: "", 3: "0x7", 4: "0x33", 6: "0x3f", 8: "0xc3f"}


def noise(*shape):
    return np.random.default_rng(0).normal(0, 0.1, shape).astype(np.float32)


def with_mask(caps, mask):
    return f"{caps},channel-mask=(bitmask){mask}" if mask else caps


@pytest.mark.parametrize("inputs", MASKS)
def test_without_a_setting_it_mixes_as_audioconvert_does(backend, inputs):
    samples, caps = noise(50, inputs), with_mask(audio_caps(8000, inputs), MASKS[inputs])
    asked = [audio_caps(8000, outputs) for outputs in (1, 2, 3, 4, 5, 6, 8)]
    asked += [with_mask(audio_caps(8000, 6), "0xc0f"), audio_caps(8000, "{1,4}")]
    for wanted in asked:
        ours, stock = (
            process(samples, caps, f"{element} ! {wanted} ! identity", backend)
            for element in ("cudachannelmix", "audioconvert")
        )
        assert ours.shape == stock.shape, wanted
        assert np.abs(ours - stock).max() < 1e-6, wanted


@pytest.mark.parametrize("channels", [1, 2, 6, 11])
def test_any_file_reaches_whisper_as_one_channel(backend, channels, tmp_path):
    def features(count):
        wavfile.write(tmp_path / "in.wav", 22050, noise(4410, 1).repeat(count, axis=1))
        run(
            f"filesrc location={tmp_path}/in.wav ! decodebin ! cudachannelmix ! cudaresample "
            f"! cudamelspectrogram preset=whisper ! filesink location={tmp_path}/out",
            backend,
        )
        return np.fromfile(tmp_path / "out", np.float32)

    assert features(channels).shape == (21 * 80,)
    assert np.abs(features(channels) - features(1)).max() < 1e-3


@pytest.mark.parametrize("name", ["weights.npy", "weights.txt"])
@pytest.mark.parametrize("shape", [(3, 20), (1, 20)])
def test_a_saved_complex_matrix_mixes_iq(backend, name, shape, tmp_path):
    samples, weights = noise(300, 40).view(np.complex64), noise(*shape, 2) @ [1, 1j]
    (np.save if name.endswith("npy") else np.savetxt)(tmp_path / name, weights)
    element = f"cudachannelmix location={tmp_path}/{name}"
    output = process(samples, iq_caps(8000, 20), element, backend, np.complex64, 1001)
    assert_filter_accuracy(output, samples @ weights.T, samples)


def test_an_array_with_one_axis_is_one_row(backend, tmp_path):
    np.save(tmp_path / "row.npy", [1.0, 2.0, -1.0])
    element = f"cudachannelmix location={tmp_path}/row.npy"
    assert process(np.float32([1, 2, 4]), audio_caps(8000, 3), element, backend) == [1]
    with pytest.raises(PipelineError, match=r"row.npy.*is 1 x 3.* 2 channels.* 1 x 2"):
        process(np.float32([1, 2]), audio_caps(8000, 2), element, backend)


@pytest.mark.parametrize("mode", ["median", "mean"])
def test_the_reference_is_numpys_without_the_missing_samples(backend, mode):
    samples = noise(100, 65)
    samples[noise(65, 100).T > 0.2] = np.nan
    element = f'cudareference mode={mode} groups="0-31;32-64" bypass-channels=64'
    output = process(samples, audio_caps(8000, 65), element, backend).reshape(samples.shape)
    groups = samples[:, :64].reshape(-1, 2, 32).astype(float)
    expected = groups - getattr(np, f"nan{mode}")(groups, axis=2, keepdims=True)
    np.testing.assert_allclose(output[:, :64], expected.reshape(-1, 64), rtol=0, atol=1e-7)
    np.testing.assert_array_equal(output[:, 64], samples[:, 64])
