#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gpucore/design/cascade/state_map.h"
#include "gpucore/operators/sos/running_cascade.h"

namespace cudadsp {

// New coefficients with the slow work done, which any thread may do.
struct SosTuning {
  // `earlier` is the cascade that this one will probably replace. Throws as planCascade does.
  SosTuning(const Sos& sos, std::shared_ptr<const Cascade> earlier);

  std::shared_ptr<const Cascade> cascade;
  std::shared_ptr<const Cascade> mappedFrom;
  StateMap map;
};

// A running cascade whose coefficients can change. The new filter starts from the state that it
// would probably have by now, and its output is faded in. A change during a fade waits for the end
// of it.
class RetunableCascade {
 public:
  RetunableCascade(Queue& queue, std::shared_ptr<const Cascade> cascade, SosSettings settings,
                   StreamFormat format);

  // The one that runs once all changes are through.
  [[nodiscard]] const std::shared_ptr<const Cascade>& latest() const {
    return waiting_ ? waiting_->cascade : current_->cascade();
  }
  // The longest of any cascade that has yet to finish.
  [[nodiscard]] std::int64_t lookAhead() const;

  void retune(SosTuning tuning);
  void run(SosSpan span, SampleView output);
  void reset();
  void resetChannel(int channel);

 private:
  [[nodiscard]] std::unique_ptr<RunningCascade> start(std::shared_ptr<const Cascade> cascade) const;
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
  DeviceMemory fadingOutput_;
  DeviceMemory risingOutput_;
  bool begun_ = false;
};

}  // namespace cudadsp
