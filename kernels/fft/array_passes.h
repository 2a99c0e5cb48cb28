// The passes that go around a library transform, and their arithmetic, for both backends.
#pragma once

#include <cstdint>

#include "kernels/samples/passes.h"

namespace cudadsp::kernels::fft {

// Copies one strided array to another, with all that a transform's layout can ask for on the way.
struct Rearrangement {
  static constexpr const char* kAction = "rearrange an array";
  static constexpr int kMostAxes = 32;

  struct Axis {
    std::int64_t length;        // of the target
    std::int64_t available;     // the source is missing from this index on
    std::int64_t sourceStride;  // in numbers
    std::int64_t targetStride;
    int rotation;  // target index i takes source index (i + rotation) % length
    int realSize;  // unless 0, the axis holds the bins of that many reals, whose ends are real
    bool mirrors;  // index j pairs with index -j
  };

  // Where one item comes from and goes to.
  struct Route {
    std::int64_t source = 0;
    std::int64_t mirror = 0;
    std::int64_t target = 0;
    bool missing = false;
    bool realOnly = false;
  };

  const void* real;
  const void* imaginary;  // or null
  void* target;
  Precision precision;
  bool complexTarget;
  bool symmetric;  // a missing item is the conjugate of its mirror image, not zero
  double scale;
  Tally* tally;  // counts the non-finite source items, unless null
  std::int64_t items;
  int rank;
  int sourceAxis;        // the source's fastest: 0 or 1
  Axis axes[kMostAxes];  // NOLINT(modernize-avoid-c-arrays): the target's fastest first

  [[nodiscard]] static CUDADSP_HOST_DEVICE Route advance(Route route, const Axis& axis,
                                                         std::int64_t index) {
    std::int64_t from = index + axis.rotation;
    if (from >= axis.length) from -= axis.length;
    route.source += from * axis.sourceStride;
    route.mirror += (axis.mirrors && from > 0 ? axis.length - from : from) * axis.sourceStride;
    route.target += index * axis.targetStride;
    route.missing |= from >= axis.available;
    route.realOnly |= axis.realSize > 0 && (from == 0 || 2 * from == axis.realSize);
    return route;
  }

  // The route of item `index`, counted over the axes from `firstAxis` on.
  [[nodiscard]] CUDADSP_HOST_DEVICE Route routeOf(std::int64_t index, int firstAxis) const {
    Route route;
    for (int i = firstAxis; i < rank; ++i) {
      const std::int64_t outer = i + 1 < rank ? index / axes[i].length : 0;
      route = advance(route, axes[i], index - outer * axes[i].length);
      index = outer;
    }
    return route;
  }

  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE NumberPair<Real> load(const Route& route) const {
    if (route.missing && !symmetric) return {};
    const std::int64_t from = route.missing ? route.mirror : route.source;
    return {static_cast<const Real*>(real)[from],
            imaginary != nullptr ? static_cast<const Real*>(imaginary)[from] : 0};
  }

  // Returns whether the item is not finite.
  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE bool store(const Route& route, NumberPair<Real> item) const {
    const auto [x, y] = item;
    const auto gain = static_cast<Real>(scale);
    Real* place = static_cast<Real*>(target) + route.target;
    place[0] = x * gain;
    if (complexTarget) place[1] = route.realOnly ? 0 : (route.missing ? 0 - y : y) * gain;
    return !std::isfinite(x) || !std::isfinite(y);
  }
};

// Counts the non-finite samples in dense rows without reading the sound ones: every bin depends on
// every sample, so the first bin of a row's spectrum tells whether to look.
struct RowCheck {
  static constexpr const char* kAction = "count non-finite samples";
  SampleRange samples;  // of all rows
  const void* spectra;  // complex
  std::int64_t rows;
  int size;
  int bins;
  Tally* tally;

  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE bool isSuspect(std::int64_t row) const {
    return isNonFinite<Real>({spectra, samples.type, true}, row * bins);
  }
};

}  // namespace cudadsp::kernels::fft
