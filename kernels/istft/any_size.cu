// The inverse transform is the forward one between two conjugations: of the bins as they are read,
// and of the samples by their window.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/istft/tile_spectra.cuh"
#include "kernels/istft/tile_sums.cuh"

namespace cudadsp::kernels::istft {
namespace {

template <class Fft>
__global__ __launch_bounds__(Fft::kMostThreads, 1) void synthesizeAnySize(
    const CUDADSP_IN_PLACE AnySizeIstft job, const CUDADSP_IN_PLACE AnySizeLayout layout) {
  const Stretches& stretches = layout.stretches;
  const auto slices = static_cast<int>(job.overlap.slices);
  const int firstChannel = static_cast<int>(blockIdx.x % layout.abreast) * job.group;
  const int first = static_cast<int>(blockIdx.x / layout.abreast) * stretches.slices;
  const int begin = std::max(first - stretches.repeated, 0);
  const int end = std::min(first + stretches.slices, slices);

  TileSums sums(job, layout, firstChannel, begin, first);
#pragma unroll 1
  for (int start = begin; start < end; start += layout.tileSlices) {
    const int tileEnd = std::min(start + layout.tileSlices, end);
    const TileSpectra spectra(job, layout, firstChannel, start, tileEnd);
    if (start > begin) __syncthreads();
    const bool stages = layout.reader == BinReader::Wrapped;
    float checksum = stages ? stageSpectra(job, layout, firstChannel, start, tileEnd) : 0;
    checksum += Fft::firstPass(job.plan, spectra.rows(), spectra);
    if (!std::isfinite(checksum + spectra.ignored())) {
      countNonFiniteBins(job, layout, firstChannel, start, tileEnd, first);
    }
    Fft::laterPasses(job.plan, reinterpret_cast<const fft::ButterflyEntry*>(job.twiddles), sums);
    // Any earlier, and all blocks' spectra together would not fit into the cache.
    spectra.prefetch(stretches.repeated > 0 ? end : slices);
    sums.add(start, tileEnd);
  }
  sums.finish(end);
}

int tileQuads(const fft::MixedPlan& plan, const SliceShape& shape) {
  return std::max(2 * plan.tilePoints(), plan.rows / shape.group * shape.pitch()) / 4 + 2;
}

int sharedBytesFor(const fft::MixedPlan& plan, const SliceShape& shape) {
  return (tileQuads(plan, shape) + shape.keptQuads()) * static_cast<int>(sizeof(float4));
}

// Dense numbers form quads wherever they begin. A part of each frame has to be whole quads.
bool takesQuads(const Overlap& overlap, const SliceShape& shape) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(overlap.output.data) % sizeof(float4) == 0;
  return overlap.frameStep() == shape.lanes() ||
         (aligned && shape.lanes() % 4 == 0 && overlap.frameStep() % 4 == 0);
}

}  // namespace

fft::MixedTask anySizeIstftTask(const Stream& stream, const SliceShape& shape) {
  return {
      .size = shape.points(),
      .use = fft::BinUse::Overlaps,
      .rowMultiple = shape.group,
      .mostSharedBytes = stream.sharedBytesPerBlock,
      .sharedBytes = [shape](const fft::MixedPlan& plan) { return sharedBytesFor(plan, shape); }};
}

fft::BinPlaces anySizeIstftPlaces(const SliceShape& shape) {
  const bool inPairs = shape.parts == 2 || (shape.pairsSamples() && shape.group == 1);
  const int numbers = inPairs && shape.pitch() % 2 == 0 ? 2 : 1;
  return {.of =
              [shape](int row, int index) {
                return row / shape.group * shape.pitch() + row % shape.group * shape.parts +
                       index * shape.pointNumbers();
              },
          .itemBytes = numbers * static_cast<int>(sizeof(float)),
          .placesInItem = numbers};
}

