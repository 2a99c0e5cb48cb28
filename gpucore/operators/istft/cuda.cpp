#include "gpucore/operators/fft/array_fft.h"
#include "gpucore/operators/istft/synthesis.h"
#include "gpucore/operators/operator.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/cuda/launch.h"
#include "kernels/istft/any_size.h"

namespace cudadsp::cuda {
namespace {

using namespace kernels::istft;
using namespace kernels::fft;

// The fused kernel adds in 32 bits, and each of its blocks repeats the slices of one overlap.
constexpr int kMostOverlappingSlices = 64;
// Under this count, one launch is quicker than writing planes and then interleaving them.
constexpr std::int64_t kLeastNumbersForPlanes = 1 << 18;

int partsOf(const SpectrumFormat& spectrum) { return spectrum.iqSignal ? 2 : 1; }

// For each sample of a slice, with the transform's scale.
std::vector<double> gainsOf(const SynthesisSpec& spec) {
  const SpectrumFormat& spectrum = spec.input.spectrum;
  std::vector<double> gains = spec.window;
  gains.resize(spectrum.fftSize, 1);
  const double scale = normScale(spectrum.norm, true, spectrum.fftSize);
  for (double& gain : gains) gain *= scale;
  return gains;
}

class FusedSynthesis : public Synthesis {
 public:
  // A block that writes one channel among many fills a small part of each sector of memory. With
  // `wantsPlanes`, large calls write planes and then interleave them.
  FusedSynthesis(Queue& queue, const SynthesisSpec& spec, bool wantsPlanes)
      : queue_(queue),
        format_(spec.input),
        shift_(spec.input.spectrum.shift),
        wantsPlanes_(wantsPlanes),
        alignedSpectra_(queue),
        planes_(queue) {}

  void run(const void* spectra, const Overlap& overlap) final {
    runOnView(viewOf(spectra, format_.type, format_), overlap);
  }

  void runOnView(const SampleView& given, const Overlap& overlap) final {
    SampleView spectra = given;
    if (reinterpret_cast<std::uintptr_t>(given.data) % (2 * sizeof(float)) != 0 ||
        given.frameStride % 2 != 0 || given.channelStride % 2 != 0) {
      alignedSpectra_.reserve(overlap.slices * format_.frameBytes());
      spectra = viewOf(alignedSpectra_.data(), format_.type, format_);
      copyFrames(queue_, given, spectra, format_, overlap.slices);
    }
    const bool dense = overlap.output.isTimeMajor() && overlap.frameStep() == overlap.lanes();
    if (wantsPlanes_ && dense && overlap.outputFrames * overlap.lanes() >= kLeastNumbersForPlanes) {
      synthesizeThroughPlanes(spectra, overlap);
    } else {
      synthesize(spectra, overlap);
    }
  }

 private:
  virtual void launch(Queue& queue, FusedIstft job) = 0;

  void synthesizeThroughPlanes(const SampleView& spectra, const Overlap& overlap) {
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

  void synthesize(const SampleView& spectra, const Overlap& overlap) {
    launch(queue_, {.overlap = overlap,
                    .spectra = reinterpret_cast<const float*>(spectra.data),
                    .shift = shift_,
                    .tally = queue_.tally(),
                    .sliceStride = spectra.frameStride / 2,
                    .channelStride = spectra.channelStride / 2});
  }

  Queue& queue_;
  StreamFormat format_;  // of the spectra
  bool shift_;
  bool wantsPlanes_;
  DeviceMemory alignedSpectra_;
  DeviceMemory planes_;
};

class FixedSizeSynthesis final : public FusedSynthesis {
 public:
  FixedSizeSynthesis(Queue& queue, const SynthesisSpec& spec, const Plan& plan)
      : FusedSynthesis(queue, spec, spec.input.channels >= 4),
        window_(queue),
        twiddles_(queue, stockhamTwiddles(plan)) {
    std::vector<float> window;
    for (const double gain : gainsOf(spec)) {
      window.insert(window.end(), partsOf(spec.input.spectrum), static_cast<float>(gain));
    }
    window_.assign(window);
  }

