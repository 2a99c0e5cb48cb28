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

// As stepSections, on a vector of lanes.
template <class Tag, class Vector>
HWY_INLINE Vector step(Tag tag, const Section& section, Vector& s0, Vector& s1, Vector x) {
  const Vector fromState =
      hn::MulAdd(hn::Set(tag, section.c0), s0, hn::Mul(hn::Set(tag, section.c1), s1));
  const Vector next0 =
      hn::MulAdd(hn::Set(tag, section.a00), s0, hn::MulAdd(hn::Set(tag, section.a01), s1, x));
  s1 = hn::MulAdd(hn::Set(tag, section.a11), s1, s0);
  s0 = next0;
  return hn::MulAdd(hn::Set(tag, section.d), x, fromState);
}

// Two sections side by side hide each other's latency, and still fit the registers.
template <class Tag, bool Two>
void filterLanes(const Section first, const Section second, const CpuTile tile) {
  using Vector = hn::Vec<Tag>;
  const Tag tag;
  const std::ptrdiff_t pitch = tile.pitch;
  for (int lane = 0; lane < tile.lanes; lane += static_cast<int>(hn::Lanes(tag))) {
    double* state = tile.state + lane;
    Vector s0 = hn::LoadU(tag, state);
    Vector s1 = hn::LoadU(tag, state + pitch);
    Vector s2 = Two ? hn::LoadU(tag, state + 2 * pitch) : s0;
    Vector s3 = Two ? hn::LoadU(tag, state + 3 * pitch) : s1;
    double* samples = tile.samples + lane;
    for (int frame = 0; frame < tile.frames; ++frame, samples += pitch) {
      const Vector y = step(tag, first, s0, s1, hn::LoadU(tag, samples));
      hn::StoreU(Two ? step(tag, second, s2, s3, y) : y, tag, samples);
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

// Flattened, so that the loops are compiled for this instruction set.
HWY_FLATTEN void widen(const CpuTile tile, const SampleView view) {
  forEachNumber<const float>(tile, view, [](double& number, float stored) { number = stored; });
}

HWY_FLATTEN void narrow(const CpuTile tile, const SampleView view) {
  forEachNumber<float>(tile, view,
                       [](double number, float& stored) { stored = static_cast<float>(number); });
}

template <class Tag>
void filterInPairs(std::span<const Section> sections, CpuTile tile) {
  for (; sections.size() >= 2; sections = sections.subspan(2)) {
    filterLanes<Tag, true>(sections[0], sections[1], tile);
    tile.state += std::ptrdiff_t{4} * tile.pitch;
  }
  if (!sections.empty()) filterLanes<Tag, false>(sections[0], {}, tile);
}

void filterAll(std::span<const Section> sections, CpuTile tile) {
  if (tile.pitch == CpuTile::kNarrowPitch) return filterInPairs<NarrowTag>(sections, tile);
  filterInPairs<WideTag>(sections, tile);
}

}  // namespace
}  // namespace cudadsp::kernels::sos::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::sos {

HWY_EXPORT(checkFinite);
HWY_EXPORT(widen);
HWY_EXPORT(narrow);
HWY_EXPORT(filterAll);

bool isAllFinite(const CpuTile& tile) { return HWY_DYNAMIC_DISPATCH(checkFinite)(tile); }

void loadFloats(const CpuTile& tile, const SampleView& view) {
  HWY_DYNAMIC_DISPATCH(widen)(tile, view);
}

void storeFloats(const CpuTile& tile, const SampleView& view) {
  HWY_DYNAMIC_DISPATCH(narrow)(tile, view);
}

void filterTile(std::span<const Section> sections, const CpuTile& tile) {
  HWY_DYNAMIC_DISPATCH(filterAll)(sections, tile);
}

}  // namespace cudadsp::kernels::sos
#endif
