#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace cudadsp {

class MemoryPool;
class Queue;

enum class Backend : std::uint8_t { Cpu, Cuda };

// Pinned memory is the host's, but kernels and asynchronous copies can reach it too. On the CPU
// backend both places are ordinary memory.
enum class Place : std::uint8_t { Device, Pinned };

struct QueueOptions {
  // A caller's cudaStream_t to work on, in place of a new stream. The default stream is
  // cudaStreamLegacy, not null.
  void* cudaStream = nullptr;
  // Runs kernels as the oldest supported card would.
  bool portableKernels = false;
};

// A processor with its memory. There is one object for each, which lives as long as the process
// and may be used from any thread.
class Device {
 public:
  Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device();

  [[nodiscard]] virtual Backend backend() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Queue> makeQueue(const QueueOptions& options) = 0;
  [[nodiscard]] MemoryPool& pool() { return *pool_; }

 private:
  friend class MemoryPool;
  // Returns null when the memory is exhausted.
  virtual void* allocate(Place place, std::size_t bytes) = 0;
  virtual void free(Place place, void* memory) noexcept = 0;

  std::unique_ptr<MemoryPool> pool_;
};

Device& cpuDevice();

// Throws a DeviceError that says why if CUDA is unusable, and a SettingError if it is usable but
// has no device of that index.
Device& cudaDevice(int index);
// Throws that DeviceError if there is no driver at all, without opening a card.
void requireCudaDriver();

}  // namespace cudadsp
