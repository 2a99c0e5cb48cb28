#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gpucore/design/cascade/state_map.h"
#include "gpucore/operators/sos/running_cascade.h"

namespace cudadsp {

// New coefficients with the slow work done, which any thread may do.
struct SosTuning {
  // `earlier` is what these filters will probably replace. Throws as planFilters does.
  SosTuning(SosSet filters, std::shared_ptr<const CascadeSet> earlier, const StreamFormat& format);

  std::shared_ptr<const CascadeSet> cascade;
  std::shared_ptr<const CascadeSet> mappedFrom;
  StateMap map;
};

// A running cascade whose coefficients can change. The new filter starts from the state that it
// would probably have by now, and its output is faded in. A change during a fade waits for the end
// of it.
class RetunableCascade {
 public:
  RetunableCascade(Queue& queue, std::shared_ptr<const CascadeSet> cascade, SosSettings settings,
                   StreamFormat format);

  // The one that runs once all changes are through.
  [[nodiscard]] const std::shared_ptr<const CascadeSet>& latest() const {
    return waiting_ ? waiting_->cascade : current_->cascade();
  }
  [[nodiscard]] const SosSettings& settings() const { return settings_; }
  // The longest of any cascade that has yet to finish.
  [[nodiscard]] std::int64_t lookAhead() const;

  void retune(SosTuning tuning);
  void run(SosSpan span, SampleView output);
  void reset();
  void resetChannel(int channel);

 private:
  [[nodiscard]] std::unique_ptr<RunningCascade> start(
      std::shared_ptr<const CascadeSet> cascade) const;
  void beginFade(SosTuning& tuning, const SosSpan& span);
  void runFade(const SosSpan& span, const SampleView& output);

  Queue& queue_;
  SosSettings settings_;
  StreamFormat format_;
  std::int64_t fadeFrames_;
  std::unique_ptr<RunningCascade> current_;
  std::unique_ptr<RunningCascade> fading_;
  std::int64_t fadePosition_ = 0;  // negative while the new filter runs unheard
  std::optional<SosTuning> waiting_;
  std::int64_t waitingLookAhead_ = 0;
  DeviceMemory fadingOutput_;
  DeviceMemory risingOutput_;
  bool begun_ = false;
};

}  // namespace cudadsp
