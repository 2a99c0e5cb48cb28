// At -O2, GCC makes vectors only of loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic", "no-trapping-math")

#include "kernels/waterfall/painting_cpu.h"

#include <cstddef>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/waterfall/painting_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::waterfall::HWY_NAMESPACE {
namespace {

// Looking up is kept apart from arithmetic, so that the latter is done in vectors.
void paintPlot(const Painting& job, int y, const Pixel* HWY_RESTRICT overlay,
               Pixel* HWY_RESTRICT pixels) {
  const int width = job.plot.width;
  if (job.horizontal) {
    const unsigned place = job.cellPlaces[job.plot.height - 1 - y];
    for (int x = 0; x < width; ++x) pixels[x] = levelAt(job.view.row(x), place);
  } else {
    const Level* row = job.view.row(y);
    for (int x = 0; x < width; ++x) pixels[x] = levelAt(row, job.cellPlaces[x]);
  }
  for (int x = 0; x < width; ++x) {
    const auto above = static_cast<int>(pixels[x] - std::min(pixels[x], job.lowest));
    const float colour = static_cast<float>(above) * job.coloursPerLevel;
    pixels[x] = static_cast<int>(colour < kPaletteSize - 1 ? colour : kPaletteSize - 1);
  }
#pragma GCC unroll 4
  for (int x = 0; x < width; ++x) pixels[x] = job.palette[pixels[x]];
  if (overlay == nullptr) {
    for (int x = 0; x < width; ++x) pixels[x] = layOver(0, pixels[x]);
  } else {
    for (int x = 0; x < width; ++x) pixels[x] = layOver(overlay[x], pixels[x]);
  }
}

void paint(const Painting job, int width, int first, int end) {
  for (int y = first; y < end; ++y) {
    const std::ptrdiff_t start = std::ptrdiff_t{y} * width;
    Pixel* pixels = job.pixels + start;
    const bool labelled = job.overlay != nullptr;
    labelled ? std::copy_n(job.overlay + start, width, pixels) : std::fill_n(pixels, width, 0);
    if (y >= job.plot.y && y < job.plot.y + job.plot.height) {
      paintPlot(job, y - job.plot.y, labelled ? job.overlay + start + job.plot.x : nullptr,
                pixels + job.plot.x);
    }
    if (!job.redFirst) continue;
    for (int x = 0; x < width; ++x) pixels[x] = withRedFirst(pixels[x]);
  }
}

}  // namespace
}  // namespace cudadsp::kernels::waterfall::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::waterfall {

HWY_EXPORT(paint);

void paintOnCpu(const Painting& painting, int width, int first, int end) {
  HWY_DYNAMIC_DISPATCH(paint)(painting, width, first, end);
}

}  // namespace cudadsp::kernels::waterfall
#endif
