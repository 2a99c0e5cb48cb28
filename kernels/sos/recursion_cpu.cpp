#include "kernels/sos/tile_cpu.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sos/recursion_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/samples/lanes_cpu.h"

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
  LaneSection(const CpuTile& tile, std::ptrdiff_t section, int lane) {
    const double* first = tile.coefficients + section * CpuTile::kCoefficients * tile.pitch + lane;
    for (std::ptrdiff_t i = 0; i < CpuTile::kCoefficients; ++i) {
      hn::Store(hn::LoadU(Tag(), first + i * tile.pitch), Tag(), rows[i]);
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
    const LaneSection<Tag> first(tile, section, lane);
    const LaneSection<Tag> second(tile, Two ? section + 1 : section, lane);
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

bool checkFinite(const CpuTile tile) {
  const WideTag tag;
  auto differences = hn::Zero(tag);  // x - x is zero unless x is non-finite
  for (int i = 0; i < tile.frames * tile.pitch; i += static_cast<int>(hn::Lanes(tag))) {
    const auto x = hn::LoadU(tag, tile.samples + i);
    differences = hn::Or(differences, hn::Sub(x, x));
  }
  return hn::AllTrue(tag, hn::Eq(differences, hn::Zero(tag)));
}

using Square = samples::HWY_NAMESPACE::Point<double>;
constexpr int kSide = samples::HWY_NAMESPACE::kLanes<double>;
using Floats [[gnu::vector_size(kSide * sizeof(float))]] = float;

// Where each lane's floats are successive, in either direction, moves squares of them between the
// tile and the view. Returns the tile's frames that are left.
template <bool Loads>
CpuTile moveSquares(CpuTile tile, const SampleView& view) {
  if (std::abs(view.frameStride) != 1 || view.complex || tile.lanes <= CpuTile::kNarrowPitch)
    return tile;
  const bool backward = view.frameStride < 0;
  const std::ptrdiff_t step = backward ? -tile.pitch : tile.pitch;
  for (; tile.frames >= kSide; tile.frames -= kSide, tile.firstFrame += kSide) {
    const int lowest = backward ? kSide - 1 : 0;
    for (int lane = 0; lane < tile.lanes; lane += kSide) {
      float* floats = reinterpret_cast<float*>(view.data) +
                      view.indexOf(tile.firstFrame + lowest, tile.firstLane + lane);
      double* doubles = tile.samples + std::ptrdiff_t{lowest} * tile.pitch + lane;
      Square::Vector square[kSide];
#pragma GCC unroll 8
      for (int i = 0; i < kSide; ++i) {
        Floats line{};
        if (Loads && lane + i < tile.lanes)
          __builtin_memcpy(&line, floats + i * view.channelStride, sizeof line);
        square[i] = Loads ? __builtin_convertvector(line, Square::Vector)
                          : *reinterpret_cast<Square::Vector*>(doubles + i * step);
      }
      samples::HWY_NAMESPACE::exchangeBlocks<double>(square);
#pragma GCC unroll 8
      for (int i = 0; i < kSide; ++i) {
        const Floats line = __builtin_convertvector(square[i], Floats);
        if (Loads) *reinterpret_cast<Square::Vector*>(doubles + i * step) = square[i];
        if (!Loads && lane + i < tile.lanes)
          __builtin_memcpy(floats + i * view.channelStride, &line, sizeof line);
      }
    }
    tile.samples += std::ptrdiff_t{kSide} * tile.pitch;
  }
  return tile;
}

// Flattened, so that the loops are compiled for this instruction set.
HWY_FLATTEN void widen(const CpuTile tile, const SampleView view) {
  forEachNumber<const float>(moveSquares<true>(tile, view), view,
                             [](double& number, float stored) { number = stored; });
}

HWY_FLATTEN void narrow(const CpuTile tile, const SampleView view) {
  forEachNumber<float>(moveSquares<false>(tile, view), view,
                       [](double number, float& stored) { stored = static_cast<float>(number); });
}

HWY_FLATTEN void widenShorts(const CpuTile tile, const SampleView view) {
  forEachNumber<const std::int16_t>(
      tile, view, [](double& number, std::int16_t stored) { number = toReal<double>(stored); });
}

// As fromReal. It overwrites the tile.
HWY_FLATTEN unsigned narrowToShorts(const CpuTile tile, const SampleView view) {
  constexpr double kScale = kFullScale<std::int16_t>;
  const WideTag tag;
  const int count = tile.frames * tile.pitch;
  std::size_t clipped = 0;
  for (int i = 0; i < count; i += static_cast<int>(hn::Lanes(tag))) {
    const auto x = hn::LoadU(tag, tile.samples + i);
    const auto exists = hn::And(hn::FirstN(tag, count - i), hn::Eq(x, x));
    const auto level = hn::IfThenElseZero(exists, hn::Round(hn::Mul(x, hn::Set(tag, kScale))));
    const auto whole = hn::Min(hn::Max(level, hn::Set(tag, -kScale)), hn::Set(tag, kScale - 1));
    clipped += hn::CountTrue(tag, hn::Ne(whole, level));
    hn::StoreU(whole, tag, tile.samples + i);
  }
  forEachNumber<std::int16_t>(tile, view, [](double whole, std::int16_t& stored) {
    stored = static_cast<std::int16_t>(whole);
  });
  return static_cast<unsigned>(clipped);
}

template <class Tag>
void filterInPairs(const CpuTile& tile) {
  int section = 0;
  for (; section + 2 <= tile.sections; section += 2) filterLanes<Tag, true>(tile, section);
  if (section < tile.sections) filterLanes<Tag, false>(tile, section);
}

void filterAll(const CpuTile tile) {
  if (tile.pitch == CpuTile::kNarrowPitch) return filterInPairs<NarrowTag>(tile);
  filterInPairs<WideTag>(tile);
}

}  // namespace
}  // namespace cudadsp::kernels::sos::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::sos {

HWY_EXPORT(checkFinite);
HWY_EXPORT(widen);
HWY_EXPORT(narrow);
HWY_EXPORT(widenShorts);
HWY_EXPORT(narrowToShorts);
HWY_EXPORT(filterAll);

bool isAllFinite(const CpuTile& tile) { return HWY_DYNAMIC_DISPATCH(checkFinite)(tile); }

void loadFloats(const CpuTile& tile, const SampleView& view) {
  HWY_DYNAMIC_DISPATCH(widen)(tile, view);
}

void storeFloats(const CpuTile& tile, const SampleView& view) {
  HWY_DYNAMIC_DISPATCH(narrow)(tile, view);
}

void loadShorts(const CpuTile& tile, const SampleView& view) {
  HWY_DYNAMIC_DISPATCH(widenShorts)(tile, view);
}

unsigned storeShorts(const CpuTile& tile, const SampleView& view) {
  return HWY_DYNAMIC_DISPATCH(narrowToShorts)(tile, view);
}

void filterTile(const CpuTile& tile) { HWY_DYNAMIC_DISPATCH(filterAll)(tile); }

}  // namespace cudadsp::kernels::sos
#endif
