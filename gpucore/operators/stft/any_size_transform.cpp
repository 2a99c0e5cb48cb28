#include <algorithm>
#include <cmath>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/stft/fused_transform.h"
#include "gpucore/runtime/cuda/launch.h"
#include "kernels/stft/any_size.h"

namespace cudadsp::cuda {
namespace {

using namespace kernels::stft;
using namespace kernels::fft;

std::int64_t rowsInWave(const kernels::Stream& stream, const AnySizeStftJob& job,
                        const MixedPlan& plan) {
  const int sharedBytes = anySizeStftTask(stream, job).sharedBytes(plan);
  return std::int64_t{stream.multiprocessors} * plan.rows *
         residentBlocks(plan, sharedBytes, stream.sharedBytesPerBlock);
}

class AnySizeTransform final : public FusedTransform {
 public:
  AnySizeTransform(Queue& queue, const SliceTransformSpec& spec, const AnySizeStftJob& job,
                   const MixedPlan& plan)
      : FusedTransform(queue, spec, melListsOf(plan), job.channels < spec.channels && !spec.planar,
                       mostAnySizeRows(spec.channels),
                       {job.bundles ? rowsInWave(streamOf(queue), job, plan) : 0, 1}),
        plan_(plan),
        window_(queue, windowOver(spec, 1)),
        levelWindow_(queue),
        butterflies_(queue) {
    BinPlaces places = anySizeStftPlaces(plan, job);
    places.turn = spec.shift ? plan.size / 2 : 0;
    butterflies_.assign(butterflyTable(plan, places));
    if (isFloat(spec.type)) return;
    levelWindow_.assign(windowOver(spec, std::ldexp(1.0, 8 * sampleBytes(spec.type) - 1)));
  }

 private:
  [[nodiscard]] std::vector<float> windowOver(const SliceTransformSpec& spec, double scale) const {
    std::vector<float> window;
    window.reserve(spec.window.size());
    for (const double value : spec.window) window.push_back(static_cast<float>(value / scale));
    return inQuads(window, plan_.first.radix, 1);
  }

  [[nodiscard]] bool storesPairs() const override { return plan_.direct; }

  void launch(FusedStft stft) override {
    stft.window = window_.as<float>();
    stft.twiddles = butterflies_.as<float>();
    const float* levelWindow = isFloat(stft.source.type) ? stft.window : levelWindow_.as<float>();
    cuda::launch(queue(), "transform frames", launchAnySizeStft,
                 AnySizeStft{stft, plan_, levelWindow});
  }

  MixedPlan plan_;
  DeviceMemory window_;
  DeviceMemory levelWindow_;
  DeviceMemory butterflies_;
};

}  // namespace

std::unique_ptr<SliceTransform> makeAnySizeTransform(Queue& queue, const SliceTransformSpec& spec) {
  if (spec.zerosAfter > 0 || spec.steps.energy || spec.steps.emphasis != Emphasis::None) {
    return nullptr;
  }
  const kernels::Stream& stream = streamOf(queue);
  AnySizeStftJob job{.size = spec.size(),
                     .iq = spec.iq,
                     .channels = spec.planar ? 1 : spec.channels,
                     .type = spec.type,
                     .form = spec.readout.form,
                     .bands = static_cast<int>(spec.bands.size()),
                     .bundles = spec.averaged && spec.bands.empty(),
                     .detrends = spec.steps.detrend};
  std::optional<RatedPlan> rated = bestPlan(anySizeStftTask(stream, job));
  if (!rated && job.bundles) {
    job.bundles = false;
    rated = bestPlan(anySizeStftTask(stream, job));
  }
  if (!rated) return nullptr;
  if (job.channels > 1 && spec.hop <= spec.size()) {
    AnySizeStftJob planarJob = job;
    planarJob.channels = 1;
    const auto planar = bestPlan(anySizeStftTask(stream, planarJob));
    const int hopBytes = spec.hop * (spec.iq ? 2 : 1) * sampleBytes(spec.type);
    if (planar && planar->cycles + transpositionCycles(hopBytes) < rated->cycles) {
      return std::make_unique<AnySizeTransform>(queue, spec, planarJob, planar->plan);
    }
  }
  return std::make_unique<AnySizeTransform>(queue, spec, job, rated->plan);
}

}  // namespace cudadsp::cuda
