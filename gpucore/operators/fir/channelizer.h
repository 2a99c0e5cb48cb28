#pragma once

#include <vector>

#include "gpucore/operators/fir/polyphase_operator.h"

namespace cudadsp {

inline constexpr Range<int> kTapsPerChannelRange{1, 1024};
inline constexpr Range<int> kOversampleRange{1, 4};

struct ChannelizerSettings {
  int channels = 16;
  int tapsPerChannel = 12;
  std::vector<double> taps;  // if any, the prototype, in place of a design
  int oversample = 1;        // 1, 2 or 4: each channel's rate, over the channels' spacing
};

// A polyphase filter bank. Output channel k is the one IQ channel of the input,
// moved down by k / channels of its rate, through scipy.signal.upfirdn with the prototype.
class Channelizer final : public PolyphaseOperator {
 public:
  Channelizer(Queue& queue, const StreamFormat& input, const ChannelizerSettings& settings);
};

}  // namespace cudadsp
