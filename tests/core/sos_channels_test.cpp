// A filter and a delay for each channel.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <limits>

#include "gpucore/design/sos_source.h"
#include "gpucore/operators/sos_filter.h"
#include "tests/support/backends.h"
#include "tests/support/sos_reference.h"

namespace cudadsp::test::sos_channels_test {
namespace {

using enum FilterType;
using enum SampleType;
using testing::HasSubstr;

Signal laneOf(const Signal& signal, int lane, int lanes) {
  Signal one;
  for (std::size_t i = lane; i < signal.size(); i += lanes) one.push_back(signal[i]);
  return one;
}

// Of every kind, and with 1 to `mostOrder` poles.
std::vector<Sos> differentFilters(int channels, int mostOrder = 8, double lowest = 2000) {
  std::vector<Sos> filters;
  filters.reserve(channels);
  for (int i = 0; i < channels; ++i) {
    filters.push_back(butterworth(i % 3 == 0 ? Lowpass : Highpass, mostOrder - i * 3 % mostOrder,
                                  lowest * (1 + i % 97 / 30.0)));
  }
  return filters;
}

class SosChannelsTest : public BackendTest {
 protected:
  using Reference = std::function<Signal(int channel, const Signal& lane)>;

  // Each lane by itself, so that a loud one cannot hide the error of a quiet one.
  static void expectLanes(const Signal& output, const Signal& input, const StreamFormat& format,
                          const Reference& reference) {
    const auto lanes = static_cast<int>(format.numbersPerFrame());
    for (int lane = 0; lane < lanes; ++lane) {
      const Signal own = laneOf(input, lane, lanes);
      ASSERT_TRUE(holdsPromise(laneOf(output, lane, lanes),
                               reference(lane * format.channels / lanes, own), own, format.type))
          << "lane " << lane << " of " << lanes;
    }
  }

  void expectRight(const std::vector<Sos>& filters, const StreamFormat& format, std::int64_t frames,
                   const SosSettings& settings = {}, const Cuts& cuts = {}) {
    const std::int64_t lanes = format.numbersPerFrame();
    Signal input = noise(frames * lanes);
    for (std::size_t i = 0; i < input.size(); ++i) {
      input[i] = (input[i] / 2 + 0.25) * (i % lanes == 1 ? 1e-3 : 1);
    }
    input = quantized(input, format.type);
    SosFilter op(queue(), format, SosSet(filters, {}), settings);
    expectLanes(runWhole(op, queue(), input, cuts), input, format,
                [&](int channel, const Signal& x) {
                  if (std::ranges::count(settings.bypassChannels, channel) > 0) return x;
                  if (settings.zeroPhase) return sosfiltfilt(filters[channel], x);
                  return sosfilt(filters[channel], x, 1, settings.start == FilterStart::Steady);
                });
  }
};

TEST_P(SosChannelsTest, EachChannelHasItsOwnFilter) {
  for (const int channels : {2, 3, 19, 385}) {
    expectRight(differentFilters(channels), audioFormat(channels), 60000 / channels, {},
                {7, 50000 / channels});
  }
  for (const SampleType type : {F64, S16, S24}) {
    expectRight(differentFilters(6, 19), audioFormat(6, type), 4000, {}, {3001});
  }
  expectRight(differentFilters(5), iqFormat(5, S16), 3000, {}, randomCuts(1, 900));
}

TEST_P(SosChannelsTest, SlowFiltersWorkOnLargeBuffers) {
  expectRight(differentFilters(2, 4, 2), audioFormat(2), 90000, {}, {80001});
  expectRight(differentFilters(40, 10, 20), audioFormat(40), 7000);
}

TEST_P(SosChannelsTest, EverySettingWorksOnThem) {
  const std::vector<Sos> filters = differentFilters(5, 7);
  expectRight(filters, audioFormat(5), 2000, {.start = FilterStart::Steady}, {700});
  expectRight(filters, audioFormat(5, S16), 2000, {.bypassChannels = {0, 3}}, {700});
  // SciPy pads each of these by another length.
  expectRight(filters, audioFormat(5), 2000, {.zeroPhase = true, .bypassChannels = {2}}, {700});
  expectRight(filters, iqFormat(5, F64), 100, {.zeroPhase = true});
}

TEST_P(SosChannelsTest, RetuningOneChannelLeavesTheOthersAlone) {
  const StreamFormat format = audioFormat(3);
  const Sos before = butterworth(Lowpass, 4, 1000);
  const Sos after = butterworth(Lowpass, 11, 3000);
  const Signal input = noise(3 * 3000);
  Signal twice = input;
  twice.insert(twice.end(), input.begin(), input.end());

  SosFilter op(queue(), format, before);
  feed(op, queue(), input);
  op.retune(SosSet({before, after, before}, {}));
  const Signal output = feed(op, queue(), input, {100});
  for (const int channel : {0, 1, 2}) {
    const Signal expected = sosfilt(channel == 1 ? after : before, laneOf(twice, channel, 3));
    const Signal actual = laneOf(output, channel, 3);
    for (std::size_t i = channel == 1 ? 1500 : 0; i < actual.size(); ++i) {
      ASSERT_NEAR(actual[i], expected[3000 + i], 2e-6) << channel << " at " << i;
    }
  }
}

TEST_P(SosChannelsTest, ADelayShiftsItsChannelAndKeepsTheLength) {
  const std::vector<Sos> filters = differentFilters(4);
  const std::vector<std::int64_t> delays{0, 1, 250, 9};
  for (const StreamFormat& format : {audioFormat(4), iqFormat(4, F64)}) {
    const Signal input = noise(format.numbersPerFrame() * 1500);
    for (const bool zeroPhase : {false, true}) {
      SosFilter op(queue(), format, SosSet(filters, delays),
                   {.zeroPhase = zeroPhase, .bypassChannels = {3}});
      for (const Cuts& cuts : {Cuts{}, Cuts{1, 100, 7, 600}}) {
        expectLanes(runWhole(op, queue(), input, cuts), input, format, [&](int i, const Signal& x) {
          if (i == 3) return x;
          Signal y = zeroPhase ? sosfiltfilt(filters[i], x) : sosfilt(filters[i], x);
          y.insert(y.begin(), delays[i], 0);
          y.resize(x.size());
          return y;
        });
      }
    }
  }
}

TEST_P(SosChannelsTest, ADelayBeginsAsStartSaysAlsoOnAChannelThatIsReset) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const SosSet delayed({Sos{}}, {2, 1});
  SosFilter rest(queue(), audioFormat(2, U8), delayed, {.outputFormat = OutputFormat::U8});
  EXPECT_EQ(feed(rest, queue(), {0.5, 0.25, -0.5, -0.25}), (Signal{0, 0, 0, 0.25}));
  rest.resetChannel(0);
  EXPECT_EQ(feed(rest, queue(), Signal(6, 0.75)), (Signal{0, -0.25, 0, 0.75, 0.75, 0.75}));

