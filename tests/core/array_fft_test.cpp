#include "gpucore/operators/fft/array_fft.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "gpucore/operators/fft/array_view.h"
#include "tests/core/fft_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::array_fft_test {
namespace {

using enum FftKind;
using enum SampleType;
using Random = std::mt19937;

int pick(Random& random, int count) { return static_cast<int>(random() % count); }

// `spec` names its axes from 0, and all its lengths.
Signal reference(const ArrayFftSpec& spec, const Signal& input, Shape shape) {
  const bool inverse = spec.kind == Backward || spec.kind == RealBackward;
  const bool onesided = spec.onesided && (spec.kind == RealForward || spec.kind == RealBackward);
  Points array = pointsOf(input, spec.kind != RealForward);
  double points = 1;
  for (std::size_t i = 0; i < spec.axes.size(); ++i) {
    const int size = spec.lengths[i];
    const bool halved = onesided && i + 1 == spec.axes.size();
    const bool shift = spec.shift && !halved;
    points *= size;
    array = alongAxis(array, shape, spec.axes[i], [&](Points line) {
      if (halved && inverse) line = bySymmetry(line, size);
      line.resize(size);
      if (shift && inverse) std::ranges::rotate(line, line.begin() + size / 2);
      line = slowDft(line, inverse);
      if (shift && !inverse) std::ranges::rotate(line, line.end() - size / 2);
      if (halved && !inverse) line.resize(size / 2 + 1);
      return line;
    });
  }
  const bool divides = spec.norm == (inverse ? FftNorm::Backward : FftNorm::Forward);
  const double divisor = spec.norm == FftNorm::Ortho ? std::sqrt(points) : divides ? points : 1;
  return signalOf(array, spec.kind != RealBackward, 1 / divisor);
}

// Dense, or with its axes in any order, any direction and with gaps.
struct Layout {
  Layout(const Shape& shape, Random& random) : strides(shape.size()) {
    const bool dense = pick(random, 3) == 0;
    std::vector<std::size_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (!dense) std::ranges::shuffle(order, random);
    for (const std::size_t axis : order) {
      span += dense ? 0 : pick(random, 2);
      const bool reversed = !dense && pick(random, 4) == 0;
      strides[axis] = reversed ? -span : span;
      offset += reversed ? span * (shape[axis] - 1) : 0;
      span *= shape[axis];
    }
    for (std::int64_t item = 0; item < itemsIn(shape); ++item) {
      places.push_back(offset);
      for (std::int64_t rest = item, axis = std::ssize(shape); axis-- > 0; rest /= shape[axis]) {
        places.back() += rest % shape[axis] * strides[axis];
      }
    }
  }

  Shape strides;
  std::int64_t offset = 0;
  std::int64_t span = 1;
  std::vector<std::int64_t> places;  // of the items in row-major order
};

ArrayFftSpec randomSpec(Random& random, int rank) {
  ArrayFftSpec spec{.kind = static_cast<FftKind>(pick(random, 4)),
                    .type = pick(random, 2) == 0 ? F32 : F64,
                    .axes = resolveAxes({}, rank),
                    .norm = static_cast<FftNorm>(pick(random, 3)),
                    .onesided = pick(random, 3) > 0,
                    .shift = pick(random, 3) == 0};
  std::ranges::shuffle(spec.axes, random);
  spec.axes.resize(1 + pick(random, rank));
  for (std::size_t i = 0; i < spec.axes.size(); ++i) spec.lengths.push_back(1 + pick(random, 5));
  return spec;
}

class ArrayFftTest : public BackendTest {
 protected:
  Signal transform(const ArrayFftSpec& spec, const Signal& input, const Shape& shape) {
    ArrayFft fft(queue(), spec, shape);
    const Shape result = fft.outputShape(shape);
    const std::size_t numbers = itemsIn(result) * (spec.kind == RealBackward ? 1 : 2);
    const DeviceMemory source(queue(), encode(input, spec.type));
    const DeviceMemory target(queue(), numbers * sampleBytes(spec.type));
    fft.run({source.data(), source.capacity(), shape}, {target.data(), target.capacity(), result});
    return download(queue(), target.data(), numbers, spec.type);
  }

