// A thread keeps a few frames of one lane in its registers, and the sections take turns on them.
// For each, a scan over the lane's threads finds the state at which every thread starts.
#include <algorithm>

#include "kernels/common/launch.cuh"
#include "kernels/sos/finite.h"
#include "kernels/sos/short_pass.h"
#include "kernels/sos/tables.h"

namespace cudadsp::kernels::sos {
namespace {

constexpr int kOwnFrames = 8;
constexpr int kWarpLevels = 5;
constexpr int kWarpFrames = kWarp * kOwnFrames;
constexpr int kMostWarps = 8;
constexpr int kMostSections = 64;  // of all a block's lanes together
// In the tile, with a gap that spreads the threads over the banks.
constexpr int kOwnNumbers = kOwnFrames + 1;

struct alignas(kVectorBytes) Pair {
  double s0, s1;
};

struct alignas(kVectorBytes) Power {
  double m00, m01, m10, m11;

  [[nodiscard]] CUDADSP_DEVICE Pair advance(const Pair& state, const Pair& added = {}) const {
    return {m00 * state.s0 + (m01 * state.s1 + added.s0),
            m10 * state.s0 + (m11 * state.s1 + added.s1)};
  }
  [[nodiscard]] CUDADSP_DEVICE Power squared() const {
    return {m00 * m00 + m01 * m10, m01 * (m00 + m11), m10 * (m00 + m11), m11 * m11 + m01 * m10};
  }
};

struct alignas(kVectorBytes) PreparedSection {
  Section section;
  Pair initial;
  Power overThreads[kWarpLevels + 1];  // 1, 2, 4, ... up to a whole warp
};

struct Memory {
  double tile[kMostWarps * kWarp * kOwnNumbers];  // [lane][frame]
  Pair ofWarps[2][kMostWarps];                    // what each adds; sections take turns on the two
  PreparedSection sections[kMostSections];        // [section][lane]
};

// A block takes 2^widthBits lanes, and has `laneWarps` warps for each.
struct Division {
  int widthBits;
  int laneWarps;
};

class Block {
 public:
  CUDADSP_DEVICE Block(const ShortPass& pass, Division division)
      : pass_(pass),
        memory_(*dynamicShared<Memory>()),
        widthBits_(division.widthBits),
        laneWarps_(division.laneWarps) {}

  CUDADSP_DEVICE void run() const {
    const std::uint64_t mark = *pass_.nonFiniteMark;
    const bool nonFinite = __syncthreads_or(load()) != 0;
    if (nonFinite) {
      holdLastFinite();
      __syncthreads();
    }
    filter();
    __syncthreads();
    if (pass_.original.data != nullptr && __syncthreads_or(nonFinite || mark == pass_.mark) != 0) {
      restoreNonFinite();
      __syncthreads();
    }
    store();
  }

 private:
  // While it copies, a thread keeps to one lane, and its neighbours have the same frame.
  [[nodiscard]] CUDADSP_DEVICE int column() const { return thread_ & ((1 << widthBits_) - 1); }
  [[nodiscard]] CUDADSP_DEVICE int laneOf(int column) const {
    return static_cast<int>(blockIdx.x << widthBits_) + column;
  }
  [[nodiscard]] CUDADSP_DEVICE int copiedFrame(int k) const {
    return (thread_ >> widthBits_) + k * kWarp * laneWarps_;
  }
  [[nodiscard]] CUDADSP_DEVICE bool exists(int frame) const {
    return frame < pass_.frames && laneOf(column()) < pass_.lanes;
  }
  [[nodiscard]] CUDADSP_DEVICE double& at(int frame, int column) const {
    return memory_.tile[column * laneWarps_ * kWarp * kOwnNumbers + frame + frame / kOwnFrames];
  }
  [[nodiscard]] CUDADSP_DEVICE double* stateOf(int section, int lane) const {
    return pass_.state + std::int64_t{2} * section * pass_.lanes + lane;
  }

