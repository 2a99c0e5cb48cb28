#include "gpucore/runtime/queue.h"

#include <algorithm>
#include <cstring>

#include "gpucore/error.h"
#include "gpucore/runtime/device_memory.h"
#include "gpucore/runtime/tally.h"
#include "gpucore/runtime/workers.h"

namespace cudadsp {
namespace {

// Small enough that the host fills one piece while the card fetches the last.
constexpr std::size_t kStagingBytes = std::size_t{4} << 20;

// One core copies at a fraction of what the bus to the card can take.
void copyOnHost(void* target, const void* source, std::size_t bytes) {
  constexpr std::int64_t kLeastBytesForAWorker = 256 << 10;
  parallelFor(static_cast<std::int64_t>(bytes), kLeastBytesForAWorker, [&](auto first, auto end) {
    std::memcpy(static_cast<std::byte*>(target) + first,
                static_cast<const std::byte*>(source) + first, end - first);
  });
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
    const auto staging = device_.pool().takeForHost(piece);
    const FinishIfThrown guard(*this);
    copyOnHost(staging->data, static_cast<const std::byte*>(source) + done, piece);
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
    const auto staging = device_.pool().takeForHost(piece);
    const FinishIfThrown guard(*this);
    copy(staging->data, static_cast<const std::byte*>(source) + done, piece);
    finish();
    copyOnHost(static_cast<std::byte*>(target) + done, staging->data, piece);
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