  // Lays the input out at random, perhaps in planes and at any byte, and likewise the output.
  void checkRandomLayouts(const ArrayFftSpec& spec, const Shape& shape, Random& random) {
    const int parts = spec.kind == RealForward ? 1 : 2;
    const Signal input = noise(itemsIn(shape) * parts, random());
    const Layout from(shape, random);
    const bool planes = parts == 2 && pick(random, 3) == 0;
    Signal numbers(from.span * parts, NAN);
    for (std::int64_t i = 0; i < std::ssize(input); ++i) {
      const std::int64_t place = from.places[i / parts];
      numbers[planes ? i % 2 * from.span + place : place * parts + i % parts] = input[i];
    }
    Bytes stored = encode(numbers, spec.type);
    const std::size_t bytes = stored.size() / (planes ? 2 : 1);
    const int skipped = std::array{0, 0, 1, sampleBytes(spec.type)}[pick(random, 4)];
    stored.insert(stored.begin(), skipped, {});
    const DeviceMemory source(queue(), stored);
    const std::byte* data = source.data() + skipped;

    ArrayFft fft(queue(), spec, shape);
    const Layout to(fft.outputShape(shape), random);
    const int outputParts = spec.kind == RealBackward ? 1 : 2;
    const int lead = pick(random, 2);
    Signal expected(lead + to.span * outputParts + 1, 0.125);
    const DeviceMemory target(queue(), encode(expected, spec.type));
    fft.run({data, bytes, shape, from.strides, from.offset, planes ? data + bytes : nullptr},
            {target.data() + std::ptrdiff_t{lead} * sampleBytes(spec.type),
             static_cast<std::size_t>(to.span * outputParts * sampleBytes(spec.type)),
             fft.outputShape(shape), to.strides, to.offset});

    const Signal result = reference(spec, input, shape);
    for (std::int64_t i = 0; i < std::ssize(result); ++i) {
      expected[lead + to.places[i / outputParts] * outputParts + i % outputParts] = result[i];
    }
    EXPECT_LE(distance(download(queue(), target.data(), expected.size(), spec.type), expected),
              transformTolerance(result, spec.type));
    Bytes after(stored.size());
    queue().download(after.data(), source.data(), after.size());
    EXPECT_EQ(after, stored) << "the input changed";
  }
};

TEST_P(ArrayFftTest, AnyAxesOfAnyLayoutEqualTheDefinition) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Shape shape(1 + pick(random, 5));
    for (std::int64_t& length : shape) length = 1 + pick(random, 5);
    ArrayFftSpec spec = randomSpec(random, static_cast<int>(shape.size()));
    if (pick(random, 2) == 0) {
      for (std::size_t i = 0; i < spec.axes.size(); ++i) shape[spec.axes[i]] = spec.lengths[i];
    }
    checkRandomLayouts(spec, shape, random);
  }
}

TEST_P(ArrayFftTest, WholeBlocksAtTheArraysEndEqualTheDefinition) {
  Random random(1);
  for (const FftKind kind : {Forward, Backward, RealForward, RealBackward}) {
    for (int turn = 0; turn < 12; ++turn) {
      ArrayFftSpec spec{.kind = kind, .axes = {1, 2, 3}, .lengths = {3, 5, 14}};
      if (turn % 2 == 0) spec = {.kind = kind, .axes = {2, 3}, .lengths = {14, 4}};
      spec.onesided = pick(random, 2) == 0;
      spec.shift = pick(random, 2) == 0;
      checkRandomLayouts(spec, {7, 3, 5, 14}, random);
    }
  }
}

TEST_P(ArrayFftTest, DefaultsAreThoseOfNumPy) {
  EXPECT_EQ(ArrayFft(queue(), {.kind = RealForward}, {3, 4}).outputShape({3, 4}), (Shape{3, 3}));
  EXPECT_EQ(ArrayFft(queue(), {.kind = RealBackward}, {3, 3}).outputShape({3, 3}), (Shape{3, 4}));
  EXPECT_EQ(ArrayFft(queue(), {.lengths = {5}}, {3, 4}).outputShape({9, 4}), (Shape{9, 5}));
  EXPECT_EQ(ArrayFft(queue(), {.kind = RealForward, .axes = {-2}}, {4, 3}).outputShape({4, 3}),
            (Shape{3, 3}));
}

