#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "gpucore/operators/fft/row_fft.h"

namespace cudadsp {

// Whatever a backend prepares for one kind, precision and size. Transforms share it.
class FftPlan {
 public:
  FftPlan() = default;
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  virtual ~FftPlan() = default;
};

// The plans that a device used last. Any thread may call. A plan that leaves the cache lives on
// for as long as a transform holds it, so no call here disturbs a running stream.
class PlanCache {
 public:
  static constexpr std::size_t kDefaultLimit = 64;
  // Tables grow with the size, so the sum of the sizes is bounded too, the newest plan apart.
  static constexpr std::int64_t kMostPoints = 1 << 24;

  using Plan = std::shared_ptr<FftPlan>;

  // The plan for `spec`, from `make` unless it is cached.
  Plan get(const RowFftSpec& spec, const std::function<Plan()>& make);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t limit() const;
  // 0 turns the cache off.
  void setLimit(std::size_t plans);
  void clear();
  // Ever, so that a program can check that its steady state makes none.
  [[nodiscard]] std::uint64_t plansMade() const;

 private:
  struct Entry {
    RowFftSpec spec;
    Plan plan;
  };

  Plan find(const RowFftSpec& spec);
  void trim();

  mutable std::mutex mutex_;
  std::mutex makingMutex_;    // apart from mutex_, so that a hit never waits for a slow miss
  std::list<Entry> entries_;  // the last used first
  std::size_t limit_ = kDefaultLimit;
  std::uint64_t plansMade_ = 0;
};

PlanCache& planCache(const Device& device);

}  // namespace cudadsp