  [[nodiscard]] bool takesAnyLayout() const override { return true; }

 private:
  void launch(Queue& queue, FusedIstft job) override {
    job.window = window_.as<float>();
    job.twiddles = twiddles_.as<float>();
    cuda::launch(queue, "run an inverse STFT", launchFusedIstft, job);
  }

  DeviceMemory window_;
  DeviceMemory twiddles_;
};

struct TilePlan {
  SliceShape shape;
  RatedPlan rated;
};

class AnySizeSynthesis final : public FusedSynthesis {
 public:
  AnySizeSynthesis(Queue& queue, const SynthesisSpec& spec, const TilePlan& tile)
      : FusedSynthesis(queue, spec, tile.shape.group == 1 && spec.input.channels > 1),
        plan_(tile.rated.plan),
        group_(tile.shape.group),
        window_(queue,
                anySizeIstftWindow(plan_, tile.shape, gainsOf(spec), spec.input.spectrum.shift)),
        butterflies_(queue, butterflyTable(plan_, anySizeIstftPlaces(tile.shape))),
        splitTwiddles_(queue, anySizeIstftSplitTwiddles(plan_)) {}

 private:
  void launch(Queue& queue, FusedIstft job) override {
    job.window = window_.as<float>();
    job.twiddles = butterflies_.as<float>();
    cuda::launch(queue, "run an inverse STFT", launchAnySizeIstft,
                 AnySizeIstft{job, plan_, group_, splitTwiddles_.as<float>()});
  }

  MixedPlan plan_;
  int group_;
  DeviceMemory window_;
  DeviceMemory butterflies_;
  DeviceMemory splitTwiddles_;
};

// A tile takes all channels, or a group that fills whole quads, or one channel of the planes.
std::optional<TilePlan> planTile(const kernels::Stream& stream, const StreamFormat& input) {
  constexpr int kLargestGroup = 32;
  const SpectrumFormat& spectrum = input.spectrum;
  std::optional<TilePlan> best;
  for (int group = 1; group <= std::min(input.channels, kLargestGroup); ++group) {
    const SliceShape shape{spectrum.fftSize, spectrum.hop, partsOf(spectrum), group};
    const bool all = group == input.channels;
    const bool fillsQuads = input.channels % group == 0 && shape.lanes() % 4 == 0;
    if (shape.hopNumbers() < 4 || !(all || fillsQuads || group == 1)) continue;
    std::optional<RatedPlan> rated = bestPlan(anySizeIstftTask(stream, shape));
    if (!rated) continue;
    const int hopBytes = spectrum.hop * shape.parts * static_cast<int>(sizeof(float));
    if (!all && shape.lanes() % 8 != 0)
      rated->cycles += transpositionCycles(hopBytes) * (group == 1 ? 1 : 0.5);
    if (!best || rated->cycles < best->rated.cycles) best = {shape, *rated};
  }
  return best;
}

}  // namespace

std::unique_ptr<Synthesis> makeFusedSynthesis(Queue& queue, const SynthesisSpec& spec) {
  const SpectrumFormat& spectrum = spec.input.spectrum;
  if (spec.input.type != SampleType::F32 || !(spec.onesided || spectrum.iqSignal) ||
      spec.lag != 0 || spectrum.fftSize > std::int64_t{spectrum.hop} * kMostOverlappingSlices) {
    return nullptr;
  }
  const auto plan = fusedIstftPlan(spectrum.fftSize * partsOf(spectrum));
  if (plan) return std::make_unique<FixedSizeSynthesis>(queue, spec, *plan);
  const auto tile = planTile(streamOf(queue), spec.input);
  return tile ? std::make_unique<AnySizeSynthesis>(queue, spec, *tile) : nullptr;
}

}  // namespace cudadsp::cuda
