#include "gpucore/runtime/device.h"

#include <cstring>
#include <new>

#include "gpucore/runtime/queue.h"

namespace cudadsp {
namespace {

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(Device& device) : Queue(device) {}
  ~CpuQueue() override { close(); }

  void copy(void* target, const void* source, std::size_t bytes) override {
    if (bytes != 0) std::memcpy(target, source, bytes);
  }
  void copyRows(void* target, const void* source, const Rows& rows) override {
    for (std::size_t row = 0; row < rows.count; ++row) {
      copy(static_cast<std::byte*>(target) + row * rows.targetPitch,
           static_cast<const std::byte*>(source) + row * rows.sourcePitch, rows.bytes);
    }
  }
  void clear(void* target, std::size_t bytes) override {
    if (bytes != 0) std::memset(target, 0, bytes);
  }

  EventPtr record() override { return nullptr; }
  void waitFor(const EventPtr& /*event*/) override {}
  void finish() override {}
};

class CpuDevice final : public Device {
 public:
  [[nodiscard]] Backend backend() const override { return Backend::Cpu; }
  [[nodiscard]] std::string name() const override { return "the CPU"; }
  std::unique_ptr<Queue> makeQueue(const QueueOptions& /*options*/) override {
    return std::make_unique<CpuQueue>(*this);
  }

 private:
  static constexpr std::align_val_t kAlignment{256};

  void* allocate(Place /*place*/, std::size_t bytes) override {
    return operator new(bytes, kAlignment, std::nothrow);
  }
  void free(Place /*place*/, void* memory) noexcept override {
    operator delete(memory, kAlignment);
  }
};

}  // namespace

Device& cpuDevice() {
  // Never destroyed: an application may let go of a buffer while the process exits.
  static auto* const device = new CpuDevice;
  return *device;
}

}  // namespace cudadsp
