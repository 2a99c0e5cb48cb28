#pragma once

#include <memory>

#include "gpucore/runtime/cuda/device.h"
#include "gpucore/runtime/queue.h"

namespace cudadsp::cuda {

struct Progress;

class CudaQueue final : public Queue {
 public:
  // Makes a stream of its own unless `stream` names one.
  CudaQueue(CudaDevice& device, const kernels::Stream& stream);
  ~CudaQueue() override;

  [[nodiscard]] const kernels::Stream& stream() const { return stream_; }
  // For a queue on a caller's stream: later work goes to `stream`, and follows `after`.
  void moveTo(cudaStream_t stream, const EventPtr& after);

  void copy(void* target, const void* source, std::size_t bytes) override;
  void copyRows(void* target, const void* source, const Rows& rows) override;
  void clear(void* target, std::size_t bytes) override;
  EventPtr record() override;
  void waitFor(const EventPtr& event) override;
  void finish() override;

 private:
  struct DestroyStream {
    const Device* card;
    void operator()(cudaStream_t stream) const;
  };

  CudaDevice& card_;
  kernels::Stream stream_;
  std::unique_ptr<CUstream_st, DestroyStream> ownStream_;
  std::shared_ptr<Progress> progress_;
};

}  // namespace cudadsp::cuda
