// Every operator gives the same numbers however its input and output lie in memory.
#include <gtest/gtest.h>

#include <thread>

#include "gpucore/cudadsp.h"
#include "gpucore/runtime/workers.h"
#include "tests/support/backends.h"
#include "tests/support/signals.h"

namespace cudadsp::test::layouts_test {
namespace {

constexpr std::int64_t kFrames = 301;

using Layout = Strides (*)(const StreamFormat& format, std::int64_t frames);

Strides paddedFrames(const StreamFormat& format, std::int64_t /*frames*/) {
  const std::int64_t part = format.numbersPerFrame() / format.channels + 1;
  return {part * format.channels + 3, part};
}

Strides paddedPlanes(const StreamFormat& format, std::int64_t frames) {
  return channelMajor(format, frames + 5);
}

// Where each number of dense frames lies.
std::vector<std::int64_t> placesOf(const StreamFormat& format, std::int64_t frames,
                                   Strides strides) {
  std::vector<std::int64_t> places;
  for (std::int64_t row = 0; row < frames * format.channels; ++row) {
    for (std::int64_t i = 0; i < format.numbersPerFrame() / format.channels; ++i) {
      places.push_back(row / format.channels * strides.frame +
                       row % format.channels * strides.channel + i);
    }
  }
  return places;
}

class Layouts : public BackendTest {
 protected:
  [[nodiscard]] Signal runIn(Layout layout, Operator& op, const Signal& dense) const {
    const StreamFormat& in = op.inputFormat();
    const auto inPlaces = placesOf(in, kFrames, layout(in, kFrames));
    Signal spread(inPlaces.back() + 1, 0.75);
    for (std::size_t i = 0; i < dense.size(); ++i) spread[inPlaces[i]] = dense[i];
    const DeviceMemory input(queue(), encode(spread, in.type));

    Signal result;
    const auto collect = [&](std::int64_t frames, const auto& write) {
      const Strides strides = layout(op.outputFormat(), frames);
      const auto places = placesOf(op.outputFormat(), frames, strides);
      std::vector<float> numbers(places.empty() ? 1 : places.back() + 1, -9);
      const DeviceMemory output(queue(), numbers);
      write(Output{output.data(), frames, strides});
      queue().download(numbers.data(), output.data(), numbers.size() * sizeof(float));
      for (const std::int64_t place : places) result.push_back(std::exchange(numbers[place], -9));
      EXPECT_EQ(numbers, std::vector<float>(numbers.size(), -9)) << "the padding was written";
    };
    collect(op.outputFrames(kFrames), [&](const Output& room) {
      op.process({input.data(), kFrames, in.type, layout(in, kFrames)}, room);
    });
    collect(op.drainFrames(), [&](const Output& room) { op.drain(room); });
    op.reset();
    return result;
  }
};

TEST_P(Layouts, ChannelMajorAndPaddedDataGiveWhatDenseFramesDo) {
  const StreamFormat audio{.type = SampleType::S16, .channels = 3, .rate = 8000};
  const StreamFormat iq{.kind = StreamKind::Iq, .channels = 2, .rate = 8000};
  StreamFormat integerIq = iq;
  integerIq.type = SampleType::S8;
  const Sos sos = designIir({.type = FilterType::Lowpass, .cutoff = 900}, audio.rate);
  SosFilter filter(queue(), audio, sos);
  SosFilter zeroPhase(queue(), iq, sos, {.zeroPhase = true});
  FirFilter fir(queue(), iq, {.decimation = 2});
  Stft stft(queue(), audio, {.fftSize = 16});
  Istft istft(queue(), stft.outputFormat());
  Stft wideStft(queue(), {.channels = 37, .rate = 8000}, {.fftSize = 64});
  Istft wideIstft(queue(), wideStft.outputFormat());
  Demodulator demodulator(queue(), integerIq, {.deviation = 4000});
  for (Operator* op : std::initializer_list<Operator*>{&filter, &zeroPhase, &fir, &stft, &istft,
                                                       &wideStft, &wideIstft, &demodulator}) {
    const Signal input = noise(kFrames * op->inputFormat().numbersPerFrame());
    const Signal expected = runWhole(*op, queue(), input);
    for (const Layout layout : {channelMajor, paddedPlanes, paddedFrames}) {
      EXPECT_LT(relativeError(runIn(layout, *op, input), expected), 1e-6);
    }
  }
}

CUDADSP_TEST_ON(Layouts, kBothBackends);

TEST(Workers, SmallWorkStaysOnItsThreadAndLargeWorkIsDoneOnce) {
  parallelFor(399, 100, [caller = std::this_thread::get_id()](auto first, auto end) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_EQ(end - first, 399);
  });
  std::vector<int> visits(1 << 20);
  parallelFor(std::ssize(visits), 100, [&](auto first, auto end) {
    EXPECT_GE(end - first, 100);
    for (; first < end; ++first) ++visits[first];
  });
  EXPECT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
}

TEST(Workers, AnExceptionOnAnyOfThemReachesTheCaller) {
  const auto fails = [](auto /*first*/, auto end) {
    if (end > 500000) throw Error("a range failed");
  };
  EXPECT_EQ(errorOf([&] { parallelFor(1 << 20, 100, fails); }), "a range failed");
}

}  // namespace
}  // namespace cudadsp::test::layouts_test
