#include "gpucore/operators/fir/true_stereo.h"

#include <algorithm>

#include "gpucore/runtime/for_each.h"
#include "kernels/fir/pointwise.h"

namespace cudadsp::fir {
namespace {

std::unique_ptr<Engine> engineFor(Queue& queue, const Filter& paths, int left, int right) {
  Filter filter = paths;
  filter.taps.assign(paths.tapsOf(left).begin(), paths.tapsOf(left).end());
  filter.taps.insert(filter.taps.end(), paths.tapsOf(right).begin(), paths.tapsOf(right).end());
  filter.tapSets = 2;
  return makeFilterEngine(queue, filter);
}

// Two filters on the same input: the paths that keep to their side, and those that cross.
class TrueStereoEngine final : public Engine {
 public:
  TrueStereoEngine(Queue& queue, const Filter& filter)
      : queue_(queue),
        type_(filter.type),
        straight_(engineFor(queue, filter, 0, 3)),
        crossing_(engineFor(queue, filter, 1, 2)),
        crossed_(queue) {}

  [[nodiscard]] std::int64_t historyFrames() const override {
    return std::max(straight_->historyFrames(), crossing_->historyFrames());
  }

  void run(const Step& step) override {
    crossed_.reserve(2 * step.outputs * type_.bytes());
    Step crossing = step;
    crossing.output = crossed_.data();
    straight_->run(step);
    crossing_->run(crossing);
    visitReal(type_.precision, [&]<class Real>(Real) {
      forEach(queue_, 2 * step.outputs * type_.numbers(),
              AddCrosswise<Real>{crossed_.as<Real>(), static_cast<Real*>(step.output),
                                 type_.numbers()});
    });
  }

  void reset() override {
    straight_->reset();
    crossing_->reset();
  }

  void resetChannel(int channel) override {
    straight_->resetChannel(channel);
    crossing_->resetChannel(channel);
  }

 private:
  Queue& queue_;
  ValueType type_;
  std::unique_ptr<Engine> straight_;
  std::unique_ptr<Engine> crossing_;
  DeviceMemory crossed_;
};

}  // namespace

std::unique_ptr<Engine> makeTrueStereoEngine(Queue& queue, const Filter& filter) {
  return std::make_unique<TrueStereoEngine>(queue, filter);
}

}  // namespace cudadsp::fir
