// A block takes a tile of frames, and its teams find the level of each group in each frame. A wide
// team subtracts that from the samples that it holds. The stores of narrow ones would be scattered,
// so then all threads go through the tile again in the order of memory, while it is in the cache.
#include <algorithm>
#include <bit>
#include <climits>

#include "kernels/channels/launches.h"
#include "kernels/channels/team.cuh"

namespace cudadsp::kernels::channels {
namespace {

constexpr int kThreads = 256;
constexpr int kTileNumbers = 3072;
constexpr int kWideTeam = 8;
// A tile's levels lie in shared memory. More groups than this take several launches.
constexpr int kMostLevels = 4096;
// For `Held`: the group is too large for registers, and is read again in each step.
constexpr int kNone = 0;

struct Tiling {
  int frames;
  int firstGroup;
  int groups;
  Team team;
};

// A lane's share of one group in one frame, of at most `Held` samples.
template <class Real, int Held>
class Share {
 public:
  CUDADSP_DEVICE Share(const Reference& job, Team team, int frame, int group)
      : team_(team), start_(frame * job.channels) {
    const int first = job.starts[group] + team.rank();
    const int end = job.starts[group + 1];
    left_ = end - first;
    unroll<Held>([&]<int I> { channels_[I] = job.members[min(first + I * team.lanes, end - 1)]; });
    visitStored(job.frames.inputType, [&]<class Stored>(Stored) {
      const Stored* from = static_cast<const Stored*>(job.frames.input) + start_;
      unroll<Held>([&]<int I> { values_[I] = toReal<Real>(from[channels_[I]]); });
    });
    unroll<Held>([&]<int I> { values_[I] = has(I) ? values_[I] : NAN; });
  }

  [[nodiscard]] CUDADSP_DEVICE Real level(const Reference& job) const {
    if (!job.median) {
      return meanOf<Real>(team_,
                          [&](auto visit) { unroll<Held>([&]<int I> { visit(values_[I]); }); });
    }
    typename Keys<Real>::Key keys[Held];
    unroll<Held>([&]<int I> { keys[I] = Keys<Real>::of(values_[I]); });
    return medianOf<Real>(team_, [&](auto visit) { unroll<Held>([&]<int I> { visit(keys[I]); }); });
  }

  CUDADSP_DEVICE void storeLess(const Reference& job, Real level, Tally& counts) const {
    int nonFinite = 0;
    unroll<Held>([&]<int I> { nonFinite += has(I) && !std::isfinite(values_[I]) ? 1 : 0; });
    counts.nonFinite += nonFinite;
    visitStored(job.frames.outputType, [&]<class Stored>(Stored) {
      Stored* to = static_cast<Stored*>(job.frames.output) + start_;
      unroll<Held>([&]<int I> {
        if (has(I)) to[channels_[I]] = toStored<Stored>(values_[I] - level, counts);
      });
    });
  }

 private:
  [[nodiscard]] CUDADSP_DEVICE bool has(int place) const { return place * team_.lanes < left_; }

