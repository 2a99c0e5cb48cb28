#include "python/native/workers.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>
#include <vector>

#include "gpucore/runtime/interop.h"
#include "python/native/interpreter.h"

namespace cudadsp::python {
namespace {

constexpr std::size_t kMostWorkers = 64;
// An operator keeps the scratch memory of its largest call, which the caller's own library lacks.
constexpr std::size_t kMostHeldBytes = std::size_t{4} << 30;

using Workers = std::vector<std::unique_ptr<Worker>>;

// The latest comes last. Never destroyed, because CUDA may be gone by then.
Workers& idleWorkers() {
  static auto* const workers = new Workers;
  return *workers;
}

Workers takeOldest(std::size_t count) {
  Workers& idle = idleWorkers();
  const auto end = idle.begin() + static_cast<std::ptrdiff_t>(count);
  Workers oldest(std::make_move_iterator(idle.begin()), std::make_move_iterator(end));
  idle.erase(idle.begin(), end);
  return oldest;
}

void dropWithMemory(Workers workers, std::set<Device*> devices) {
  const WithoutGil unlocked;
  for (const auto& worker : workers) devices.insert(worker->key().site.device);
  workers.clear();
  for (Device* device : devices) device->pool().freeIdleBlocks();
}

bool isDefault(void* stream) { return onStream(stream).cudaStream == onStream(nullptr).cudaStream; }

}  // namespace

Worker::Key::Key(const Recipe& recipe, const Site& site, const StreamFormat& format)
    : recipe(recipe.number),
      site(site),
      kind(format.kind),
      type(format.type),
      channels(format.channels) {}

Worker::Visit::Visit(Worker& worker, void* stream) : worker_(worker) {
  if (!worker.key_.site.onCallersStream) return;
  if (isDefault(stream)) stream = nullptr;
  if (isCapturing(worker.queue().device(), stream)) {
    throw DeviceError("a CUDA graph cannot capture this call: it would outlive the call's memory");
  }
  worker.moveTo(stream);
}

Worker::Visit::~Visit() {
  if (worker_.stream_ == nullptr) return;
  try {
    worker_.lastWork_ = worker_.queue().record();
  } catch (const DeviceError&) {
    worker_.queue().finishQuietly();
  }
}

Worker::Worker(const Recipe& recipe, const Site& site, const StreamFormat& format)
    : key_(recipe, site, format),
      queue_(site.device->makeQueue(site.onCallersStream ? onStream(site.stream) : QueueOptions{})),
      stream_(isDefault(site.stream) ? nullptr : site.stream) {
  const Visit visit(*this, site.stream);
  operator_ = recipe.make(*queue_, format);
}

Worker::~Worker() {
  try {
    moveTo(nullptr);
  } catch (const DeviceError&) {
    return;  // the queue has moved all the same
  }
}

// Also between equal handles, since a new stream may have that of one which was destroyed.
void Worker::moveTo(void* stream) {
  if (stream == nullptr && stream_ == nullptr) return;
  if (stream_ == nullptr) lastWork_ = queue_->record();
  stream_ = stream;
  moveToStream(*queue_, stream, lastWork_);
}

std::unique_ptr<Worker> takeWorker(const Recipe& recipe, const Site& site,
                                   const StreamFormat& format) {
  Workers& idle = idleWorkers();
  const Worker::Key key(recipe, site, format);
  const auto found = std::find_if(idle.rbegin(), idle.rend(),
                                  [&](const auto& worker) { return worker->key() == key; });
  if (found == idle.rend()) {
    const WithoutGil unlocked;
    return std::make_unique<Worker>(recipe, site, format);
  }
  std::unique_ptr<Worker> worker = std::move(*found);
  idle.erase(std::next(found).base());
  return worker;
}

void keepWorker(std::unique_ptr<Worker> worker) {
  Workers& idle = idleWorkers();
  Device* device = worker->key().site.device;
  idle.push_back(std::move(worker));
  if (device->pool().usage().deviceBytes > kMostHeldBytes) {
    dropWithMemory(takeOldest(idle.size() - 1), {device});
  } else if (idle.size() > kMostWorkers) {
    Workers oldest = takeOldest(1);
    const WithoutGil unlocked;
    oldest.clear();
  }
}

void clearWorkers() { dropWithMemory(takeOldest(idleWorkers().size()), {}); }

}  // namespace cudadsp::python
