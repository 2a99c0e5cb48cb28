#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "gpucore/operators/operator.h"

namespace cudadsp {

// An operator that selects or mixes channels derives from this as well.
class ChannelRoutes {
 public:
  virtual ~ChannelRoutes() = default;
  // The output channels in which an input channel is heard, ascending.
  [[nodiscard]] virtual std::vector<int> outputsOf(int channel) const = 0;
};

// Any other operator makes equally many outputs of each input, in order.
inline std::vector<int> outputChannelsOf(const Operator& op, int channel) {
  if (const auto* routes = dynamic_cast<const ChannelRoutes*>(&op))
    return routes->outputsOf(channel);
  const int parts = std::max(op.outputFormat().channels / op.inputFormat().channels, 1);
  std::vector<int> outputs(parts);
  std::iota(outputs.begin(), outputs.end(), channel * parts);
  return outputs;
}

}  // namespace cudadsp
