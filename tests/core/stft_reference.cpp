#include "tests/core/stft_reference.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <span>
#include <utility>

#include "gpucore/operators/fft/row_fft.h"

namespace cudadsp::test {
namespace {

using Complex = std::complex<double>;

Complex paddedSample(const Signal& signal, const StreamFormat& format, PadMode mode,
                     std::int64_t position, int channel) {
  const std::int64_t last = std::ssize(signal) / format.numbersPerFrame() - 1;
  while (position < 0 || position > last) {
    if (mode == PadMode::Zeros || (mode == PadMode::Auto && format.isComplex())) return 0;
    if (mode == PadMode::Symmetric) {
      position = position < 0 ? -position - 1 : 2 * last + 1 - position;
      continue;
    }
    position = last == 0 ? 0 : position < 0 ? -position : 2 * last - position;
  }
  const std::int64_t item = position * format.channels + channel;
  return format.isComplex() ? Complex(signal[2 * item], signal[2 * item + 1]) : signal[item];
}

// Where each slice begins.
std::vector<std::int64_t> startsOf(std::int64_t samples, const StftSettings& settings) {
  const int size = settings.sliceSize();
  const int hop = settings.hopSamples();
  std::vector<std::int64_t> starts;
  if (!settings.snipEdges) {
    for (std::int64_t k = 0; k < (samples + hop / 2) / hop; ++k) {
      starts.push_back(k * hop + hop / 2 - size / 2);
    }
    return starts;
  }
  const int padding = settings.center ? size / 2 : settings.exactPad ? (size - hop) / 2 : 0;
  for (std::int64_t start = -padding; start + size <= samples + padding; start += hop) {
    starts.push_back(start);
  }
  return starts;
}

// Detrends and emphasises a slice, and returns its energy.
double prepare(std::span<Complex> slice, const StftSettings& settings) {
  const std::size_t length = windowLength(settings.window, settings.fftSize);
  const std::span windowed = slice.subspan((slice.size() - length) / 2, length);
  for (int round = 0; round < 2 && settings.detrend == Detrend::Constant; ++round) {
    const Complex mean =
        std::reduce(windowed.begin(), windowed.end()) / static_cast<double>(length);
    for (Complex& sample : slice) sample -= mean;
  }
  double energy = 0;
  for (const Complex sample : windowed) energy += std::norm(sample);
  if (settings.preemphasisScope == PreemphasisScope::Frame) {
    for (std::size_t i = slice.size(); i-- > 0;) {
      slice[i] -= settings.preemphasis * slice[i > 0 ? i - 1 : 0];
    }
  }
  return energy;
}

// [frame][channel][bin], and an energy for each frame of each channel.
std::vector<Complex> spectra(Signal signal, const StreamFormat& format,
                             const StftSettings& settings, Signal& energies) {
  const int size = settings.fftSize;
  const std::int64_t samples = std::ssize(signal) / format.numbersPerFrame();
  if (settings.preemphasis != 0 && settings.preemphasisScope == PreemphasisScope::Signal) {
    for (std::int64_t i = std::ssize(signal) - 1; i >= format.channels; --i) {
      signal[i] -= settings.preemphasis * signal[i - format.channels];
    }
  }
  const std::vector<double> window = makeWindow(settings.window, settings.sliceSize());
  const auto queue = cpuDevice().makeQueue({});
  const auto fft = makeRowFft(*queue, {FftKind::Forward, Precision::Double, size});
  std::vector<Complex> all;
  for (const std::int64_t start : startsOf(samples, settings)) {
    for (int channel = 0; channel < format.channels; ++channel) {
      std::vector<Complex> row(settings.sliceSize());
      for (std::int64_t position = start; Complex& sample : row) {
        sample = settings.inputScale *
                 paddedSample(signal, format, settings.padMode, position++, channel);
      }
      energies.push_back(prepare(row, settings));
      std::ranges::transform(row, window, row.begin(), std::multiplies{});
      row.resize(size);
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
    const bool magnitude = settings.melInput == MelInput::Magnitude;
    powers.push_back(magnitude ? std::sqrt(power + settings.powerOffset) : power);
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
         output == SpectrumOutput::Log10 || output == SpectrumOutput::Ln;
}

// What a logarithm gains when the number of which it is taken grows tenfold.
double perDecade(const StftSettings& settings) {
  if (settings.output == SpectrumOutput::Ln) return std::numbers::ln10;
  if (settings.output == SpectrumOutput::Log10) return 1;
  return settings.melInput == MelInput::Magnitude ? 20 : 10;
}

Signal cepstra(const Signal& bands, const Signal& energies, const StftSettings& settings) {
  const auto level = [&](double value) {
    return perDecade(settings) *
           std::log10(std::max(value + settings.logOffset, settings.logFloor));
  };
  const Signal basis = makeCepstralBasis(settings.bands, settings.mfcc, settings.lifter);
  Signal result(energies.size() * settings.mfcc);
  for (std::size_t i = 0; i < result.size(); ++i) {
    const std::size_t row = i / settings.mfcc;
    const std::size_t k = i % settings.mfcc;
    for (std::size_t b = 0; std::cmp_less(b, settings.bands); ++b) {
      result[i] += level(bands[row * settings.bands + b]) * basis[b * settings.mfcc + k];
    }
    if (k == 0 && settings.useEnergy) result[i] = level(energies[row]);
  }
  return result;
}

}  // namespace

Signal referenceStft(const Signal& signal, const StreamFormat& format,
                     const StftSettings& settings) {
  Signal energies;
  const std::vector<Complex> bins = spectra(signal, format, settings, energies);
  Signal result;
  if (settings.output == SpectrumOutput::Complex) {
    for (const Complex bin : bins) result.insert(result.end(), {bin.real(), bin.imag()});
    return result;
  }
  result = calibratedPowers(bins, format, settings);
  if (settings.mel) result = melPowers(result, *settings.mel, format, settings);
  if (settings.mfcc > 0) return cepstra(result, energies, settings);
  result = averaged(result, settings.outputFor(format).numbersPerFrame(), settings);
  if (settings.output == SpectrumOutput::Magnitude || isLogarithm(settings.output)) {
    const double floor = settings.output == SpectrumOutput::Magnitude ? 0
                         : settings.output == SpectrumOutput::Dbfs    ? 1e-20
                                                                      : settings.logFloor;
    for (double& value : result) value = std::sqrt(std::max(value + settings.logOffset, floor));
  }
  return result;
}

Signal withoutLogarithm(Signal output, const StftSettings& settings) {
  if (!isLogarithm(settings.output) || settings.mfcc > 0) return output;
  for (double& value : output) value = std::pow(10, value / perDecade(settings) / 2);
  return output;
}

}  // namespace cudadsp::test