std::vector<float> anySizeIstftWindow(const fft::MixedPlan& plan, const SliceShape& shape,
                                      const std::vector<double>& gains, bool shift) {
  std::vector<float> numbers;
  for (int point = 0; point < plan.size; ++point) {
    const int first = shape.pairsSamples() ? 2 * point : point;
    // Alternating signs undo a shift by half of an even size.
    const double sign = shift && shape.size % 2 == 0 && point % 2 == 1 ? -1 : 1;
    numbers.push_back(static_cast<float>(sign * gains[first]));
    numbers.push_back(static_cast<float>(-sign * gains[first + (shape.pairsSamples() ? 1 : 0)]));
  }
  return fft::inQuads(numbers, plan.last.radix, 2);
}

// -i W(2 points)^column
std::vector<float> anySizeIstftSplitTwiddles(const fft::MixedPlan& plan) {
  std::vector<float> twiddles;
  for (int column = 0; column < plan.columns.value(); ++column) {
    const double angle = std::numbers::pi * column / plan.size;
    twiddles.push_back(static_cast<float>(-std::sin(angle)));
    twiddles.push_back(static_cast<float>(-std::cos(angle)));
  }
  return twiddles;
}

cudaError_t launchAnySizeIstft(const Stream& stream, const AnySizeIstft& job) {
  constexpr int kLineBins = 128 / sizeof(float2);
  const Overlap& overlap = job.overlap;
  const fft::MixedPlan& plan = job.plan;
  const SliceShape shape{overlap.size, overlap.hop, overlap.parts, job.group};
  const bool iq = shape.parts == 2;
  const int bins = iq ? shape.size : shape.size / 2 + 1;
  const int turn = iq && job.shift && shape.size % 2 != 0 ? shape.size / 2 : 0;
  const BinReader unpaired = iq && turn == 0 ? BinReader::InOrder : BinReader::Wrapped;
  const int sharedBytes = sharedBytesFor(plan, shape);
  const std::int64_t wave = std::int64_t{stream.multiprocessors} *
                            residentBlocks(plan, sharedBytes, stream.sharedBytesPerBlock);
  Stretches stretches =
      stretchesFor(overlap, plan.rows / job.group, overlap.channels / job.group, wave);
  if (stretches.repeated == 0) stretches.ahead /= 2;
  const auto sliceAt = [&](std::int64_t position) {
    return static_cast<int>(std::clamp<std::int64_t>(position / overlap.hop, 0, overlap.slices));
  };
  const AnySizeLayout layout{
      .shape = shape,
      .stretches = stretches,
      .reader = shape.pairsSamples() ? BinReader::Paired : unpaired,
      .bins = bins,
      .turn = turn,
      .mirrorStep = -plan.columns.value(),
      .wrapBins = job.sliceStride - job.group * job.channelStride,
      .aheadBins = stretches.ahead * job.sliceStride,
      .firstPlainSlice = sliceAt(std::max(overlap.edgeEnd, overlap.outputStart) + overlap.hop - 1),
      .endPlainSlice =
          takesQuads(overlap, shape) ? sliceAt(overlap.outputStart + overlap.outputFrames) : 0,
      .abreast = static_cast<unsigned>(overlap.channels / job.group),
      .tileSlices = plan.rows / job.group,
      .binStep = plan.binStep * shape.pointNumbers(),
      .toSecond = iq ? 1 : (shape.pairsSamples() ? job.group : 0),
      .keptOffset = tileQuads(plan, shape),
      .keptQuads = shape.keptQuads(),
      .numbers = shape.numbers(),
      .pitch = shape.pitch(),
      .hopNumbers = Divisor(shape.hopNumbers()),
      .lanes = Divisor(shape.lanes()),
      .group = Divisor(job.group),
      .rowLines = Divisor((bins + kLineBins - 1) / kLineBins)};
  const Grid grid{layout.stretches.blocks, static_cast<unsigned>(plan.threads),
                  static_cast<std::size_t>(sharedBytes)};
  return fft::withBudget<false>(plan, [&]<class Fft>(Fft) {
    return launch(synthesizeAnySize<Fft>, grid, stream, job, layout);
  });
}

}  // namespace cudadsp::kernels::istft
