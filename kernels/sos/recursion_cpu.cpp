#include <algorithm>
#include <array>
#include <utility>

#include "kernels/sos/tile_cpu.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sos/recursion_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::sos::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using WideTag = hn::CappedTag<double, CpuTile::kLanesPerVector>;
using NarrowTag = hn::CappedTag<double, CpuTile::kNarrowPitch>;

// A section's coefficients for a vector of lanes. Nothing else refers to them, so they stay in
// registers.
template <class Tag>
struct LaneSection {
  LaneSection(const double* first, std::ptrdiff_t pitch) {
    for (std::ptrdiff_t i = 0; i < CpuTile::kCoefficients; ++i) {
      hn::Store(hn::LoadU(Tag(), first + i * pitch), Tag(), rows[i]);
    }
  }

  // As stepSections.
  template <class Vector>
  HWY_INLINE Vector step(Vector& s0, Vector& s1, Vector x) const {
    const Tag tag;
    const auto& [a00, a01, a11, c0, c1, d] = rows;
    const Vector fromState = hn::MulAdd(hn::Load(tag, c0), s0, hn::Mul(hn::Load(tag, c1), s1));
    const Vector next0 = hn::MulAdd(hn::Load(tag, a00), s0, hn::MulAdd(hn::Load(tag, a01), s1, x));
    s1 = hn::MulAdd(hn::Load(tag, a11), s1, s0);
    s0 = next0;
    return hn::MulAdd(hn::Load(tag, d), x, fromState);
  }

  HWY_ALIGN double rows[CpuTile::kCoefficients][hn::MaxLanes(Tag())];
};

// Two sections side by side hide each other's latency, and still fit the registers.
template <class Tag, bool Two>
void filterLanes(const CpuTile tile, std::ptrdiff_t section) {
  using Vector = hn::Vec<Tag>;
  const Tag tag;
  const std::ptrdiff_t pitch = tile.pitch;
  for (int lane = 0; lane < tile.lanes; lane += static_cast<int>(hn::Lanes(tag))) {
    const double* coefficients =
        tile.coefficients + section * CpuTile::kCoefficients * pitch + lane;
    const LaneSection<Tag> first(coefficients, pitch);
    const LaneSection<Tag> second(coefficients + (Two ? CpuTile::kCoefficients * pitch : 0), pitch);
    double* state = tile.state + 2 * section * pitch + lane;
    Vector s0 = hn::LoadU(tag, state);
    Vector s1 = hn::LoadU(tag, state + pitch);
    Vector s2 = Two ? hn::LoadU(tag, state + 2 * pitch) : s0;
    Vector s3 = Two ? hn::LoadU(tag, state + 3 * pitch) : s1;
    double* samples = tile.samples + lane;
    for (int frame = 0; frame < tile.frames; ++frame, samples += pitch) {
      const Vector y = first.step(s0, s1, hn::LoadU(tag, samples));
      hn::StoreU(Two ? second.step(s2, s3, y) : y, tag, samples);
    }
    hn::StoreU(s0, tag, state);
    hn::StoreU(s1, tag, state + pitch);
    if (Two) hn::StoreU(s2, tag, state + 2 * pitch);
    if (Two) hn::StoreU(s3, tag, state + 3 * pitch);
  }
}

#if HWY_ARCH_X86 && HWY_MAX_BYTES >= 32
constexpr int kWideLanes = hn::MaxLanes(WideTag());
constexpr int kSectionsInAVector = kWideLanes / CpuTile::kNarrowPitch;

// Successive sections of a narrow tile, side by side in a vector. Each runs kSkew frames behind the
// one before it, whose output is then ready.
struct SkewedSections {
  using Vector = hn::Vec<WideTag>;
  static constexpr int kSkew = 2;

  // Its input is the last frame in `before`. Only lanes with a frame in the tile change their
  // state.
  template <bool AllInside>
  HWY_INLINE void step(const LaneSection<WideTag>& sections, Vector before, int turn, int frames) {
    const Vector x = shifted(before, older, std::make_integer_sequence<int, kWideLanes>());
    const Vector last0 = s0;
    const Vector last1 = s1;
    older = newer;
    newer = sections.step(s0, s1, x);
    if constexpr (!AllInside) {
      const auto inside = hn::And(hn::Le(lags, hn::Set(WideTag(), turn)),
                                  hn::Gt(lags, hn::Set(WideTag(), turn - frames)));
      s0 = hn::IfThenElse(inside, s0, last0);
      s1 = hn::IfThenElse(inside, s1, last1);
    }
  }

  template <int... Lane>
  static HWY_INLINE Vector shifted(Vector low, Vector high,
                                   std::integer_sequence<int, Lane...> /*lanes*/) {
    return {__builtin_shufflevector(low.raw, high.raw, (Lane + kWideLanes - 2)...)};
  }

