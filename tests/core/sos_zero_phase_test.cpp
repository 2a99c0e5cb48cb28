#include <cmath>

#include "gpucore/operators/sos_block_filter.h"
#include "gpucore/operators/sos_filter.h"
#include "gpucore/runtime/memory_pool.h"
#include "tests/support/backends.h"
#include "tests/support/sos_reference.h"

namespace cudadsp::test::sos_zero_phase_test {
namespace {

using enum FilterType;
using enum SampleType;

Signal offsetNoise(std::int64_t numbers, SampleType type = F32) {
  Signal signal = noise(numbers);
  for (double& x : signal) x = 0.7 + x / 4;
  return quantized(signal, type);
}

Signal transposed(const Signal& signal, std::int64_t rows, std::int64_t parts) {
  const std::int64_t columns = std::ssize(signal) / parts / rows;
  Signal result(signal.size());
  for (std::int64_t i = 0; i < std::ssize(signal); ++i) {
    const std::int64_t sample = i / parts;
    result[(sample % columns * rows + sample / columns) * parts + i % parts] = signal[i];
  }
  return result;
}

class ZeroPhaseTest : public BackendTest {};

TEST_P(ZeroPhaseTest, EqualsSosfiltfiltHoweverTheStreamIsCut) {
  const Sos sos = butterworth(Bandpass, 3, 480, 9600);
  for (const StreamFormat& format : {audioFormat(), audioFormat(5, S16), iqFormat(2, F64)}) {
    const auto lanes = static_cast<int>(format.numbersPerFrame());
    const Signal input = offsetNoise(7001 * lanes, format.type);
    SosFilter op(queue(), format, sos, {.zeroPhase = true});
    for (const Cuts& cuts : {Cuts{}, Cuts{160}, randomCuts(3, 3000)}) {
      EXPECT_TRUE(holdsPromise(runWhole(op, queue(), input, cuts), sosfiltfilt(sos, input, lanes),
                               input, format.type));
    }
  }
}

TEST_P(ZeroPhaseTest, WideLargeBuffersWork) {
  const Sos sos = butterworth(Bandpass, 3, 480, 9600);
  const Signal input = offsetNoise(128 * 5600);
  SosFilter op(queue(), audioFormat(128), sos, {.zeroPhase = true});
  EXPECT_TRUE(holdsPromise(runWhole(op, queue(), input), sosfiltfilt(sos, input, 128), input));
}

TEST_P(ZeroPhaseTest, EitherPaddingIsCutToAShortStream) {
  const Sos sos = butterworth(Highpass, 5, 1000);
  for (const EdgePadding padding : {EdgePadding::Scipy, EdgePadding::Settling}) {
    SosFilter op(queue(), audioFormat(2), sos, {.zeroPhase = true, .padding = padding});
    const std::int64_t settling = op.cascade()->settlingFrames;
    for (const std::int64_t frames :
         Cuts{1, 2, 18, 19, settling, settling + 1, 2 * settling + 2, 3000}) {
      const Signal input = offsetNoise(2 * frames);
      const Signal expected =
          sosfiltfilt(sos, input, 2, padding == EdgePadding::Scipy ? -1 : settling);
      EXPECT_TRUE(holdsPromise(runWhole(op, queue(), input, {100}), expected, input)) << frames;
    }
  }
}

TEST_P(ZeroPhaseTest, ADrainMayComeInPieces) {
  const Sos sos = butterworth(Lowpass, 4, 500);
  const Signal input = offsetNoise(900);
  SosFilter op(queue(), audioFormat(), sos, {.zeroPhase = true});
  ASSERT_TRUE(feed(op, queue(), input).empty());
  EXPECT_TRUE(holdsPromise(finish(op, queue(), 7), sosfiltfilt(sos, input), input));
}

TEST_P(ZeroPhaseTest, NoFrameWaitsLongerThanTheLatency) {
  SosFilter op(queue(), audioFormat(), butterworth(Lowpass, 4, 6000), {.zeroPhase = true});
  std::int64_t longest = 0;
  for (int frame = 0; frame < 600; ++frame) {
    feed(op, queue(), {0.5});
    longest = std::max(longest, op.framesIn() - op.framesOut());
  }
  EXPECT_EQ(longest, op.latency());
}

TEST_P(ZeroPhaseTest, IndependentBlocksWorkInEitherLayoutAndDirection) {
  const Sos sos = butterworth(Bandstop, 5, 3000, 9000);
  for (const StreamFormat& format : {audioFormat(3), iqFormat(2, F64), audioFormat(2, S16)}) {
    for (const bool zeroPhase : {false, true}) {
      SosBlockFilter filter(queue(), format, sos, {.zeroPhase = zeroPhase});
      const auto lanes = static_cast<int>(format.numbersPerFrame());
      for (const auto& [frames, layout] :
           {std::pair{1, BlockLayout::ChannelMajor},
            {701, BlockLayout::TimeMajor},
            {702, BlockLayout::ChannelMajor},
            {format.type == F32 ? 26001 : 5, BlockLayout::ChannelMajor}}) {
        const Signal input = offsetNoise(std::int64_t{frames} * lanes, format.type);
        const auto laidOut = [&, frames = frames, layout = layout](const Signal& signal) {
          return layout == BlockLayout::TimeMajor
                     ? signal
                     : transposed(signal, frames, lanes / format.channels);
        };
        const DeviceMemory source(queue(), encode(laidOut(input), format.type));
        Bytes output(input.size() * sampleBytes(filter.outputType()));
        const DeviceMemory apart(queue(), output);
        std::byte* target = format.type == F32 ? source.data() : apart.data();
        filter.filter({source.data(), target, output.size(), frames, layout});
        queue().download(output.data(), target, output.size());
        const Signal expected =
            zeroPhase ? sosfiltfilt(sos, input, lanes) : sosfilt(sos, input, lanes);
        EXPECT_TRUE(holdsPromise(decode(output, filter.outputType()), laidOut(expected), input,
                                 format.type))
            << frames << " frames, zero phase " << zeroPhase;
      }
    }
  }
}

TEST_P(ZeroPhaseTest, ABlockNeedsRoomOfItsOwn) {
  SosBlockFilter filter(queue(), audioFormat(2), butterworth(Lowpass, 2, 1000));
  const DeviceMemory memory(queue(), 4096);
  std::byte* data = memory.data();
  EXPECT_NE(errorOf([&] { filter.filter({data, data + 2048, 799, 100}); }).find("cannot hold"),
            std::string::npos);
  EXPECT_NE(errorOf([&] { filter.filter({data, data + 8, 800, 100}); }).find("apart"),
            std::string::npos);
  EXPECT_EQ(errorOf([&] { filter.filter({}); }), "");
}

CUDADSP_TEST_ON(ZeroPhaseTest, kAllTargets);

double tailOf(const Sos& sos, std::int64_t from) {
  Signal impulse(4 * from + 100);
  impulse.front() = 1;
  const Signal response = sosfilt(sos, impulse);
  double sum = 0;
  for (auto i = from; i < std::ssize(response); ++i) sum += std::abs(response[i]);
  return sum;
}

TEST(SettlingTest, EndsWhereTheImpulseResponseIsLostInRounding) {
  for (const Sos& sos : {butterworth(Lowpass, 8, 2400), butterworth(Highpass, 4, 20),
                         butterworth(Bandpass, 12, 900, 1100)}) {
    const std::int64_t frames = planCascade(sos, {}).settlingFrames;
    EXPECT_LT(tailOf(sos, frames), 3e-7);
    EXPECT_GT(tailOf(sos, frames * 3 / 4), 3e-7);
    EXPECT_LT(tailOf(sos, planCascade(sos, {.output = F64}).settlingFrames), 3e-10);
  }
}

TEST(SettlingTest, FollowsTheResponseAndNotThePoleRadius) {
  EXPECT_EQ(planCascade({{0.25, 0.5, 0.25}}, {}).settlingFrames, 3);
  EXPECT_LT(planCascade({{1, -0.99999, 0, -0.99999, 0}, {0.5, 0, 0, -0.5, 0}}, {}).settlingFrames,
            40);
  // Sixteen equal poles ring far longer than one.
  EXPECT_LT(tailOf(Sos(16, {0.01, 0, 0, -0.99, 0}),
                   planCascade(Sos(16, {0.01, 0, 0, -0.99, 0}), {}).settlingFrames),
            3e-7);
}

}  // namespace
}  // namespace cudadsp::test::sos_zero_phase_test
