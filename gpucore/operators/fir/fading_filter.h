#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gpucore/operators/fir/stage.h"
#include "gpucore/operators/fir/taps.h"

namespace cudadsp::fir {

// A running filter whose taps can change. The new one is given the input that the old one has kept,
// and its output is faded in. Filters of different delays make the same output frame at different
// times, so the earlier one's frames wait. A change during a fade waits for the end of it.
class FadingFilter {
 public:
  // `output` gives the rate, and the type that the frames are stored as in the end.
  FadingFilter(Queue& queue, StreamFormat input, const StreamFormat& output, const Taps& taps);

  // The ratio of the rates must stay.
  void retune(const Taps& taps);
  void setFrequency(double frequency);

  // The filter that is heard once the present fade is over.
  [[nodiscard]] const Stage& stage() const { return *current_.stage; }
  [[nodiscard]] std::int64_t latency() const;
  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const;
  // If the run ends after that many frames, which are all that it has had unless it has had none.
  [[nodiscard]] std::int64_t runFrames(std::int64_t inputFrames) const;

  void process(const Input& input, const SampleView& target);
  void drain(const SampleView& target, std::int64_t frames);
  bool filterWhole(const Input& input, const Output& output) {
    return current_.stage->filterAmidZeros(input, 0, output);
  }
  void reset();
  void resetChannel(int channel);

 private:
  // Frames are counted from the start of the run, which the stage may have joined later.
  struct Voice {
    std::unique_ptr<Stage> stage;
    Ratio ratio;
    std::int64_t reach;  // how far back from an output's time its input matters, in taps
    FrameFifo made;      // the latest output, until it is due
    std::int64_t end = 0;
  };

  [[nodiscard]] Voice voiceFor(const Taps& taps) const;
  [[nodiscard]] SampleView floatsAt(std::byte* data) const;
  [[nodiscard]] bool isPlain() const;
  void beginFade();
  std::int64_t catchUp(Voice& next);
  void feed(Voice& voice, const Input& input);
  void finish(Voice& voice, std::int64_t frames);
  void dropPast(Voice& voice) const;
  void mix(const SampleView& target, std::int64_t frames);

  Queue& queue_;
  StreamFormat input_;
  SampleType floatType_;
  std::int64_t fadeFrames_;
  Voice current_;
  std::optional<Voice> fading_;
  std::optional<Voice> waiting_;
  std::int64_t fadeStart_ = 0;
  std::int64_t framesIn_ = 0;
  std::int64_t framesOut_ = 0;
};

}  // namespace cudadsp::fir
