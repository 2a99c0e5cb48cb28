#include "gpucore/operators/slots/traits.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

namespace cudadsp {
namespace {

constexpr std::int64_t kLongestPeriod = std::int64_t{1} << 31;

// The first convergent of its continued fraction that equals `ratio`, up to rounding.
std::optional<Period> asFraction(double ratio) {
  Period earlier{1, 0};
  Period latest{0, 1};
  long double rest = ratio;
  while (rest <= kLongestPeriod) {
    const auto whole = static_cast<std::int64_t>(rest);
    earlier = std::exchange(
        latest, {whole * latest.input + earlier.input, whole * latest.output + earlier.output});
    if (std::max(latest.input, latest.output) > kLongestPeriod) break;
    const double value = static_cast<double>(latest.output) / static_cast<double>(latest.input);
    if (std::abs(value - ratio) <= 1e-14 * ratio) return latest;
    rest = 1 / (rest - std::floor(rest));
  }
  return std::nullopt;
}

}  // namespace

const SlotEdges& edgesOf(const Operator& op) {
  static const SlotEdges kPlain;
  const auto* own = dynamic_cast<const SlotEdges*>(&op);
  return own != nullptr ? *own : kPlain;
}

double framesPerSecond(const StreamFormat& format) {
  return format.rate / static_cast<double>(format.samplesPerFrame());
}

Period periodInABatch(const Operator& op, int slots) {
  const StreamFormat& input = op.inputFormat();
  const StreamFormat& output = op.outputFormat();
  if (input.channels % slots != 0 || output.channels % slots != 0) {
    throw SettingError("channels=", input.channels, " become channels=", output.channels,
                       ": in a batch, both must be multiples of its ", slots, " slots");
  }
  edgesOf(op).requireSlotsApart(slots);
  const bool hasPace = output.isSignal() || output.spectrum.average != 0;
  const auto period =
      hasPace ? asFraction(framesPerSecond(output) / framesPerSecond(input)) : std::nullopt;
  if (!period) {
    throw SettingError("with these settings the output's frames do not keep step with the ",
                       "input's, so streams cannot share a batch");
  }
  const std::int64_t times = std::lcm(period->input, edgesOf(op).startAlignment()) / period->input;
  return {period->input * times, period->output * times};
}

bool takesLeadIn(const Operator& op) {
  return op.inputFormat().isSignal() && op.outputFormat().isSignal() &&
         op.inputFormat().rate == op.outputFormat().rate && op.latency() + op.tailFrames() == 0 &&
         edgesOf(op).startAlignment() == 1 && edgesOf(op).rotation(1) == 0;
}

}  // namespace cudadsp
