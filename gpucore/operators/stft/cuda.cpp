#include <algorithm>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/stft/slice_transform.h"
#include "gpucore/runtime/cuda/launch.h"
#include "kernels/stft/fused.h"

namespace cudadsp::cuda {
namespace {

using namespace kernels::stft;

// Planes are made for this many numbers at a time.
constexpr std::int64_t kFewestPlaneNumbers = 1 << 18;
constexpr std::int64_t kMostPlaneNumbers = 1 << 26;

std::vector<float> fusedWindow(const SliceTransformSpec& spec) {
  std::vector<float> window;
  for (int i = 0; i < spec.size(); ++i) {
    // Alternating signs move the spectrum by half its length, which is even for every kernel.
    const double sign = spec.shift && i % 2 == 1 ? -1 : 1;
    window.push_back(static_cast<float>(spec.window[i] * (spec.iq ? sign : 0.5)));
  }
  return window;
}

struct MelTables {
  std::vector<MelStep> steps;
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
        tables.steps.resize(tables.steps.size() + kMelStepsAtOnce * lists);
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

FusedStftJob jobFor(const SliceTransformSpec& spec) {
  return {spec.size(),     spec.iq,
          spec.channels,   static_cast<int>(spec.bands.size()),
          spec.hasSteps(), spec.steps.spanSize == spec.sliceSize() ? spec.sliceSize() : 0};
}

class FusedTransform final : public SliceTransform {
 public:
  FusedTransform(Queue& queue, const SliceTransformSpec& spec, const FusedStftShape& shape)
      : queue_(queue),
        job_(jobFor(spec)),
        rowNumbers_(spec.rowBytes() / realBytes(spec.precision)),
        tileRows_(shape.tileRows),
        window_(queue, fusedWindow(spec)),
        twiddles_(queue, kernels::fft::stockhamTwiddles(shape.plan)),
        melSteps_(queue),
        melWeights_(queue),
        cepstrum_(queue),
        planes_(queue),
        clipExtents_(queue),
        stft_{.window = window_.as<float>(),
              .twiddles = twiddles_.as<float>(),
              .edgeGain = static_cast<float>(spec.edgeGain),
              .readout = spec.readout.as<float>(),
              .steps = spec.steps.as<float>()} {
    if (spec.bands.empty()) return;
    const MelTables tables = scheduleBands(spec.bands, shape.melLists);
    melSteps_.assign(tables.steps);
    melWeights_.assign(tables.weights);
    stft_.mel = {job_.bands, static_cast<int>(tables.steps.size()), melSteps_.as<MelStep>(),
                 melWeights_.as<float>()};
    if (spec.cepstrum.empty()) return;
    cepstrum_ = uploadAs(queue, spec.cepstrum, Precision::Single);
    stft_.cepstrum = {spec.coefficients(), cepstrum_.as<float>()};
  }

  void run(const FramerStep& step, void* output) override {
    const std::int64_t channels = step.slices.signal.channels;
    const bool planar = gainsByPlanes(step.slices);
    const std::int64_t rows = planar ? kMostPlaneNumbers / step.slices.hop : kMostFusedRows;
    forEachPart(step, std::max<std::int64_t>(rows / channels, 1),
                [&](const FramerStep& part, std::int64_t first) {
                  stft_.source = planar ? planesOf(part.slices) : inPlace(part.slices);
                  runPart(part, static_cast<float*>(output) + first * channels * rowNumbers_);
                });
  }

  void runClips(Queue& queue, const ClipBatch& batch, void* output) override {
    if (batch.first.count > kMostFusedRows) return SliceTransform::runClips(queue, batch, output);
    const ClipExtent* extents = batch.extents.empty() ? nullptr : uploadExtents(batch);
    FusedStft stft = stft_;
    stft.carry = {};
    for (int first = 0; first < batch.count; first += kMostFusedClips) {
      stft.slices = batch.first;
      stft.slices.signal.fresh.data += first * batch.inputPitch;
      stft.source = inPlace(stft.slices);
      stft.output = static_cast<float*>(output) + first * batch.first.count * rowNumbers_;
      stft.clips = {static_cast<unsigned>(std::min(batch.count - first, kMostFusedClips)),
                    static_cast<unsigned>(rowNumbers_), batch.inputPitch,
                    extents != nullptr ? extents + first : nullptr};
      launch(queue_, "transform clips", launchFusedStft, job_, stft);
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

  // A tile of few rows takes only a part of each sector from many interleaved channels, and takes
  // it again for every slice that overlaps.
  [[nodiscard]] bool gainsByPlanes(const Slices& slices) const {
    constexpr int kSectorFloats = 8;
    const SignalView& signal = slices.signal;
    const bool real16 = signal.fresh.type == SampleType::S16 && !signal.fresh.complex;
    return (signal.fresh.type == SampleType::F32 || real16) && slices.hop <= slices.size &&
           tileRows_ * signal.parts() < kSectorFloats && signal.lanes() >= kSectorFloats &&
           slices.rows() * slices.hop >= kFewestPlaneNumbers;
  }

  static FreshRows inPlace(const Slices& slices) {
    const SignalView& signal = slices.signal;
    return {signal.fresh, (slices.start - signal.freshStart) * signal.lanes()};
  }

  // Sorts the fresh samples of `slices` by channel.
  FreshRows planesOf(const Slices& slices) {
    constexpr int kAlignment = 64;
    const SignalView& signal = slices.signal;
    const std::int64_t first = std::max(slices.start, signal.freshStart);
    const std::int64_t frames =
        std::min(slices.startOf(slices.count - 1) + job_.size, signal.end) - first;
    if (frames < job_.size) return inPlace(slices);
    const std::int64_t pitch = (frames + kAlignment - 1) / kAlignment * kAlignment;
    const SampleView source = signal.fresh.from(first - signal.freshStart);
    planes_.reserve(pitch * signal.lanes() * sampleBytes(source.type));
    transposeSamples(queue_, {source.data, signal.channels, planes_.data(), pitch, frames,
                              signal.channels, source.type, source.complex});
    return {{planes_.data(), signal.parts(), pitch * signal.parts(), source.type, source.complex},
            (slices.start - first) * signal.parts()};
  }

  void runPart(const FramerStep& part, float* output) {
    stft_.slices = part.slices;
    stft_.carry = part.carry;
    stft_.output = output;
    if (part.slices.count == 0 || part.carry.items() > kMostFusedCarry) {
      carrySamples(queue_, part.carry);
      stft_.carry.start = stft_.carry.signal.end;
    }
    if (part.slices.count > 0) launch(queue_, "transform frames", launchFusedStft, job_, stft_);
  }

  Queue& queue_;
  FusedStftJob job_;
  std::int64_t rowNumbers_;
  int tileRows_;
  DeviceMemory window_;
  DeviceMemory twiddles_;
  DeviceMemory melSteps_;
  DeviceMemory melWeights_;
  DeviceMemory cepstrum_;
  DeviceMemory planes_;
  DeviceMemory clipExtents_;
  FusedStft stft_;
};

}  // namespace

std::unique_ptr<SliceTransform> makeFusedTransform(Queue& queue, const SliceTransformSpec& spec) {
  if (spec.precision != Precision::Single) return nullptr;
  const auto shape = fusedStftShape(streamOf(queue), jobFor(spec));
  if (!shape) return nullptr;
  return std::make_unique<FusedTransform>(queue, spec, *shape);
}

}  // namespace cudadsp::cuda
