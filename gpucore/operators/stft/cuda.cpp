#include <algorithm>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/stft/frame_transform.h"
#include "gpucore/runtime/cuda/launch.h"
#include "kernels/stft/fused.h"
#include "kernels/stft/pass_kernels.h"

namespace cudadsp::cuda {
namespace {

using kernels::kMelStepBins;

// Planes are made for this many numbers at a time.
constexpr std::int64_t kFewestPlaneNumbers = 1 << 18;
constexpr std::int64_t kMostPlaneNumbers = 1 << 26;

std::vector<float> fusedWindow(const FrameTransformSpec& spec) {
  std::vector<float> window;
  for (int i = 0; i < spec.size(); ++i) {
    // Alternating signs move the spectrum by half its length, which is even for every kernel.
    const double sign = spec.shift && i % 2 == 1 ? -1 : 1;
    window.push_back(static_cast<float>(spec.window[i] * (spec.iq ? sign : 0.5)));
  }
  return window;
}

struct MelTables {
  std::vector<kernels::MelStep> steps;
  std::vector<float> weights;
};

// Deals the bands, from the widest, each to the list that is shortest so far.
MelTables scheduleBands(const std::vector<MelBand>& bands, std::size_t lists) {
  constexpr int kFloatBytes = sizeof(float);
  MelTables tables;
  std::vector<std::size_t> lengths(lists);
  for (int b = static_cast<int>(bands.size()) - 1; b >= 0; --b) {
    const MelBand& band = bands[b];
    const std::size_t list = std::ranges::min_element(lengths) - lengths.begin();
    const int end = band.firstBin + static_cast<int>(band.weights.size());
    int first = band.firstBin / kMelStepBins * kMelStepBins;
    do {
      const std::size_t index = lengths[list]++ * lists + list;
      if (index >= tables.steps.size()) {
        tables.steps.resize(tables.steps.size() + kernels::kMelStepsAtOnce * lists);
        tables.weights.resize(tables.steps.size() * kMelStepBins);
      }
      const int next = first + kMelStepBins;
      tables.steps[index] = {first * kFloatBytes, next >= end ? b * kFloatBytes : -1};
      for (int bin = std::max(first, band.firstBin); bin < std::min(next, end); ++bin) {
        tables.weights[index * kMelStepBins + bin - first] =
            static_cast<float>(band.weights[bin - band.firstBin]);
      }
      first = next;
    } while (first < end);
  }
  return tables;
}

class FusedTransform final : public FrameTransform {
 public:
  FusedTransform(Queue& queue, const FrameTransformSpec& spec, const kernels::FusedStftShape& shape)
      : queue_(queue),
        rowNumbers_(spec.rowBytes() / sampleBytes(spec.type)),
        tileRows_(shape.tileRows),
        window_(queue, fusedWindow(spec)),
        twiddles_(queue, kernels::stockhamTwiddles(shape.radices)),
        melSteps_(queue),
        melWeights_(queue),
        planes_(queue),
        stft_{.window = window_.as<float>(),
              .twiddles = twiddles_.as<float>(),
              .edgeGain = static_cast<float>(spec.edgeGain),
              .readout = spec.readout.as<float>()} {
    if (spec.bands.empty()) return;
    const MelTables tables = scheduleBands(spec.bands, shape.melLists);
    melSteps_.assign(tables.steps);
    melWeights_.assign(tables.weights);
    stft_.mel = {spec.columns(), static_cast<int>(tables.steps.size()),
                 melSteps_.as<kernels::MelStep>(), melWeights_.as<float>()};
  }

  void run(const FramerStep& step, void* output) override {
    const std::int64_t channels = step.frames.signal.channels;
    const bool planar = gainsByPlanes(step.frames);
    const std::int64_t rows =
        planar ? kMostPlaneNumbers / step.frames.hop : kernels::kMostFusedRows;
    forEachPart(step, std::max<std::int64_t>(rows / channels, 1),
                [&](const FramerStep& part, std::int64_t first) {
                  stft_.source = planar ? planesOf(part.frames) : inPlace(part.frames);
                  runPart(part, static_cast<float*>(output) + first * channels * rowNumbers_);
                });
  }

