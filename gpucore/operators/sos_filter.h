#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "gpucore/operators/operator.h"
#include "gpucore/operators/sos/retunable_cascade.h"
#include "gpucore/runtime/frame_fifo.h"

namespace cudadsp {

// Of a zero-phase filter: its look-ahead in frames, times the numbers in a frame.
inline constexpr std::int64_t kMaxLookAheadNumbers = std::int64_t{1} << 28;

// A cascade of second-order sections over a stream of audio or IQ. With zero phase it works in
// fixed blocks, each of which waits until the filter's settling length has followed it.
class SosFilter final : public Operator {
 public:
  SosFilter(Queue& queue, const StreamFormat& input, const Sos& sos,
            const SosSettings& settings = {})
      : SosFilter(queue, input, SosSet::shared(sos), settings) {}
  SosFilter(Queue& queue, const StreamFormat& input, SosSet filters,
            const SosSettings& settings = {});

  // What runs, or is about to take over.
  [[nodiscard]] const std::shared_ptr<const CascadeSet>& cascade() const {
    return running_.latest();
  }
  // From the next output frame on. `tuning` must have been made from a cascade of this filter's.
  // A SettingError changes nothing.
  void retune(SosTuning tuning);
  void retune(SosSet filters) { retune(SosTuning(std::move(filters), cascade(), inputFormat())); }
  void retune(const Sos& sos) { retune(SosSet::shared(sos)); }

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;
  [[nodiscard]] std::int64_t memoryFrames() const override {
    return cascade()->settlingFrames + cascade()->given.longestDelay();
  }

 private:
  [[nodiscard]] bool takesAnyLayout() const override { return true; }
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }
  void onDrain(const Output& output) override;
  void onReset() override;
  void onResetChannel(int channel) override;

  [[nodiscard]] std::int64_t blockFrames() const;
  void checkLookAhead(const CascadeSet& cascade) const;
  [[nodiscard]] SampleView outputView(const Output& output) const;
  // A copy without padding, time-major if `model` is. It lasts until the next such copy.
  SampleView rearranged(const SampleView& input, std::int64_t frames, const SampleView& model);
  void keep(SampleView input, std::int64_t frames);
  void run(SosSpan span, const SampleView& output);
  void runPending(std::int64_t frames, bool endsSignal, const SampleView& output);

  RetunableCascade running_;
  SampleType pendingType_;
  FrameFifo pending_;  // input that has not come out yet
  FrameFifo final_;    // output that a drain had no room for yet
  DeviceMemory rearranged_;
};

}  // namespace cudadsp
