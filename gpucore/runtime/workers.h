// The process's one pool of worker threads, for the CPU backend.
#pragma once

#include <cstdint>
#include <functional>

namespace cudadsp {

// Work on fewer numbers than this is done before a worker would have woken up.
inline constexpr std::int64_t kLeastNumbersForAWorker = 1 << 16;

using RangeBody = std::function<void(std::int64_t first, std::int64_t end)>;
void runOnWorkers(std::int64_t count, std::int64_t grain, const RangeBody& body);

// Calls body(first, end) on ranges that make up 0 to `count`, each of `grain` items at least. A
// small count stays on this thread, so a live buffer wakes no worker. Where the ranges are cut
// varies, and must not affect a result.
template <class Body>
void parallelFor(std::int64_t count, std::int64_t grain, const Body& body) {
  if (count < 4 * grain) {
    body(std::int64_t{0}, count);
    return;
  }
  runOnWorkers(count, grain, std::cref(body));
}

}  // namespace cudadsp
