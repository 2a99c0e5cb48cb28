#include <algorithm>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/stft/fused_transform.h"
#include "gpucore/runtime/cuda/launch.h"
#include "kernels/stft/long_slices.h"

namespace cudadsp::cuda {
namespace {

using namespace kernels::stft;

// What the first kernel writes should still be in the card's cache when the second reads it.
constexpr std::int64_t kScratchBytes = 16 << 20;
constexpr std::int64_t kPointBytes = 2 * sizeof(float);

class LongTransform final : public FusedTransform {
 public:
  LongTransform(Queue& queue, const SliceTransformSpec& spec, const SliceMatrix& matrix)
      : FusedTransform(queue, spec, 0, spec.channels > 2, kMostFusedRows),
        matrix_(matrix),
        shift_(spec.shift),
        window_(uploadAs(queue, spec.window, Precision::Single)),
        twiddles_(queue, longSliceTwiddles(matrix)),
        scratch_(queue) {}

 private:
  [[nodiscard]] bool storesPairs() const override { return true; }

  void launch(FusedStft stft) override {
    stft.window = window_.as<float>();
    stft.twiddles = twiddles_.as<float>();
    const std::int64_t rowBytes = matrix_.size() * kPointBytes;
    for (std::int64_t first = 0; first < stft.slices.rows(); first += kScratchBytes / rowBytes) {
      const std::int64_t rows = std::min(kScratchBytes / rowBytes, stft.slices.rows() - first);
      scratch_.reserve(rows * rowBytes);
      cuda::launch(queue(), "transform frames", launchLongSlices,
                   LongSlices{stft, matrix_, shift_, static_cast<unsigned>(first),
                              static_cast<unsigned>(rows), scratch_.as<float>()});
    }
    carrySamples(queue(), stft.carry);
  }

  SliceMatrix matrix_;
  bool shift_;
  DeviceMemory window_;
  DeviceMemory twiddles_;
  DeviceMemory scratch_;
};

}  // namespace

std::unique_ptr<SliceTransform> makeLongTransform(Queue& queue, const SliceTransformSpec& spec) {
  const auto matrix = sliceMatrixFor(streamOf(queue), spec.size());
  if (!matrix || spec.hasSteps() || !spec.bands.empty()) return nullptr;
  return std::make_unique<LongTransform>(queue, spec, *matrix);
}

}  // namespace cudadsp::cuda
