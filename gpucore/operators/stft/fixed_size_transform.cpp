#include <algorithm>

#include "gpucore/operators/stft/fused_transform.h"
#include "gpucore/runtime/cuda/launch.h"

namespace cudadsp::cuda {
namespace {

using namespace kernels::stft;

std::vector<float> fusedWindow(const SliceTransformSpec& spec) {
  std::vector<float> window;
  for (int i = 0; i < spec.size(); ++i) {
    // Alternating signs move the spectrum by half its length, which is even for every kernel.
    const double sign = spec.shift && i % 2 == 1 ? -1 : 1;
    window.push_back(static_cast<float>(spec.window[i] * (spec.iq ? sign : 0.5)));
  }
  return window;
}

FusedStftJob jobFor(const SliceTransformSpec& spec) {
  return {spec.size(),     spec.iq,
          spec.channels,   static_cast<int>(spec.bands.size()),
          spec.hasSteps(), spec.steps.spanSize == spec.sliceSize() ? spec.sliceSize() : 0};
}

// A tile of few rows takes only a part of each sector from many interleaved channels, and takes it
// again for every slice that overlaps.
bool gainsByPlanes(const SliceTransformSpec& spec, int tileRows) {
  constexpr int kSectorFloats = 8;
  const int parts = spec.iq ? 2 : 1;
  return tileRows * parts < kSectorFloats && spec.channels * parts >= kSectorFloats;
}

class FixedSizeTransform final : public FusedTransform {
 public:
  FixedSizeTransform(Queue& queue, const SliceTransformSpec& spec, const FusedStftShape& shape)
      : FusedTransform(queue, spec, shape.melLists, gainsByPlanes(spec, shape.tileRows),
                       kMostFusedRows, {shape.bundlesInWave, shape.tileRows}),
        job_(jobFor(spec)),
        rowNumbers_(spec.rowBytes() / realBytes(spec.precision)),
        window_(queue, fusedWindow(spec)),
        twiddles_(queue, kernels::fft::stockhamTwiddles(shape.plan)),
        clipExtents_(queue) {}

  void runClips(Queue& queue, const ClipBatch& batch, void* output) override {
    if (batch.first.count > kMostFusedRows) return SliceTransform::runClips(queue, batch, output);
    const ClipExtent* extents = batch.extents.empty() ? nullptr : uploadExtents(batch);
    FusedStft stft = blankJob();
    for (int first = 0; first < batch.count; first += kMostFusedClips) {
      stft.slices = batch.first;
      stft.slices.signal.fresh.data += first * batch.inputPitch;
      stft.source = inPlace(stft.slices);
      stft.output = static_cast<float*>(output) + first * batch.first.count * rowNumbers_;
      stft.clips = {static_cast<unsigned>(std::min(batch.count - first, kMostFusedClips)),
                    static_cast<unsigned>(rowNumbers_), batch.inputPitch,
                    extents != nullptr ? extents + first : nullptr};
      launch(stft);
    }
  }
  [[nodiscard]] bool runsClipsAtOnce() const override { return true; }

 private:
  const ClipExtent* uploadExtents(const ClipBatch& batch) {
    std::vector<ClipExtent> extents;
    for (int clip = 0; clip < batch.count; ++clip) {
      const Slices slices = batch.slicesOf(clip);
      const std::int64_t inner = slices.rowsStartingBefore(slices.signal.end - job_.size + 1);
      extents.push_back(
          {slices.signal.end, static_cast<unsigned>(slices.count), static_cast<unsigned>(inner)});
    }
    clipExtents_.assign(extents);
    return clipExtents_.as<ClipExtent>();
  }

  void launch(FusedStft stft) override {
    stft.window = window_.as<float>();
    stft.twiddles = twiddles_.as<float>();
    cuda::launch(queue(), "transform frames", launchFusedStft, job_, stft);
  }

  FusedStftJob job_;
  std::int64_t rowNumbers_;
  DeviceMemory window_;
  DeviceMemory twiddles_;
  DeviceMemory clipExtents_;
};

}  // namespace

bool sumsInFixedSize(Queue& queue, const SliceTransformSpec& spec) {
  const auto shape = fusedStftShape(streamOf(queue), jobFor(spec));
  return shape && shape->bundlesInWave > 0;
}

std::unique_ptr<SliceTransform> makeFixedSizeTransform(Queue& queue,
                                                       const SliceTransformSpec& spec) {
  const auto shape = fusedStftShape(streamOf(queue), jobFor(spec));
  return shape ? std::make_unique<FixedSizeTransform>(queue, spec, *shape) : nullptr;
}

}  // namespace cudadsp::cuda
