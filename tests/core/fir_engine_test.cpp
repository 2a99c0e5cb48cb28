// The engines that sum directly, driven step by step on shapes that reach each of their methods.
#include "gpucore/operators/fir/engine.h"

#include <array>
#include <cmath>
#include <limits>

#include "gpucore/design/fir_design.h"
#include "gpucore/operators/operator.h"
#include "gpucore/operators/samples/samples.h"
#include "tests/core/fir_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::fir_engine_test {
namespace {

using enum SampleType;

enum Trait : std::uint8_t {
  Iq = 1,
  OwnTaps = 2,
  ComplexTaps = 4,
  Tuned = 8,
  Planar = 16,
  ToS16 = 32
};

struct Shape {
  int channels = 1;
  int taps = 1;
  int up = 1;
  int down = 1;
  int frames = 0;
  SampleType type = F32;
  unsigned traits = 0;

  [[nodiscard]] bool is(Trait trait) const { return (traits & trait) != 0; }
  [[nodiscard]] bool iq() const { return is(Iq) || is(ComplexTaps) || is(Tuned); }
  [[nodiscard]] int width() const { return iq() ? 2 : 1; }
  [[nodiscard]] int numbers() const { return channels * width(); }
  [[nodiscard]] std::string name() const {
    return concat(channels, " channels of type ", static_cast<int>(type), ", ", taps, " taps, ", up,
                  "/", down, ", traits ", traits);
  }
};

fir::Filter filterFor(const Shape& shape) {
  const int sets = shape.is(OwnTaps) ? shape.channels : 1;
  fir::Filter filter{.up = shape.up,
                     .down = shape.down,
                     .delay = shape.taps / 2,
                     .type = {precisionFor(shape.type), shape.iq()},
                     .channels = shape.channels,
                     .tapSets = sets,
                     .complexTaps = shape.is(ComplexTaps)};
  for (int set = 0; set < sets; ++set) {
    const Signal taps = randomTaps(shape.taps * filter.numbersPerTap(), set + 7);
    filter.taps.insert(filter.taps.end(), taps.begin(), taps.end());
  }
  return filter;
}

Signal noiseFor(const Shape& shape) { return noise(std::int64_t{shape.frames} * shape.numbers()); }

// Of each `period` numbers, the `count` from `first` on.
Signal picked(const Signal& signal, int first, int count, int period) {
  Signal part;
  for (auto at = signal.begin(); at != signal.end(); at += period) {
    part.insert(part.end(), at + first, at + first + count);
  }
  return part;
}

Signal expectedChannel(const fir::Filter& filter, const Signal& input, int channel) {
  const int width = filter.type.numbers();
  const Signal own = picked(input, channel * width, width, filter.channels * width);
  const std::span<const double> taps = filter.tapsOf(channel % filter.tapSets);
  const auto through = [&](int part) {
    return upfirdn(picked({taps.begin(), taps.end()}, part, 1, filter.numbersPerTap()), own, width,
                   filter.up, filter.down, filter.delay);
  };
  Signal output = through(0);
  if (!filter.complexTaps) return output;
  const Signal imaginary = through(1);
  for (std::size_t i = 0; i < output.size(); i += 2) {
    output[i] -= imaginary[i + 1];
    output[i + 1] += imaginary[i];
  }
  return output;
}

// [rows][columns][width] as [columns][rows][width].
Signal transposed(const Signal& signal, std::int64_t columns, int width) {
  Signal result;
  for (int column = 0; column < columns; ++column) {
    const Signal part = picked(signal, column * width, width, columns * width);
    result.insert(result.end(), part.begin(), part.end());
  }
  return result;
}

class FirEngineTest : public BackendTest {
 protected:
  static constexpr std::uint64_t kMixerStep = 0x2345'6789'abcd'ef01;

