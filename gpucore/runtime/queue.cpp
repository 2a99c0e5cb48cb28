#include "gpucore/runtime/queue.h"

#include <algorithm>

#include "gpucore/error.h"
#include "gpucore/runtime/device_memory.h"
#include "gpucore/runtime/host_copy.h"
#include "gpucore/runtime/tally.h"

namespace cudadsp {
namespace {

// Small enough that the host fills one piece while the card fetches the last.
constexpr std::size_t kStagingBytes = std::size_t{4} << 20;

MemoryPool::Lease takeStaging(Queue& queue, std::size_t bytes) {
  MemoryPool::Lease block =
      queue.device().pool().take(Place::Pinned, bytes, &queue, MemoryPool::Reuse::InRotation);
  block->users.wait();
  return block;
}

}  // namespace

Queue::Queue(Device& device) : device_(device) { device_.pool().queueOpened(); }

Queue::~Queue() { device_.pool().queueClosed(); }

void Queue::close() noexcept { tally_.reset(); }

void Queue::finishQuietly() noexcept {
  try {
    finish();
  } catch (const DeviceError&) {
    return;
  }
}

void Queue::upload(void* target, const void* source, std::size_t bytes) {
  if (device_.backend() == Backend::Cpu) {
    copy(target, source, bytes);
    return;
  }
  for (std::size_t done = 0; done < bytes; done += kStagingBytes) {
    const std::size_t piece = std::min(kStagingBytes, bytes - done);
    const auto staging = takeStaging(*this, piece);
    const FinishIfThrown guard(*this);
    copyOnWorkers(staging->data, static_cast<const std::byte*>(source) + done, piece);
    copy(static_cast<std::byte*>(target) + done, staging->data, piece);
    staging->users.add(record());
  }
}

void Queue::download(void* target, const void* source, std::size_t bytes) {
  if (device_.backend() == Backend::Cpu) {
    copy(target, source, bytes);
    return;
  }
  for (std::size_t done = 0; done < bytes; done += kStagingBytes) {
    const std::size_t piece = std::min(kStagingBytes, bytes - done);
    const auto staging = takeStaging(*this, piece);
    const FinishIfThrown guard(*this);
    copy(staging->data, static_cast<const std::byte*>(source) + done, piece);
    finish();
    copyOnWorkers(static_cast<std::byte*>(target) + done, staging->data, piece);
  }
}

Tally* Queue::tally() {
  const std::scoped_lock lock(tallyMutex_);
  if (!tally_) {
    auto memory = std::make_unique<DeviceMemory>(*this, sizeof(Tally));
    clear(memory->data(), sizeof(Tally));
    tally_ = std::move(memory);
  }
  return tally_->as<Tally>();
}

Tally Queue::readTally() {
  Tally* counts = tally();
  if (device_.backend() == Backend::Cpu) return readWhileCounting(*counts);
  Tally result;
  download(&result, counts, sizeof result);
  return result;
}

}  // namespace cudadsp
