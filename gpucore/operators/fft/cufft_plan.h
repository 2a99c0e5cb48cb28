#pragma once

#include <cufft.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "gpucore/operators/fft/plan_cache.h"
#include "gpucore/runtime/device_memory.h"

namespace cudadsp::cuda {

// A cuFFT handle transforms a fixed number of rows. This holds handles for several batch sizes, so
// that any count is a few launches and never a new plan. Queues and threads may share it.
class CufftPlan final : public FftPlan {
 public:
  // Serves FftKind::Forward and Backward alike.
  CufftPlan(const Device& device, const RowFftSpec& spec);
  ~CufftPlan() override;

  // The batch sizes around a positive count.
  [[nodiscard]] std::int64_t batchAtMost(std::int64_t rows) const;
  [[nodiscard]] std::optional<std::int64_t> batchAtLeast(std::int64_t rows) const;

  struct Piece {
    const void* input;
    void* output;
    std::int64_t rows;  // one of the batch sizes
    bool backward;
  };
  // `work` is the queue's own, which is what lets runs on several queues overlap.
  void run(Queue& queue, const Piece& piece, DeviceMemory& work);
  // After a queue's last run, so that the plan's tables outlast its work.
  void leave(Queue& queue) noexcept;

 private:
  struct Batch {
    explicit Batch(const Device& device);
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch();

    const Device& device;
    cufftHandle handle = 0;
    std::size_t workBytes = 0;
  };

  // Returns the size of its work area.
  std::size_t addBatch(const RowFftSpec& spec, std::int64_t rows);

  const Device& device_;
  bool hasRun_ = false;
  std::mutex mutex_;  // a handle holds one stream and work area, until it has launched
  std::map<std::int64_t, Batch> batches_;  // by their rows
  PendingWork users_;
};

}  // namespace cudadsp::cuda
