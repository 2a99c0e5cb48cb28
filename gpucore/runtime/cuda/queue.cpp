#include "gpucore/runtime/cuda/queue.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "gpucore/runtime/cuda/launch.h"

namespace cudadsp::cuda {

// What a queue's events share. They complete in order, so one wait spares the driver's calls for
// all before it. Their handles go round here, where no other stream contends for the lock.
struct Progress {
  static inline std::atomic<std::uint64_t> queues = 0;

  explicit Progress(CudaDevice& card) : device(card) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    for (cudaEvent_t handle : idleHandles) device.giveBack(handle);
  }

  cudaEvent_t takeHandle() {
    const std::scoped_lock lock(mutex);
    if (idleHandles.empty()) return device.takeEvent();
    cudaEvent_t handle = idleHandles.back();
    idleHandles.pop_back();
    return handle;
  }

  CudaDevice& device;
  std::uint64_t queueNumber = ++queues;
  std::mutex mutex;
  std::vector<cudaEvent_t> idleHandles;
  std::uint64_t recorded = 0;
  std::atomic<std::uint64_t> reached = 0;  // of two waits the earlier may write last, which is safe
};

namespace {

// The driver waits by spinning, which is quickest while it leaves cores to others. So only a few
// threads may, and the rest look between ever longer sleeps.
cudaError_t waitForEvent(cudaEvent_t event) {
  constexpr std::chrono::microseconds kShortestSleep{50};
  constexpr std::chrono::microseconds kLongestSleep{2000};
  static const unsigned mostSpinners = std::max(std::thread::hardware_concurrency() / 4, 1U);
  static std::atomic<unsigned> spinners = 0;
  for (auto sleep = kShortestSleep; ++spinners > mostSpinners;
       sleep = std::min(sleep * 3 / 2, kLongestSleep)) {
    --spinners;
    std::this_thread::sleep_for(sleep);
    if (const cudaError_t state = cudaEventQuery(event); state != cudaErrorNotReady) return state;
  }
  const cudaError_t result = cudaEventSynchronize(event);
  --spinners;
  return result;
}

class CudaEvent final : public Event {
 public:
  explicit CudaEvent(std::shared_ptr<Progress> progress)
      : progress_(std::move(progress)), handle_(progress_->takeHandle()) {}
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override {
    const std::scoped_lock lock(progress_->mutex);
    progress_->idleHandles.push_back(handle_);
  }

  void record(cudaStream_t stream) {
    const std::scoped_lock lock(progress_->mutex);
    check(cudaEventRecord(handle_, stream), "record an event");
    place_ = ++progress_->recorded;
  }

  void wait() const override {
    if (seenComplete()) return;
    const DeviceScope scope(progress_->device);
    check(waitForEvent(handle_), "complete its work");
    progress_->reached = place_;
  }
  [[nodiscard]] bool isComplete() const override {
    if (seenComplete()) return true;
    const DeviceScope scope(progress_->device);
    return cudaEventQuery(handle_) == cudaSuccess;
  }
  [[nodiscard]] std::uint64_t queueNumber() const override { return progress_->queueNumber; }

  [[nodiscard]] cudaEvent_t handle() const { return handle_; }
  [[nodiscard]] bool seenComplete() const { return place_ <= progress_->reached; }

 private:
  std::shared_ptr<Progress> progress_;
  cudaEvent_t handle_;
  std::uint64_t place_ = 0;
};

}  // namespace

CudaQueue::CudaQueue(CudaDevice& device, const kernels::Stream& stream)
    : Queue(device),
      card_(device),
      stream_(stream),
      ownStream_(nullptr, {&device}),
      progress_(std::make_shared<Progress>(device)) {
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
  auto event = std::make_shared<CudaEvent>(progress_);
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
