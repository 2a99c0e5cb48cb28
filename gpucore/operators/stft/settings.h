#pragma once

#include <array>
#include <climits>
#include <cstdint>
#include <optional>

#include "gpucore/format/stream_format.h"
#include "gpucore/operators/framing/framer.h"
#include "gpucore/operators/stft/slice_transform.h"

namespace cudadsp {

inline constexpr Range<int> kStftSizeRange{2, kFftSizeRange.highest};
inline constexpr Range<int> kHopRange{0, INT_MAX};
inline constexpr Range<int> kAverageRange{0, INT_MAX};
// Of channels x fft-size, and of channels x bands.
inline constexpr std::int64_t kMostStftFrameItems = 1 << 28;

// Auto reflects audio and pads IQ with zeros, since IQ that runs backwards has a mirrored spectrum.
enum class PadMode : std::uint8_t { Reflect, Zeros, Auto };
inline constexpr std::array kPadModeNames{"reflect", "zeros", "auto"};

enum class AverageMode : std::uint8_t { Mean, Max };
inline constexpr std::array kAverageModeNames{"mean", "max"};

// For audio the defaults are torch.stft's, with a periodic Hann window.
struct StftSettings {
  int fftSize = 1024;
  int hop = 0;  // 0 means a quarter of fftSize
  WindowSpec window;
  bool center = true;
  PadMode padMode = PadMode::Auto;
  SpectrumOutput output = SpectrumOutput::Complex;
  int average = 1;  // 0 is the whole run, and so is a count that spans more than kMostFrameStep
  AverageMode averageMode = AverageMode::Mean;
  bool shift = false;          // means nothing to a real signal
  std::optional<MelAxis> mel;  // for a real signal, read as Power, Log10 or Db
  int bands = 80;              // of `mel`

  // Throws a SettingError for what is wrong whatever the input.
  void validate() const;
  // The same, and for what does not suit `input`.
  void validate(const StreamFormat& input) const;

  [[nodiscard]] int hopSamples() const;
  [[nodiscard]] bool averagesWholeRun() const;
  // How many frames become one; for the whole run, more than any run has.
  [[nodiscard]] std::int64_t groupFrames() const;
  [[nodiscard]] Framing framing(const StreamFormat& input) const;
  [[nodiscard]] Readout<double> readout() const;
  // For single frames: under an average, they are read as powers.
  [[nodiscard]] SliceTransformSpec transformFor(const StreamFormat& input) const;
  [[nodiscard]] StreamFormat outputFor(const StreamFormat& input) const;
};

}  // namespace cudadsp
