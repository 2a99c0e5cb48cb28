// Selecting, mixing and referencing channels.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

#include "gpucore/operators/channels/mixer.h"
#include "gpucore/operators/channels/referencer.h"
#include "tests/support/backends.h"
#include "tests/support/signals.h"

namespace cudadsp::test::channels_test {
namespace {

using enum SampleType;
using testing::HasSubstr;
using testing::NanSensitiveDoubleEq;
using testing::Pointwise;

constexpr std::array kAudioTypes{F32, F64, S8, U8, S16, S24, S32};

StreamFormat audio(int channels, SampleType type = F32) {
  return {.type = type, .channels = channels, .rate = 8000};
}

StreamFormat iq(int channels, SampleType type = F32) {
  return {.kind = StreamKind::Iq, .type = type, .channels = channels, .rate = 8000};
}

StreamFormat spectra(int channels, int bins, SampleType type = F32) {
  return {.kind = StreamKind::Spectrum,
          .type = type,
          .channels = channels,
          .rate = 8000,
          .spectrum = {.bins = bins, .fftSize = 2 * bins - 2, .hop = 20}};
}

Signal noiseFor(const StreamFormat& format, std::int64_t frames) {
  return quantized(noise(frames * format.numbersPerFrame()), format.type);
}

Matrix randomMatrix(int outputs, int inputs, bool complex = false, int planes = 1) {
  const std::int64_t size = std::int64_t{planes} * outputs * inputs;
  return {noise(size, 2), complex ? noise(size, 3) : Signal{}, static_cast<std::size_t>(inputs),
          static_cast<std::size_t>(planes)};
}

Signal mixed(const Signal& input, const StreamFormat& format, const Matrix& matrix) {
  const std::size_t lanes = format.isComplex() ? 2 : 1;
  const std::size_t bins = format.numbersPerFrame() / format.channels / lanes;
  const std::size_t outputs = matrix.rows() / matrix.planes;
  Signal result;
  for (std::size_t start = 0; start < input.size(); start += format.numbersPerFrame()) {
    for (std::size_t i = 0; i < outputs * bins; ++i) {
      const std::size_t row = (i % bins % matrix.planes * outputs + i / bins) * matrix.columns;
      std::complex<double> sum;
      for (std::size_t k = 0; k < matrix.columns; ++k) {
        const double* x = &input[start + (k * bins + i % bins) * lanes];
        sum += std::complex(matrix.values[row + k],
                            matrix.imaginary.empty() ? 0 : matrix.imaginary[row + k]) *
               std::complex(x[0], lanes == 2 ? x[1] : 0);
      }
      result.push_back(sum.real());
      if (lanes == 2) result.push_back(sum.imag());
    }
  }
  return result;
}

Signal referenced(Signal signal, std::size_t channels, const std::vector<std::vector<int>>& groups,
                  ReferenceMode mode) {
  for (std::size_t start = 0; start < signal.size(); start += channels) {
    for (const std::vector<int>& group : groups) {
      Signal finite;
      for (const int channel : group) {
        if (std::isfinite(signal[start + channel])) finite.push_back(signal[start + channel]);
      }
      if (finite.empty()) continue;
      std::ranges::sort(finite);
      const double level =
          mode == ReferenceMode::Mean
              ? std::reduce(finite.begin(), finite.end()) / static_cast<double>(finite.size())
              : (finite[(finite.size() - 1) / 2] + finite[finite.size() / 2]) / 2;
      for (const int channel : group) signal[start + channel] -= level;
    }
  }
  return signal;
}

std::vector<int> firstChannels(int count) {
  std::vector<int> channels(count);
  std::iota(channels.begin(), channels.end(), 0);
  return channels;
}

class Channels : public BackendTest {
 protected:
  // With the input and the output that many numbers past an aligned address.
  [[nodiscard]] Bytes runShifted(Operator& op, const Bytes& input, int shift) const {
    const std::size_t frames = input.size() / op.inputFormat().frameBytes();
    const int inputShift = shift * sampleBytes(op.inputFormat().type);
    const int outputShift = shift * sampleBytes(op.outputFormat().type);
    Bytes output(frames * op.outputFormat().frameBytes());
    const DeviceMemory from(queue(), input.size() + inputShift);
    const DeviceMemory to(queue(), output.size() + outputShift);
    queue().upload(from.data() + inputShift, input.data(), input.size());
    const auto count = static_cast<std::int64_t>(frames);
    op.process({from.data() + inputShift, count, op.inputFormat().type},
               {to.data() + outputShift, count});
    queue().download(output.data(), to.data() + outputShift, output.size());
    return output;
  }

