// The fused inverse STFT for any size with factors 2, 3, 5 and 7.
#pragma once

#include "kernels/fft/mixed_planner.h"
#include "kernels/istft/fused.h"

namespace cudadsp::kernels::istft {

// A tile holds some slices of `group` channels, interleaved as they are in the output.
struct SliceShape {
  int size;
  int hop;
  int parts;
  int group;

  // Two real samples make a complex point, unless the size is odd.
  [[nodiscard]] constexpr bool pairsSamples() const { return parts == 1 && size % 2 == 0; }
  [[nodiscard]] constexpr int points() const { return pairsSamples() ? size / 2 : size; }
  [[nodiscard]] constexpr int lanes() const { return group * parts; }
  [[nodiscard]] constexpr int hopNumbers() const { return hop * lanes(); }
  [[nodiscard]] constexpr int numbers() const { return size * lanes(); }
  // Room for the unfinished sums, wherever in a quad they begin.
  [[nodiscard]] constexpr int keptQuads() const { return (numbers() - hopNumbers() + 6) / 4; }
  // From slice to slice in the tile. It keeps samples of the same time alike in their quads.
  [[nodiscard]] constexpr int pitch() const { return hopNumbers() + 4 * keptQuads(); }
  [[nodiscard]] constexpr int pointNumbers() const { return pairsSamples() ? 2 * group : lanes(); }
};

// What the planner needs to know. The hop is four numbers at least.
fft::MixedTask anySizeIstftTask(const Stream& stream, const SliceShape& shape);
fft::BinPlaces anySizeIstftPlaces(const SliceShape& shape);
// From a gain for each sample, the transform's scale included.
std::vector<float> anySizeIstftWindow(const fft::MixedPlan& plan, const SliceShape& shape,
                                      const std::vector<double>& gains, bool shift);
std::vector<float> anySizeIstftSplitTwiddles(const fft::MixedPlan& plan);

// Here `twiddles` is the plan's butterflyTable. A group of several channels divides their count,
// and needs time-major output.
struct AnySizeIstft : FusedIstft {
  fft::MixedPlan plan;
  int group;
  const float* splitTwiddles;
};

cudaError_t launchAnySizeIstft(const Stream& stream, const AnySizeIstft& job);

}  // namespace cudadsp::kernels::istft
