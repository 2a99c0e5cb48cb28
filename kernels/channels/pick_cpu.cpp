#include <cstddef>
#include <cstring>

#include "kernels/channels/pick.h"

namespace cudadsp::kernels::channels {
namespace {

// With a constant for `bytes`, the copy of a channel is one move.
void copyChannels(const Pick pick, int firstFrame, int endFrame, auto bytes) {
  const std::size_t step = bytes;
  const auto* from =
      static_cast<const std::byte*>(pick.frames.input) + step * pick.inputs * firstFrame;
  auto* to = static_cast<std::byte*>(pick.frames.output) + step * pick.outputs * firstFrame;
  for (int frame = firstFrame; frame < endFrame; ++frame, from += step * pick.inputs) {
    for (int output = 0; output < pick.outputs; ++output, to += step) {
      std::memcpy(to, from + step * pick.sources[output], step);
    }
  }
}

}  // namespace

Tally runOnCpu(const Pick& pick, int firstFrame, int endFrame) {
  Tally counts;
  if (pick.converts()) {
    const int numbers = pick.outputs * pick.width;
    for (int i = firstFrame * numbers; i < endFrame * numbers; ++i) pick.convert(i, counts);
    return counts;
  }
  visitStored(pick.frames.inputType, [&]<class Stored>(Stored) {
    const auto copy = [&](auto bytes) { copyChannels(pick, firstFrame, endFrame, bytes); };
    if (pick.width == 1) return copy(std::integral_constant<std::size_t, sizeof(Stored)>{});
    if (pick.width == 2) return copy(std::integral_constant<std::size_t, 2 * sizeof(Stored)>{});
    copy(pick.width * sizeof(Stored));
  });
  return counts;
}

}  // namespace cudadsp::kernels::channels
