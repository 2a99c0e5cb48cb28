#include "gpucore/operators/fir/shifter.h"

#include <algorithm>

#include "gpucore/runtime/for_each.h"
#include "kernels/fir/shift.h"

namespace cudadsp::fir {
namespace {

class Shifter final : public Engine {
 public:
  Shifter(Queue& queue, const Filter& filter, const std::vector<SingleTap>& taps)
      : queue_(queue),
        precision_(filter.type.precision),
        tapCount_(filter.tapCount()),
        lanes_(static_cast<int>(taps.size())),
        taps_(queue, taps) {}

  [[nodiscard]] std::int64_t historyFrames() const override { return tapCount_; }

  void run(const Step& step) override {
    visitReal(precision_, [&]<class Real>(Real) {
      forEachInRows<std::int64_t>(
          queue_, step.outputs, lanes_,
          ShiftLanes<Real>{step.signal.as<Real>(), step.signal.frames, step.position,
                           taps_.as<SingleTap>(), lanes_, static_cast<Real*>(step.output)});
    });
  }

 private:
  Queue& queue_;
  Precision precision_;
  int tapCount_;
  int lanes_;
  DeviceMemory taps_;
};

}  // namespace

std::unique_ptr<Engine> makeShifter(Queue& queue, const Filter& filter) {
  if (filter.up != 1 || filter.down != 1 || filter.complexTaps) return nullptr;
  const auto counts = [](double tap) { return tap != 0; };
  const std::size_t lanesPerSet = filter.channels * filter.type.numbers() / filter.tapSets;
  std::vector<SingleTap> single;
  for (int set = 0; set < filter.tapSets; ++set) {
    const std::span<const double> taps = filter.tapsOf(set);
    const auto found = std::find_if(taps.begin(), taps.end() - 1, counts);
    if (std::any_of(found + 1, taps.end(), counts)) return nullptr;
    single.insert(single.end(), lanesPerSet, {found - taps.begin(), *found});
  }
  return std::make_unique<Shifter>(queue, filter, single);
}

}  // namespace cudadsp::fir
