#include "gpucore/operators/samples.h"

#include <algorithm>

#include "gpucore/runtime/tally.h"

namespace cudadsp::cpu {

void convertSamples(Queue& queue, const Conversion& conversion) {
  std::uint64_t clipped = 0;
  visitConversion(conversion, [&clipped, conversion]<class Source, class Target>(Source, Target) {
    for (std::int64_t i = 0; i < conversion.numbers; ++i) {
      clipped += convertNumber<Source, Target>(conversion, i);
    }
  });
  addToTally(queue.tally()->clipped, clipped);
}

void fillSamples(Queue& /*queue*/, const Fill& fill) {
  visitFloat(fill.type, [&]<class Real>(Real) {
    std::fill_n(static_cast<Real*>(fill.target), fill.numbers, static_cast<Real>(fill.value));
  });
}

void repackSamples(Queue& /*queue*/, const Repacking& repacking) {
  const Repacking repack = repacking;  // a copy, which the bytes written cannot alias
  for (std::int64_t i = 0; i < repack.numbers; ++i) repack(i);
}

void transposeSamples(Queue& /*queue*/, const Transposition& transposition) {
  constexpr std::int64_t kRowsInCache = 32;
  visitItem(transposition, [t = transposition]<class Item>(Item) {
    const auto* source = static_cast<const Item*>(t.source);
    auto* target = static_cast<Item*>(t.target);
    for (std::int64_t first = 0; first < t.rows; first += kRowsInCache) {
      const std::int64_t last = std::min(first + kRowsInCache, t.rows);
      for (std::int64_t column = 0; column < t.columns; ++column) {
        for (std::int64_t row = first; row < last; ++row) {
          target[column * t.targetPitch + row] = source[row * t.sourcePitch + column];
        }
      }
    }
  });
}

void countNonFinite(Queue& queue, const SampleRange& samples) {
  std::uint64_t count = 0;
  visitFloat(samples.type, [&]<class Real>(Real) {
    for (std::int64_t i = 0; i < samples.samples; ++i) count += isNonFinite<Real>(samples, i);
  });
  addToTally(queue.tally()->nonFinite, count);
}

}  // namespace cudadsp::cpu
