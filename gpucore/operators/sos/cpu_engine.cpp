// Always in float64, where one plain recursion is accurate enough. Threads share out the lanes, and
// a long pass is also cut into segments of time. Those of a single lane are folded into the lanes
// of a vector. Where a pass is cut depends on the pass alone, so the number of threads changes no
// bit.
#include <algorithm>
#include <atomic>
#include <bit>
#include <optional>
#include <thread>
#include <vector>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/sos/cpu_walk.h"
#include "gpucore/operators/sos/engine.h"
#include "gpucore/runtime/workers.h"
#include "kernels/sos/finite.h"

namespace cudadsp::cpu {
namespace {

constexpr std::int64_t kMostSegments = 64;
// A segment is this many times as long as its warm-up, at least.
constexpr std::int64_t kWarmUpsInASegment = 8;
// Fewer segments than this are quicker one by one than folded.
constexpr std::int64_t kLeastFolded = 7;

// As parallelFor, for items of `size` numbers, so that even two large ones are shared out.
template <class Body>
void forEachItem(std::int64_t items, std::int64_t size, Body body) {
  parallelFor(items * size, kLeastNumbersForAWorker, [&](std::int64_t first, std::int64_t end) {
    body((first + size - 1) / size, (end + size - 1) / size);
  });
}

class Engine final : public SosEngine {
 public:
  Engine(Queue& queue, const SosEngineSpec& spec)
      : queue_(queue),
        tables_(spec),
        warmUpFrames_(spec.cascades.settlingFrames + spec.cascades.settlingFrames / 4 + 1) {}

  void run(const SosPass& pass) override {
    const std::int64_t segments = segmentsOf(pass.frames);
    if (pass.startsAtRest) {
      std::fill_n(pass.state, tables_.states() * tables_.lanes, 0);
      if (pass.held != nullptr) std::fill_n(pass.held, tables_.lanes, 0);
    }
    if (segments == 1) {
      walkFrom(pass, 0);
    } else {
      runInSegments(pass, segments);
    }
    if (pass.original.data != nullptr) sawNonFinite_ = false;
  }

 private:
  [[nodiscard]] bool folds() const { return tables_.lanes == 1 && tables_.bypassed == nullptr; }

  [[nodiscard]] std::int64_t segmentsOf(std::int64_t frames) const {
    const auto most = [&](std::int64_t warmUps, std::int64_t leastFrames, std::int64_t limit) {
      const std::int64_t segments = frames / std::max(warmUps * warmUpFrames_, leastFrames);
      // A power of two divides evenly among most counts of cores.
      return static_cast<std::int64_t>(
          std::bit_floor<std::uint64_t>(std::clamp(segments, 1L, limit)));
    };
    const std::int64_t forThreads =
        most(kWarmUpsInASegment, kLeastNumbersForAWorker / tables_.pitch,
             folds() ? kMostSegments * kWidestTile : kMostSegments);
    // Those that fill a vector are nearly free, and so worth more warming up.
    const std::int64_t forVectors = folds() ? most(2, 256, kWidestTile) : 1;
    return forVectors >= kLeastFolded ? std::max(forThreads, forVectors) : forThreads;
  }

  void walkFrom(const SosPass& pass, std::int64_t first) {
    Walk walk{pass, first, tables_.lanes};
    walk.pass.frames -= first;
    if (walk.pass.frames > 0) walkAll(1, walk.pass.frames, [&](std::int64_t) { return walk; });
  }

  // As walkAll, for segments that lie `spacing` frames apart. Folding changes no bit, so it may
  // depend on the cores, each of which is to have work.
  template <class WalkOf>
  void walkSegments(std::int64_t segments, std::int64_t spacing, WalkOf walkOf) {
    static const std::int64_t cores = std::max(std::thread::hardware_concurrency(), 1U);
    const std::int64_t frames = walkOf(0).pass.frames;
    const std::int64_t threads =
        std::clamp(segments * frames / (2 * kLeastNumbersForAWorker), 1L, cores);
    const auto width = std::min<std::int64_t>(kWidestTile, (segments + threads - 1) / threads);
    if (!folds() || width < kLeastFolded) return walkAll(segments, frames, walkOf);
    if (!foldedTables_) foldedTables_ = tables_.widened();
    const WalkTables& tables = *foldedTables_;
    forEachItem((segments + width - 1) / width, width * frames,
                [&](std::int64_t item, std::int64_t end) {
                  for (; item < end; ++item) {
                    walkFolded(tables, walkOf(item * width),
                               std::min(width, segments - item * width), spacing);
                  }
                });
  }

