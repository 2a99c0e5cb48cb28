#include "gpucore/operators/stft/presets.h"

#include <limits>

namespace cudadsp {
namespace {

constexpr int kSpeechRate = 16000;

StftSettings whisper() {
  return {.fftSize = 400,
          .hop = 160,
          .output = SpectrumOutput::Log10,
          .mel = MelAxis{},
          .modelRate = kSpeechRate};
}

StftSettings kaldi(bool cepstral) {
  return {.fftSize = 512,
          .hop = 160,
          .window = {.kind = WindowKind::Povey, .length = 400, .symmetric = true},
          .center = false,
          .padMode = PadMode::Symmetric,
          .output = SpectrumOutput::Ln,
          .mel = MelAxis{.minFrequency = 20, .scale = MelScale::Kaldi, .norm = MelNorm::None},
          .bands = cepstral ? 23 : 80,
          .detrend = Detrend::Constant,
          .windowAlign = WindowAlign::Start,
          .inputScale = 32768,
          .preemphasis = 0.97,
          .preemphasisScope = PreemphasisScope::Frame,
          .logFloor = std::numeric_limits<float>::epsilon(),
          .lifter = cepstral ? 22.0 : 0.0,
          .useEnergy = cepstral,
          .modelRate = kSpeechRate};
}

StftSettings nemo() {
  return {.fftSize = 512,
          .hop = 160,
          .window = {.length = 400, .symmetric = true},
          .padMode = PadMode::Zeros,
          .output = SpectrumOutput::Ln,
          .mel = MelAxis{},
          .preemphasis = 0.97,
          .logOffset = 0x1p-24,
          .modelRate = kSpeechRate};
}

StftSettings hifiGan() {
  return {.fftSize = 1024,
          .hop = 256,
          .center = false,
          .output = SpectrumOutput::Ln,
          .mel = MelAxis{.maxFrequency = 8000},
          .exactPad = true,
          .melInput = MelInput::Magnitude,
          .powerOffset = 1e-9,
          .logFloor = 1e-5,
          .modelRate = 22050};
}

StftSettings frontEnd(MelPreset preset, bool cepstral) {
  switch (preset) {
    case MelPreset::Whisper:
      return whisper();
    case MelPreset::Kaldi:
      return kaldi(cepstral);
    case MelPreset::Nemo:
      return nemo();
    case MelPreset::HifiGan:
      return hifiGan();
    case MelPreset::None:
      break;
  }
  return {.output = SpectrumOutput::Power, .mel = MelAxis{}};
}

}  // namespace

StftSettings melPreset(MelPreset preset, int mfcc) {
  StftSettings settings = frontEnd(preset, mfcc > 0);
  settings.mfcc = mfcc;
  if (mfcc > 0 && preset != MelPreset::Kaldi) {
    settings.output = SpectrumOutput::Db;
    settings.logFloor = kLogPowerFloor;
    settings.logOffset = 0;
  }
  return settings;
}

}  // namespace cudadsp
