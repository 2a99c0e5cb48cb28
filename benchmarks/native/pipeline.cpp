// Pushes buffers through a Rig as fast as they go.
#include <oneapi/tbb/global_control.h>

#include "benchmarks/native/rig.h"

namespace cudadsp::bench {

// As product.py has these two.
// NOLINTNEXTLINE(performance-enum-size)
enum class Memory : std::int64_t { Pageable, Pinned, Device };

struct PipelineRun {
  const char* description;
  const char* caps;
  const std::byte* input;  // whole buffers, pushed round and round
  std::int64_t inputBytes;
  std::int64_t bufferBytes;
  Memory memory;
  std::int64_t buffers;
  double* pushedAt;  // seconds: the start of each push, then when the last output was readable
  std::byte* lastOutput;
  std::int64_t lastOutputRoom;
  std::int64_t cores;        // that the CPU backend may use
  std::int64_t outputBytes;  // set to the total
};

// Returns the size of the last output buffer.
extern "C" std::int64_t benchPipeline(PipelineRun* run) {
  return entry([&] {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, run->cores);
    Received received{.readsEach = run->memory != Memory::Device};
    const Rig rig(run->description, received);
    const Owned<GstCaps> caps = parseCapsText(run->caps);
    rig.begin(caps.get());
    const auto allocator =
        run->memory != Memory::Pageable ? rig.offeredAllocator(caps.get()) : nullptr;
    const auto inputs = makeInputs({run->input, static_cast<std::size_t>(run->inputBytes)},
                                   run->bufferBytes, allocator.get());
    for (std::int64_t i = 0; i < run->buffers; ++i) {
      GstBuffer* input = inputs.at(i % std::ssize(inputs)).get();
      run->pushedAt[i] = now();
      if (allocator && run->memory == Memory::Pinned) markRefilled(input);
      rig.push(input);
    }
    rig.send(gst_event_new_eos());
    const auto status = received.ended.get_future().wait_for(std::chrono::minutes(1));
    if (status != std::future_status::ready || !received.last) throw rig.failure();
    if (!received.readsEach && !received.readLast()) throw rig.failure();
    run->pushedAt[run->buffers] = received.readableAt;
    run->outputBytes = received.bytes;
    return static_cast<std::int64_t>(gst_buffer_extract(received.last.get(), 0, run->lastOutput,
                                                        static_cast<gsize>(run->lastOutputRoom)));
  });
}

}  // namespace cudadsp::bench
