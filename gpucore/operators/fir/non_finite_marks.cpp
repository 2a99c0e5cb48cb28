#include "gpucore/operators/fir/non_finite_marks.h"

#include <algorithm>

#include "gpucore/operators/samples/samples.h"

namespace cudadsp::fir {

using kernels::convolution::Cell;
using kernels::convolution::Marks;
using kernels::convolution::Stamp;

NonFiniteMarks::NonFiniteMarks(Queue& queue, int channels, int reach)
    : queue_(queue), channels_(channels), reach_(reach), memory_(queue) {
  reset();
}

bool NonFiniteMarks::reserve(std::int64_t frames) {
  const std::int64_t wanted = frames / reach_ + 4;
  if (wanted <= slots_) return false;
  const std::int64_t slots = wanted + wanted / 2;
  const std::size_t bytes = sizeof(Stamp) + slots * channels_ * sizeof(Cell);
  slots_ = 0;
  memory_.reserve(bytes);
  queue_.clear(memory_.data(), bytes);
  slots_ = static_cast<int>(slots);
  return true;
}

Marks NonFiniteMarks::marksFor(std::int64_t origin, std::int64_t frames) {
  runFrames_ = std::max(runFrames_, origin + frames);
  return {reinterpret_cast<Cell*>(memory_.as<Stamp>() + 1), memory_.as<Stamp>(), runStart_ + origin,
          reach_, slots_};
}

// The next run begins beyond the reach of every mark.
void NonFiniteMarks::reset() {
  runStart_ += runFrames_ + 3 * std::int64_t{reach_};
  runFrames_ = 0;
}

void NonFiniteMarks::resetChannel(int channel) {
  if (slots_ == 0) return;
  clearChannel(queue_, memory_.data() + sizeof(Stamp), slots_, channels_, channel, sizeof(Cell));
}

}  // namespace cudadsp::fir
