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
};

// The fused kernel's plan for slices of that many numbers, if it takes them.
std::optional<fft::Plan> fusedIstftPlan(int sliceNumbers);
cudaError_t launchFusedIstft(const Stream& stream, const FusedIstft& job);

}  // namespace cudadsp::kernels::istft
