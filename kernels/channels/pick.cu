// Each thread gathers vectors of output. It steps by a whole number of frames, so it looks up only
// once where the units of its vector come from.
#include <algorithm>
#include <numeric>

#include "kernels/channels/launches.h"
#include "kernels/common/launch.cuh"

namespace cudadsp::kernels::channels {
namespace {

constexpr int kThreads = 256;
constexpr int kVectorBytes = 16;
constexpr int kVectorsInFlight = 4;
constexpr int kVectorsPerThread = 16;

struct Walk {
  unsigned channelUnits;
  unsigned threads;
  std::size_t units;      // of all output
  std::size_t inputStep;  // the units between the sources of one thread's vectors
};

template <class Unit, int Length>
__global__ void __launch_bounds__(kThreads) gather(const Pick pick, const Walk walk) {
  struct alignas(Length * sizeof(Unit)) Vector {
    Unit units[Length];
  };
  const unsigned thread = blockIdx.x * kThreads + threadIdx.x;
  if (thread >= walk.threads) return;
  unsigned offsets[Length];
  unroll<Length>(
      [&]<int I> { offsets[I] = pick.sourceOf(thread * Length + I, walk.channelUnits); });

  const auto* from = static_cast<const Unit*>(pick.frames.input);
  auto* to = static_cast<Vector*>(pick.frames.output);
  const std::size_t step = walk.threads;
  const auto move = [&]<int Count>(std::size_t index) {
    Vector vectors[Count];
    unroll<Count>([&]<int V> {
      unroll<Length>([&]<int I> { vectors[V].units[I] = from[offsets[I]]; });
      from += walk.inputStep;
    });
    unroll<Count>([&]<int V> { to[index + V * step] = vectors[V]; });
  };
  const std::size_t whole = walk.units / Length;
  std::size_t index = thread;
  for (; index + (kVectorsInFlight - 1) * step < whole; index += kVectorsInFlight * step) {
    move.template operator()<kVectorsInFlight>(index);
  }
  for (; index < whole; index += step) move.template operator()<1>(index);
  unroll<Length - 1>([&]<int I> {
    if (index * Length + I < walk.units) to[index].units[I] = from[offsets[I]];
  });
}

__global__ void convert(const Pick pick, Tally* tally) {
  Tally counts;
  forEachItem(pick.frames.count * pick.outputs * pick.width,
              [&](std::int64_t index) { pick.convert(static_cast<int>(index), counts); });
  addToTally(tally->clipped, counts.clipped);
}

template <class Unit, int Length>
cudaError_t launchGather(const Stream& stream, const Pick& pick, std::size_t channelBytes) {
  const std::size_t channelUnits = channelBytes / sizeof(Unit);
  const std::size_t frameUnits = channelUnits * pick.outputs;
  const std::size_t units = frameUnits * pick.frames.count;
  const std::size_t period = std::lcm(frameUnits, Length) / Length;
  const std::size_t vectors = (units + Length - 1) / Length;
  const std::size_t fillsTheCard = std::size_t{1024} * stream.multiprocessors;
  const std::size_t wanted = std::max(vectors / kVectorsPerThread, std::min(vectors, fillsTheCard));
  const std::size_t threads = (wanted + period - 1) / period * period;
  const Walk walk{static_cast<unsigned>(channelUnits), static_cast<unsigned>(threads), units,
                  threads * Length / pick.outputs * pick.inputs};
  return launch(gather<Unit, Length>, {(walk.threads + kThreads - 1) / kThreads, kThreads}, stream,
                pick, walk);
}

}  // namespace

cudaError_t launchFrames(const Stream& stream, const Pick& pick, Tally* tally) {
  const Frames& frames = pick.frames;
  if (pick.converts()) {
    const Grid grid = gridForItems(frames.count * pick.outputs * pick.width, stream);
    return launch(convert, grid, stream, pick, tally);
  }
  const std::size_t channelBytes = std::size_t(pick.width) * sampleBytes(frames.inputType);
  const auto output = reinterpret_cast<std::uintptr_t>(frames.output);
  const auto bits = channelBytes | reinterpret_cast<std::uintptr_t>(frames.input) | output;
  const auto inUnitsOf = [&]<class Unit>(Unit) {
    return output % kVectorBytes == 0
               ? launchGather<Unit, kVectorBytes / sizeof(Unit)>(stream, pick, channelBytes)
               : launchGather<Unit, 1>(stream, pick, channelBytes);
  };
  if (bits % 8 == 0) return inUnitsOf(std::uint64_t{});
  if (bits % 4 == 0) return inUnitsOf(std::uint32_t{});
  if (bits % 2 == 0) return inUnitsOf(std::uint16_t{});
  return inUnitsOf(std::uint8_t{});
}

}  // namespace cudadsp::kernels::channels
