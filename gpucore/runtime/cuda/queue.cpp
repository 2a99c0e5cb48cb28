#include "gpucore/runtime/cuda/queue.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "gpucore/runtime/cuda/launch.h"

namespace cudadsp::cuda {

// A queue's events complete in order, so one wait spares the driver's calls for all before it.
struct Progress {
  static inline std::atomic<std::uint64_t> queues = 0;

  std::uint64_t queueNumber = ++queues;
  std::mutex recording;
  std::uint64_t recorded = 0;
  std::atomic<std::uint64_t> reached = 0;  // of two waits the earlier may write last, which is safe
};

namespace {

class CudaEvent final : public Event {
 public:
  CudaEvent(CudaDevice& device, std::shared_ptr<Progress> progress)
      : device_(device), handle_(device.takeEvent()), progress_(std::move(progress)) {}
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override { device_.giveBack(handle_); }

  void record(cudaStream_t stream) {
    const std::scoped_lock lock(progress_->recording);
    check(cudaEventRecord(handle_, stream), "record an event");
    place_ = ++progress_->recorded;
  }

  void wait() const override {
    if (seenComplete()) return;
    const DeviceScope scope(device_);
    check(cudaEventSynchronize(handle_), "complete its work");
    progress_->reached = place_;
  }
  [[nodiscard]] bool isComplete() const override {
    if (seenComplete()) return true;
    const DeviceScope scope(device_);
    return cudaEventQuery(handle_) == cudaSuccess;
  }
  [[nodiscard]] std::uint64_t queueNumber() const override { return progress_->queueNumber; }

  [[nodiscard]] cudaEvent_t handle() const { return handle_; }
  [[nodiscard]] bool seenComplete() const { return place_ <= progress_->reached; }

 private:
  CudaDevice& device_;
  cudaEvent_t handle_;
  std::shared_ptr<Progress> progress_;
  std::uint64_t place_ = 0;
};

}  // namespace

CudaQueue::CudaQueue(CudaDevice& device, const kernels::Stream& stream)
    : Queue(device),
      card_(device),
      stream_(stream),
      ownStream_(nullptr, {&device}),
      progress_(std::make_shared<Progress>()) {
  if (stream_.handle != nullptr) return;
  const DeviceScope scope(card_);
  check(cudaStreamCreateWithFlags(&stream_.handle, cudaStreamNonBlocking), "create a stream");
  ownStream_.reset(stream_.handle);
}

CudaQueue::~CudaQueue() {
  close();
  if (ownStream_) finishQuietly();
}

void CudaQueue::DestroyStream::operator()(cudaStream_t stream) const {
  releaseOn(*card, [&] { cudaStreamDestroy(stream); });
}

void CudaQueue::moveTo(cudaStream_t stream, const EventPtr& after) {
  stream_.handle = stream;
  if (!after) return;
  const DeviceScope scope(card_);
  check(cudaStreamWaitEvent(stream, static_cast<const CudaEvent&>(*after).handle(), 0),
        "order two streams");
}

void CudaQueue::copy(void* target, const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  const DeviceScope scope(card_);
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_.handle), "copy memory");
}

void CudaQueue::copyRows(void* target, const void* source, const Rows& rows) {
  if (rows.count == 0 || rows.bytes == 0) return;
  const DeviceScope scope(card_);
  // The driver takes no larger pitch, and rows that far apart are few.
  if (std::max(rows.targetPitch, rows.sourcePitch) > INT32_MAX) {
    for (std::size_t row = 0; row < rows.count; ++row) {
      copy(static_cast<std::byte*>(target) + row * rows.targetPitch,
           static_cast<const std::byte*>(source) + row * rows.sourcePitch, rows.bytes);
    }
    return;
  }
  check(cudaMemcpy2DAsync(target, rows.targetPitch, source, rows.sourcePitch, rows.bytes,
                          rows.count, cudaMemcpyDefault, stream_.handle),
        "copy rows");
}

void CudaQueue::clear(void* target, std::size_t bytes) {
  if (bytes == 0) return;
  const DeviceScope scope(card_);
  check(cudaMemsetAsync(target, 0, bytes, stream_.handle), "clear memory");
}

EventPtr CudaQueue::record() {
  const DeviceScope scope(card_);
  auto event = std::make_shared<CudaEvent>(card_, progress_);
  event->record(stream_.handle);
  return event;
}

void CudaQueue::waitFor(const EventPtr& event) {
  const auto* awaited = static_cast<const CudaEvent*>(event.get());
  if (awaited == nullptr || awaited->queueNumber() == progress_->queueNumber ||
      awaited->seenComplete())
    return;
  const DeviceScope scope(card_);
  check(cudaStreamWaitEvent(stream_.handle, awaited->handle(), 0), "order two streams");
}

void CudaQueue::finish() {
  const DeviceScope scope(card_);
  check(cudaStreamSynchronize(stream_.handle), "complete its work");
}

}  // namespace cudadsp::cuda
