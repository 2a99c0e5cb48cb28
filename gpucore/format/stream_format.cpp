#include "gpucore/format/stream_format.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "gpucore/format/whole_run.h"

namespace cudadsp {
namespace {

constexpr Range<double> kRateRange{1e-6, 1e12};
constexpr Range<int> kPositive{1, INT_MAX};
constexpr Range<int> kPictureSideRange{1, 16384};
constexpr std::size_t kLargestFrameBytes = std::size_t{4} << 30;

template <class T>
void requireField(std::string_view field, T value, const Range<T>& range) {
  try {
    range.require(field, value);
  } catch (const SettingError& error) {
    throw FormatError("the stream's ", error.what());
  }
}

void validateSpectrum(const SpectrumFormat& spectrum, SampleType type) {
  if (!isFloat(type)) throw FormatError("a spectrum holds floats, not integers");
  requireField("bins", spectrum.bins, kFftSizeRange);
  requireField("fft-size", spectrum.fftSize, kFftSizeRange);
  requireField("hop", spectrum.hop, kPositive);
  requireField("average", spectrum.average, kPositive);
  if (spectrum.average != kWholeRun) {
    requireField("hop times average", std::int64_t{spectrum.hop} * spectrum.average,
                 {1, kMostFrameStep});
  }
  if (spectrum.mel) {
    const Range<double> frequencies{0, kRateRange.highest};
    requireField("min-frequency", spectrum.mel->minFrequency, frequencies);
    requireField("max-frequency", spectrum.mel->maxFrequency, frequencies);
  }
  requireField("window-length", spectrum.window.length, {0, spectrum.fftSize});
  std::int64_t blockSize = 1;
  for (const int length : spectrum.shape) {
    requireField("shape", length, kFftSizeRange);
    blockSize = std::min<std::int64_t>(blockSize * length, INT_MAX);
  }
  if (!spectrum.shape.empty() && blockSize != spectrum.fftSize) {
    throw FormatError("the stream's shape holds ", blockSize, " samples, but its fft-size is ",
                      spectrum.fftSize);
  }
  const int rank = std::max(static_cast<int>(spectrum.shape.size()), 1);
  for (const int axis : spectrum.axes) requireField("axes", axis, {0, rank - 1});
}

}  // namespace

void StreamFormat::validate() const {
  if (kind == StreamKind::Video) {
    requireField("width", video.width, kPictureSideRange);
    requireField("height", video.height, kPictureSideRange);
    return;
  }
  requireField("channels", channels, kChannelRange);
  requireField("rate", rate, kRateRange);
  if (centerFrequency && !std::isfinite(*centerFrequency)) {
    throw FormatError("the stream's center-frequency=", *centerFrequency, ": must be finite");
  }
  requireField("channel-spacing", channelSpacing, {0, kRateRange.highest});
  if (kind == StreamKind::Audio && (rate != std::floor(rate) || rate > INT_MAX)) {
    throw FormatError("rate=", rate, ": audio needs a whole rate, up to ", INT_MAX, " Hz");
  }
  if (kind == StreamKind::Spectrum) validateSpectrum(spectrum, type);
  if (frameBytes() > kLargestFrameBytes) {
    throw FormatError("a frame of ", channels, " channels and ", spectrum.bins, " bins takes ",
                      frameBytes(), " bytes; the limit is ", kLargestFrameBytes);
  }
}

bool StreamFormat::isComplex() const {
  return kind == StreamKind::Iq ||
         (kind == StreamKind::Spectrum && spectrum.output == SpectrumOutput::Complex);
}

std::int64_t StreamFormat::numbersPerFrame() const {
  if (kind == StreamKind::Video) return std::int64_t{video.width} * video.height;
  const std::int64_t values = kind == StreamKind::Spectrum ? spectrum.bins : 1;
  return values * channels * (isComplex() ? 2 : 1);
}

std::size_t StreamFormat::frameBytes() const {
  return static_cast<std::size_t>(numbersPerFrame() * sampleBytes(type));
}

std::int64_t StreamFormat::samplesPerFrame() const {
  if (kind != StreamKind::Spectrum) return 1;
  if (spectrum.average == kWholeRun) return kMostFrameStep;
  return std::int64_t{spectrum.hop} * spectrum.average;
}

double StreamFormat::silence() const {
  if (kind != StreamKind::Spectrum) return 0;
  switch (spectrum.output) {
    case SpectrumOutput::Dbfs:
      return kDbfsFloor;
    case SpectrumOutput::Log10:
      return std::log10(kLogPowerFloor);
    case SpectrumOutput::Db:
      return 10 * std::log10(kLogPowerFloor);
    case SpectrumOutput::Ln:
      return std::log(kLogPowerFloor);
    default:
      return 0;
  }
}

double StreamFormat::offsetOf(int channel) const {
  if (std::ssize(channelFrequencies) == channels) {
    return channelFrequencies.at(channel) - centerFrequency.value_or(0);
  }
  return channelSpacing * (2 * channel < channels ? channel : channel - channels);
}

bool isAligned(const void* data, SampleType type) {
  const auto alignment = visitStored(type, [](auto stored) { return alignof(decltype(stored)); });
  return reinterpret_cast<std::uintptr_t>(data) % alignment == 0;
}

}  // namespace cudadsp
