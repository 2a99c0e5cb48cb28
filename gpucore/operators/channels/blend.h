#pragma once

#include <memory>

#include "gpucore/operators/channels/mixer.h"

namespace cudadsp::channels {

// One ChannelMap, ready to run on a queue.
class Blend {
 public:
  virtual ~Blend() = default;

  virtual void run(const kernels::channels::Frames& frames, bool countsNonFinite) = 0;
  // Whether that input has any share in that output.
  [[nodiscard]] virtual bool feeds(int input, int output) const = 0;
  // The lowest and the highest such input. For a silent output the lowest is the higher.
  [[nodiscard]] virtual Range<int> inputsOf(int output) const = 0;
  [[nodiscard]] virtual bool copiesAll() const { return false; }
};

// Both for a map that fits the input.
std::unique_ptr<Blend> makeSelection(Queue& queue, const StreamFormat& input,
                                     std::vector<int> sources);
std::unique_ptr<Blend> makeWeighting(Queue& queue, const StreamFormat& input, const Matrix& matrix);

}  // namespace cudadsp::channels
