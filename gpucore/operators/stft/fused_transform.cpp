#include "gpucore/operators/stft/fused_transform.h"

#include <algorithm>
#include <array>

#include "gpucore/operators/samples/samples.h"

namespace cudadsp::cuda {
namespace {

using namespace kernels::stft;

// Planes are made for this many numbers at a time.
constexpr std::int64_t kFewestPlaneNumbers = 1 << 18;
constexpr std::int64_t kMostPlaneNumbers = 1 << 26;
// Longer sums of floats could leave the accuracy bound.
constexpr int kMostBundleFrames = 64;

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

}  // namespace

FusedTransform::FusedTransform(Queue& queue, const SliceTransformSpec& spec, int melLists,
                               bool wantsPlanes, std::int64_t mostRows, Bundling bundling)
    : queue_(queue),
      size_(spec.size()),
      wantsPlanes_(wantsPlanes),
      mostRows_(mostRows),
      bundling_(bundling),
      rowBytes_(spec.rowBytes()),
      melSteps_(queue),
      melWeights_(queue),
      cepstrum_(queue),
      planes_(queue),
      aligned_(queue),
      stft_{.edgeGain = static_cast<float>(spec.edgeGain),
            .readout = spec.readout.as<float>(),
            .steps = spec.steps.as<float>()} {
  if (spec.bands.empty()) return;
  const MelTables tables = scheduleBands(spec.bands, melLists);
  melSteps_.assign(tables.steps);
  melWeights_.assign(tables.weights);
  stft_.mel = {spec.binsOrBands(), static_cast<int>(tables.steps.size()), melSteps_.as<MelStep>(),
               melWeights_.as<float>()};
  if (spec.cepstrum.empty()) return;
  cepstrum_ = uploadAs(queue, spec.cepstrum, Precision::Single);
  stft_.cepstrum = {spec.coefficients(), cepstrum_.as<float>()};
}

// Long bundles leave less to store and add up, and short ones fill the card more evenly.
int FusedTransform::bundleFramesFor(const Slices& slices, std::int64_t groupFrames) const {
  constexpr int kStoringInTurns = 1;
  const auto [inWave, atOnce] = bundling_;
  if (inWave == 0) return 1;
  const auto longest = std::min<std::int64_t>(kMostBundleFrames, slices.rows() / inWave);
  int best = 1;
  std::int64_t least = INT64_MAX;
  for (int frames = 1; frames <= longest; ++frames) {
    const int turns = (frames + atOnce - 1) / atOnce;
    const std::int64_t time = (slices.rows() / frames / inWave + 1) * (turns + kStoringInTurns);
    if (groupFrames % frames != 0 || time >= least) continue;
    least = time;
    best = frames;
  }
  return best;
}

void FusedTransform::runInBundles(const FramerStep& step, int bundleFrames, bool maximum,
                                  void* output) {
  stft_.bundleFrames = bundleFrames;
  stft_.maximum = maximum;
  const std::int64_t channels = step.slices.signal.channels;
  const std::int64_t rows =
      makesPlanes(step.slices)
          ? std::min(kMostPlaneNumbers / step.slices.hop / bundleFrames, mostRows_)
          : mostRows_;
  const auto runPart = [&](const FramerStep& part, std::int64_t first) {
    const FusedStft stft = prepare(
        part, static_cast<std::byte*>(output) + first / bundleFrames * channels * rowBytes_);
    if (part.slices.count > 0) launchAtAnyAlignment(stft);
  };
  forEachPart(step, std::max<std::int64_t>(rows / channels, 1) * bundleFrames, runPart);
}

void FusedTransform::launchAtAnyAlignment(FusedStft stft) {
  float* const output = stft.output;
  if (stft.readout.form != BinForm::Complex || !storesPairs() ||
      reinterpret_cast<std::uintptr_t>(output) % (2 * sizeof(float)) == 0) {
    return launch(stft);
  }
  aligned_.reserve(stft.slices.rows() * rowBytes_);
  stft.output = aligned_.as<float>();
  launch(stft);
  queue_.copy(output, stft.output, stft.slices.rows() * rowBytes_);
}

FusedStft FusedTransform::prepare(const FramerStep& step, void* output) {
  FusedStft stft = stft_;
  stft.slices = step.slices;
  stft.source = makesPlanes(step.slices) ? planesOf(step.slices) : inPlace(step.slices);
  stft.carry = step.carry;
  stft.output = static_cast<float*>(output);
  if (step.slices.count == 0 || step.carry.items() > kMostFusedCarry) {
    carrySamples(queue_, step.carry);
    stft.carry.start = stft.carry.signal.end;
  }
  return stft;
}

bool FusedTransform::makesPlanes(const Slices& slices) const {
  return wantsPlanes_ && slices.hop <= slices.size &&
         slices.rows() * slices.hop >= kFewestPlaneNumbers;
}

FreshRows FusedTransform::inPlace(const Slices& slices) {
  const SignalView& signal = slices.signal;
  return {signal.fresh, (slices.start - signal.freshStart) * signal.lanes()};
}

// Sorts the fresh samples of `slices` by channel.
FreshRows FusedTransform::planesOf(const Slices& slices) {
  constexpr int kAlignment = 64;
  const SignalView& signal = slices.signal;
  const std::int64_t first = std::max(slices.start, signal.freshStart);
  const std::int64_t frames =
      std::min(slices.startOf(slices.count - 1) + size_, signal.end) - first;
  if (frames < size_) return inPlace(slices);
  const std::int64_t pitch = (frames + kAlignment - 1) / kAlignment * kAlignment;
  const SampleView source = signal.fresh.from(first - signal.freshStart);
  planes_.reserve(pitch * signal.lanes() * sampleBytes(source.type));
  // A pair of integers moves as one of twice the width.
  const bool joined = source.complex && !isFloat(source.type);
  const SampleType wider = sampleBytes(source.type) == 1 ? SampleType::S16 : SampleType::S32;
  if (joined && reinterpret_cast<std::uintptr_t>(source.data) % sampleBytes(wider) != 0)
    return inPlace(slices);
  transposeSamples(queue_,
                   {source.data, signal.channels, planes_.data(), pitch, frames, signal.channels,
                    joined ? wider : source.type, source.complex && !joined});
  return {{planes_.data(), signal.parts(), pitch * signal.parts(), source.type, source.complex},
          (slices.start - first) * signal.parts()};
}

std::unique_ptr<SliceTransform> makeFusedTransform(Queue& queue, const SliceTransformSpec& spec) {
  using enum SampleType;
  if (spec.precision != Precision::Single) return nullptr;
  if (spec.planar) return makeAnySizeTransform(queue, spec);
  // A kernel for one size is the faster, but reads only the usual types quickly, and few sum.
  const bool usual =
      spec.type == F32 || (spec.iq ? spec.channels == 1 : spec.type == S16 || spec.type == S24);
  const bool sums = spec.averaged && spec.bands.empty() && !sumsInFixedSize(queue, spec);
  std::array makers{makeFixedSizeTransform, makeAnySizeTransform, makeLongTransform};
  if (!usual || sums) std::swap(makers[0], makers[1]);
  for (const auto make : makers) {
    if (auto transform = make(queue, spec)) return transform;
  }
  return nullptr;
}

}  // namespace cudadsp::cuda
