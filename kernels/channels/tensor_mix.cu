// The mix on the tensor cores. A block keeps the weights of a slice of the outputs in shared
// memory, and its warps stream frames past them.
//
// Frames of 385 channels begin anywhere within a vector. So a block takes only frames of one phase,
// such as every fourth, which all begin `skew` inputs after a vector does. Its weights are shifted
// by as much.
#include <algorithm>
#include <array>
#include <climits>
#include <numeric>

#include "kernels/channels/launches.h"
#include "kernels/channels/tensor_warp.cuh"
#include "kernels/common/async_copy.cuh"

namespace cudadsp::kernels::channels {
namespace {

constexpr int kThreads = 256;
constexpr int kFewestInputs = 12;
constexpr int kMostOutputs = 4096;
constexpr int kTileBytes = kTileFragments * sizeof(HalvesFragment);

constexpr int ceilOf(int count, int step) { return (count + step - 1) / step; }
constexpr int blocksPerMultiprocessor(int tiles) { return tiles <= 4 ? 2 : 1; }

// Mix::fragments are [skew][tile][round][step][lane].
struct Table {
  int tiles;
  int rounds;
  float unit;

  explicit Table(const Mix& mix)
      : tiles(ceilOf(mix.outputs, kTileOutputs)),
        rounds(ceilOf(mix.inputs + kVectorInputs - 1, kRoundInputs)),
        unit(std::ldexp(1.0F, std::ilogb(std::max(mix.largestWeight, 1e-30F)) - 13)) {}

  [[nodiscard]] __host__ __device__ int size() const {
    return kVectorInputs * tiles * rounds * kTileFragments;
  }
};

__global__ void makeFragments(const Mix mix, const Table table) {
  forEachItem(table.size(), [&](std::int64_t item) {
    const auto index = static_cast<int>(item);
    const int steps = table.rounds * kSteps;
    const int output = index / 32 / steps % table.tiles * kTileOutputs + index % 32 / 4;
    const int skew = index / 32 / steps / table.tiles;
    const int first = index / 32 % steps * kStepInputs + index % 4 * kVectorInputs - skew;
    const auto weight = [&](int input) {
      if (input < 0 || input >= mix.inputs || output >= mix.outputs) return 0.0F;
      return static_cast<const float*>(mix.weights)[input * mix.outputs + output] / table.unit;
    };
    HalvesFragment& fragment = static_cast<HalvesFragment*>(mix.fragments)[index];
    unroll<2>([&]<int I> {
      splitInHalves(weight(first + 2 * I), weight(first + 2 * I + 1), fragment.high[I],
                    fragment.low[I]);
    });
  });
}

struct Plan {
  Table table;
  int phases;
  int firstSkew;
  int slices = 0;

