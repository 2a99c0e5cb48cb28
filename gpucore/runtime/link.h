#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "gpucore/runtime/block_cache.h"
#include "gpucore/runtime/queue.h"

namespace cudadsp {

// One stream's connection to a device: its queues and its traffic. The stream's buffers share it,
// so they still work when the stream is gone. Copies have queues of their own, to overlap with the
// arithmetic.
class Link {
 public:
  explicit Link(Device& device, const QueueOptions& work = {});
  // Opens that card in the background. Whatever needs it waits, and throws if it could not open.
  explicit Link(int card);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  [[nodiscard]] bool isOpening() const;
  [[nodiscard]] Device& device() const { return work().device(); }
  [[nodiscard]] Queue& work() const { return work_ ? *work_ : awaitWork(); }
  Queue& uploads() { return madeOnce(uploads_); }
  Queue& downloads() { return madeOnce(downloads_); }

  [[nodiscard]] std::uint64_t bytesUploaded() const { return bytesUploaded_; }
  [[nodiscard]] std::uint64_t bytesDownloaded() const { return bytesDownloaded_; }

 private:
  friend class Buffer;

  struct alignas(2) Readers {
    bool host;
    bool device;
  };

  struct Opening;

  [[nodiscard]] Queue& awaitWork() const;
  Queue& madeOnce(std::unique_ptr<Queue>& queue);

  std::unique_ptr<Opening> opening_;  // holds the work queue in place of work_
  std::unique_ptr<Queue> work_;
  std::mutex mutex_;
  std::unique_ptr<Queue> uploads_;
  std::unique_ptr<Queue> downloads_;
  BlockCache blocks_;
  std::atomic<std::uint64_t> bytesUploaded_ = 0;
  std::atomic<std::uint64_t> bytesDownloaded_ = 0;
  // Who read the result that was last let go: the best guess at who reads the next.
  std::atomic<Readers> lastReaders_;
};

}  // namespace cudadsp