  Team team_;
  int start_;
  int left_;
  int channels_[Held];
  Real values_[Held];
};

template <class Real>
CUDADSP_DEVICE Real levelFromMemory(const Reference& job, Team team, int frame, int group) {
  const auto forEachValue = [&](auto visit) {
    for (int at = job.starts[group] + team.rank(); at < job.starts[group + 1]; at += team.lanes) {
      visit(loadSample<Real>(job.frames.input, frame * job.channels + job.members[at],
                             job.frames.inputType));
    }
  };
  if (!job.median) return static_cast<Real>(meanOf<double>(team, forEachValue));
  return medianOf<Real>(
      team, [&](auto visit) { forEachValue([&](Real value) { visit(Keys<Real>::of(value)); }); });
}

template <class Real>
CUDADSP_DEVICE void copyUngrouped(const Reference& job, int firstFrame, int frames, Tally& counts) {
  const int* rest = job.members + job.starts[job.groups];
  const int count = job.channels - job.starts[job.groups];
  for (int i = threadIdx.x; i < frames * count; i += kThreads) {
    const int index = (firstFrame + i / count) * job.channels + rest[i % count];
    const auto value = loadSample<Real>(job.frames.input, index, job.frames.inputType);
    counts.nonFinite += std::isfinite(value) ? 0 : 1;
    storeNumber(job.frames, index, value, counts);
  }
}

template <class Real>
CUDADSP_DEVICE void subtractLevels(const Reference& job, const Tiling& tiling, const Real* levels,
                                   int firstFrame, int frames, Tally& counts) {
  constexpr int kAtOnce = 4;
  const int start = firstFrame * job.channels;
  const int numbers = frames * job.channels;
  const int frameStep = kThreads / job.channels;
  const int channelStep = kThreads % job.channels;
  int frame = threadIdx.x / job.channels;
  int channel = threadIdx.x % job.channels;
  for (int first = threadIdx.x; first < numbers; first += kAtOnce * kThreads) {
    Real values[kAtOnce];
    visitStored(job.frames.inputType, [&]<class Stored>(Stored) {
      const Stored* from = static_cast<const Stored*>(job.frames.input) + start;
      unroll<kAtOnce>(
          [&]<int I> { values[I] = toReal<Real>(from[min(first + I * kThreads, numbers - 1)]); });
    });
    bool owned[kAtOnce];
    unroll<kAtOnce>([&]<int I> {
      const int group = job.groupOf[channel] - tiling.firstGroup;
      const bool grouped = group >= 0 && group < tiling.groups;
      // The first launch also copies the channels that are in no group.
      owned[I] = frame < frames && (grouped || (group < 0 && tiling.firstGroup == 0));
      if (owned[I] && !std::isfinite(values[I])) ++counts.nonFinite;
      if (owned[I] && grouped) values[I] -= levels[frame * tiling.groups + group];
      channel += channelStep;
      frame += frameStep + (channel >= job.channels ? 1 : 0);
      if (channel >= job.channels) channel -= job.channels;
    });
    visitStored(job.frames.outputType, [&]<class Stored>(Stored) {
      Stored* to = static_cast<Stored*>(job.frames.output) + start + first;
      unroll<kAtOnce>([&]<int I> {
        if (owned[I]) to[I * kThreads] = toStored<Stored>(values[I], counts);
      });
    });
  }
}

template <class Real, int Held>
__global__ void __launch_bounds__(kThreads)
    subtractReference(const Reference job, const Tiling tiling, Tally* tally) {
  Real* levels = dynamicShared<Real>();
  const Team team = tiling.team;
  const int firstFrame = blockIdx.x * tiling.frames;
  const int frames = min(tiling.frames, job.frames.count - firstFrame);
  const int tasks = frames * tiling.groups;
  const int warpsFirst = threadIdx.x / kWarpLanes * kWarpLanes / team.lanes;
  const int own = threadIdx.x % kWarpLanes / team.lanes;
  // With few samples for each lane, the teams are narrow too.
  const bool isWide = Held > kWideTeam && team.lanes >= kWideTeam;
  Tally counts;
  for (int first = warpsFirst; first < tasks; first += kThreads / team.lanes) {
    // A team without a task goes through the last one again, since the warp stays together.
    const int task = min(first + own, tasks - 1);
    const int frame = firstFrame + task / tiling.groups;
    const int group = tiling.firstGroup + task % tiling.groups;
    Real level = 0;
    if constexpr (Held == kNone) {
      level = levelFromMemory<Real>(job, team, frame, group);
    } else {
      const Share<Real, Held> share(job, team, frame, group);
      level = share.level(job);
      if (isWide && first + own < tasks) share.storeLess(job, level, counts);
    }
    if (team.rank() == 0 && first + own < tasks) levels[task] = level;
  }
  if (!isWide) {
    __syncthreads();
    subtractLevels(job, tiling, levels, firstFrame, frames, counts);
  } else if (tiling.firstGroup == 0) {
    copyUngrouped<Real>(job, firstFrame, frames, counts);
  }
  addToTally(tally->nonFinite, counts.nonFinite);
  addToTally(tally->clipped, counts.clipped);
}

int teamLanes(const Reference& job, int held) {
  if (held == kNone) return kWarpLanes;
  return static_cast<int>(std::bit_ceil(unsigned(job.largestGroup + held - 1) / held));
}

template <class Real, int Held>
cudaError_t launchTiles(const Stream& stream, const Reference& job, Tally* tally) {
  const Team team{teamLanes(job, Held)};
  int firstGroup = 0;
  cudaError_t result = cudaSuccess;
  do {
    const int groups = std::min(job.groups - firstGroup, kMostLevels);
    // Whole turns of all the block's teams, if the groups divide them.
    const int turn = std::max(kThreads / team.lanes / std::max(groups, 1), 1);
    const int frames = std::min(std::max(kTileNumbers / job.channels / turn, 1) * turn,
                                kMostLevels / std::max(groups, 1));
    const Grid grid{unsigned(job.frames.count + frames - 1) / frames, kThreads,
                    sizeof(Real) * frames * groups};
    result = launch(subtractReference<Real, Held>, grid, stream, job,
                    Tiling{frames, firstGroup, groups, team}, tally);
    firstGroup += groups;
  } while (result == cudaSuccess && firstGroup < job.groups);
  return result;
}

}  // namespace

cudaError_t launchFrames(const Stream& stream, const Reference& job, Tally* tally) {
  const auto fits = [&](int held) { return job.largestGroup <= held * kWarpLanes; };
  if (job.precision() == Precision::Double) {
    return fits(16) ? launchTiles<double, 16>(stream, job, tally)
                    : launchTiles<double, kNone>(stream, job, tally);
  }
  if (!fits(32)) return launchTiles<float, kNone>(stream, job, tally);
  if (!fits(16)) return launchTiles<float, 32>(stream, job, tally);
  // Whichever leaves the fewest places empty.
  const auto places = [&](int held) { return fits(held) ? held * teamLanes(job, held) : INT_MAX; };
  if (places(12) < std::min(places(8), places(16)))
    return launchTiles<float, 12>(stream, job, tally);
  return job.largestGroup <= 8 ? launchTiles<float, 8>(stream, job, tally)
                               : launchTiles<float, 16>(stream, job, tally);
}

}  // namespace cudadsp::kernels::channels