  Vector s0;
  Vector s1;
  Vector lags;
  Vector newer = hn::Zero(WideTag());  // the last two outputs
  Vector older = newer;
};

// Gives the same bits as filterLanes.
template <int Vectors>
void filterSkewed(const CpuTile tile, std::ptrdiff_t section) {
  constexpr int kLanes = Vectors * kWideLanes;
  constexpr int kLast = (Vectors - 1) * kWideLanes;
  const WideTag tag;
  const auto used = std::min<std::ptrdiff_t>(kLanes, 2 * (tile.sections - section));
  const auto lag = static_cast<int>(SkewedSections::kSkew * (used / 2 - 1));
  const std::array<std::int64_t, kWideLanes> lastLanes{used - 2 - kLast, used - 1 - kLast};
  const auto outputs = hn::SetTableIndices(tag, lastLanes.data());
  double coefficients[CpuTile::kCoefficients][kLanes]{};
  double state[3][kLanes]{};  // and the lags
  for (std::ptrdiff_t lane = 0; lane < kLanes; lane += 2) {
    state[2][lane] = state[2][lane + 1] = static_cast<double>(SkewedSections::kSkew * lane) / 2;
    for (std::ptrdiff_t i = 0; lane < used && i < CpuTile::kCoefficients; ++i) {
      std::copy_n(tile.coefficients + (2 * section + lane) * CpuTile::kCoefficients + 2 * i, 2,
                  &coefficients[i][lane]);
      if (i < 2) std::copy_n(tile.state + 4 * section + 2 * (lane + i), 2, &state[i][lane]);
    }
  }
  const LaneSection<WideTag> firstSections(coefficients[0], kLanes);
  const LaneSection<WideTag> lastSections(coefficients[0] + kLast, kLanes);
  SkewedSections first{hn::LoadU(tag, state[0]), hn::LoadU(tag, state[1]),
                       hn::LoadU(tag, state[2])};
  SkewedSections last{hn::LoadU(tag, state[0] + kLast), hn::LoadU(tag, state[1] + kLast),
                      hn::LoadU(tag, state[2] + kLast)};
  for (int turn = 0; turn < tile.frames + lag; ++turn) {
    const auto input =
        hn::LoadDup128(tag, tile.samples + 2 * std::ptrdiff_t{std::min(turn, tile.frames - 1)});
    if (turn < lag || turn >= tile.frames) {
      last.step<false>(lastSections, Vectors > 1 ? first.older : input, turn, tile.frames);
      if (Vectors > 1) first.step<false>(firstSections, input, turn, tile.frames);
    } else {
      last.step<true>(lastSections, Vectors > 1 ? first.older : input, turn, tile.frames);
      if (Vectors > 1) first.step<true>(firstSections, input, turn, tile.frames);
    }
    if (turn < lag) continue;
    const auto lanes = hn::TableLookupLanes(last.newer, outputs).raw;
    const hn::Vec<NarrowTag> output{__builtin_shufflevector(lanes, lanes, 0, 1)};
    hn::StoreU(output, NarrowTag(), tile.samples + 2 * std::ptrdiff_t{turn - lag});
  }
  hn::StoreU(first.s0, tag, state[0]);
  hn::StoreU(first.s1, tag, state[1]);
  hn::StoreU(last.s0, tag, state[0] + kLast);
  hn::StoreU(last.s1, tag, state[1] + kLast);
  for (std::ptrdiff_t lane = 0; lane < used; lane += 2) {
    for (int i = 0; i < 2; ++i)
      std::copy_n(&state[i][lane], 2, tile.state + 4 * section + 2 * (lane + i));
  }
}

// Returns the first section that is left.
int filterMostSkewed(const CpuTile& tile) {
  constexpr int kLeastFrames = 64;
  int section = 0;
  for (; tile.frames >= kLeastFrames && section + 2 < tile.sections;
       section += 2 * kSectionsInAVector) {
    (section + kSectionsInAVector < tile.sections ? filterSkewed<2> : filterSkewed<1>)(tile,
                                                                                       section);
  }
  return section;
}
#else
int filterMostSkewed(const CpuTile& /*tile*/) { return 0; }
#endif

template <class Tag>
void filterInPairs(const CpuTile& tile, int section) {
  for (; section + 2 <= tile.sections; section += 2) filterLanes<Tag, true>(tile, section);
  if (section < tile.sections) filterLanes<Tag, false>(tile, section);
}

void filterAll(const CpuTile tile) {
  if (tile.pitch != CpuTile::kNarrowPitch) return filterInPairs<WideTag>(tile, 0);
  filterInPairs<NarrowTag>(tile, filterMostSkewed(tile));
}

}  // namespace
}  // namespace cudadsp::kernels::sos::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::sos {

HWY_EXPORT(filterAll);

void filterTile(const CpuTile& tile) { HWY_DYNAMIC_DISPATCH(filterAll)(tile); }

}  // namespace cudadsp::kernels::sos
#endif
