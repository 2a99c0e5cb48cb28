#include "gpucore/operators/samples/samples.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "gpucore/runtime/device_memory.h"
#include "tests/support/backends.h"
#include "tests/support/signals.h"

namespace cudadsp::test::samples_test {
namespace {

using testing::ElementsAre;

class Samples : public BackendTest {
 protected:
  template <class Target>
  std::vector<Target> fetch(const DeviceMemory& memory, std::size_t count) {
    std::vector<Target> values(count);
    queue().download(values.data(), memory.data(), count * sizeof(Target));
    return values;
  }

  template <class Target, class Source>
  std::vector<Target> convert(const std::vector<Source>& source, SampleType from, SampleType to) {
    const std::size_t numbers = source.size() * sizeof(Source) / sampleBytes(from);
    const DeviceMemory input(queue(), source);
    const DeviceMemory output(queue(), numbers * sampleBytes(to));
    convertSamples(queue(), {input.data(), from, output.data(), to, static_cast<int>(numbers)});
    return fetch<Target>(output, numbers * sampleBytes(to) / sizeof(Target));
  }

  template <class Source>
  std::vector<float> read(const std::vector<Source>& source, SampleType type) {
    return convert<float>(source, type, SampleType::F32);
  }
};

TEST_P(Samples, IntegersScaleByTheirRange) {
  EXPECT_THAT(read<std::int8_t>({-128, 64}, SampleType::S8), ElementsAre(-1, 0.5));
  EXPECT_THAT(read<std::uint8_t>({0, 128, 192}, SampleType::U8), ElementsAre(-1, 0, 0.5));
  EXPECT_THAT(read<std::int16_t>({-32768, 1}, SampleType::S16), ElementsAre(-1, 0x1p-15));
  EXPECT_THAT(read<std::uint8_t>({0, 0, 0x80, 0xff, 0xff, 0xff, 0, 1, 0x40}, SampleType::S24),
              ElementsAre(-1, -0x1p-23, 0.5 + 0x1p-15));
  EXPECT_THAT(read<std::int32_t>({INT32_MIN, 1}, SampleType::S32), ElementsAre(-1, 0x1p-31));
}

TEST_P(Samples, ReceiverBytesHaveTheirZeroBetweenTwoCodes) {
  EXPECT_THAT(read<std::uint8_t>({127, 255}, SampleType::RtlU8),
              ElementsAre(testing::FloatEq(-0.4 / 128), testing::FloatEq(127.6 / 128)));
}

TEST_P(Samples, IntegerOutputIsRoundedSaturatedAndCounted) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<float> levels{0.4F / 32768, 0.6F / 32768, 1, -1, -7, nan};
  EXPECT_THAT(convert<std::int16_t>(levels, SampleType::F32, SampleType::S16),
              ElementsAre(0, 1, 32767, -32768, -32768, 0));
  EXPECT_EQ(queue().readTally().clipped, 2);
  EXPECT_THAT(convert<std::int32_t>(std::vector<float>{1, -1}, SampleType::F32, SampleType::S32),
              ElementsAre(INT32_MAX, INT32_MIN));
}

TEST_P(Samples, ALongBufferIsRoundedAndCountedAsAShortOneIs) {
  const std::vector<float> levels{
      0.5F / 32768, 1.5F / 32768, -2.5F / 32768, 32767.4F / 32768, 1, -1, -INFINITY, NAN, 3e38F};
  std::vector<float> floats;
  std::vector<std::int16_t> expected;
  for (int i = 0; i < 50; ++i) {
    floats.insert(floats.end(), levels.begin(), levels.end());
    expected.insert(expected.end(), {0, 2, -2, 32767, 32767, -32768, -32768, 0, 32767});
  }
  EXPECT_EQ(convert<std::int16_t>(floats, SampleType::F32, SampleType::S16), expected);
  EXPECT_EQ(queue().readTally().clipped, 150);

  floats.assign(200, 1);
  floats[70] = floats[71] = floats[199] = NAN;
  const DeviceMemory pairs(queue(), floats);
  countNonFinite(queue(), {pairs.data(), SampleType::F32, true, 100});
  EXPECT_EQ(queue().readTally().nonFinite, 2);
}

TEST_P(Samples, EveryByteSurvivesTheRoundTrip) {
  std::vector<std::uint8_t> bytes(768);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::uint8_t>(i * 7);
  using enum SampleType;
  for (const SampleType type : {S8, U8, RtlU8, S16, S24}) {
    EXPECT_EQ(convert<std::uint8_t>(read(bytes, type), F32, type), bytes);
  }
  EXPECT_EQ(queue().readTally().clipped, 0);
}

TEST_P(Samples, TransposingSwapsRowsAndColumnsOfAnyShape) {
  for (const auto& [rows, columns] : {std::pair(2, 3000), {3000, 3}, {70, 45}, {1, 1}}) {
    const Signal source = noise(std::int64_t{rows} * columns);
    const DeviceMemory input(queue(), source);
    const DeviceMemory output(queue(), source.size() * sizeof(double));
    transposeSamples(queue(), {input.data(), columns, output.data(), rows, rows, columns,
                               SampleType::F64, false});
    Signal expected(source.size());
    for (int i = 0; i < rows * columns; ++i) expected[i % columns * rows + i / columns] = source[i];
    EXPECT_EQ(fetch<double>(output, source.size()), expected) << rows << " x " << columns;
  }
}

TEST_P(Samples, AComplexSampleCountsOnceAsNonFinite) {
  const float infinity = std::numeric_limits<float>::infinity();
  const DeviceMemory input(queue(), std::vector<float>{infinity, infinity, 0, 1, 2, -infinity});
  countNonFinite(queue(), {input.data(), SampleType::F32, true, 3});
  EXPECT_EQ(queue().readTally().nonFinite, 2);
}

CUDADSP_TEST_ON(Samples, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::samples_test
