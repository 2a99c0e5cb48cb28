#include "gpucore/operators/channels/frame_operator.h"

#include <algorithm>

namespace cudadsp {

void FrameOperator::onProcess(const Input& input, const Output& output) {
  constexpr std::int64_t kMostNumbers = 1 << 30;
  const std::int64_t widest =
      std::max(inputFormat().numbersPerFrame(), outputFormat().numbersPerFrame());
  const SampleView source = viewOf(input.data, input.type, inputFormat());
  const SampleView target = viewOf(output.data, outputFormat().type, outputFormat());
  for (std::int64_t done = 0; done < input.frames;) {
    const auto count = static_cast<int>(std::min(input.frames - done, kMostNumbers / widest));
    done += make({source.from(done).data, target.from(done).data, count, source.type, target.type});
  }
}

}  // namespace cudadsp
