#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "gpucore/design/cascade/state_map.h"
#include "gpucore/operators/operator.h"
#include "gpucore/operators/sos/delay_line.h"
#include "gpucore/operators/sos/engine.h"
#include "gpucore/operators/sos/settings.h"
#include "gpucore/runtime/device_memory.h"
#include "kernels/sos/edges.h"

namespace cudadsp {

// The next frames of a signal, and a look at what follows them.
struct SosSpan {
  SampleView input;
  std::int64_t frames = 0;     // to filter now; at least one
  std::int64_t following = 0;  // further frames in `input`: the look-ahead, or all that remain
  bool endsSignal = false;     // nothing comes after the following frames

  // The same, less its first frames.
  [[nodiscard]] SosSpan after(std::int64_t count) const {
    return {input.from(count), frames - count, following, endsSignal};
  }
  // The same, with only its first frames to filter now.
  [[nodiscard]] SosSpan first(std::int64_t count) const {
    return {input, count, following + frames - count, endsSignal};
  }
};

// Throws a SettingError unless the filters suit the stream, and can run accurately.
std::shared_ptr<const CascadeSet> planFilters(SosSet filters, const CascadeGoal& goal,
                                              const StreamFormat& format);

// The frames that must follow a span, unless the signal ends sooner.
std::int64_t lookAheadOf(const CascadeSet& cascades, const SosSettings& settings);

// One set of coefficients on its way along a signal, forward or with zero phase.
class RunningCascade {
 public:
  RunningCascade(Queue& queue, std::shared_ptr<const CascadeSet> cascade,
                 const SosSettings& settings, const StreamFormat& format);

  [[nodiscard]] const std::shared_ptr<const CascadeSet>& cascade() const { return cascade_; }

  [[nodiscard]] std::int64_t lookAhead() const { return lookAhead_; }

  // The input and the output are either both time-major or neither.
  void run(const SosSpan& span, const SampleView& output);
  // A whole signal, with the setting scipyState. The states are as SosBlock has them.
  void runWithState(const SosSpan& span, const SampleView& output, const double* initial,
                    double* final);
  // Joins the signal at `span`, which is where `earlier` has got to. `map` is their stateMap.
  void takeOver(const RunningCascade& earlier, const StateMap& map, const SosSpan& span);
  // Leaves the counting of non-finite samples to another cascade on the same signal.
  void stopCounting() { counts_ = false; }
  // The next span begins a signal.
  void reset();
  // The next span begins a signal in that channel, with no padding before it.
  void resetChannel(int channel);

 private:
  [[nodiscard]] int states() const { return cascade_->states(); }
  // The sections' states and, as one more row, each lane's last finite sample.
  [[nodiscard]] std::size_t stateBytes() const { return (states() + 1) * rowBytes(); }
  [[nodiscard]] std::size_t rowBytes() const { return sizeof(double) * lanes_; }
  [[nodiscard]] double* heldIn(const DeviceMemory& state) const {
    return state.as<double>() + std::int64_t{states()} * lanes_;
  }
  [[nodiscard]] bool startsSteady() const {
    return start_ == FilterStart::Steady || cascade_->goal.zeroPhase;
  }
  [[nodiscard]] kernels::sos::LaneTable filters() const { return {filterOfLane_.as<int>()}; }
  [[nodiscard]] kernels::sos::SteadyStates steady() const {
    return {states(), steady_.as<double>(), filters()};
  }
  [[nodiscard]] kernels::sos::StateStart steadyStart(const SampleView& input,
                                                     const DeviceMemory& state) const;
  void startChannels(const SosSpan& span);
  void runForward(const SosSpan& span, const SampleView& output);
  void runBothWays(const SosSpan& span, const SampleView& output);
  void runIn(const SampleView& input, const SampleView& scratch, std::int64_t padding);
  void levelBeyondPadding(const SampleView& padding, std::int64_t frames);

  Queue& queue_;
  std::shared_ptr<const CascadeSet> cascade_;
  FilterStart start_;
  std::int64_t padding_ = 0;  // the longest
  std::int64_t lookAhead_;
  int lanes_;
  DeviceMemory filterOfLane_;  // empty if all share one
  DeviceMemory paddings_;      // of each filter, if they differ
  DeviceMemory directSections_;
  DeviceMemory bypassed_;
  DeviceMemory steady_;
  DeviceMemory state_;       // of the forward pass, at the start of the next span
  DeviceMemory spareState_;  // for looking ahead, and for the way back
  DeviceMemory waiting_;     // for each lane, whether a steady start still lacks a finite sample
  DeviceMemory heldBeforeMirror_;  // before the frames that the padding at the end mirrors
  DeviceMemory forwardOutput_;
  std::unique_ptr<SosEngine> engine_;
  std::optional<DelayLine> delay_;
  std::set<int> channelsToReset_;
  std::int64_t framesSearched_ = 0;  // for a finite sample, from the start of the next span
  bool begun_ = false;
  bool counts_;
};

}  // namespace cudadsp