  // Walks this segment and those after it as if they were the channels of one.
  void walkFolded(const WalkTables& tables, Walk walk, std::int64_t segments,
                  std::int64_t spacing) {
    for (SampleView* view : {&walk.pass.input, &walk.pass.output, &walk.pass.original}) {
      view->channelStride = spacing * view->frameStride;
    }
    const std::int64_t rows = tables_.states() + 1;
    double* starts = walk.pass.state;
    std::vector<double> folded(rows * segments);
    transposeSamples(queue_,
                     {starts, rows, folded.data(), segments, segments, rows, SampleType::F64});
    walk.lanes = static_cast<int>(segments);
    walk.pass.state = folded.data();
    if (walk.pass.held != nullptr) walk.pass.held = &folded[tables_.states() * segments];
    walkGroups(tables, walk, 0, 1, *queue_.tally(), sawNonFinite_);
    transposeSamples(queue_,
                     {folded.data(), segments, starts, rows, rows, segments, SampleType::F64});
  }

  // Calls walkOf(segment), and runs what it returns on all lanes.
  template <class WalkOf>
  void walkAll(std::int64_t segments, std::int64_t frames, WalkOf walkOf) {
    Tally& tally = *queue_.tally();
    const std::int64_t groups = tables_.groups();
    forEachItem(segments * groups, frames * tables_.pitch,
                [&](std::int64_t item, std::int64_t end) {
                  while (item < end) {
                    const std::int64_t count = std::min(end - item, groups - item % groups);
                    walkGroups(tables_, walkOf(item / groups), static_cast<int>(item % groups),
                               static_cast<int>(count), tally, sawNonFinite_);
                    item += count;
                  }
                });
  }

  // All warm-ups come first, because the output may take the input's place.
  void runInSegments(const SosPass& pass, std::int64_t segments) {
    const std::int64_t lanes = tables_.lanes;
    const std::int64_t stateNumbers = tables_.states() * lanes;
    starts_.assign(segments * (stateNumbers + lanes), 0);
    const std::int64_t spacing = pass.frames / segments;
    const auto firstOf = [&](std::int64_t segment) { return segment * spacing; };
    const auto partOf = [&](std::int64_t segment, std::int64_t first, std::int64_t end) {
      Walk walk{pass, first, tables_.lanes};
      walk.pass.frames = end - first;
      walk.pass.state = &starts_[segment * (stateNumbers + lanes)];
      walk.pass.held = pass.held != nullptr ? walk.pass.state + stateNumbers : nullptr;
      return walk;
    };
    const auto warmUpOf = [&](std::int64_t segment) {
      Walk walk = partOf(segment, firstOf(segment) - warmUpFrames_, firstOf(segment));
      walk.warmUp = true;
      return walk;
    };
    const auto segmentOf = [&](std::int64_t segment) {
      return partOf(segment, firstOf(segment), firstOf(segment + 1));
    };
    const auto copyState = [&](const SosPass& from, const SosPass& to) {
      std::copy_n(from.state, stateNumbers, to.state);
      if (pass.held != nullptr) std::copy_n(from.held, lanes, to.held);
    };

    copyState(pass, segmentOf(0).pass);
    for (std::int64_t segment = 1; pass.held != nullptr && segment < segments; ++segment) {
      findHeld(segment == 1 ? segmentOf(0) : warmUpOf(segment - 1), warmUpOf(segment));
    }
    walkSegments(segments - 1, spacing, [&](std::int64_t index) { return warmUpOf(index + 1); });
    walkSegments(segments, spacing, segmentOf);
    copyState(segmentOf(segments - 1).pass, pass);
    walkFrom(pass, firstOf(segments));
  }

  // Each lane's last finite sample before `walk`, given that before an earlier one.
  void findHeld(const Walk& earlier, const Walk& walk) const {
    const SampleView before = walk.pass.input.backFrom(walk.firstFrame);
    const std::int64_t frames = walk.firstFrame - earlier.firstFrame;
    for (int lane = 0; lane < tables_.lanes; ++lane) {
      const std::int64_t back = kernels::sos::firstFinite(before, lane, 0, frames);
      walk.pass.held[lane] = back < frames ? before.at(back, lane) : earlier.pass.held[lane];
    }
  }

  Queue& queue_;
  WalkTables tables_;
  std::optional<WalkTables> foldedTables_;
  std::int64_t warmUpFrames_;
  std::vector<double> starts_;  // of each segment: the state, and then the held samples
  std::atomic<bool> sawNonFinite_ = false;
};

}  // namespace

std::unique_ptr<SosEngine> makeSosEngine(Queue& queue, const SosEngineSpec& spec) {
  return std::make_unique<Engine>(queue, spec);
}

}  // namespace cudadsp::cpu
