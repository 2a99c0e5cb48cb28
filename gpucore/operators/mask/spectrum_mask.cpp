#include "gpucore/operators/mask/spectrum_mask.h"

#include <cmath>
#include <limits>
#include <utility>

#include "gpucore/operators/fft/spectrum_input.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/mask/mask_cpu.h"

namespace cudadsp {

SpectrumMask::SpectrumMask(Queue& queue, const StreamFormat& input, GainSource source,
                           Replacer replacer)
    : Operator(queue, input),
      source_(std::move(source)),
      replacer_(std::move(replacer)),
      fixed_{DeviceMemory(queue)},
      given_{DeviceMemory(queue)} {
  requireComplexSpectrum(input);
  setOutputFormat(input);
  setFixedGains("gains", {});
}

void SpectrumMask::setFixedGains(std::string_view setting, const std::vector<double>& gains,
                                 std::int64_t rows) {
  const std::int64_t bins = inputFormat().spectrum.bins;
  const std::int64_t frameBins = bins * inputFormat().channels;
  if (rows > 1 && (rows != inputFormat().channels || std::ssize(gains) != frameBins)) {
    throw SettingError(setting, ": has ", rows, " rows of ", std::ssize(gains) / rows,
                       " gains, but [channel][bin] needs ", inputFormat().channels, " of ", bins);
  }
  if (!gains.empty() && std::ssize(gains) != bins && std::ssize(gains) != frameBins) {
    throw SettingError(setting, ": has ", gains.size(), " gains, but needs one for each of the ",
                       bins, " bins",
                       bins == frameBins ? "" : concat(", or ", frameBins, " for all channels"));
  }
  upload(setting, gains.empty() ? std::vector(bins, 1.0) : gains, fixed_);
}

void SpectrumMask::upload(std::string_view setting, const std::vector<double>& values,
                          Gains& gains) const {
  visitReal(precisionFor(inputFormat().type), [&]<class Real>(Real) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::abs(values[i]) <= std::numeric_limits<Real>::max()) continue;
      throw SettingError(setting, ": gain ", i, " is ", values[i], ", but must be finite in ",
                         8 * sizeof(Real), " bits");
    }
    gains.values.assign(std::vector<Real>(values.begin(), values.end()));
  });
  gains.count = std::ssize(values);
}

void SpectrumMask::onProcess(const Input& input, const Output& output) {
  if (!replacer_) return multiply(input, output);
  replacer_(input, [&](const void* data) { multiply({data, input.frames, input.type}, output); });
}

void SpectrumMask::multiply(const Input& input, const Output& output) {
  const std::int64_t bins = input.frames * inputFormat().numbersPerFrame() / 2;
  const std::vector<double> given = source_ ? source_(input) : std::vector<double>{};
  if (!given.empty()) {
    if (std::ssize(given) != bins) {
      throw FormatError("the application gave ", given.size(), " gains for ", bins, " bins");
    }
    upload("the application's gains", given, given_);
  }
  const Gains& gains = given.empty() ? fixed_ : given_;
  visitReal(precisionFor(input.type), [&]<class Real>(Real) {
    const kernels::mask::Masking<Real> job{static_cast<const NumberPair<Real>*>(input.data),
                                           gains.values.as<Real>(),
                                           static_cast<NumberPair<Real>*>(output.data)};
    if (queue().device().backend() != Backend::Cpu) {
      return forEachInRows(queue(), bins / gains.count, gains.count, job);
    }
    countNonFinite(queue(), {input.data, input.type, true, bins});
    parallelFor(bins, kLeastNumbersForAWorker,
                [&](auto first, auto end) { maskOnCpu(job, gains.count, first, end); });
  });
}

}  // namespace cudadsp
