#include <random>

#include "gpucore/operators/fft/plan_cache.h"
#include "gpucore/operators/istft/inverse_fft.h"
#include "gpucore/operators/stft/forward_fft.h"
#include "gpucore/runtime/memory_pool.h"
#include "tests/core/fft_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::fft_test {
namespace {

using enum SampleType;
using enum StreamKind;

std::unique_ptr<Operator> makeFft(Queue& queue, const StreamFormat& input,
                                  const FftSettings& settings) {
  if (settings.inverse) return std::make_unique<InverseFft>(queue, input, settings);
  return std::make_unique<ForwardFft>(queue, input, settings);
}

StreamFormat signalFormat(StreamKind kind = Audio, SampleType type = F32, int channels = 1) {
  return {.kind = kind, .type = type, .channels = channels, .rate = 48000};
}

Signal expectedSpectra(const Signal& input, const StreamFormat& format, int size) {
  Points points = pointsOf(input, format.isComplex());
  const std::int64_t blocks = (std::ssize(points) / format.channels + size - 1) / size;
  points.resize(blocks * size * format.channels);
  Points spectra;
  Shape shape{blocks, size, format.channels};
  alongAxis(points, shape, 1, [&](const Points& block) {
    const Points bins = slowDft(block);
    spectra.insert(spectra.end(), bins.begin(),
                   bins.begin() + (format.isComplex() ? size : size / 2 + 1));
    return block;
  });
  return signalOf(spectra, true);
}

class FftTest : public BackendTest {
 protected:
  std::string error(const StreamFormat& input, const FftSettings& settings) {
    return errorOf([&] { makeFft(queue(), input, settings); });
  }
  StreamFormat spectrumFormat(const FftSettings& settings, StreamKind kind = Audio) {
    return makeFft(queue(), signalFormat(kind), settings)->outputFormat();
  }
};

TEST_P(FftTest, AnyCutOfAnyFormatGivesTheSpectraOfItsBlocks) {
  unsigned seed = 0;
  for (const StreamFormat& format :
       {signalFormat(), signalFormat(Audio, F64), signalFormat(Audio, S16, 3), signalFormat(Iq),
        signalFormat(Iq, RtlU8, 2), signalFormat(Iq, F64, 5)}) {
    for (const int size : {1, 3, 14}) {
      const auto fft = makeFft(queue(), format, {.size = size});
      const Signal input = quantized(noise(200 * format.numbersPerFrame(), ++seed), format.type);
      const Signal expected = expectedSpectra(input, format, size);
      for (const Cuts& cuts : {Cuts{}, Cuts{1}, randomCuts(seed, 60)}) {
        EXPECT_TRUE(isAccurate(runWhole(*fft, queue(), input, cuts), expected,
                               floatType(precisionFor(format.type))))
            << seed;
      }
    }
  }
}

TEST_P(FftTest, TheInverseReturnsTheSignalWithItsLength) {
  const std::vector<FftSettings> cases{
      {.size = 14},
      {.size = 400, .norm = FftNorm::Ortho, .shift = true},
      {.size = 5, .norm = FftNorm::Ortho, .shift = true, .onesided = false},
      {.shape = {3, 4, 5}, .norm = FftNorm::Forward, .shift = true},
      {.shape = {4, 3, 5}, .axes = {2, 0}}};
  for (const StreamFormat& format :
       {signalFormat(), signalFormat(Iq, F32, 2), signalFormat(Iq, F64, 3)}) {
    for (const FftSettings& settings : cases) {
      const auto forward = makeFft(queue(), format, settings);
      const auto inverse = makeFft(queue(), forward->outputFormat(), {.inverse = true});
      EXPECT_EQ(inverse->outputFormat(), format);
      for (const std::int64_t samples : {131, 1, 4200}) {
        const Signal input = noise(samples * format.numbersPerFrame());
        const Signal spectra = runWhole(*forward, queue(), input);
        inverse->setSignalLength(samples);
        EXPECT_TRUE(isAccurate(runWhole(*inverse, queue(), spectra, {2, 1}), input, format.type));
      }
    }
  }
}

TEST_P(FftTest, AnotherSizeOnTheInverseScalesRateAndLength) {
  const StreamFormat spectrum = spectrumFormat({.size = 4});
  const Signal bins = noise(18);
  for (const auto& [size, maxBins] : {std::pair{14, 0}, {3, 0}, {2, 0}, {5, 2}}) {
    const auto inverse =
        makeFft(queue(), spectrum, {.inverse = true, .size = size, .maxBins = maxBins});
    EXPECT_EQ(inverse->outputFormat().rate, 12000 * size);
    Shape shape{3, 3};
    const Points blocks = alongAxis(pointsOf(bins, true), shape, 1, [&](Points block) {
      if (maxBins > 0) block.resize(maxBins);
      return slowDft(bySymmetry(block, size), true);
    });
    Signal expected = signalOf(blocks, false, 1.0 / size);
    expected.resize((9 * size + 3) / 4);
    inverse->setSignalLength(9);
    EXPECT_TRUE(isAccurate(runWhole(*inverse, queue(), bins), expected, F32)) << size;
  }
}

TEST_P(FftTest, EachNonFiniteSampleIsCountedOnce) {
  const auto counted = [&](const StreamFormat& format, const FftSettings& settings) {
    Signal input = noise(700 * format.numbersPerFrame());
    for (const std::size_t frame : {0, 1, 23, 24, 350, 699}) {
      input[(frame + 1) * format.numbersPerFrame() - 1] = frame % 2 == 0 ? NAN : INFINITY;
    }
    const auto before = queue().readTally().nonFinite;
    runWhole(*makeFft(queue(), format, settings), queue(), input, {5, 650});
    return queue().readTally().nonFinite - before;
  };
  EXPECT_EQ(counted(signalFormat(), {.size = 2}), 6);
  EXPECT_EQ(counted(signalFormat(), {.size = 82}), 6);
  EXPECT_EQ(counted(signalFormat(Iq, F64), {.size = 14, .shift = true}), 6);
  EXPECT_EQ(counted(signalFormat(Audio, F32, 2), {.size = 14}), 6);
  EXPECT_EQ(counted(signalFormat(), {.shape = {3, 4}}), 6);
  EXPECT_EQ(counted(signalFormat(), {.shape = {3, 4}, .axes = {0}}), 6);
  EXPECT_EQ(counted(spectrumFormat({.size = 4}), {.inverse = true}), 6);
  EXPECT_EQ(counted(spectrumFormat({.size = 4}), {.inverse = true, .maxBins = 1}), 6);
}

TEST_P(FftTest, AChannelThatIsResetLosesItsPartOfTheOpenBlock) {
  const StreamFormat format = signalFormat(Audio, F32, 2);
  const auto fft = makeFft(queue(), format, {.size = 4});
  feed(*fft, queue(), {1, 2, 3, 4});
  fft->resetChannel(1);
  EXPECT_TRUE(isAccurate(runWhole(*fft, queue(), {5, 6, 7, 8}),
                         expectedSpectra({1, 0, 3, 0, 5, 6, 7, 8}, format, 4), F32));
}

TEST_P(FftTest, ARunningStreamPlansAndAllocatesNothing) {
  const auto forward = makeFft(queue(), signalFormat(), {.size = 4});
  const auto inverse = makeFft(queue(), forward->outputFormat(), {.inverse = true});
  const DeviceMemory signal(queue(), encode(noise(2004), F32));
  const DeviceMemory spectra(queue(), 501 * forward->outputFormat().frameBytes());
  const DeviceMemory output(queue(), signal.capacity());
  const auto step = [&](std::int64_t samples) {
    const std::int64_t frames = forward->process({signal.data(), samples}, {spectra.data(), 501});
    inverse->process({spectra.data(), frames}, {output.data(), 2004});
  };
  for (int i = 0; i < 4; ++i) step(2003);
  const auto allocations = queue().device().pool().usage().allocations;
  const auto plans = planCache(queue().device()).plansMade();
  std::mt19937 random(1);
  for (int i = 0; i < (simulated() ? 200 : 10000); ++i) step(4 + static_cast<int>(random() % 1997));
  EXPECT_EQ(queue().device().pool().usage().allocations, allocations);
  EXPECT_EQ(planCache(queue().device()).plansMade(), plans);
}

TEST_P(FftTest, BadSettingsNameThePropertyTheValueAndTheRule) {
  const StreamFormat audio = signalFormat();
  EXPECT_EQ(error(audio, {.size = 0}), "size=0: must be from 1 to 134217728");
  EXPECT_EQ(error(audio, {.shape = {4, 0}}), "shape=4x0: must hold from 1 to 134217728 samples");
  EXPECT_EQ(error(audio, {.shape = {65536, 65536}}),
            "shape=65536x65536: must hold from 1 to 134217728 samples");
  EXPECT_EQ(error(audio, {.axes = {1}}), "axes=1: must be from -1 to 0");
  EXPECT_EQ(error(audio, {.maxBins = 3}), "max-bins=3: needs inverse=true");
  EXPECT_TRUE(error(audio, {.inverse = true}).starts_with("inverse=true: "));
  EXPECT_TRUE(error(spectrumFormat({.size = 4}), {}).starts_with("inverse=false: "));
  EXPECT_TRUE(error(signalFormat(Audio, F32, 65536), {.size = 1 << 27}).ends_with("4294967296"));
}

TEST_P(FftTest, TheInverseRefusesWhatItCannotTurnBack) {
  EXPECT_EQ(error(spectrumFormat({.size = 4}, Iq), {.inverse = true, .size = 8}),
            "size=8: the spectrum was made with size=4, and only a one-sided axis can change its "
            "length");
  EXPECT_TRUE(error(spectrumFormat({.size = 14}), {.inverse = true, .size = 4})
                  .ends_with("audio needs a whole rate"));
  StreamFormat format = spectrumFormat({.size = 4});
  format.spectrum.bins = 2;
  EXPECT_EQ(error(format, {.inverse = true}),
            "the input spectrum has bins=2: with fft-size=4 it must have 3 or 4");
  format.spectrum.hop = 2;
  EXPECT_TRUE(error(format, {.inverse = true}).ends_with("use cudaistft for other frames"));
  format.spectrum.output = SpectrumOutput::Power;
  EXPECT_EQ(error(format, {.inverse = true}),
            "the input spectrum has output=power: it must be complex");
}

CUDADSP_TEST_ON(FftTest, kBothBackends);

TEST(BlockShapeTest, ShapesAndAxesReadAsPeopleWriteThem) {
  for (const char* text : {"128x1024", "128 X 1024", "128,1024", "(128, 1024)", "[128 1024]"}) {
    EXPECT_EQ(parseWholeNumbers("shape", text), (std::vector{128, 1024})) << text;
  }
  EXPECT_EQ(parseWholeNumbers("axes", "(-1,)"), std::vector{-1});
  for (const char* text : {"x4", "4x", "4xx4", "4.5", "0-2", "four", "99999999999"}) {
    EXPECT_THROW(parseWholeNumbers("shape", text), SettingError) << text;
  }
}

}  // namespace
}  // namespace cudadsp::test::fft_test
