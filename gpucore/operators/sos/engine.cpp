#include "gpucore/operators/sos/engine.h"

namespace cudadsp {

SampleView scratchView(DeviceMemory& memory, const SampleView& model, int lanes,
                       std::int64_t frames, SampleType type) {
  const int perChannel = model.lanesPerChannel();
  // Every channel of a channel-major view starts on 16 bytes.
  const std::int64_t room = model.isTimeMajor() ? frames : (frames + 3) / 4 * 4;
  memory.reserve(room * lanes * sampleBytes(type));
  return {.data = memory.data(),
          .frameStride = model.isTimeMajor() ? lanes : perChannel,
          .channelStride = model.isTimeMajor() ? perChannel : room * perChannel,
          .type = type,
          .complex = model.complex};
}

std::vector<int> forEachLane(const std::vector<int>& ofChannels, int lanes) {
  std::vector<int> values;
  for (const int value : ofChannels) values.insert(values.end(), lanes / ofChannels.size(), value);
  return values;
}

}  // namespace cudadsp
