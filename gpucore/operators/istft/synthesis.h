#pragma once

#include <memory>
#include <vector>

#include "gpucore/format/stream_format.h"
#include "gpucore/runtime/queue.h"
#include "kernels/istft/overlap.h"

namespace cudadsp {

using kernels::istft::Overlap;

struct SynthesisSpec {
  const StreamFormat& input;
  bool onesided;
  int lag;
  std::vector<double> window;  // the fused kernel takes none for all ones
};

// The arithmetic of an inverse STFT: turns spectra into slices, windows those and adds them up.
class Synthesis {
 public:
  virtual ~Synthesis() = default;

  // The most slices that one `run` takes.
  static constexpr std::int64_t kMostSlices = 1 << 30;

  virtual void run(const void* spectra, const Overlap& overlap) = 0;

  // Whether runOnView follows the strides of the spectra and of the output, which are else dense.
  [[nodiscard]] virtual bool takesAnyLayout() const { return false; }
  virtual void runOnView(const SampleView& spectra, const Overlap& overlap) {
    run(spectra.data, overlap);
  }
};

// One kernel. Null unless the backend has one for `spec`.
std::unique_ptr<Synthesis> makeFusedSynthesis(Queue& queue, const SynthesisSpec& spec);
// That, or else a library transform and a pass after it.
std::unique_ptr<Synthesis> makeSynthesis(Queue& queue, const SynthesisSpec& spec);

void overlapAdd(Queue& queue, const kernels::istft::OverlapAdd& pass);

namespace cuda {
std::unique_ptr<Synthesis> makeFusedSynthesis(Queue& queue, const SynthesisSpec& spec);
}  // namespace cuda

}  // namespace cudadsp
