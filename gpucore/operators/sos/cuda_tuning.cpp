#include "gpucore/operators/sos/cuda_tuning.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>

namespace cudadsp::cuda {
namespace {

constexpr int kRounds = 4;
// A smaller gain over the usual shape may be noise.
constexpr double kWorthwhile = 0.98;

}  // namespace

SosShapeChoice rememberedChoice(const SizeClass& sizeClass,
                                const std::function<SosShapeChoice()>& timeAll) {
  // Held while timing, since two timings at once would spoil each other.
  static std::mutex mutex;
  static auto& known = *new std::map<SizeClass, SosShapeChoice>;
  const std::scoped_lock lock(mutex);
  const auto found = known.find(sizeClass);
  return found != known.end() ? found->second : known.emplace(sizeClass, timeAll()).first->second;
}

SosShapeChoice fastestChoice(Queue& queue,
                             const std::function<void(const SosShapeChoice&)>& trial) {
  using Clock = std::chrono::steady_clock;
  std::array<std::chrono::duration<double>, kSosShapeChoices.size()> least;
  least.fill(std::chrono::hours(1));
  queue.finish();
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < least.size(); ++i) {
      const Clock::time_point start = Clock::now();
      trial(kSosShapeChoices.at(i));
      queue.finish();
      least.at(i) = std::min<std::chrono::duration<double>>(least.at(i), Clock::now() - start);
    }
  }
  least.front() *= kWorthwhile;
  return kSosShapeChoices.at(std::ranges::min_element(least) - least.begin());
}

}  // namespace cudadsp::cuda
