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
inline constexpr Range<double> kInputScaleRange{1e-10, 1e10};
inline constexpr Range<double> kPreemphasisRange{0, 1};
inline constexpr Range<double> kLogFloorRange{1e-30, 1e30};
inline constexpr Range<double> kOffsetRange{0, 1e30};
inline constexpr Range<int> kMfccRange{0, 1024};
inline constexpr Range<double> kLifterRange{0, 1e6};
inline constexpr Range<int> kModelRateRange{0, INT_MAX};
// Of channels x fft-size, and of channels x bands.
inline constexpr std::int64_t kMostStftFrameItems = 1 << 28;

// Auto reflects audio and pads IQ with zeros, since IQ that runs backwards has a mirrored spectrum.
enum class PadMode : std::uint8_t { Reflect, Zeros, Auto, Symmetric };
inline constexpr std::array kPadModeNames{"reflect", "zeros", "auto", "symmetric"};

enum class Detrend : std::uint8_t { None, Constant };
inline constexpr std::array kDetrendNames{"none", "constant"};

// Where a window that is shorter than the transform lies. At the start, a slice is only as long as
// the window, and zeros follow it.
enum class WindowAlign : std::uint8_t { Center, Start };
inline constexpr std::array kWindowAlignNames{"center", "start"};

enum class PreemphasisScope : std::uint8_t { Signal, Frame };
inline constexpr std::array kPreemphasisScopeNames{"signal", "frame"};

enum class MelInput : std::uint8_t { Power, Magnitude };
inline constexpr std::array kMelInputNames{"power", "magnitude"};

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
  std::optional<MelAxis> mel;  // for a real signal, read as Power, Log10, Db or Ln
  int bands = 80;              // of `mel`
  Detrend detrend = Detrend::None;

  // These three cannot be inverted, and so are not for Complex output.
  WindowAlign windowAlign = WindowAlign::Center;
  // If false, slice k is centred on (k + 1/2) x hop as in Kaldi, whatever `center` says.
  bool snipEdges = true;
  bool exactPad = false;  // without `center`, pads each end by half of a slice less a hop

  // The rest is for mel bands only.
  double inputScale = 1;
  double preemphasis = 0;
  PreemphasisScope preemphasisScope = PreemphasisScope::Signal;
  MelInput melInput = MelInput::Power;
  double powerOffset = 0;  // under the root of MelInput::Magnitude
  // A logarithm is taken of max(band + logOffset, logFloor).
  double logFloor = kLogPowerFloor;
  double logOffset = 0;
  int mfcc = 0;  // that many cepstral coefficients of the logarithms take the place of the bands
  double lifter = 0;
  bool useEnergy = false;  // the first coefficient is the logarithm of the slice's energy
  int modelRate = 0;       // the only rate that is taken; 0 means any

  // Throws a SettingError for what is wrong whatever the input.
  void validate() const;
  // The same, and for what does not suit `input`.
  void validate(const StreamFormat& input) const;

  [[nodiscard]] int hopSamples() const;
  [[nodiscard]] int sliceSize() const;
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
