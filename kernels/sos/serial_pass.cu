#include <algorithm>
#include <array>
#include <cstdlib>

#include "kernels/common/store_tile.cuh"
#include "kernels/sos/launch.h"
#include "kernels/sos/serial_pass.h"
#include "kernels/sos/tile_convert.cuh"

namespace cudadsp::kernels::sos {
namespace {

constexpr int kBatch = 16;  // frames that are loaded and stored together

struct Segments {
  int count;
  int frames;  // whole batches, as are the next
  int warmUpFrames;
};

// In numbers, with room for any alignment.
CUDADSP_HOST_DEVICE int tilePitch(int lanes) { return kBatch * lanes + kVectorBytes / 2; }

// A thread without a lane repeats the last one, and writes nothing of its own.
template <class Input, class Output, int Sections>
class LaneFilter {
 public:
  CUDADSP_DEVICE explicit LaneFilter(const SerialPass& pass)
      : pass_(pass),
        hasLane_(static_cast<int>(threadIdx.x) < pass.lanes),
        lane_(hasLane_ ? static_cast<int>(threadIdx.x) : pass.lanes - 1),
        bypassed_(pass.bypassed != nullptr && pass.bypassed[pass.input.channelOf(lane_)] != 0) {}

  CUDADSP_DEVICE void warmUp(std::int64_t first, int frames) {
    forEachBatch(first, frames, [&](const Loaded(&batch)[kBatch], int /*frames*/) {
      unroll<kBatch>([&]<int I> { step(batch[I]); });
    });
  }

  // Trades the state for the one that the stream carries.
  CUDADSP_DEVICE void carryOn() {
    if (!hasLane_) return;
    unroll<2 * Sections>([&]<int I> {
      double& carried = pass_.state[I * pass_.lanes + lane_];
      const float before = pass_.startsAtRest ? 0 : static_cast<float>(carried);
      carried = state_[I];
      state_[I] = before;
    });
    if (pass_.held != nullptr) pass_.held[lane_] = pass_.input.at(pass_.frames - 1, lane_);
  }

  // The output goes through shared memory, because to write parts of sectors is slow. Two tiles
  // take turns, so that one barrier for each will do.
  CUDADSP_DEVICE void filter(std::int64_t first, int frames, bool bulk) {
    const auto stride = static_cast<int>(pass_.output.frameStride);
    // From a batch's first frame to the one that lies lowest in memory.
    const auto toLowest = [&](int rows) { return min((rows - 1) * stride, 0); };
    Output* target = reinterpret_cast<Output*>(pass_.output.data) + first * stride;
    unsigned clipped = 0;
    int turn = 0;
    forEachBatch(first, frames, [&](const Loaded(&batch)[kBatch], int rows) {
      const int start = turn * tilePitch(pass_.lanes) +
                        numbersPastAlignment(target + toLowest(kBatch)) - toLowest(kBatch);
      Output* own = dynamicShared<Output>() + start + lane_;
      const auto emit = [&]<int I> {
        const Output sample = toStored<Output>(step(batch[I]), clipped);
        if (hasLane_) own[I * stride] = sample;
      };
      if (rows == kBatch) {
        unroll<kBatch>(emit);
      } else {
        unroll<kBatch>([&]<int I> {
          if (I < rows) emit.template operator()<I>();
        });
      }
      storeTile(static_cast<int>(blockDim.x), target + toLowest(rows), start + toLowest(rows),
                rows * pass_.lanes, bulk);
      target += kBatch * stride;
      turn ^= 1;
    });
    if (hasLane_) addToTally(pass_.tally->clipped, clipped);
  }

 private:
  // Or the compiler would pack pairs of them into one register.
  using Loaded = std::conditional_t<std::is_same_v<Input, float>, float, int>;

  CUDADSP_DEVICE float step(Loaded sample) {
    const float x = toReal<float>(static_cast<Input>(sample));
    const float y = stepSections(pass_.coefficients.data(), Sections, state_, x);
    return bypassed_ ? x : y;
  }

