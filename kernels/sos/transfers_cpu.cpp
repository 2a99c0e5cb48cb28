// Moves the commonest samples between a view and a tile, in vectors.
#include "kernels/sos/tile_cpu.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sos/transfers_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/samples/lanes_cpu.h"

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::sos::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using WideTag = hn::CappedTag<double, CpuTile::kLanesPerVector>;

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

}  // namespace cudadsp::kernels::sos
#endif