  // Returns whether this thread met a non-finite sample.
  CUDADSP_DEVICE bool load() const {
    // The input may lie in the host's memory, and the sections are prepared while it travels.
    const int lane = min(laneOf(column()), pass_.lanes - 1);
    const int section = min(thread_ >> widthBits_, pass_.sections - 1);
    const Fetched fetched = fetch(section, lane);
    double samples[kOwnFrames];
    visitStored(pass_.input.type, [&]<class Stored>(Stored) {
      const Stored* numbers =
          reinterpret_cast<const Stored*>(pass_.input.data) + pass_.input.indexOf(0, lane);
      Stored stored[kOwnFrames];
#pragma unroll
      for (int k = 0; k < kOwnFrames; ++k) {
        stored[k] = numbers[min(copiedFrame(k), pass_.frames - 1) * pass_.input.frameStride];
      }
      if (section == thread_ >> widthBits_) prepare(fetched, section);
#pragma unroll
      for (int k = 0; k < kOwnFrames; ++k) samples[k] = toReal<double>(stored[k]);
    });
    bool nonFinite = false;
#pragma unroll
    for (int k = 0; k < kOwnFrames; ++k) {
      at(copiedFrame(k), column()) = samples[k];
      nonFinite |= !std::isfinite(samples[k]);
    }
    return nonFinite;
  }

  struct Fetched {
    Section section;
    Pair state;
  };

  [[nodiscard]] CUDADSP_DEVICE Fetched fetch(int section, int lane) const {
    const double* state = stateOf(section, lane);
    return {pass_.coefficients[pass_.filters.of(lane) * pass_.sections + section],
            pass_.startsAtRest ? Pair{} : Pair{state[0], state[pass_.lanes]}};
  }

  CUDADSP_DEVICE void prepare(const Fetched& fetched, int section) const {
    PreparedSection& prepared = memory_.sections[(section << widthBits_) + column()];
    prepared.section = fetched.section;
    prepared.initial = fetched.state;
    Power power{fetched.section.a00, fetched.section.a01, 1, fetched.section.a11};
#pragma unroll
    for (int frames = 1; frames < kOwnFrames; frames *= 2) power = power.squared();
#pragma unroll 1
    for (Power& stored : prepared.overThreads) {
      stored = power;
      power = power.squared();
    }
  }

  // One thread for each channel.
  CUDADSP_DEVICE void holdLastFinite() const {
    const int toQ = pass_.input.lanesPerChannel() - 1;
    const int lane = laneOf(thread_);
    if (thread_ >= 1 << widthBits_ || lane >= pass_.lanes || (thread_ & toQ) != 0) return;
    const bool known = pass_.held != nullptr && !pass_.startsAtRest;
    Pair last = known ? Pair{pass_.held[lane], pass_.held[lane + toQ]} : Pair{};
    int count = 0;
#pragma unroll 1
    for (int frame = 0; frame < pass_.frames; ++frame) {
      double& i = at(frame, thread_);
      double& q = at(frame, thread_ + toQ);
      if (std::isfinite(i) && std::isfinite(q)) {
        last = {i, q};
        continue;
      }
      i = last.s0;
      q = last.s1;
      ++count;
    }
    if (count > 0) *pass_.nonFiniteMark = pass_.mark;
    if (pass_.countsNonFinite) addToTally(pass_.tally->nonFinite, count);
  }

  static CUDADSP_DEVICE Pair fromEarlierThread(const Pair& pair, int distance) {
    return {__shfl_up_sync(~0U, pair.s0, distance), __shfl_up_sync(~0U, pair.s1, distance)};
  }

  // Turns what this thread's frames add to the state into the state before them.
  CUDADSP_DEVICE Pair scan(Pair sum, const PreparedSection& prepared, Pair* ofWarps,
                           int warp) const {
    const int place = thread_ % kWarp;
    Pair start = prepared.initial;
    if (laneWarps_ == 1 && place == 0) sum = prepared.overThreads[0].advance(start, sum);
#pragma unroll
    for (int level = 0; level < kWarpLevels; ++level) {
      const Pair earlier = fromEarlierThread(sum, 1 << level);
      if (place >= 1 << level) sum = prepared.overThreads[level].advance(earlier, sum);
    }
    const Pair before = fromEarlierThread(sum, 1);
    if (laneWarps_ == 1) return place == 0 ? start : before;

    if (place == kWarp - 1) ofWarps[warp] = sum;
    __syncthreads();
#pragma unroll 1
    for (int i = 0; i < warp; ++i)
      start = prepared.overThreads[kWarpLevels].advance(start, ofWarps[i]);
#pragma unroll
    for (int level = 0; level < kWarpLevels; ++level) {
      if ((place >> level & 1) != 0) start = prepared.overThreads[level].advance(start);
    }
    return place == 0 ? start : Pair{start.s0 + before.s0, start.s1 + before.s1};
  }

