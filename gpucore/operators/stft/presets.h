// The front ends of well-known speech models.
#pragma once

#include <array>
#include <cstdint>

#include "gpucore/operators/stft/settings.h"

namespace cudadsp {

enum class MelPreset : std::uint8_t { None, Whisper, Kaldi, Nemo, HifiGan };
inline constexpr std::array kMelPresetNames{"none", "whisper", "kaldi", "nemo", "hifigan"};

// The settings of a mel spectrogram, of which the caller may change any. With `mfcc` above 0 they
// give that many cepstral coefficients: Kaldi's under its preset, and librosa's under all others.
StftSettings melPreset(MelPreset preset, int mfcc = 0);

}  // namespace cudadsp
