#include <algorithm>

#include "kernels/samples/transpose.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/samples/transpose_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/samples/lanes_cpu.h"

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::samples::HWY_NAMESPACE {
namespace {

template <class Real>
void transposeAs(const Transposition& t) {
  // Few rows or columns are taken one by one, so those go in pieces that stay in the cache.
  constexpr std::int64_t kSide = 256;
  for (std::int64_t row = 0; row < t.rows; row += kSide) {
    for (std::int64_t column = 0; column < t.columns; column += kSide) {
      transpose(static_cast<const Real*>(t.source) + row * t.sourcePitch + column, t.sourcePitch,
                static_cast<Real*>(t.target) + column * t.targetPitch + row, t.targetPitch,
                std::min(kSide, t.rows - row), std::min(kSide, t.columns - column));
    }
  }
}

void transposeInVectors(const Transposition& t) {
  (t.type == SampleType::F32 && !t.complex ? transposeAs<float> : transposeAs<double>)(t);
}

}  // namespace
}  // namespace cudadsp::kernels::samples::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::samples {

HWY_EXPORT(transposeInVectors);

std::uint64_t runOnCpu(const Transposition& transposition) {
  if (transposition.type == SampleType::F32 ||
      (transposition.type == SampleType::F64 && !transposition.complex)) {
    HWY_DYNAMIC_DISPATCH(transposeInVectors)(transposition);
    return 0;
  }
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
#endif
