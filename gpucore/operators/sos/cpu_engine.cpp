// Always in float64, where one plain recursion is accurate enough. Threads share out the lanes, and
// a long pass is also cut into segments of time. Where it is cut depends on the pass alone, so the
// number of threads changes no bit.
#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "gpucore/operators/sos/cpu_walk.h"
#include "gpucore/operators/sos/engine.h"
#include "gpucore/runtime/workers.h"
#include "kernels/sos/finite.h"

namespace cudadsp::cpu {
namespace {

constexpr std::int64_t kMostSegments = 64;
// A segment is this many times as long as its warm-up, at least.
constexpr std::int64_t kWarmUpsInASegment = 8;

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
      walkAll(1, pass.frames, [&](std::int64_t) { return Walk{pass, 0}; });
    } else {
      runInSegments(pass, segments);
    }
    if (pass.original.data != nullptr) sawNonFinite_ = false;
  }

 private:
  [[nodiscard]] std::int64_t segmentsOf(std::int64_t frames) const {
    const std::int64_t segments =
        std::min({frames / kWarmUpsInASegment / warmUpFrames_,
                  frames * tables_.pitch / kLeastNumbersForAWorker, kMostSegments});
    // A power of two divides evenly among most counts of cores.
    return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max(segments, 1L)));
  }

  // Calls walkOf(segment), and runs what it returns on all lanes.
  template <class WalkOf>
  void walkAll(std::int64_t segments, std::int64_t frames, WalkOf walkOf) {
    Tally& tally = *queue_.tally();
    const std::int64_t groups = tables_.groups();
    const std::int64_t size = frames * tables_.pitch;  // of one group in one segment
    parallelFor(segments * groups * size, kLeastNumbersForAWorker,
                [&](std::int64_t firstNumber, std::int64_t endNumber) {
                  const std::int64_t end = (endNumber + size - 1) / size;
                  for (std::int64_t item = (firstNumber + size - 1) / size; item < end;) {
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
    const auto firstOf = [&](std::int64_t segment) { return pass.frames * segment / segments; };
    const auto partOf = [&](std::int64_t segment, std::int64_t first, std::int64_t end) {
      Walk walk{pass, first};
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
    walkAll(segments - 1, warmUpFrames_, [&](std::int64_t index) { return warmUpOf(index + 1); });
    walkAll(segments, pass.frames / segments, segmentOf);
    copyState(segmentOf(segments - 1).pass, pass);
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
  std::int64_t warmUpFrames_;
  std::vector<double> starts_;  // of each segment: the state, and then the held samples
  std::atomic<bool> sawNonFinite_ = false;
};

}  // namespace

std::unique_ptr<SosEngine> makeSosEngine(Queue& queue, const SosEngineSpec& spec) {
  return std::make_unique<Engine>(queue, spec);
}

}  // namespace cudadsp::cpu
