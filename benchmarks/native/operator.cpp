// An element's operator, on the caller's device pointers and CUDA stream.
#include <deque>

#include "benchmarks/native/entry.h"
#include "plugins/base/element.h"
#include "plugins/common/caps.h"

namespace cudadsp::bench {
namespace {

struct Opened {
  gst::Owned<GstElement> element;
  std::unique_ptr<Queue> queue;
  std::unique_ptr<Operator> op;
};

std::deque<std::unique_ptr<Opened>>& opened() {
  static std::deque<std::unique_ptr<Opened>> all;
  return all;
}

Operator& operatorOf(std::int64_t handle) { return *opened().at(handle)->op; }

}  // namespace

extern "C" {

const char* benchError() { return lastError().c_str(); }

// A null stream means the CPU.
std::int64_t benchOpen(const char* description, const char* caps, void* cudaStream) {
  return entry([&] {
    auto made = std::make_unique<Opened>();
    made->element = parseElements(description);
    made->queue = (cudaStream ? cudaDevice(0) : cpuDevice()).makeQueue({.cudaStream = cudaStream});
    const StreamFormat input = gst::parseCaps(parseCapsText(caps).get()).stream;
    made->op = gst::makeOperatorOf(made->element.get(), *made->queue, input);
    opened().push_back(std::move(made));
    return std::ssize(opened()) - 1;
  });
}

std::int64_t benchClose(std::int64_t handle) {
  return entry([&] {
    opened().at(handle).reset();
    return 0;
  });
}

std::int64_t benchOutputFrameBytes(std::int64_t handle) {
  return entry(
      [&] { return static_cast<std::int64_t>(operatorOf(handle).outputFormat().frameBytes()); });
}

// A run from its start, and to its end if `drain` is set. Returns the frames written.
std::int64_t benchRun(std::int64_t handle, const void* input, std::int64_t frames, void* output,
                      std::int64_t room, std::int64_t drain) {
  return entry([&] {
    Operator& op = operatorOf(handle);
    op.reset();
    const std::int64_t made = op.process({input, frames, op.inputFormat().type}, {output, room});
    if (drain == 0) return made;
    if (op.drainFrames() > room - made) throw Error("the output has no room for the drain");
    void* rest = static_cast<std::byte*>(output) + made * op.outputFormat().frameBytes();
    return made + op.drain({rest, room - made});
  });
}

}  // extern "C"
}  // namespace cudadsp::bench
