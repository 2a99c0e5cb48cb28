#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "gpucore/runtime/cuda/allocator.h"
#include "gpucore/runtime/cuda/driver.h"
#include "gpucore/runtime/device.h"
#include "kernels/common/stream.h"

namespace cudadsp::cuda {

// A card, used through its primary context so that other libraries can share pointers with us.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index);

  [[nodiscard]] Backend backend() const override { return Backend::Cuda; }
  [[nodiscard]] std::string name() const override { return name_; }
  std::unique_ptr<Queue> makeQueue(const QueueOptions& options) override;

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] CUcontext context() const { return context_; }

  // Events are recycled, since a stream records one for every buffer.
  cudaEvent_t takeEvent();
  void giveBack(cudaEvent_t event) noexcept;

 private:
  void* allocate(Place place, std::size_t bytes) override;
  void free(Place place, void* memory) noexcept override;

  int index_;
  CUcontext context_;
  std::string name_;
  kernels::Stream abilities_;
  std::unique_ptr<Allocator> allocator_;
  std::mutex eventsMutex_;
  std::vector<cudaEvent_t> idleEvents_;
};

}  // namespace cudadsp::cuda