  // The first frames stand for an earlier buffer. The engine makes the outputs that the rest
  // complete, and those are compared with the definition, channel by channel.
  void expectDefinition(const Shape& shape, const fir::Filter& filter, const Signal& signal) {
    SCOPED_TRACE(shape.name());
    const auto engine = fir::makeSumEngine(queue(), filter);
    const Signal input = quantized(signal, shape.type);
    const auto turnsAt = [](auto frame) { return -0x1p-64 * (kMixerStep * frame); };
    const Signal values = shape.is(Tuned) ? movedDown(input, shape.channels, turnsAt) : input;
    const auto readyAfter = [&](std::int64_t frames) {
      return (std::max<std::int64_t>(frames * shape.up - filter.delay, 0) + shape.down - 1) /
             shape.down;
    };
    const bool inPlace = engine->readsInputOf(shape.type);
    const bool planar = shape.is(Planar) && inPlace && engine->takesAnyLayout();
    const int earlier = shape.taps / shape.up * 3 / 4 + 5;
    const int origin = inPlace ? earlier : 0;
    const std::int64_t first = readyAfter(earlier);
    const std::int64_t outputs = readyAfter(shape.frames) - first;

    const StreamFormat format{shape.iq() ? StreamKind::Iq : StreamKind::Audio, F32, shape.channels,
                              1};
    const auto viewIn = [&](const DeviceMemory& memory, SampleType type, std::int64_t frames) {
      return viewOf(memory.data(), type, format, planar ? channelMajor(format, frames) : Strides{});
    };
    const SampleType valueType = filter.type.stored();
    const DeviceMemory history(queue(), encode(values, valueType));
    const Signal rest(input.begin() + origin * shape.numbers(), input.end());
    const DeviceMemory stored(
        queue(),
        encode(planar ? transposed(rest, shape.channels, shape.width()) : rest, shape.type));
    fir::Step step{.signal = {.samples = viewIn(history, valueType, 0),
                              .channels = shape.channels,
                              .frames = shape.frames - origin},
                   .origin = origin,
                   .firstOutput = first,
                   .position = filter.delay + first * shape.down - std::int64_t{origin} * shape.up,
                   .outputs = outputs};
    if (inPlace) {
      step.signal.samples = viewIn(stored, shape.type, step.signal.frames);
      step.signal.earlierFrames = earlier;
      step.signal.earlierEnd = history.data() + earlier * shape.channels * filter.type.bytes();
      step.signal.tally = queue().tally();
      if (shape.is(Tuned)) step.signal.mixer = {kMixerStep * earlier, kMixerStep};
    }
    const bool converts = shape.is(ToS16) && engine->writesOutputOf(S16);
    const SampleType outputType = converts ? S16 : valueType;
    constexpr double kUnwritten = 0.75;
    Bytes bytes = encode(Signal((outputs + 70) * shape.numbers(), kUnwritten), outputType);
    const DeviceMemory target(queue(), bytes);
    step.output = target.data();
    if (planar || converts) step.storedOutput = viewIn(target, outputType, outputs);

    const auto countedBefore = queue().readTally().nonFinite;
    engine->run(step);
    Signal counted(rest.begin(),
                   rest.begin() + ((step.position + (outputs - 1) * shape.down) / shape.up + 1) *
                                      shape.numbers());
    EXPECT_EQ(queue().readTally().nonFinite - countedBefore,
              inPlace ? takeNonFinite(counted, shape.width()).size() : 0);
    queue().download(bytes.data(), target.data(), bytes.size());
    Signal output = decode(bytes, outputType);
    EXPECT_EQ(Signal(output.begin() + outputs * shape.numbers(), output.end()),
              Signal(70 * shape.numbers(), kUnwritten));
    output.resize(outputs * shape.numbers());
    if (planar) output = transposed(output, outputs, shape.width());
    expectChannels(filter, values, first, output, outputType);
  }

