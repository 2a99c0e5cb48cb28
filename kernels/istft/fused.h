#pragma once

#include <optional>

#include "kernels/common/stream.h"
#include "kernels/fft/plan.h"
#include "kernels/istft/overlap.h"

namespace cudadsp::kernels::istft {

// Transforms, windows and adds slices in one kernel, in 32 bits.
struct FusedIstft {
  Overlap overlap;        // without a lag
  const float* spectra;   // one-sided if the signal is real; aligned as complex numbers
  bool shift;             // of an IQ spectrum
  const float* window;    // a gain for each number of a slice, the transform's scale included
  const float* twiddles;  // stockhamTwiddles
  Tally* tally;
  std::int64_t sliceStride;  // of the spectra, in bins, as is the next
  std::int64_t channelStride;

  [[nodiscard]] CUDADSP_HOST_DEVICE const float2* binsOf(int slice, int channel) const {
    return reinterpret_cast<const float2*>(spectra) + slice * sliceStride + channel * channelStride;
  }
};

// The fused kernel's plan for slices of that many numbers, if it takes them.
std::optional<fft::Plan> fusedIstftPlan(int sliceNumbers);
cudaError_t launchFusedIstft(const Stream& stream, const FusedIstft& job);

}  // namespace cudadsp::kernels::istft
