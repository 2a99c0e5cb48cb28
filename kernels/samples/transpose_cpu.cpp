#include <algorithm>

#include "kernels/samples/transpose.h"

namespace cudadsp::kernels::samples {

std::uint64_t runOnCpu(const Transposition& transposition) {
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
  return 0;
}

}  // namespace cudadsp::kernels::samples