  static void expectChannels(const fir::Filter& filter, const Signal& values, std::int64_t first,
                             const Signal& output, SampleType outputType) {
    const int width = filter.type.numbers();
    for (int channel = 0; channel < filter.channels; ++channel) {
      Signal own = picked(values, channel * width, width, filter.channels * width);
      Signal actual = picked(output, channel * width, width, filter.channels * width);
      Signal expected = expectedChannel(filter, values, channel);
      expected.erase(expected.begin(), expected.begin() + first * width);
      expected.resize(actual.size());
      takeNonFinite(own, width);
      ASSERT_EQ(takeNonFinite(actual, width), takeNonFinite(expected, width)) << channel;
      // An integer is off by half a step at most, once the expected value is clipped as it is.
      const double rounding = outputType == S16 ? 0x1p-16 * std::sqrt(actual.size()) : 0;
      if (outputType == S16) expected = quantized(expected, S16);
      ASSERT_LE(distance(actual, expected),
                filterTolerance(expected, own, filter.type.stored()) + rounding)
          << "channel " << channel;
    }
  }

  void expectDefinition(const Shape& given) {
    const Shape shape = sized(given);
    expectDefinition(shape, filterFor(shape), noiseFor(shape));
  }

  // Unless it has a length, it gets one for which the card's fast kernels pay.
  static Shape sized(Shape shape) {
    if (shape.frames > 0) return shape;
    const double rows = (shape.taps + 64.0 * shape.down) / shape.up;
    const double rounds = shape.down >= 48 * shape.up ? 10 : rows / 32 + 1;
    const double products = rounds * (onCuda() && !simulated() ? 6e5 : 2e4);
    shape.frames = static_cast<int>(products / shape.taps * shape.down / shape.channels + 2 * rows);
    return shape;
  }
};

TEST_P(FirEngineTest, AFewOutputsAreRight) {
  for (const Shape& shape :
       {Shape{2, 31, 1, 1, 40, F32, OwnTaps}, Shape{5, 50, 3, 2, 28, F64, OwnTaps | Planar},
        Shape{3, 40, 1, 4, 70, S16, OwnTaps | Tuned | ToS16},
        Shape{1, 31, 1, 3, 50, F32, ComplexTaps | Tuned},
        Shape{3, 50, 3, 2, 22, F64, OwnTaps | ComplexTaps}, Shape{2, 3, 7, 2, 7},
        Shape{1, 700, 1, 1, 540}}) {
    expectDefinition(shape);
  }
}

TEST_P(FirEngineTest, AnyCountOfChannelsIsRight) {
  for (const int channels : {1, 2, 3, 6, 31, 64, 385}) expectDefinition({channels, 31});
  expectDefinition({7, 61, 1, 3, 0, S16});
  expectDefinition({34, 241, 1, 12, 0, S16});
}

TEST_P(FirEngineTest, AnyRatioIsRight) {
  expectDefinition({2, 3201, 160, 147});
  expectDefinition({1, 8821, 160, 441, 0, S16});
  expectDefinition({3, 28001, 147, 160});
  expectDefinition({2, 81, 4, 1});
  expectDefinition({5, 125, 6, 4});
  expectDefinition({2, 40001, 1001, 1000});
  expectDefinition({1, 2561, 3, 128, 0, F32, Iq});
}

TEST_P(FirEngineTest, LargeDecimationsAreRight) {
  expectDefinition({1, 16001, 1, 800, 0, S8, Tuned});
  expectDefinition({1, 1061, 1, 53, 0, F32, Tuned});
  expectDefinition({3, 2500, 1, 50, 0, S16, ToS16});
  expectDefinition({2, 1500, 2, 75, 0, F64, Planar});
  expectDefinition({1, 1001, 1, 50, 0, F64, Tuned});
}

TEST_P(FirEngineTest, EachStoredTypeIsReadAndWritten) {
  for (const SampleType type : {F32, F64, S16, S24, S32, S8, RtlU8}) {
    expectDefinition({1, 81, 1, 4, 0, type, Tuned});
    expectDefinition({type == S32 ? 3 : 2, 45, 1, 1, 0, type == RtlU8 ? U8 : type, ToS16});
  }
  for (const int channels : {1, 64, 135}) expectDefinition({channels, 45, 2, 3, 0, S24});
  expectDefinition({2, 1001, 1, 50, 0, S24});
  expectDefinition({3, 45, 2, 3, 0, S16, ToS16});
  expectDefinition({2, 45, 2, 3, 0, S16, Iq | ToS16});
}

TEST_P(FirEngineTest, ChannelsMayLieInPlanes) {
  expectDefinition({4, 61, 2, 3, 0, F32, Planar});
  expectDefinition({3, 61, 1, 3, 0, S16, Planar | Tuned | ToS16});
  expectDefinition({9, 33, 1, 1, 0, F32, Planar | OwnTaps});
}

TEST_P(FirEngineTest, EachChannelMayHaveTapsOfItsOwn) {
  expectDefinition({2, 31, 1, 1, 0, F32, OwnTaps});
  expectDefinition({385, 32, 1, 1, 0, S16, OwnTaps | ToS16});
  expectDefinition({5, 150, 3, 2, 0, F64, OwnTaps});
  expectDefinition({5, 150, 7, 9, 0, F32, OwnTaps});
  expectDefinition({6, 170, 1, 4, 0, S16, OwnTaps | Tuned});
}

TEST_P(FirEngineTest, TapsMayBeComplex) {
  expectDefinition({1, 61, 1, 3, 0, F32, ComplexTaps | Tuned});
  expectDefinition({3, 100, 3, 2, 0, F64, OwnTaps | ComplexTaps});
  expectDefinition({2, 40, 1, 1, 0, S16, OwnTaps | ComplexTaps});
}

TEST_P(FirEngineTest, ANonFiniteSampleSpoilsOnlyWhatItsTapsReachAndIsCountedOnce) {
  for (const Shape& given :
       {Shape{2, 31}, Shape{3, 3201, 160, 147}, Shape{1, 201, 1, 10, 0, F32, Tuned},
        Shape{1, 901, 1, 50, 0, F32, Iq}, Shape{8, 30, 1, 1, 0, F32, OwnTaps | Planar},
        Shape{8, 30, 1, 1, 0, F32, OwnTaps}, Shape{2, 50, 3, 2, 0, F64, ComplexTaps}}) {
    const Shape shape = sized(given);
    Signal input = noiseFor(shape);
    for (std::size_t i = 0; i < input.size(); i += input.size() / 7 + 1) input[i] = std::nan("");
    for (const std::size_t i : {input.size() / 3, input.size() / 3 + 2, input.size() - 1}) {
      input[i] = -std::numeric_limits<double>::infinity();
    }
    expectDefinition(shape, filterFor(shape), input);
  }
}

TEST_P(FirEngineTest, EachChannelKeepsThePromiseAtItsOwnLevel) {
  constexpr std::array kLevels{1.0, 1e-30, 1e30, 1e-6, 0.0, 3e37};
  const Shape shape = sized({kLevels.size(), 61, 2, 3});
  Signal input = noiseFor(shape);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] *= kLevels[i % kLevels.size()];
  expectDefinition(shape, filterFor(shape), input);
}

TEST_P(FirEngineTest, StopbandTonesAndOffsetsKeepThePromise) {
  for (const Shape& given :
       {Shape{2, 521, 1, 3}, Shape{2, 10421, 20, 61}, Shape{2, 8651, 1, 50}, Shape{2, 155}}) {
    const Shape shape = sized(given);
    fir::Filter filter = filterFor(shape);
    filter.taps = designBankPrototype(shape.taps, 1, shape.taps / std::max(shape.down, 3));
    for (double& tap : filter.taps) tap *= shape.up;
    if (shape.down == 1) {  // a high-pass, for which the offset is the hard one
      for (double& tap : filter.taps) tap = -tap;
      filter.taps[shape.taps / 2] += 1;
    }
    Signal input = noiseFor(shape);
    for (int frame = 0; frame < shape.frames; ++frame) {
      input[2 * frame] = std::sin(3.06 * frame);
      input[2 * frame + 1] += 1700;
    }
    expectDefinition(shape, filter, input);
  }
}

CUDADSP_TEST_ON(FirEngineTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::fir_engine_test