  // Here neighbouring threads have neighbouring stretches of one lane.
  CUDADSP_DEVICE void filter() const {
    const int column = thread_ / kWarp & ((1 << widthBits_) - 1);
    const int warp = thread_ / kWarp >> widthBits_;
    const int first = warp * kWarpFrames + thread_ % kWarp * kOwnFrames;
    const int lane = laneOf(column);
    const int last = lane < pass_.lanes ? pass_.frames - 1 - first : -1;  // among its own, if any
    const bool isLast = last >= 0 && last < kOwnFrames;
    const bool bypassed = pass_.bypassed != nullptr && lane < pass_.lanes &&
                          pass_.bypassed[pass_.input.channelOf(lane)] != 0;
    double* own = &at(first, column);
    if (isLast && pass_.held != nullptr) pass_.held[lane] = own[last];
    double x[kOwnFrames];
#pragma unroll
    for (int t = 0; t < kOwnFrames; ++t) x[t] = own[t];

#pragma unroll 1
    for (int i = 0; i < pass_.sections; ++i) {
      const PreparedSection& prepared = memory_.sections[(i << widthBits_) + column];
      const Section section = prepared.section;
      double state[2] = {};
#pragma unroll
      for (const double sample : x) stepSections(&section, 1, state, sample);
      const Pair start =
          scan({state[0], state[1]}, prepared, memory_.ofWarps[i % 2] + column * laneWarps_, warp);
      state[0] = start.s0;
      state[1] = start.s1;
      Pair end{};
#pragma unroll
      for (int t = 0; t < kOwnFrames; ++t) {
        x[t] = stepSections(&section, 1, state, x[t]);
        if (t == last) end = {state[0], state[1]};
      }
      if (!isLast) continue;
      const bool keep = isWorthKeeping(end.s0, end.s1);
      stateOf(i, lane)[0] = keep ? end.s0 : 0;
      stateOf(i, lane)[pass_.lanes] = keep ? end.s1 : 0;
    }
#pragma unroll
    for (int t = 0; t < kOwnFrames && !bypassed; ++t) own[t] = x[t];
  }

  CUDADSP_DEVICE void restoreNonFinite() const {
    const int lane = laneOf(column());
#pragma unroll 1
    for (int k = 0; k < kOwnFrames && exists(copiedFrame(k)); ++k) {
      const int frame = copiedFrame(k);
      if (!isFinite(pass_.original, frame, lane))
        at(frame, column()) = pass_.original.at(frame, lane);
    }
  }

  CUDADSP_DEVICE void store() const {
    unsigned clippedNumbers = 0;
    visitStored(pass_.output.type, [&]<class Stored>(Stored) {
      Stored* numbers =
          reinterpret_cast<Stored*>(pass_.output.data) + pass_.output.indexOf(0, laneOf(column()));
#pragma unroll
      for (int k = 0; k < kOwnFrames; ++k) {
        const int frame = copiedFrame(k);
        bool clipped = false;
        const auto stored = fromReal<Stored>(at(frame, column()), clipped);
        if (!exists(frame)) continue;
        numbers[frame * pass_.output.frameStride] = stored;
        clippedNumbers += clipped ? 1 : 0;
      }
    });
    addToTally(pass_.tally->clipped, clippedNumbers);
  }

  const ShortPass& pass_;
  Memory& memory_;
  int widthBits_;
  int laneWarps_;
  int thread_ = static_cast<int>(threadIdx.x);
};

__global__ void __launch_bounds__(kMostWarps* kWarp)
    filterShort(const ShortPass pass, Division division) {
  Block(pass, division).run();
}

int laneWarpsFor(std::int64_t frames) { return static_cast<int>((frames - 1) / kWarpFrames + 1); }

}  // namespace

// A block must have room for both lanes of an IQ channel.
bool isShort(const Stream& stream, std::int64_t frames, int lanes, int sections) {
  return 2 * frames <= kMostWarps * kWarpFrames && 2 * sections <= kMostSections &&
         laneWarpsFor(frames) * lanes <= kMostWarps * stream.multiprocessors;
}

cudaError_t launchShortPass(const Stream& stream, const ShortPass& pass) {
  Division division{0, laneWarpsFor(pass.frames)};
  const int widest = std::min(kMostWarps / division.laneWarps, kMostSections / pass.sections);
  while (1 << division.widthBits < pass.lanes && 2 << division.widthBits <= widest)
    ++division.widthBits;
  const Grid grid{static_cast<unsigned>(((pass.lanes - 1) >> division.widthBits) + 1),
                  static_cast<unsigned>(kWarp * division.laneWarps << division.widthBits),
                  sizeof(Memory)};
  return launch(filterShort, grid, stream, pass, division);
}

}  // namespace cudadsp::kernels::sos
