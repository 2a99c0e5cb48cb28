#include "tests/core/stft_reference.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

#include "gpucore/operators/fft/row_fft.h"

namespace cudadsp::test {
namespace {

using Complex = std::complex<double>;

Complex paddedSample(const Signal& signal, const StreamFormat& format, PadMode mode,
                     std::int64_t position, int channel) {
  const std::int64_t last = std::ssize(signal) / format.numbersPerFrame() - 1;
  while (position < 0 || position > last) {
    if (mode == PadMode::Zeros || (mode == PadMode::Auto && format.isComplex())) return 0;
    position = last == 0 ? 0 : position < 0 ? -position : 2 * last - position;
  }
  const std::int64_t item = position * format.channels + channel;
  return format.isComplex() ? Complex(signal[2 * item], signal[2 * item + 1]) : signal[item];
}

// [frame][channel][bin]
std::vector<Complex> spectra(const Signal& signal, const StreamFormat& format,
                             const StftSettings& settings) {
  const int size = settings.fftSize;
  const int padding = settings.center ? size / 2 : 0;
  const std::int64_t samples = std::ssize(signal) / format.numbersPerFrame();
  const std::vector<double> window = makeWindow(settings.window, size);
  const auto queue = cpuDevice().makeQueue({});
  const auto fft = makeRowFft(*queue, {FftKind::Forward, Precision::Double, size});
  std::vector<Complex> row(size);
  std::vector<Complex> all;
  for (std::int64_t start = -padding; start + size <= samples + padding;
       start += settings.hopSamples()) {
    for (int channel = 0; channel < format.channels; ++channel) {
      for (int i = 0; i < size; ++i) {
        row[i] = window[i] * paddedSample(signal, format, settings.padMode, start + i, channel);
      }
      fft->run(row.data(), row.data(), 1);
      if (format.isComplex() && settings.shift) std::ranges::rotate(row, row.end() - size / 2);
      all.insert(all.end(), row.begin(), row.begin() + (format.isComplex() ? size : size / 2 + 1));
    }
  }
  return all;
}

Signal calibratedPowers(const std::vector<Complex>& bins, const StreamFormat& format,
                        const StftSettings& settings) {
  const int size = settings.fftSize;
  const std::vector<double> window = makeWindow(settings.window, size);
  const double sum = std::accumulate(window.begin(), window.end(), 0.0);
  const double squares = std::inner_product(window.begin(), window.end(), window.begin(), 0.0);
  Signal powers;
  for (int i = 0; i < std::ssize(bins); ++i) {
    const int bin = i % (size / 2 + 1);
    const double sides = !format.isComplex() && bin != 0 && 2 * bin != size ? 2 : 1;
    double power = std::norm(bins[i]);
    if (settings.output == SpectrumOutput::Dbfs) power *= sides * sides / (sum * sum);
    if (settings.output == SpectrumOutput::Psd) power *= sides / (squares * format.rate);
    powers.push_back(power);
  }
  return powers;
}

Signal melPowers(const Signal& powers, const MelAxis& axis, const StreamFormat& format,
                 const StftSettings& settings) {
  const auto bank = makeMelBank(axis, settings.bands, settings.fftSize, format.rate);
  Signal bands;
  for (auto row = powers.begin(); row != powers.end(); row += settings.fftSize / 2 + 1) {
    for (const auto& [firstBin, weights] : bank) {
      bands.push_back(std::inner_product(weights.begin(), weights.end(), row + firstBin, 0.0));
    }
  }
  return bands;
}

Signal averaged(const Signal& powers, std::int64_t columns, const StftSettings& settings) {
  const std::int64_t frames = std::ssize(powers) / columns;
  const std::int64_t group = settings.average == 0 ? frames : settings.average;
  Signal result;
  for (std::int64_t first = 0; first < frames; first += group) {
    const std::int64_t count = std::min(group, frames - first);
    for (std::int64_t column = 0; column < columns; ++column) {
      double sum = 0;
      double most = 0;
      for (std::int64_t frame = first; frame < first + count; ++frame) {
        sum += powers[frame * columns + column];
        most = std::max(most, powers[frame * columns + column]);
      }
      const bool mean = settings.averageMode == AverageMode::Mean;
      result.push_back(mean ? sum / static_cast<double>(count) : most);
    }
  }
  return result;
}

bool isLogarithm(SpectrumOutput output) {
  return output == SpectrumOutput::Dbfs || output == SpectrumOutput::Db ||
         output == SpectrumOutput::Log10;
}

}  // namespace

Signal referenceStft(const Signal& signal, const StreamFormat& format,
                     const StftSettings& settings) {
  const std::vector<Complex> bins = spectra(signal, format, settings);
  Signal result;
  if (settings.output == SpectrumOutput::Complex) {
    for (const Complex bin : bins) result.insert(result.end(), {bin.real(), bin.imag()});
    return result;
  }
  result = calibratedPowers(bins, format, settings);
  if (settings.mel) result = melPowers(result, *settings.mel, format, settings);
  result = averaged(result, settings.outputFor(format).numbersPerFrame(), settings);
  if (settings.output == SpectrumOutput::Magnitude || isLogarithm(settings.output)) {
    const double floor = settings.output == SpectrumOutput::Magnitude ? 0
                         : settings.output == SpectrumOutput::Dbfs    ? 1e-20
                                                                      : 1e-10;
    for (double& value : result) value = std::sqrt(std::max(value, floor));
  }
  return result;
}

Signal withoutLogarithm(Signal output, const StftSettings& settings) {
  if (!isLogarithm(settings.output)) return output;
  const double perDecade = settings.output == SpectrumOutput::Log10 ? 2 : 20;
  for (double& value : output) value = std::pow(10, value / perDecade);
  return output;
}

}  // namespace cudadsp::test