  [[nodiscard]] __host__ __device__ int skewOf(int phase, int inputs) const {
    return (firstSkew + phase * inputs) % kVectorInputs;
  }
  // The slices begin so much before output 0, so that an odd count is stored in aligned pairs too.
  [[nodiscard]] __host__ __device__ int leadOf(int phase, int outputs) const {
    return phase * outputs % 2;
  }
};

// As [round][tile][step][lane].
template <int Tiles>
CUDADSP_DEVICE void loadSlice(const Mix& mix, const Table& table, int skew, int firstOutput,
                              int rounds) {
  auto* shared = dynamicShared<HalvesFragment>();
  for (int i = threadIdx.x; i < rounds * Tiles * kTileFragments; i += kThreads) {
    const int output = firstOutput + i / kTileFragments % Tiles * kTileOutputs + i % 32 / 4;
    const int tile = skew * table.tiles + output / kTileOutputs;
    const int step = (tile * table.rounds + i / kTileFragments / Tiles) * kSteps + i / 32 % kSteps;
    if (output >= 0 && output < mix.outputs) {
      const auto* all = static_cast<const HalvesFragment*>(mix.fragments);
      startCopy<sizeof *all>(shared + i, all + step * 32 + output % kTileOutputs * 4 + i % 4);
    } else {
      *reinterpret_cast<uint4*>(shared + i) = {};
    }
  }
  finishCopies();
  __syncthreads();
}

// A lane's outputs of one frame, the slow way.
CUDADSP_DEVICE void mendOutputs(const Mix& mix, int frame, int first, int tiles, Tally& counts) {
#pragma unroll 1
  for (int i = 0; i < 2 * tiles; ++i) {
    const int output = first + i / 2 * kTileOutputs + i % 2;
    if (output >= 0 && output < mix.outputs) mendOutput<float>(mix, frame, output, counts);
  }
}

template <class Stored, int Tiles>
__global__ void __launch_bounds__(kThreads, blocksPerMultiprocessor(Tiles))
    mixOnTensorCores(const Mix mix, const Plan plan, Tally* tally) {
  const int slice = blockIdx.x % plan.slices;
  const int phase = blockIdx.x / plan.slices % plan.phases;
  const int skew = plan.skewOf(phase, mix.inputs);
  const int rounds = ceilOf(mix.inputs + skew, kRoundInputs);
  const int firstOutput = slice * Tiles * kTileOutputs - plan.leadOf(phase, mix.outputs);
  loadSlice<Tiles>(mix, plan.table, skew, firstOutput, rounds);

  // Rows count the frames of this phase. Successive ones go to different blocks, so that a small
  // buffer reaches them all.
  const int rows = ceilOf(mix.frames.count - phase, plan.phases);
  const int workers = gridDim.x / (plan.slices * plan.phases);
  const int hop = workers * kThreads / 32 * kWarpFrames;
  int row = (threadIdx.x / 32 * workers + blockIdx.x / (plan.slices * plan.phases)) * kWarpFrames;
  const auto rowOf = [](int first, int own) { return first + threadIdx.x % 32 / 4 + 8 * own; };
  int starts[kQuadFrames];
  const auto moveTo = [&](int first) {
    unroll<kQuadFrames>([&]<int F> {
      starts[F] = (min(int(rowOf(first, F)), rows - 1) * plan.phases + phase) * mix.inputs;
    });
  };
  if (row >= rows) return;

  Tally counts;
  RoundSamples<Stored> next;
  moveTo(row);
  next.fetch(mix, starts, -skew);
  for (; row < rows; row += hop) {
    QuadSums<Tiles> sums;
    float peaks[kQuadFrames] = {};
    const HalvesFragment* fragments = dynamicShared<HalvesFragment>() + threadIdx.x % 32;
#pragma unroll 1
    for (int round = 1; round <= rounds; ++round, fragments += Tiles * kTileFragments) {
      const RoundHalves halves(next, peaks);
      if (round == rounds) moveTo(row + hop);
      next.fetch(mix, starts, (round == rounds ? 0 : round * kRoundInputs) - skew);
      sums.add(halves, fragments);
    }

    const int first = firstOutput + 2 * memberOfQuad();
    unsigned spoiled = 0;
    unroll<kQuadFrames>([&]<int F> {
      const bool cancels = sums.template cancels<F>(mix, peaks[F], plan.table.unit);
      if (int(rowOf(row, F)) >= rows) return;
      spoiled |= cancels ? 1U << F : 0;
      if (cancels) return;
      const int frame = rowOf(row, F) * plan.phases + phase;
      const float unit = plan.table.unit;
      const bool stored =
          mix.frames.outputType == SampleType::F32
              ? sums.template store<F, float>(mix, frame, first, unit, counts)
              : sums.template store<F, std::int16_t>(mix, frame, first, unit, counts);
      spoiled |= stored ? 0 : 1U << F;
    });
    for (int own = 0; spoiled != 0; ++own, spoiled /= 2) {
      if (spoiled % 2 == 0) continue;
      mendOutputs(mix, rowOf(row, own) * plan.phases + phase, first, Tiles, counts);
    }
  }
  addToTally(tally->nonFinite, counts.nonFinite);
  addToTally(tally->clipped, counts.clipped);
}

template <class Stored>
cudaError_t launchSlices(const Stream& stream, const Mix& mix, Tally* tally) {
  struct Choice {
    int tiles;
    void (*kernel)(Mix, Plan, Tally*);
  };
  // 13 tiles take 306 outputs in three slices, and 385 in four.
  constexpr std::array kChoices{
      Choice{1, mixOnTensorCores<Stored, 1>}, Choice{4, mixOnTensorCores<Stored, 4>},
      Choice{8, mixOnTensorCores<Stored, 8>}, Choice{13, mixOnTensorCores<Stored, 13>},
      Choice{16, mixOnTensorCores<Stored, 16>}};
  constexpr int kTilesThatSplittingCosts = 4;

  const auto address = reinterpret_cast<std::uintptr_t>(mix.frames.input);
  Plan plan{Table(mix), kVectorInputs / std::gcd(mix.inputs, kVectorInputs),
            static_cast<int>(address / sizeof(Stored) % kVectorInputs)};
  int rounds = 0;
  for (int phase = 0; phase < plan.phases; ++phase) {
    rounds = std::max(rounds, ceilOf(mix.inputs + plan.skewOf(phase, mix.inputs), kRoundInputs));
  }
  // An odd count of outputs always leaves room for the lead in its last tile.
  const Choice best = std::ranges::min(kChoices, {}, [&](const Choice& choice) {
    if (rounds * choice.tiles * kTileBytes > stream.sharedBytesPerBlock) return INT_MAX;
    return ceilOf(plan.table.tiles, choice.tiles) * (choice.tiles + kTilesThatSplittingCosts);
  });
  plan.slices = ceilOf(plan.table.tiles, best.tiles);
  const int sharedBytes = rounds * best.tiles * kTileBytes;
  const int resident =
      std::min(blocksPerMultiprocessor(best.tiles), stream.sharedBytesPerBlock / sharedBytes);
  const int crew = plan.slices * plan.phases;
  const int workers = std::clamp(stream.multiprocessors * resident / crew, 1,
                                 ceilOf(mix.frames.count, plan.phases * kWarpFrames));
  return launch(best.kernel, {unsigned(workers * crew), kThreads, std::size_t(sharedBytes)}, stream,
                mix, plan, tally);
}

}  // namespace

std::size_t fragmentBytes(const Stream& stream, const Mix& mix) {
  const Table table(mix);
  const bool suits = stream.tensorCores && mix.precision == Precision::Single &&
                     mix.inputs >= kFewestInputs && mix.outputs <= kMostOutputs &&
                     table.rounds * kTileBytes <= stream.sharedBytesPerBlock;
  return suits ? table.size() * sizeof(HalvesFragment) : 0;
}

cudaError_t launchFragments(const Stream& stream, const Mix& mix) {
  const Table table(mix);
  return launch(makeFragments, gridForItems(table.size(), stream), stream, mix, table);
}

cudaError_t launchOnTensorCores(const Stream& stream, const Mix& mix, Tally* tally) {
  return mix.frames.inputType == SampleType::F32 ? launchSlices<float>(stream, mix, tally)
                                                 : launchSlices<std::int16_t>(stream, mix, tally);
}

}  // namespace cudadsp::kernels::channels