  // Calls visit(samples, their count) while the next batch is loaded.
  template <class Visit>
  CUDADSP_DEVICE void forEachBatch(std::int64_t first, int frames, Visit visit) const {
    const auto stride = static_cast<int>(pass_.input.frameStride);
    const Input* source = reinterpret_cast<const Input*>(pass_.input.data) + first * stride + lane_;
    Loaded next[kBatch] = {};
    const auto load = [&](int left) {
      if (left >= kBatch) {
        unroll<kBatch>([&]<int I> { next[I] = __ldg(source + I * std::int64_t{stride}); });
      } else {
        unroll<kBatch>([&]<int I> {
          if (I < left) next[I] = __ldg(source + I * std::int64_t{stride});
        });
      }
      source += kBatch * stride;
    };
    load(frames);
#pragma unroll 1
    for (; frames > 0; frames -= kBatch) {
      Loaded batch[kBatch];
      unroll<kBatch>([&]<int I> { batch[I] = next[I]; });
      load(frames - kBatch);
      visit(batch, min(frames, kBatch));
    }
  }

  const SerialPass& pass_;
  bool hasLane_;
  int lane_;
  bool bypassed_;
  float state_[2 * Sections] = {};
};

// The first segment needs no warm-up, so its block does the one that finds the state after the
// last. Then no block overwrites a state that another has yet to read.
template <class Input, class Output, int Sections>
__global__ void __launch_bounds__(kMostThreads, 1)
    filterSerially(const SerialPass pass, const Segments segments, const bool bulkStores) {
  const std::int64_t first = std::int64_t{blockIdx.x} * segments.frames;
  LaneFilter<Input, Output, Sections> lane(pass);
  lane.warmUp((first == 0 ? pass.frames : first) - segments.warmUpFrames, segments.warmUpFrames);
  if (first == 0) lane.carryOn();
  const auto frames =
      static_cast<int>(std::min<std::int64_t>(segments.frames, pass.frames - first));
  lane.filter(first, frames, bulkStores);
}

int threadsOf(const SerialPass& pass) {
  return static_cast<int>(divideUp(pass.lanes, kWarp)) * kWarp;
}

std::size_t sharedBytesOf(const SerialPass& pass) {
  return std::size_t{2} * tilePitch(pass.lanes) * sampleBytes(pass.output.type);
}

Segments segmentsOf(const Stream& stream, const SerialPass& pass) {
  const auto inBatches = [&](std::int64_t frames) {
    return static_cast<int>(divideUp(frames, kBatch) * kBatch);
  };
  const int wave = stream.multiprocessors * (kMostThreads / threadsOf(pass));
  const int frames = inBatches(std::max(divideUp(pass.frames, wave), pass.memoryFrames));
  return {static_cast<int>(divideUp(pass.frames, frames)), frames, inBatches(pass.memoryFrames)};
}

bool isSuitable(const SampleView& view, int lanes) {
  return view.isTimeMajor() && std::abs(view.frameStride) == lanes &&
         (view.type == SampleType::S16 || view.type == SampleType::F32);
}

template <class Visit>
cudaError_t visitNumber(const SampleView& view, Visit visit) {
  return view.type == SampleType::S16 ? visit(std::int16_t{}) : visit(float{});
}

}  // namespace

bool suitsSerialPass(const Stream& stream, const SerialPass& pass) {
  constexpr int kLeastThreads = 192;  // for each multiprocessor
  const std::int64_t warmUps = pass.frames / (pass.memoryFrames + kBatch);
  const bool fillsBlocks = pass.lanes <= kMostThreads && 4 * pass.lanes >= 3 * threadsOf(pass);
  const bool fillsCard =
      warmUps > 1 && warmUps * pass.lanes >= std::int64_t{stream.multiprocessors} * kLeastThreads;
  return isSuitable(pass.input, pass.lanes) && isSuitable(pass.output, pass.lanes) &&
         pass.input.data != pass.output.data && fillsBlocks && fillsCard &&
         pass.frames < INT32_MAX / 2 &&
         std::cmp_less_equal(sharedBytesOf(pass), stream.sharedBytesPerBlock);
}

cudaError_t launchSerialPass(const Stream& stream, const SerialPass& pass) {
  const Segments segments = segmentsOf(stream, pass);
  const Grid grid{static_cast<unsigned>(segments.count), static_cast<unsigned>(threadsOf(pass)),
                  sharedBytesOf(pass)};
  return visitNumber(pass.input, [&]<class Input>(Input) {
    return visitNumber(pass.output, [&]<class Output>(Output) {
      constexpr std::array kKernels{
          filterSerially<Input, Output, 1>, filterSerially<Input, Output, 2>,
          filterSerially<Input, Output, 3>, filterSerially<Input, Output, 4>};
      return launch(kKernels.at(pass.sections - 1), grid, stream, pass, segments,
                    stream.bulkCopies);
    });
  });
}

}  // namespace cudadsp::kernels::sos
