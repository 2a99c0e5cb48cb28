#include "gpucore/operators/istft/synthesis.h"

#include <algorithm>

#include "gpucore/operators/fft/array_fft.h"
#include "gpucore/runtime/for_each.h"

namespace cudadsp {
namespace {

// Enough to fill a card, and few enough to stay in a processor's cache.
constexpr std::size_t kCudaPieceBytes = 64 << 20;
constexpr std::size_t kCpuPieceBytes = 512 << 10;

class UnfusedSynthesis final : public Synthesis {
 public:
  UnfusedSynthesis(Queue& queue, const SynthesisSpec& spec)
      : queue_(queue),
        bins_(spec.input.spectrum.bins),
        frameBytes_(spec.input.frameBytes()),
        fft_(queue,
             {.kind = spec.input.spectrum.iqSignal ? FftKind::Backward : FftKind::RealBackward,
              .type = spec.input.type,
              .lengths = {spec.input.spectrum.fftSize},
              .norm = spec.input.spectrum.norm,
              .onesided = spec.onesided,
              .shift = spec.input.spectrum.shift,
              .countsNonFinite = true},
             {0, bins_}),
        window_(queue, spec.window),
        rows_(queue) {}

  [[nodiscard]] std::int64_t mostSlices() const override {
    const bool onCuda = queue_.device().backend() == Backend::Cuda;
    const std::size_t slices = (onCuda ? kCudaPieceBytes : kCpuPieceBytes) / frameBytes_;
    return std::max<std::int64_t>(static_cast<std::int64_t>(slices), 1);
  }

  void run(const void* spectra, const Overlap& overlap) override {
    const std::int64_t rows = overlap.slices * overlap.channels;
    rows_.reserve(rows * overlap.size * overlap.parts * sampleBytes(overlap.output.type));
    fft_.run({spectra, overlap.slices * frameBytes_, {rows, bins_}},
             {rows_.data(), rows_.capacity(), {rows, overlap.size}});
    overlapAdd(queue_, {overlap, rows_.data(), window_.as<double>()});
  }

 private:
  Queue& queue_;
  int bins_;
  std::size_t frameBytes_;
  ArrayFft fft_;
  DeviceMemory window_;
  DeviceMemory rows_;
};

}  // namespace

std::unique_ptr<Synthesis> makeFusedSynthesis([[maybe_unused]] Queue& queue,
                                              [[maybe_unused]] const SynthesisSpec& spec) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) return cuda::makeFusedSynthesis(queue, spec);
#endif
  return nullptr;
}

std::unique_ptr<Synthesis> makeSynthesis(Queue& queue, const SynthesisSpec& spec) {
  if (auto fused = makeFusedSynthesis(queue, spec)) return fused;
  return std::make_unique<UnfusedSynthesis>(queue, spec);
}

void overlapAdd(Queue& queue, const kernels::istft::OverlapAdd& pass) {
  if (queue.device().backend() == Backend::Cpu) return overlapAddOnCpu(pass);
  visitReal(precisionFor(pass.overlap.output.type), [&]<class Real>(Real) {
    forEach(queue, pass.frames() * pass.overlap.lanes(), kernels::istft::OverlapAddAs<Real>{pass});
  });
}

}  // namespace cudadsp