TEST_P(ArrayFftTest, TheRealInverseIgnoresImaginaryPartsAtDcAndNyquist) {
  EXPECT_TRUE(isAccurate(transform({.kind = RealBackward}, {1, 5, 0, 0, 2, 7}, {3}),
                         {0.75, -0.25, 0.75, -0.25}, F32));
}

TEST_P(ArrayFftTest, TheOutputMayOverlapTheInput) {
  const ArrayFftSpec spec{.axes = {1}, .lengths = {4}};
  const Signal input = noise(56);
  for (const int shift : {0, 8}) {
    const DeviceMemory memory(queue(), 512);
    queue().upload(memory.data(), encode(input, F32).data(), 224);
    ArrayFft(queue(), spec, {7, 4})
        .run({memory.data(), 224, {7, 4}}, {memory.data() + shift, 224, {7, 4}});
    EXPECT_TRUE(isAccurate(download(queue(), memory.data() + shift, 56, F32),
                           reference(spec, input, {7, 4}), F32));
  }
}

TEST_P(ArrayFftTest, AnEmptyBatchNeedsNoMemoryAndNoBinsGiveZeros) {
  EXPECT_EQ(transform({.axes = {1}}, {}, {0, 4}), Signal{});
  EXPECT_EQ(transform({.kind = RealBackward, .lengths = {2, 4}}, {}, {2, 0}), Signal(8));
}

TEST_P(ArrayFftTest, ArraysThatDoNotFitAreRefused) {
  ArrayFft fft(queue(), {.kind = RealForward, .axes = {1}}, {2, 4});
  const DeviceMemory memory(queue(), Bytes(256));
  std::byte* data = memory.data();
  const InputArray input{data, 32, {2, 4}};
  const OutputArray output{data + 128, 48, {2, 3}};
  const auto error = [&](const InputArray& from, const OutputArray& to) {
    return errorOf([&] { fft.run(from, to); });
  };
  EXPECT_EQ(error(input, output), "");
  EXPECT_EQ(error({data, 31, {2, 4}}, output),
            "the input of shape 2x4 needs 32 bytes, but its buffer has 31");
  EXPECT_EQ(error(input, {data + 128, 47, {2, 3}}),
            "the output of shape 2x3 needs 48 bytes, but its buffer has 47");
  EXPECT_EQ(error({data, 32, {2, 4}, {-4, 1}}, output),
            "the input begins 16 bytes before its buffer");
  EXPECT_EQ(error(input, {data + 128, 64, {2, 4}}), "the output has shape 2x4, but needs 2x3");
  EXPECT_EQ(error(input, {data + 128, 48, {2, 3}, {2, 1}}),
            "the output's strides make its axes overlap");
  EXPECT_EQ(error({data, 32, {2, 4}, {1}}, output), "the input has 2 axes but 1 strides");
  EXPECT_EQ(error({nullptr, 32, {2, 4}}, output), "the input is a null pointer");
  EXPECT_NE(error({data, 32, {2, 4}, {INT64_MAX, INT64_MAX}}, output), "");
  EXPECT_NE(error({data, 32, {2, -4}}, output), "");
  EXPECT_NE(error({data, 32, {8}}, output), "");
}

TEST_P(ArrayFftTest, BadSettingsAreRefused) {
  const auto error = [&](const ArrayFftSpec& spec, const Shape& shape) {
    return errorOf([&] { ArrayFft(queue(), spec, shape); });
  };
  EXPECT_EQ(error({.axes = {2}}, {4, 4}), "axes=2: must be from -2 to 1");
  EXPECT_EQ(error({.axes = {1, -1}}, {4, 4}), "axes=1: an axis may be named only once");
  EXPECT_EQ(error({.axes = {0}, .lengths = {4, 4}}, {4, 4}), "lengths: there are 2 for 1 axes");
  EXPECT_EQ(error({.kind = RealBackward}, {1}), "length=0: must be from 1 to 134217728");
  EXPECT_EQ(error({}, {}), "shape: a transform needs one axis at least");
  EXPECT_EQ(error({.type = S16}, {4}), "a transform takes 32-bit or 64-bit floats only");
}

CUDADSP_TEST_ON(ArrayFftTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::array_fft_test
