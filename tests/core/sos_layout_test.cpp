// The filter reads and writes frames with any strides.
#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "gpucore/operators/sos_filter.h"
#include "tests/support/backends.h"
#include "tests/support/sos_reference.h"

namespace cudadsp::test::sos_layout_test {
namespace {

using enum FilterType;
using enum SampleType;

constexpr double kGap = 0.875;  // between the samples, and exact in every format

struct Layout {
  bool channelMajor;
  int padding;  // numbers after each frame or channel
  int spacing;  // numbers after each sample
};
constexpr auto kLayouts = std::to_array<Layout>(
    {{false, 0, 0}, {false, 4, 0}, {false, 3, 0}, {true, 0, 0}, {true, 5, 0}, {true, 2, 1}});

// Frames on the device, with gaps where the layout has them.
class StridedFrames {
 public:
  StridedFrames(Queue& queue, const StreamFormat& format, const Layout& layout,
                const Signal& signal)
      : queue_(queue), type_(format.type), memory_(queue) {
    const auto lanes = static_cast<int>(format.numbersPerFrame());
    frames_ = std::ssize(signal) / lanes;
    const std::int64_t step = lanes / format.channels + layout.spacing;
    strides_ = layout.channelMajor ? Strides{step, step * frames_ + layout.padding}
                                   : Strides{step * format.channels + layout.padding, step};
    const SampleView view = viewOf(nullptr, type_, format, strides_);
    Signal stored(view.indexOf(frames_, lanes - 1) + 1, kGap);
    for (int i = 0; i < std::ssize(signal); ++i) {
      places_.push_back(view.indexOf(i / lanes, i % lanes));
      stored.at(places_.back()) = signal[i];
    }
    bytes_ = encode(stored, type_);
    memory_.assign(bytes_);
  }

  [[nodiscard]] Input input() const { return {memory_.data(), frames_, type_, strides_}; }
  [[nodiscard]] Output output() const { return {memory_.data(), frames_, strides_}; }

  void appendTo(Signal& signal) {
    queue_.download(bytes_.data(), memory_.data(), bytes_.size());
    Signal stored = decode(bytes_, type_);
    for (const std::int64_t place : places_) signal.push_back(std::exchange(stored[place], kGap));
    EXPECT_EQ(std::ranges::count(stored, kGap), std::ssize(stored)) << "a gap was written to";
  }

 private:
  Queue& queue_;
  SampleType type_;
  std::int64_t frames_;
  Strides strides_;
  std::vector<std::int64_t> places_;
  Bytes bytes_;
  DeviceMemory memory_;
};

class SosLayoutTest : public BackendTest {
 protected:
  // A whole run. With `later`, the filter is retuned to that after the first piece.
  Signal run(SosFilter& op, const Signal& input, const Cuts& cuts, const Layout& in,
             const Layout& out, const Sos& later = {}) {
    const std::int64_t lanes = op.inputFormat().numbersPerFrame();
    const auto roomFor = [&](std::int64_t frames) {
      return StridedFrames(queue(), op.outputFormat(), out, Signal(frames * lanes, kGap));
    };
    Signal output;
    forEachPiece(std::ssize(input) / lanes, cuts, [&](std::int64_t first, std::int64_t frames) {
      const auto begin = input.begin() + first * lanes;
      const StridedFrames piece(queue(), op.inputFormat(), in, {begin, begin + frames * lanes});
      StridedFrames room = roomFor(op.outputFrames(frames));
      op.process(piece.input(), room.output());
      room.appendTo(output);
      if (first == 0 && !later.empty()) op.retune(later);
    });
    while (op.drainFrames() > 0) {
      StridedFrames room = roomFor(std::min<std::int64_t>(op.drainFrames(), 100));
      op.drain(room.output());
      room.appendTo(output);
    }
    op.reset();
    return output;
  }
};

TEST_P(SosLayoutTest, AnyLayoutOfTheInputGoesWithAnyOfTheOutput) {
  const Sos sos = butterworth(Lowpass, 10, 6000);
  for (const StreamFormat& format : {audioFormat(), audioFormat(4, S16), iqFormat(3, F64)}) {
    const auto lanes = static_cast<int>(format.numbersPerFrame());
    const Signal input = quantized(noise(lanes * 700L), format.type);
    for (const bool zeroPhase : {false, true}) {
      SosFilter op(queue(), format, sos, {.zeroPhase = zeroPhase});
      const Signal expected =
          zeroPhase ? sosfiltfilt(sos, input, lanes) : sosfilt(sos, input, lanes);
      for (const Layout& in : kLayouts) {
        for (const Layout& out : kLayouts) {
          EXPECT_TRUE(
              holdsPromise(run(op, input, {1, 90, 609}, in, out), expected, input, format.type))
              << lanes << " lanes, layouts " << &in - kLayouts.data() << " and "
              << &out - kLayouts.data();
        }
      }
    }
  }
}

// Large enough for wide tiles and many segments.
TEST_P(SosLayoutTest, LargeBuffersMayHaveAnyLayout) {
  const Sos sos = butterworth(Lowpass, 4, 2400);
  for (const int channels : {64, 385}) {
    const Signal input = noise(540000L / channels * channels);
    const Signal expected = sosfilt(sos, input, channels);
    SosFilter op(queue(), audioFormat(channels), sos);
    for (const Layout& layout : {kLayouts[1], kLayouts[2], kLayouts[4]}) {
      EXPECT_TRUE(holdsPromise(run(op, input, {}, layout, layout), expected, input)) << channels;
    }
  }
}

TEST_P(SosLayoutTest, AFadeAndANonFiniteSampleComeOutAsInDenseFrames) {
  constexpr int kInfinite = 4 * 700 + 2;
  Signal input = noise(4 * 1500L);
  input[kInfinite] = std::numeric_limits<double>::infinity();
  const auto retuned = [&](const Layout& layout) {
    SosFilter op(queue(), iqFormat(2), butterworth(Lowpass, 4, 2400));
    Signal output = run(op, input, {301}, layout, layout, butterworth(Highpass, 5, 3000));
    EXPECT_EQ(std::exchange(output.at(kInfinite), 0), input[kInfinite]);
    return output;
  };
  const Signal dense = retuned(kLayouts.front());
  for (const Layout& layout : kLayouts) EXPECT_TRUE(holdsPromise(retuned(layout), dense, dense));
}

CUDADSP_TEST_ON(SosLayoutTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::sos_layout_test
