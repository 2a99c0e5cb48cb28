#pragma once

#include <cstddef>
#include <cstdint>

#include "gpucore/operators/sos/running_cascade.h"

namespace cudadsp {

enum class BlockLayout : std::uint8_t {
  TimeMajor,     // [frame][channel]
  ChannelMajor,  // [channel][frame]
};

// A dense array on the queue's device, aligned to one stored number.
struct SosBlock {
  const void* input = nullptr;
  void* output = nullptr;  // apart from the input, or the same if the types are
  std::size_t outputBytes = 0;
  std::int64_t frames = 0;
  BlockLayout layout = BlockLayout::TimeMajor;
  // The zi and zf of scipy.signal.sosfilt, which need the setting scipyState. Each is
  // [section][channel][2] on the queue's device, complex for IQ, and they may be the same array.
  const double* initialState = nullptr;
  double* finalState = nullptr;
};

// Filters whole signals, each by itself: scipy.signal.sosfilt, or with zero phase sosfiltfilt.
class SosBlockFilter {
 public:
  SosBlockFilter(Queue& queue, const StreamFormat& input, const Sos& sos,
                 const SosSettings& settings = {})
      : SosBlockFilter(queue, input, SosSet::shared(sos), settings) {}
  SosBlockFilter(Queue& queue, const StreamFormat& input, SosSet filters,
                 const SosSettings& settings = {});

  [[nodiscard]] SampleType outputType() const { return outputType_; }

  // Queues the work. Too little room, or an overlap that is not allowed, is a FormatError.
  void filter(const SosBlock& block);

 private:
  void requireRoom(const SosBlock& block) const;

  StreamFormat format_;
  SampleType outputType_;
  RunningCascade cascade_;
};

}  // namespace cudadsp