 private:
  // A tile of few rows takes only a part of each sector from many interleaved channels, and takes
  // it again for every frame that overlaps.
  [[nodiscard]] bool gainsByPlanes(const Frames& frames) const {
    constexpr int kSectorFloats = 8;
    const SignalView& signal = frames.signal;
    const bool real16 = signal.type == SampleType::S16 && signal.parts == 1;
    return (signal.type == SampleType::F32 || real16) && frames.hop <= frames.size &&
           tileRows_ * signal.parts < kSectorFloats && signal.numbersPerSample() >= kSectorFloats &&
           frames.rows() * frames.hop >= kFewestPlaneNumbers;
  }

  static kernels::FreshRows inPlace(const Frames& frames) {
    const SignalView& signal = frames.signal;
    return {signal.fresh, (frames.start - signal.freshStart) * signal.numbersPerSample(),
            signal.parts, signal.numbersPerSample()};
  }

  // Sorts the fresh samples of `frames` by channel.
  kernels::FreshRows planesOf(const Frames& frames) {
    constexpr int kAlignment = 64;
    const SignalView& signal = frames.signal;
    const std::int64_t first = std::max(frames.start, signal.freshStart);
    const std::int64_t samples =
        std::min(frames.startOf(frames.count - 1) + frames.size, signal.end) - first;
    if (samples < frames.size) return inPlace(frames);
    const std::int64_t pitch = (samples + kAlignment - 1) / kAlignment * kAlignment;
    const std::int64_t bytes = std::int64_t{signal.numbersPerSample()} * sampleBytes(signal.type);
    planes_.reserve(pitch * bytes);
    cudadsp::transposeSamples(
        queue_, {static_cast<const std::byte*>(signal.fresh) + (first - signal.freshStart) * bytes,
                 signal.channels, planes_.data(), pitch, samples, signal.channels, signal.type,
                 signal.parts == 2});
    return {planes_.data(), (frames.start - first) * signal.parts, pitch * signal.parts,
            signal.parts};
  }

  void runPart(const FramerStep& part, float* output) {
    stft_.frames = part.frames;
    stft_.carry = part.carry;
    stft_.output = output;
    if (part.frames.count == 0 || part.carry.items() > kernels::kMostFusedCarry) {
      cudadsp::carrySamples(queue_, part.carry);
      stft_.carry.start = stft_.carry.signal.end;
    }
    if (part.frames.count > 0) launch(queue_, "transform frames", kernels::launchFusedStft, stft_);
  }

  Queue& queue_;
  std::int64_t rowNumbers_;
  int tileRows_;
  DeviceMemory window_;
  DeviceMemory twiddles_;
  DeviceMemory melSteps_;
  DeviceMemory melWeights_;
  DeviceMemory planes_;
  kernels::FusedStft stft_;
};

}  // namespace

std::unique_ptr<FrameTransform> makeFusedTransform(Queue& queue, const FrameTransformSpec& spec) {
  if (spec.type != SampleType::F32) return nullptr;
  const auto shape = kernels::fusedStftShape(
      streamOf(queue), {spec.size(), spec.iq, spec.channels, static_cast<int>(spec.bands.size())});
  if (!shape) return nullptr;
  return std::make_unique<FusedTransform>(queue, spec, *shape);
}

void runPass(Queue& queue, const BinPass& pass) {
  launch(queue, "read out bins", kernels::launchBinPass, pass);
}

void runPass(Queue& queue, const AveragePass& pass) {
  launch(queue, "average frames", kernels::launchAveragePass, pass);
}

void runPass(Queue& queue, const LevelPass& pass) {
  launch(queue, "measure levels", kernels::launchLevelPass, pass);
}

}  // namespace cudadsp::cuda
