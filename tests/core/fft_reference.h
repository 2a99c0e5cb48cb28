// Transforms by their definitions, in long double.
#pragma once

#include <gtest/gtest.h>

#include <complex>
#include <cstdint>
#include <numbers>
#include <vector>

#include "gpucore/operators/fft/array.h"
#include "gpucore/runtime/device_memory.h"
#include "tests/support/signals.h"

namespace cudadsp::test {

using Points = std::vector<std::complex<long double>>;

inline Points pointsOf(const Signal& signal, bool complex) {
  Points points;
  for (std::size_t i = 0; i < signal.size(); i += complex ? 2 : 1) {
    points.emplace_back(signal[i], complex ? signal[i + 1] : 0);
  }
  return points;
}

inline Signal signalOf(const Points& points, bool complex, double scale = 1) {
  Signal signal;
  for (const auto& point : points) {
    signal.push_back(static_cast<double>(point.real() * scale));
    if (complex) signal.push_back(static_cast<double>(point.imag() * scale));
  }
  return signal;
}

// exp(-2 pi i k / n)
inline std::complex<long double> turn(std::int64_t k, std::int64_t n) {
  return std::polar(1.0L, -2 * std::numbers::pi_v<long double> * (k % n) / n);
}

// Replaces each line along `axis` of a row-major array by what `change` makes of it.
template <class Change>
Points alongAxis(const Points& array, Shape& shape, std::size_t axis, Change change) {
  std::size_t step = 1;
  for (std::size_t later = axis + 1; later < shape.size(); ++later) step *= shape[later];
  Points line(shape[axis]);
  Points result;
  for (std::size_t index = 0; index < array.size() / line.size(); ++index) {
    const auto at = [&](std::size_t i, std::size_t length) {
      return (index / step * length + i) * step + index % step;
    };
    for (std::size_t i = 0; i < line.size(); ++i) line[i] = array[at(i, line.size())];
    const Points changed = change(line);
    result.resize(array.size() / line.size() * changed.size());
    for (std::size_t i = 0; i < changed.size(); ++i) result[at(i, changed.size())] = changed[i];
    shape[axis] = std::ssize(changed);
  }
  return result;
}

// Unscaled.
inline Points slowDft(const Points& line, bool inverse = false) {
  const std::int64_t size = std::ssize(line);
  Points turns(size);
  for (std::int64_t k = 0; k < size; ++k) turns[k] = turn(inverse ? -k : k, size);
  Points result(size);
  for (std::int64_t k = 0; k < size; ++k) {
    for (std::int64_t n = 0; n < size; ++n) result[k] += line[n] * turns[n * k % size];
  }
  return result;
}

// All `size` bins from the first of them. The real part of its inverse is NumPy's irfft.
inline Points bySymmetry(Points bins, std::size_t size) {
  bins.resize(size / 2 + 1);
  while (bins.size() < size) bins.push_back(std::conj(bins[size - bins.size()]));
  bins.resize(size);
  return bins;
}

inline Signal download(Queue& queue, const void* data, std::size_t numbers, SampleType type) {
  Bytes bytes(numbers * sampleBytes(type));
  queue.download(bytes.data(), data, bytes.size());
  return decode(bytes, type);
}

inline testing::AssertionResult isAccurate(const Signal& actual, const Signal& expected,
                                           SampleType type) {
  if (distance(actual, expected) <= transformTolerance(expected, type)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << actual.size() << " numbers for " << expected.size()
                                     << ", relative error " << relativeError(actual, expected);
}

// Those with no factors but 2, 3, 5 and 7.
inline std::vector<int> smoothSizes(int first, int last) {
  std::vector<int> sizes;
  for (int size = first; size <= last; ++size) {
    int rest = size;
    for (const int factor : {2, 3, 5, 7}) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1) sizes.push_back(size);
  }
  return sizes;
}

}  // namespace cudadsp::test