  SosFilter steady(queue(), audioFormat(2), delayed, {.start = FilterStart::Steady});
  EXPECT_EQ(feed(steady, queue(), {1, 2, 3, kInfinity, 5, 6}), (Signal{1, 2, 1, 2, 1, kInfinity}));
  steady.resetChannel(1);
  EXPECT_EQ(feed(steady, queue(), {7, 8}), (Signal{3, 8}));
}

TEST_P(SosChannelsTest, ANewDelayFadesInWithoutAClick) {
  const Signal input = sine(6000, 100);
  SosFilter op(queue(), audioFormat(), SosSet({Sos{}}, {10}));
  Signal output = feed(op, queue(), {input.begin(), input.begin() + 1000});
  op.retune(SosSet({Sos{}}, {700}));
  const Signal rest = feed(op, queue(), {input.begin() + 1000, input.end()}, {333});
  output.insert(output.end(), rest.begin(), rest.end());
  for (std::size_t i = 1; i < output.size(); ++i) {
    ASSERT_LT(std::abs(output[i] - output[i - 1]), 0.017) << i;  // the tone's own is 0.013
  }
  EXPECT_EQ(output.back(), input[input.size() - 701]);
}

TEST_P(SosChannelsTest, ASetThatDoesNotFitIsRefusedWithBothShapes) {
  const SosSet three(differentFilters(3), {});
  const auto shapes = HasSubstr("the shape [3][4][6], and the stream has 2 channels");
  EXPECT_THAT(errorOf([&] { SosFilter(queue(), audioFormat(2), three); }), shapes);
  SosFilter op(queue(), audioFormat(2), Sos{});
  EXPECT_THAT(errorOf([&] { op.retune(three); }), shapes);
  EXPECT_THAT(errorOf([&] { op.retune(SosSet({Sos{}, Sos(4, {1e200})}, {})); }),
              HasSubstr("channel 1: this filter cannot run"));
  EXPECT_THAT(errorOf([&] { op.retune(SosSet({Sos{}}, {0, 1 << 30})); }),
              HasSubstr("with 2 channels the limit is"));
}

CUDADSP_TEST_ON(SosChannelsTest, kAllTargets);

TEST(SosSetTest, AnArrayWithThreeAxesHasAFilterForEachChannel) {
  const SosSet set({{{1, 2, 1, -0.5, 0.25}, {2}}, {{3}}, {{1, 2, 1, -0.5, 0.25}, {2}}}, {});
  EXPECT_EQ(set.filters().size(), 2);
  const auto read = [](const std::string& text) {
    return SosSource::fromSosText(text).filtersFor(audioFormat(3));
  };
  EXPECT_EQ(read(set.format()), set);
  EXPECT_EQ(read("{\"rate\": 48000, \"sos\": " + set.format() + "}"), set);
  EXPECT_EQ(read("[[[3, 0, 0, 1, 0, 0]]]"), SosSet::shared({{3}}));
  EXPECT_THAT(errorOf([&] { read("[[[1, 0, 0, 1, 0, 0]], [[1, 0, 0, 0, 0, 0]]]"); }),
              HasSubstr("channel 1, section 1: a0 is 0"));
  EXPECT_THAT(errorOf([&] { read("[[[1, 0, 0, 1, 0, 0]], [[1, 0, 0, 1, 0, 0]]]"); }),
              HasSubstr("[2][1][6], and the stream has 3 channels"));
}

}  // namespace
}  // namespace cudadsp::test::sos_channels_test
