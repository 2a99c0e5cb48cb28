#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpucore/design/mel.h"
#include "gpucore/design/window.h"
#include "gpucore/error.h"
#include "kernels/common/sample.h"

namespace cudadsp {

inline constexpr Range<int> kChannelRange{1, 65536};
inline constexpr Range<int> kFftSizeRange{1, 1 << 27};
inline constexpr std::int64_t kMostFrameStep = 1LL << 40;  // hop x average

enum class StreamKind : std::uint8_t { Audio, Iq, Spectrum, Video };

enum class SpectrumOutput : std::uint8_t {
  Complex,
  Magnitude,
  Power,
  Dbfs,
  Psd,
  Log10,
  Db,
  Ln,
  Mfcc
};
inline constexpr std::array kSpectrumOutputNames{"complex", "magnitude", "power", "dbfs", "psd",
                                                 "log10",   "db",        "ln",    "mfcc"};
inline constexpr double kDbfsFloor = -200;
inline constexpr double kLogPowerFloor = 1e-10;  // under Log10, Db and Ln, by default

enum class FftNorm : std::uint8_t { Backward, Ortho, Forward };
inline constexpr std::array kFftNormNames{"backward", "ortho", "forward"};

// How a spectrum was made, which is all that a later operator needs to read or invert it.
struct SpectrumFormat {
  int bins = 0;     // of one channel in one frame
  int fftSize = 0;  // samples in one transform
  int hop = 0;
  bool iqSignal = false;
  SpectrumOutput output = SpectrumOutput::Complex;
  bool shift = false;
  WindowSpec window;
  bool center = true;
  FftNorm norm = FftNorm::Backward;
  std::vector<int> shape;  // of a block of fftSize samples; empty means one axis
  std::vector<int> axes;   // those of `shape` that were transformed; empty means all
  int average = 1;         // transforms in one frame
  std::optional<MelAxis> mel;

  bool operator==(const SpectrumFormat&) const = default;
};

enum class PixelFormat : std::uint8_t { Bgrx, Bgra, Rgbx, Rgba };

// Opaque pictures. Each pixel is one stored number, of type S32.
struct VideoFormat {
  int width = 0;
  int height = 0;
  int framesPerSecondNumerator = 0;  // 0 for a still picture
  int framesPerSecondDenominator = 1;
  PixelFormat pixelFormat = PixelFormat::Bgrx;
  int pixelAspectNumerator = 1;
  int pixelAspectDenominator = 1;

  bool operator==(const VideoFormat&) const = default;
};

// A stream is a dense sequence of frames. A frame is one sample of every channel, one spectrum of
// every channel ([channel][bin]), or one picture.
struct StreamFormat {
  StreamKind kind = StreamKind::Audio;
  SampleType type = SampleType::F32;
  int channels = 1;
  double rate = 0;  // samples a second; for a spectrum, those of its signal
  std::optional<double> centerFrequency;
  // Behind a filter bank: the Hz from one channel's centre to the next, in the order of FFT bins.
  double channelSpacing = 0;
  std::optional<std::uint64_t> channelMask;
  SpectrumFormat spectrum;
  VideoFormat video;
  // Behind a tuner: each channel's frequency in Hz, which is an offset if there is no centre. It
  // says nothing unless it has an entry for each channel.
  std::vector<double> channelFrequencies;

  bool operator==(const StreamFormat&) const = default;

  // Throws a FormatError that names the field, if no stream can have this format.
  void validate() const;

  [[nodiscard]] bool isSignal() const {
    return kind == StreamKind::Audio || kind == StreamKind::Iq;
  }
  [[nodiscard]] bool isComplex() const;
  // Stored numbers: a complex value is two.
  [[nodiscard]] std::int64_t numbersPerFrame() const;
  [[nodiscard]] std::size_t frameBytes() const;
  // The signal's samples from one frame to the next: 1, or for a spectrum hop x average.
  [[nodiscard]] std::int64_t samplesPerFrame() const;
  // What every number of a silent frame reads: 0, or the floor of a logarithm.
  [[nodiscard]] double silence() const;
  // How many Hz one channel of IQ lies above the centre, or above 0 if there is none.
  [[nodiscard]] double offsetOf(int channel) const;
};

// Whether numbers of `type` can be read at `data`.
bool isAligned(const void* data, SampleType type);

}  // namespace cudadsp
