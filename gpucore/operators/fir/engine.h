// The arithmetic behind a PolyphaseOperator.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "gpucore/runtime/device_memory.h"
#include "kernels/fir/polyphase.h"

namespace cudadsp::fir {

using namespace kernels::fir;

// Output m of a channel is the sum over n of input[n] taps[delay + m down - n up].
struct Filter {
  std::vector<double> taps;  // [set][tap], or [set][tap][re, im]
  int up = 1;
  int down = 1;
  int delay = 0;
  ValueType type;
  int channels = 1;          // of the input
  int tapSets = 1;           // one that all channels share, or one for each
  bool complexTaps = false;  // only for complex values

  [[nodiscard]] int numbersPerTap() const { return complexTaps ? 2 : 1; }
  [[nodiscard]] int tapCount() const {
    return static_cast<int>(taps.size() / tapSets / numbersPerTap());
  }
  [[nodiscard]] std::span<const double> tapsOf(int set) const {
    const std::size_t numbers = taps.size() / tapSets;
    return std::span(taps).subspan(set * numbers, numbers);
  }
  [[nodiscard]] int longestPhase() const { return tapsInPhase(tapCount(), up, 0); }
};

// Outputs to make, and all the input so far that they need. The input that follows is zero.
struct Step {
  Signal signal;
  std::int64_t origin;  // the signal's frame 0, counted from the start of the run
  std::int64_t firstOutput;
  std::int64_t position;  // delay + firstOutput down - origin up
  std::int64_t outputs;   // perhaps none
  void* output;           // dense values, aligned to whole ones
  // In place of `output`, for an engine that writes it. A sample is aligned to its whole size.
  std::optional<SampleView> storedOutput;
};

class Engine {
 public:
  virtual ~Engine() = default;

  // How many frames from before a step's new input its signal must still hold.
  [[nodiscard]] virtual std::int64_t historyFrames() const = 0;
  // Whether a signal may be input of that type as it came, with earlier frames apart from it. The
  // engine then tunes it, and counts non-finite samples up to the last output's newest one.
  [[nodiscard]] virtual bool readsInputOf(SampleType /*type*/) const { return false; }
  // Whether a step may have a `storedOutput` of that type.
  [[nodiscard]] virtual bool writesOutputOf(SampleType /*type*/) const { return false; }
  // Whether the input that it reads, and the output that it writes, may have any strides that keep
  // each sample aligned. Earlier frames are always dense.
  [[nodiscard]] virtual bool takesAnyLayout() const { return false; }

  virtual void run(const Step& step) = 0;
  virtual void reset() {}
  // Forgets whatever it keeps of one channel beside the signal.
  virtual void resetChannel(int /*channel*/) {}
};

std::unique_ptr<Engine> makeSumEngine(Queue& queue, const Filter& filter);
// Filters by direct sums, or by FFT where that is cheaper.
std::unique_ptr<Engine> makeFilterEngine(Queue& queue, const Filter& filter);

}  // namespace cudadsp::fir

namespace cudadsp::cpu {
void takeIn(Queue& queue, const fir::Intake& intake);
std::unique_ptr<fir::Engine> makeDirectEngine(Queue& queue, const fir::Filter& filter);
// Makes `channels` of one, each moved down by its frequency and then filtered. They are 1, 2 or 4
// times the filter's `down`.
std::unique_ptr<fir::Engine> makeBankEngine(Queue& queue, const fir::Filter& filter, int channels);
}  // namespace cudadsp::cpu

namespace cudadsp::cuda {
void takeIn(Queue& queue, const fir::Intake& intake);
std::unique_ptr<fir::Engine> makeDirectEngine(Queue& queue, const fir::Filter& filter);
std::unique_ptr<fir::Engine> makeBankEngine(Queue& queue, const fir::Filter& filter, int channels);
}  // namespace cudadsp::cuda
