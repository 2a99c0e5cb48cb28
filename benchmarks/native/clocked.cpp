// Pushes pinned buffers through a Rig as a receiver would, and clocks the output's delay.
#include <algorithm>
#include <cmath>
#include <deque>
#include <thread>

#include "benchmarks/native/rig.h"

namespace cudadsp::bench {

// As ctypes lays it out in rows/receivers.py.
struct ClockedRun {
  const char* description;
  const char* caps;
  const std::byte* input;  // whole buffers, pushed round and round
  std::int64_t inputBytes;
  std::int64_t bufferBytes;
  std::int64_t warmUpBuffers;  // pushed first, as fast as they go
  std::int64_t buffers;
  double period;  // in seconds, for which a buffer lasts
  double pace;    // the share of that time which the source takes; 0 does not wait
  double outputBytesPerSecond;
  std::byte* ending;  // receives the last of the output
  std::int64_t endingBytes;
  // The rest is set.
  std::int64_t outputBytes;
  std::int64_t messages;
  double seconds;       // that the buffers after the warm-up took
  double longestDelay;  // from a sample's arrival until its output can be read
};

// The stream is stopped without a drain, so the ending is like any other stretch.
extern "C" std::int64_t benchClocked(ClockedRun* run) {
  return entry([&] {
    Received received;
    const Rig rig(run->description, received);
    rig.actAsALiveSource();
    const Owned<GstCaps> caps = parseCapsText(run->caps);
    rig.begin(caps.get());
    const auto inputs = makeInputs({run->input, static_cast<std::size_t>(run->inputBytes)},
                                   run->bufferBytes, rig.offeredAllocator(caps.get()).get());

    const auto sizeOf = [](const Owned<GstBuffer>& buffer) {
      return static_cast<std::int64_t>(gst_buffer_get_size(buffer.get()));
    };
    std::deque<Owned<GstBuffer>> kept;
    std::int64_t firstKeptByte = 0;
    double start = INFINITY;
    const double warmUpSeconds = static_cast<double>(run->warmUpBuffers) * run->period;
    received.afterEach = [&] {
      const auto firstByte = static_cast<double>(received.bytes - sizeOf(received.last));
      const double arrival = start + firstByte / run->outputBytesPerSecond - warmUpSeconds;
      run->longestDelay = std::max(run->longestDelay, received.readableAt - arrival);
      kept.push_back(std::move(received.last));
      while (received.bytes - firstKeptByte - sizeOf(kept.front()) >= run->endingBytes) {
        firstKeptByte += sizeOf(kept.front());
        kept.pop_front();
      }
    };

    for (std::int64_t i = -run->warmUpBuffers; i < run->buffers; ++i) {
      if (i == 0) start = now();
      if (i >= 0) {
        const double full = start + static_cast<double>(i + 1) * run->period * run->pace;
        std::this_thread::sleep_for(std::chrono::duration<double>(full - now()));
      }
      GstBuffer* input = inputs.at((run->warmUpBuffers + i) % std::ssize(inputs)).get();
      markRefilled(input);
      rig.push(input);
      run->messages += rig.takeMessages();
    }
    run->seconds = now() - start;

    run->outputBytes = received.bytes;
    std::int64_t room = run->endingBytes;
    if (received.bytes < room) throw Error("the run is shorter than its ending");
    for (; room > 0; kept.pop_back()) {
      const std::int64_t bytes = std::min(room, sizeOf(kept.back()));
      room -= bytes;
      gst_buffer_extract(kept.back().get(), sizeOf(kept.back()) - bytes, run->ending + room, bytes);
    }
    return 0;
  });
}

}  // namespace cudadsp::bench