  void expectProduct(const StreamFormat& format, const Matrix& matrix, const Signal& input) const {
    SCOPED_TRACE(concat(matrix.rows(), " x ", matrix.columns, " on type ", int(format.type)));
    ChannelMixer mixer(queue(), format, {.matrix = matrix});
    const Signal expected = mixed(input, format, matrix);
    const SampleType type = mixer.outputFormat().type;
    EXPECT_LE(distance(runWhole(mixer, queue(), input, {2, 1000}), expected),
              filterTolerance(expected, input, type));
  }
};

TEST_P(Channels, ASelectionKeepsEveryBitAtAnyAddress) {
  std::vector formats{iq(7, RtlU8), iq(7, S16), iq(7, F64), spectra(7, 5), audio(385, S16)};
  for (const SampleType type : kAudioTypes) formats.push_back(audio(7, type));
  for (const StreamFormat& format : formats) {
    const std::size_t width = format.frameBytes() / format.channels;
    const Bytes input = encode(noise(static_cast<std::int64_t>(203 * format.frameBytes())), U8);
    for (const auto& select :
         {std::vector{5, 0, 1, 2, 3, 0, 6}, {4}, firstChannels(format.channels - 1)}) {
      Bytes expected;
      for (const std::byte* frame = input.data(); frame < &input.back();
           frame += format.frameBytes()) {
        for (const int c : select)
          expected.insert(expected.end(), frame + c * width, frame + (c + 1) * width);
      }
      ChannelMixer mixer(queue(), format, {select});
      EXPECT_EQ(runShifted(mixer, input, 0), expected);
      EXPECT_EQ(runShifted(mixer, input, 1), expected);
    }
  }
}

TEST_P(Channels, ALongSelectionWritesNothingElse) {
  const Signal input = noiseFor(audio(3), simulated() || !onCuda() ? 90001 : 1000001);
  Signal expected;
  for (std::size_t i = 0; i < input.size(); i += 3)
    expected.insert(expected.end(), {input[i + 2], input[i], input[i]});
  ChannelMixer mixer(queue(), audio(3), {{2, 0, 0}});
  EXPECT_TRUE(runWhole(mixer, queue(), input) == expected);
}

TEST_P(Channels, AMatrixKeepsTheBoundInEveryShapeAndType) {
  for (const SampleType type : kAudioTypes) {
    for (const auto& [outputs, inputs] : {std::pair{1, 2}, {31, 1}, {8, 64}, {27, 13}}) {
      expectProduct(audio(inputs, type), randomMatrix(outputs, inputs),
                    noiseFor(audio(inputs, type), 131));
    }
  }
  for (const auto& [outputs, inputs] : {std::pair{64, 34}, {128, 32}, {133, 30}, {2, 3000}}) {
    expectProduct(audio(inputs), randomMatrix(outputs, inputs), noiseFor(audio(inputs), 37));
  }
  for (const int size : {384, 385}) {
    if (simulated() || GetParam() != Target::Cuda) break;
    for (const SampleType type : {F32, S16}) {
      expectProduct(audio(size, type), randomMatrix(size, size), noiseFor(audio(size, type), 40));
    }
  }
}

TEST_P(Channels, AMatrixTakesALongBufferAtAnyAddress) {
  const Matrix matrix = randomMatrix(3, 14);
  for (const SampleType type : {F32, S16}) {
    const Signal input = noiseFor(audio(14, type), simulated() || !onCuda() ? 2500 : 200001);
    const Signal expected = mixed(input, audio(14), matrix);
    ChannelMixer mixer(queue(), audio(14, type), {.matrix = matrix});
    EXPECT_LE(distance(decode(runShifted(mixer, encode(input, type), 3), F32), expected),
              filterTolerance(expected, input, F32));
  }
}

TEST_P(Channels, ComplexMatricesMixIqAndSpectra) {
  for (const bool complex : {false, true}) {
    for (const StreamFormat& format :
         {iq(3), iq(9, S16), iq(9, F64), iq(2, RtlU8), spectra(3, 9), spectra(9, 4, F64)}) {
      expectProduct(format, randomMatrix(5, format.channels, complex), noiseFor(format, 43));
    }
    expectProduct(spectra(6, 9), randomMatrix(5, 6, complex, 9), noiseFor(spectra(6, 9), 43));
  }
}

TEST_P(Channels, FaintLoudAndCancellingSignalsKeepTheBound) {
  Matrix matrix = randomMatrix(9, 40);
  for (const double level : {1e-25, 1e25}) {
    Signal input = noiseFor(audio(40), 20);
    for (double& sample : input) sample *= level;
    expectProduct(audio(40), matrix, quantized(input, F32));
  }
  Signal offset = noiseFor(audio(40), 20);
  for (double& sample : offset) sample = static_cast<float>(sample + 1e4);
  for (auto row = matrix.values.begin(); row < matrix.values.end(); row += 40) {
    row[0] -= std::reduce(row, row + 40);
  }
  for (int step = 0; step < 4; ++step) {
    expectProduct(audio(40), matrix, offset);
    expectProduct(spectra(40, 2), matrix, offset);
    for (double& weight : matrix.values) weight *= 9;
  }
}

TEST_P(Channels, ASourceThatTheMatrixNullsLeavesLessThanTheBound) {
  for (const int inputs : {6, 384}) {
    const Signal source = noise(inputs, 7);
    Signal input;
    for (const double level : noise(8)) {
      for (const double share : source) input.push_back(static_cast<float>(level * share));
    }
    Matrix matrix = randomMatrix(16, inputs);
    for (auto row = matrix.values.begin(); row < matrix.values.end(); row += inputs) {
      const double along =
          std::inner_product(source.begin(), source.end(), row, 0.0) / std::pow(norm(source), 2);
      for (int i = 0; i < inputs; ++i) row[i] -= along * source[i];
    }
    for (int step = 0; step < 7; ++step) {
      expectProduct(audio(inputs), matrix, input);
      for (double& weight : matrix.values) weight *= 1.68;
    }
  }
}

TEST_P(Channels, AMatrixWritesIntegersAndCountsWhatItClips) {
  for (const SampleType type : {S16, S24}) {
    for (const int inputs : {3, 17}) {
      const Matrix matrix = randomMatrix(11, inputs);
      const Signal input = noiseFor(audio(inputs, S16), 70);
      const Signal exact = mixed(input, audio(inputs), matrix);
      ChannelMixer mixer(queue(), audio(inputs, S16), {.matrix = matrix}, audio(11, type));
      const auto before = queue().readTally().clipped;
      EXPECT_THAT(runWhole(mixer, queue(), input),
                  Pointwise(testing::DoubleNear(1.0 / 32768), quantized(exact, type)));
      EXPECT_EQ(queue().readTally().clipped - before,
                std::ranges::count_if(exact, [](double y) { return std::abs(y) > 1; }));
    }
  }
}

TEST_P(Channels, ABypassedChannelKeepsEveryBit) {
  for (const SampleType type : {F32, S16, S24, S32}) {
    for (const int channels : {3, 33}) {
      const ChannelMap map =
          withBypass({.matrix = randomMatrix(channels - 1, channels - 1)}, {1}, channels);
      Signal input = noiseFor(audio(channels), 9);
      for (double& sample : input) sample /= 37;
      input = quantized(input, type);
      ChannelMixer mixer(queue(), audio(channels, type), map, audio(channels, type));
      const Signal output = runWhole(mixer, queue(), input);
      EXPECT_THAT(output, Pointwise(testing::DoubleNear(type == S16 ? 2e-5 : 3e-7),
                                    mixed(input, audio(channels), map.matrix)));
      for (std::size_t i = 1; i < input.size(); i += channels) ASSERT_EQ(output[i], input[i]);
    }
  }
}

TEST_P(Channels, ANonFiniteSampleSpoilsOnlyTheOutputsThatHaveAShareOfIt) {
  for (const StreamFormat& format : {audio(3), audio(21), audio(21, F64), iq(7), spectra(3, 2)}) {
    Matrix matrix = randomMatrix(30, format.channels, format.isComplex());
    for (std::size_t at = 1; at < matrix.values.size(); at += 2 * matrix.columns) {
      matrix.values[at] = 0;
      if (format.isComplex()) matrix.imaginary[at] = 0;
    }
    Signal input = noiseFor(format, 9);
    const Signal clean = mixed(input, format, matrix);
    const std::size_t width = format.numbersPerFrame() / format.channels;
    input[2 * format.numbersPerFrame() + width] = NAN;
    input[5 * format.numbersPerFrame() + width] = INFINITY;
    ChannelMixer mixer(queue(), format, {.matrix = matrix});
    const auto before = queue().readTally().nonFinite;
    const Signal output = runWhole(mixer, queue(), input);
    EXPECT_EQ(queue().readTally().nonFinite - before, 2);
    for (std::size_t i = 0; i < output.size(); ++i) {
      const std::size_t frame = i / width / 30;
      if ((frame == 2 || frame == 5) && i / width % 2 == 1 && i % width < 2) {
        ASSERT_FALSE(std::isfinite(output[i])) << i;
      } else {
        ASSERT_NEAR(output[i], clean[i], 1e-5) << i;
      }
    }
  }
}

TEST_P(Channels, ANewMatrixFadesInAndAChangeDuringTheFadeWaits) {
  const auto gain = [](double weight) { return ChannelMap{.matrix = {{weight, 0}, {}, 2}}; };
  Signal first;
  for (const Cuts& cuts : {Cuts{}, Cuts{7, 1, 90}}) {
    ChannelMixer mixer(queue(), audio(2), {{0}});
    EXPECT_EQ(feed(mixer, queue(), Signal(20, 1)), Signal(10, 1));
    mixer.retune(gain(-1));
    Signal output = feed(mixer, queue(), Signal(100, 1), cuts);
    mixer.retune(gain(5));
    mixer.retune(gain(0.5));
    std::ranges::copy(feed(mixer, queue(), Signal(700, 1), cuts), std::back_inserter(output));
    EXPECT_NEAR(output.front(), 1, 1e-3);
    EXPECT_EQ(output[160], -1);
    EXPECT_EQ(Signal(output.begin() + 321, output.end()), Signal(79, 0.5));
    for (std::size_t i = 1; i < output.size(); ++i) ASSERT_NEAR(output[i], output[i - 1], 0.02);
    if (first.empty()) first = output;
    EXPECT_EQ(output, first);
  }
}

TEST_P(Channels, AMapThatDoesNotFitIsRefusedWithBothShapes) {
  const auto errorFor = [&](const StreamFormat& format, const ChannelMap& map) {
    return errorOf([&] { ChannelMixer(queue(), format, map); });
  };
  EXPECT_THAT(errorFor(audio(4), {.matrix = randomMatrix(2, 3)}),
              testing::ContainsRegex("is 2 x 3.*= 2 x 4"));
  EXPECT_THAT(errorFor(audio(4), {.matrix = randomMatrix(2, 4, false, 5)}), HasSubstr("5 x 2 x 4"));
  EXPECT_THAT(errorFor(spectra(4, 6), {.matrix = randomMatrix(2, 4, false, 5)}),
              testing::ContainsRegex("is 5 x 2 x 4.*= 6 x 2 x 4"));
  EXPECT_THAT(errorFor(audio(4), {.matrix = randomMatrix(2, 4, true)}), HasSubstr("complex"));
  EXPECT_THAT(errorFor(audio(4), {{1, 4}}), HasSubstr("select=4: must be from 0 to 3"));
  EXPECT_THAT(errorFor(audio(4), {}), HasSubstr("rows"));
  ChannelMixer mixer(queue(), audio(2), {{1}});
  EXPECT_THAT(errorOf([&] { mixer.retune({.matrix = randomMatrix(2, 2)}); }),
              testing::ContainsRegex("2 x 2.*1 x 2"));
  EXPECT_EQ(runWhole(mixer, queue(), {1, 2}), Signal{2});
}

TEST_P(Channels, StreamsOfABatchAreKeptApart) {
  const ChannelMap apart{.matrix = {{1, 1, 0, 0, 0, 0, 1, 1}, {}, 4}};
  ChannelMixer mixer(queue(), audio(4), apart);
  mixer.requireSlotsApart(2);
  EXPECT_THAT(errorOf([&] { mixer.retune({{0, 1}}); }), HasSubstr("two streams"));
  EXPECT_THAT(errorOf([&] { ChannelMixer(queue(), audio(4), {{3, 0}}).requireSlotsApart(2); }),
              HasSubstr("two streams"));
  Referencer(queue(), audio(4), {.groups = {{0, 1}, {2, 3}}}).requireSlotsApart(2);
  EXPECT_THAT(errorOf([&] { Referencer(queue(), audio(4)).requireSlotsApart(2); }),
              HasSubstr("two streams"));
}

TEST_P(Channels, TheMedianIsExactAndTheMeanKeepsTheBound) {
  for (const int channels : {2, 3, 8, 12, 13, 32, 100, 384, 385, 600, 1100}) {
    for (const SampleType type : {F32, S8, F64}) {
      SCOPED_TRACE(concat(channels, " channels of type ", int(type)));
      const Signal input =
          noiseFor(audio(channels, type), (simulated() ? 600 : 9000) / channels + 2);
      const std::vector groups(1, firstChannels(channels));
      Referencer median(queue(), audio(channels, type));
      EXPECT_LE(distance(runWhole(median, queue(), input, {1, 5000}),
                         referenced(input, channels, groups, ReferenceMode::Median)),
                (type == F32 ? 1e-7 : 0) * norm(input));
      Referencer mean(queue(), audio(channels, type), {ReferenceMode::Mean});
      const Signal expected = referenced(input, channels, groups, ReferenceMode::Mean);
      EXPECT_LE(distance(runWhole(mean, queue(), input), expected),
                filterTolerance(expected, input, floatTypeFor(type)));
    }
  }
}

TEST_P(Channels, NonFiniteSamplesAreNotCountedAndStayInPlace) {
  const Signal input{1,    NAN, 3, 8,  -INFINITY, 2,   4,   INFINITY, NAN, NAN, NAN, NAN,
                     -0.0, 0,   0, -2, 5,         NAN, NAN, NAN,      7,   7,   7,   7};
  for (const ReferenceMode mode : {ReferenceMode::Median, ReferenceMode::Mean}) {
    Referencer referencer(queue(), audio(4), {mode});
    const auto before = queue().readTally().nonFinite;
    EXPECT_THAT(runWhole(referencer, queue(), input),
                Pointwise(NanSensitiveDoubleEq(), referenced(input, 4, {{0, 1, 2, 3}}, mode)));
    EXPECT_EQ(queue().readTally().nonFinite - before, 10);
  }
}

TEST_P(Channels, EachGroupHasItsOwnReferenceAndOtherChannelsAreCopied) {
  const Signal input = quantized(noiseFor(audio(40, F64), 50), S32);
  Signal fine = input;
  for (double& sample : fine) sample = (std::round(sample * 0x1p28) * 2 + 1) * 0x1p-31;
  std::vector<int> large = firstChannels(30);
  Referencer referencer(queue(), audio(40, S32),
                        {.groups = {large, {39, 31, 35}, {32}},
                         .bypassChannels = {3, 32},
                         .outputFormat = OutputFormat::S32});
  std::erase(large, 3);
  EXPECT_EQ(runWhole(referencer, queue(), fine),
            referenced(fine, 40, {large, {31, 35, 39}}, ReferenceMode::Median));

  EXPECT_THAT(errorOf([&] { Referencer(queue(), audio(4), {.groups = {{0, 1}, {1, 2}}}); }),
              HasSubstr("channel 1 is in two groups"));
  EXPECT_THAT(errorOf([&] { Referencer(queue(), audio(4), {.groups = {{0, 4}}}); }),
              HasSubstr("groups=4"));
  Referencer none(queue(), audio(2), {.bypassChannels = {0, 1}});
  EXPECT_EQ(runWhole(none, queue(), {1, 2}), Signal({1, 2}));
}

TEST_P(Channels, LargeGroupsLeaveOtherChannelsAndCountNonFiniteSamplesToo) {
  Signal input = noiseFor(audio(140, S16), 11);
  input[5] = input[139] = NAN;
  input[1500] = INFINITY;
  const std::vector<std::vector<int>> groups{firstChannels(130), {137, 131}};
  Referencer referencer(queue(), audio(140), {.groups = groups});
  EXPECT_THAT(
      runWhole(referencer, queue(), input),
      Pointwise(NanSensitiveDoubleEq(), referenced(input, 140, groups, ReferenceMode::Median)));
  EXPECT_EQ(queue().readTally().nonFinite, 3);
}

TEST_P(Channels, ThousandsOfGroupsAreFine) {
  std::vector<std::vector<int>> groups(4100);
  for (int channel = 0; channel < 4100; ++channel) groups[channel] = {channel, 8200 - channel};
  const Signal input = noiseFor(audio(8201, S16), 2);
  Referencer referencer(queue(), audio(8201, S16), {ReferenceMode::Mean, groups});
  EXPECT_TRUE(runWhole(referencer, queue(), input) ==
              referenced(input, 8201, groups, ReferenceMode::Mean));
}

CUDADSP_TEST_ON(Channels, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::channels_test
