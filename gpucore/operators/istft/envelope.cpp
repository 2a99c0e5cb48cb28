#include "gpucore/operators/istft/envelope.h"

#include <algorithm>

namespace cudadsp {
namespace {

// Relative to the window's squared peak. Dividing by less would turn rounding into the signal.
constexpr double kLeastSum = 1e-11;  // also where torch.istft gives up
constexpr double kLeastSumIn64Bits = 1e-26;

std::string windowSetting(const SpectrumFormat& spectrum) {
  const WindowSpec& window = spectrum.window;
  if (!window.values.empty()) return concat("a custom window of ", window.values.size(), " values");
  return concat("window=", kWindowNames[static_cast<std::size_t>(window.kind)], " of ",
                window.length > 0 ? window.length : spectrum.fftSize, " samples");
}

}  // namespace

Envelope::Envelope(const SpectrumFormat& spectrum, Precision precision)
    : hop_(spectrum.hop),
      window_(makeWindow(spectrum.window, spectrum.fftSize)),
      steady_(std::min(hop_, window_.size())) {
  double peak = 0;
  for (std::size_t i = 0; i < window_.size(); ++i) {
    steady_[i % hop_] += window_[i] * window_[i];
    peak = std::max(peak, window_[i] * window_[i]);
  }
  if (hop_ > window_.size() || !(std::ranges::min(steady_) > kLeastSum * peak)) {
    throw FormatError("hop=", hop_, " with ", windowSetting(spectrum),
                      " cannot be inverted: the frames must overlap enough to give every sample "
                      "some weight");
  }
  negligible_ = peak * (precision == Precision::Double ? kLeastSumIn64Bits : kLeastSum);
}

std::vector<double> Envelope::synthesisWindow() const {
  std::vector<double> window = window_;
  for (std::size_t i = 0; i < window.size(); ++i) window[i] /= steady_[i % hop_];
  return window;
}

std::vector<double> Envelope::headGains() const {
  std::vector<double> sums(hop_);
  std::vector<double> gains(window_.size() - hop_);
  for (std::size_t i = 0; i < gains.size(); ++i) {
    sums[i % hop_] += window_[i] * window_[i];
    gains[i] = gain(i, sums[i % hop_]);
  }
  return gains;
}

std::vector<double> Envelope::tailGains(std::int64_t slices, std::size_t first) const {
  std::vector<double> gains;
  for (std::size_t offset = first; offset < window_.size(); ++offset) {
    const std::size_t end = std::min(window_.size(), offset + slices * hop_);
    double sum = 0;
    for (std::size_t i = offset; i < end; i += hop_) sum += window_[i] * window_[i];
    gains.push_back(gain(offset, sum));
  }
  return gains;
}

double Envelope::gain(std::size_t offset, double sum) const {
  return sum > negligible_ ? steady_[offset % hop_] / sum : 0;
}

}  // namespace cudadsp
