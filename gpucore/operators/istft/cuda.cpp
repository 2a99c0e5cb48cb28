#include "gpucore/operators/fft/array_fft.h"
#include "gpucore/operators/istft/synthesis.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/cuda/launch.h"
#include "kernels/istft/fused.h"

namespace cudadsp::cuda {
namespace {

// The fused kernel adds in 32 bits, and each of its blocks repeats the slices of one overlap.
constexpr int kMostOverlappingSlices = 64;
// A block writes one channel, which among many means one number in each sector of memory. From
// these sizes on, it is quicker to write planes and then interleave them.
constexpr int kLeastChannelsForPlanes = 4;
constexpr std::int64_t kLeastNumbersForPlanes = 1 << 18;

int partsOf(const SpectrumFormat& spectrum) { return spectrum.iqSignal ? 2 : 1; }

std::vector<float> fusedWindow(const SynthesisSpec& spec) {
  const SpectrumFormat& spectrum = spec.input.spectrum;
  const double scale = normScale(spectrum.norm, true, spectrum.fftSize);
  std::vector<float> window;
  for (int i = 0; i < spectrum.fftSize; ++i) {
    const double value = spec.window.empty() ? 1 : spec.window[i];
    window.insert(window.end(), partsOf(spectrum), static_cast<float>(value * scale));
  }
  return window;
}

class FusedSynthesis final : public Synthesis {
 public:
  FusedSynthesis(Queue& queue, const SynthesisSpec& spec, const kernels::fft::Plan& plan)
      : queue_(queue),
        frameBytes_(spec.input.frameBytes()),
        shift_(spec.input.spectrum.shift),
        window_(queue, fusedWindow(spec)),
        twiddles_(queue, kernels::fft::stockhamTwiddles(plan)),
        alignedSpectra_(queue),
        planes_(queue) {}

  [[nodiscard]] std::int64_t mostSlices() const override { return 1 << 30; }

  void run(const void* spectra, const Overlap& overlap) override {
    if (reinterpret_cast<std::uintptr_t>(spectra) % (2 * sizeof(float)) != 0) {
      alignedSpectra_.reserve(overlap.slices * frameBytes_);
      queue_.copy(alignedSpectra_.data(), spectra, overlap.slices * frameBytes_);
      spectra = alignedSpectra_.data();
    }
    if (overlap.channels >= kLeastChannelsForPlanes &&
        overlap.outputFrames * overlap.lanes() >= kLeastNumbersForPlanes) {
      synthesizeThroughPlanes(spectra, overlap);
    } else {
      synthesize(spectra, overlap);
    }
  }

 private:
  void synthesizeThroughPlanes(const void* spectra, const Overlap& overlap) {
    // Slices start on multiples of four frames in every plane, so that the kernel can store quads.
    Overlap planar = overlap;
    const std::int64_t skipped = overlap.outputStart & 3;
    const std::int64_t pitch = (skipped + overlap.outputFrames + 3) / 4 * 4;
    planar.output.frameStride = overlap.parts;
    planar.output.channelStride = pitch * overlap.parts;
    planes_.reserve(pitch * overlap.lanes() * sizeof(float));
    planar.output.data = planes_.data() + skipped * overlap.parts * sizeof(float);
    synthesize(spectra, planar);
    transposeSamples(
        queue_, {planar.output.data, pitch, overlap.output.data, overlap.channels, overlap.channels,
                 overlap.outputFrames, SampleType::F32, overlap.parts == 2});
  }

  void synthesize(const void* spectra, const Overlap& overlap) {
    launch(queue_, "run an inverse STFT", kernels::istft::launchFusedIstft,
           kernels::istft::FusedIstft{overlap, static_cast<const float*>(spectra), shift_,
                                      window_.as<float>(), twiddles_.as<float>(), queue_.tally()});
  }

  Queue& queue_;
  std::size_t frameBytes_;
  bool shift_;
  DeviceMemory window_;
  DeviceMemory twiddles_;
  DeviceMemory alignedSpectra_;
  DeviceMemory planes_;
};

}  // namespace

std::unique_ptr<Synthesis> makeFusedSynthesis(Queue& queue, const SynthesisSpec& spec) {
  const SpectrumFormat& spectrum = spec.input.spectrum;
  const auto plan = kernels::istft::fusedIstftPlan(spectrum.fftSize * partsOf(spectrum));
  if (plan && spec.input.type == SampleType::F32 && (spec.onesided || spectrum.iqSignal) &&
      spec.lag == 0 && spectrum.fftSize <= spectrum.hop * kMostOverlappingSlices) {
    return std::make_unique<FusedSynthesis>(queue, spec, *plan);
  }
  return nullptr;
}

}  // namespace cudadsp::cuda
