// The fused STFT for sizes that have no kernel of their own, and for averages.
#pragma once

#include "kernels/fft/mixed_planner.h"
#include "kernels/stft/fused.h"

namespace cudadsp::kernels::stft {

struct AnySizeStftJob {
  int size;
  bool iq;
  int channels;  // that lie interleaved
  SampleType type;
  BinForm form;
  int bands;
  bool bundles;  // it sums powers, and has no bands
  bool detrends;
};

// What the planner needs to know.
fft::MixedTask anySizeStftTask(const Stream& stream, const AnySizeStftJob& job);
fft::BinPlaces anySizeStftPlaces(const fft::MixedPlan& plan, const AnySizeStftJob& job);
// For the schedule of the mel bands.
constexpr int melListsOf(const fft::MixedPlan& plan) { return plan.threads / plan.rows; }

// Here `twiddles` is the plan's butterflyTable, and `window` is whole and inQuads. If the plan is
// direct, complex output is aligned as complex numbers.
struct AnySizeStft : FusedStft {
  fft::MixedPlan plan;
  const float* levelWindow;  // `window` over the full scale of the fresh input's type
};

// So that a Divisor finds a row's channel.
constexpr std::int64_t mostAnySizeRows(int channels) {
  return (std::int64_t{1} << 32) / (channels + 3);
}

cudaError_t launchAnySizeStft(const Stream& stream, const AnySizeStft& stft);

}  // namespace cudadsp::kernels::stft
