#include "gpucore/operators/sos/settings.h"

#include <algorithm>

namespace cudadsp {

std::int64_t scipyPadding(const Sos& sos) {
  const auto missing = [&](double Biquad::* coefficient) {
    return std::ranges::count(sos, 0.0, coefficient);
  };
  return 3 * (2 * std::ssize(sos) + 1 - std::min(missing(&Biquad::b2), missing(&Biquad::a2)));
}

CascadeGoal SosSettings::goalFor(const StreamFormat& input) const {
  if (input.kind != StreamKind::Audio && input.kind != StreamKind::Iq) {
    throw FormatError("a filter takes audio or IQ");
  }
  for (const int channel : bypassChannels) {
    Range<int>{0, input.channels - 1}.require("bypass-channels", channel);
  }
  if (padFrames.value_or(0) < 0) throw SettingError("the padding must not be negative");
  if (scipyState && (zeroPhase || start != FilterStart::Rest || !bypassChannels.empty())) {
    throw SettingError("SciPy's state goes with neither zero-phase, start nor bypass-channels");
  }
  const SampleType output = outputTypeFor(outputFormat, input);
  return {.output = input.type == SampleType::F64 ? SampleType::F64 : output,
          .zeroPhase = zeroPhase,
          .keepsOrder = scipyState};
}

}  // namespace cudadsp
