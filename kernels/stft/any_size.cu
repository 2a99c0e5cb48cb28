#include <algorithm>

#include "kernels/stft/any_size_tile.cuh"
#include "kernels/stft/tile.cuh"

namespace cudadsp::kernels::stft {
namespace {

struct SharedRegions {
  int sumsOffset;
  int meansOffset;
  int end;
};

SharedRegions regionsFor(const fft::MixedPlan& plan, int bands, bool bundles, bool detrends) {
  constexpr int kQuadBytes = sizeof(float4);
  // A packed tile may begin three floats in.
  const int points = (plan.tilePoints() / 2 + 2) * kQuadBytes;
  const int mel = bands == 0 ? 0 : plan.rows * (quadPitch(plan.bins()) + quadPitch(bands)) / 4;
  const int sums = bundles ? (plan.last.radix + 3) / 4 * plan.last.butterflies : 0;
  const int means = points + sums * kQuadBytes;
  const int columnSums = detrends ? plan.first.butterflies * (plan.real ? 1 : 2) : 0;
  return {points, means,
          std::max(means + columnSums * static_cast<int>(sizeof(double)), mel * kQuadBytes)};
}

bool hasReader(const FreshRows& source) {
  using enum SampleType;
  const SampleType type = source.type;
  const bool usual = source.complex ? type == S8 || type == RtlU8 : type == S24 || type == S32;
  const std::uintptr_t alignment = source.complex ? 2 * sampleBytes(type) : 1;
  return (type == F32 || type == S16 || usual) &&
         reinterpret_cast<std::uintptr_t>(source.data) % alignment == 0;
}

// A bundle looks one slice ahead, and a single slice half a wave of blocks. From much further
// ahead, their traffic would push the input out of the cache.
void planPrefetch(const Stream& stream, const AnySizeStft& stft, int sharedBytes,
                  AnySizeLayout& layout) {
  constexpr std::int64_t kMostBytes = 4 << 20;
  constexpr int kLineBytes = 128;
  const Slices& slices = stft.slices;
  const FreshRows& source = stft.source;
  const int channels = slices.signal.channels;
  const int numberBytes = sampleBytes(source.type);
  const int sampleSize = source.lanesPerChannel() * numberBytes;
  const int newFrames = std::min(slices.hop, slices.size);
  const int blocks = residentBlocks(stft.plan, sharedBytes, stream.sharedBytesPerBlock);
  const std::int64_t rows =
      std::min(std::int64_t{stream.multiprocessors} * std::max(blocks, 2) / 2 * stft.plan.rows,
               kMostBytes / (newFrames * sampleSize));
  const std::int64_t ahead = stft.bundleFrames > 1 ? 1 : std::max<std::int64_t>(rows / channels, 1);
  layout.prefetchLines = Divisor((newFrames * sampleSize + kLineBytes - 1) / kLineBytes);
  layout.prefetchOffset = (ahead * slices.hop + slices.size - newFrames) * layout.frameBytes;
  layout.prefetchChannelBytes = source.isTimeMajor() ? (newFrames - 1) * sampleSize : 0;
  const std::int64_t frames =
      std::min(slices.startOf(slices.count - 1) + slices.size, slices.signal.end) - slices.start;
  const std::int64_t lastSample =
      source.firstSlice + (frames - 1) * source.step() + (channels - 1) * source.channelStride;
  layout.prefetchEnd = source.data + lastSample * numberBytes;
}

}  // namespace

fft::MixedTask anySizeStftTask(const Stream& stream, const AnySizeStftJob& job) {
  using enum fft::BinUse;
  const fft::BinUse stores = job.form == BinForm::Complex ? Complex : Levels;
  return {.size = job.size,
          .real = !job.iq,
          .use = job.bands > 0 ? Bands : (job.bundles ? Sums : stores),
          .channels = job.channels,
          .sampleBytes = (job.iq ? 2 : 1) * sampleBytes(job.type),
          .mostSharedBytes = stream.sharedBytesPerBlock,
          .sharedBytes = [job](const fft::MixedPlan& plan) {
            return regionsFor(plan, job.bands, job.bundles, job.detrends).end;
          }};
}

fft::BinPlaces anySizeStftPlaces(const fft::MixedPlan& plan, const AnySizeStftJob& job) {
  const int pitch = job.bands > 0 ? quadPitch(plan.bins()) : plan.bins();
  return {[pitch](int row, int index) { return row * pitch + index; },
          job.form == BinForm::Complex ? 8 : 4};
}

cudaError_t launchAnySizeStft(const Stream& stream, const AnySizeStft& stft) {
  const fft::MixedPlan& plan = stft.plan;
  const SharedRegions regions =
      regionsFor(plan, stft.mel.bands, stft.bundleFrames > 1, stft.steps.detrend);
  const Slices& slices = stft.slices;
  const SignalView& signal = slices.signal;
  const FreshRows& source = stft.source;
  const auto bundles = static_cast<int>((slices.count - 1) / stft.bundleFrames + 1);
  const auto slicesBefore = [&](std::int64_t position) {
    return static_cast<int>(slices.rowsStartingBefore(position) / signal.channels);
  };
  const BinForm form = stft.mel.bands > 0 ? BinForm::Power : stft.readout.form;
  const std::int64_t numberBytes = sampleBytes(source.type);
  const std::int64_t hopBytes = slices.hop * source.frameStride * numberBytes;
  const std::int64_t channelBytes = source.channelStride * numberBytes;
  AnySizeLayout layout{
      .channels = Divisor(signal.channels),
      .rows = bundles * signal.channels,
      .tiles = (bundles * signal.channels - 1) / plan.rows + 1,
      .lastBundleFrames = static_cast<int>((slices.count - 1) % stft.bundleFrames + 1),
      .firstFreshSlice = slicesBefore(signal.freshStart),
      .endFreshSlice = slicesBefore(signal.end - plan.size + 1),
      .stagesAll = !hasReader(source) || stft.steps.detrend,
      .bulkStores = stream.bulkCopies,
      .form = form,
      .rowNumbers = (form == BinForm::Complex ? 2 : 1) * plan.bins(),
      .sumsOffset = regions.sumsOffset,
      .meansOffset = regions.meansOffset,
      .melLists = melListsOf(plan),
      .melLanes = Divisor(plan.rows),
      .quadsReciprocal = quadsReciprocalFor(stft.mel.bands),
      .firstSlice = source.data + source.firstSlice * numberBytes,
      .hopBytes = hopBytes,
      .channelBytes = channelBytes,
      .wrapBytes = stft.bundleFrames * hopBytes - signal.channels * channelBytes,
      .frameBytes = static_cast<unsigned>(source.frameStride * numberBytes),
      .lineSamples = plan.columns.value() * source.step() / source.lanesPerChannel()};
  planPrefetch(stream, stft, regions.end, layout);
  const auto carryBlocks =
      static_cast<unsigned>((stft.carry.items() + plan.threads - 1) / plan.threads);
  const Grid grid{static_cast<unsigned>(layout.tiles) + carryBlocks,
                  static_cast<unsigned>(plan.threads), static_cast<std::size_t>(regions.end)};
  return (plan.real ? launchAnySizeKernel<true> : launchAnySizeKernel<false>)(stream, grid, stft,
                                                                              layout);
}

}  // namespace cudadsp::kernels::stft
