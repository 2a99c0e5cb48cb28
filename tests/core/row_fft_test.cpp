#include "gpucore/operators/fft/row_fft.h"

#include <hwy/targets.h>

#include <thread>

#include "gpucore/operators/fft/plan_cache.h"
#include "tests/core/fft_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test::row_fft_test {
namespace {

using enum FftKind;
using enum Precision;
using enum SampleType;

Signal run(Queue& queue, RowFft& fft, const RowFftSpec& spec, const Signal& input) {
  const std::int64_t rows = std::ssize(input) / spec.inputNumbers();
  const DeviceMemory source(queue, encode(input, floatType(spec.precision)));
  const DeviceMemory target(
      queue, encode(Signal(rows * spec.outputNumbers(), NAN), floatType(spec.precision)));
  fft.run(source.data(), target.data(), rows);
  return download(queue, target.data(), rows * spec.outputNumbers(), floatType(spec.precision));
}

Signal run(Queue& queue, const RowFftSpec& spec, const Signal& input) {
  return run(queue, *makeRowFft(queue, spec), spec, input);
}

Signal expectedBins(const Signal& input, const RowFftSpec& spec) {
  Shape shape{0, spec.size};
  return signalOf(alongAxis(pointsOf(input, spec.kind != RealForward), shape, 1,
                            [&](const Points& row) {
                              Points bins = slowDft(row, spec.kind == Backward);
                              bins.resize(spec.outputNumbers() / 2);
                              return bins;
                            }),
                  true);
}

Signal scaled(Signal signal, double factor) {
  for (double& number : signal) number *= factor;
  return signal;
}

class RowFftTest : public BackendTest {};

TEST_P(RowFftTest, EveryKindEqualsItsDefinitionAtOddAndPrimeSizes) {
  for (const int size : {1, 2, 3, 14, 82, 400, 509}) {
    for (const SampleType type : {F32, F64}) {
      for (const FftKind kind : {Forward, Backward, RealForward}) {
        const RowFftSpec spec{kind, precisionFor(type), size};
        const Signal input = noise(3 * spec.inputNumbers());
        const Signal bins = expectedBins(input, spec);
        EXPECT_TRUE(isAccurate(run(queue(), spec, input), bins, type)) << size;
        if (kind != RealForward) continue;
        Signal realEnds = bins;
        for (double& number : realEnds) number = std::abs(number) < 1e-14 ? 0 : number;
        EXPECT_TRUE(isAccurate(run(queue(), {RealBackward, precisionFor(type), size}, realEnds),
                               scaled(input, size), type))
            << size;
      }
    }
  }
}

// The spectrum of a few impulses fills every bin, and is known without a slow transform.
TEST_P(RowFftTest, LargeAndLargePrimeSizesKeepTheAccuracyPromise) {
  const bool fast = onCuda() && !simulated();
  for (const int size : {fast ? 1 << 24 : 1 << 18, fast ? 1000003 : 65537}) {
    const std::int64_t place = size / 3;
    Signal input(size);
    input[0] = 0.5;
    input[place] = 1;
    Signal expected;
    for (std::int64_t k = 0; k <= size / 2; ++k) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(k * place % size) / size;
      expected.insert(expected.end(), {0.5 + std::cos(angle), std::sin(angle)});
    }
    for (const SampleType type : {F32, F64}) {
      EXPECT_TRUE(
          isAccurate(run(queue(), {RealForward, precisionFor(type), size}, input), expected, type))
          << size;
    }
  }
}

TEST_P(RowFftTest, AnyRowCountRunsWithoutANewPlan) {
  for (const RowFftSpec spec : {RowFftSpec{RealForward, Single, 3}, {Forward, Single, 14}}) {
    const auto fft = makeRowFft(queue(), spec);
    const std::uint64_t plans = planCache(queue().device()).plansMade();
    for (std::int64_t rows = 0; rows < 70; ++rows) {
      const Signal input = noise(rows * spec.inputNumbers());
      EXPECT_TRUE(isAccurate(run(queue(), *fft, spec, input), expectedBins(input, spec), F32))
          << rows;
    }
    EXPECT_EQ(planCache(queue().device()).plansMade(), plans);
  }
}

TEST_P(RowFftTest, ComplexRowsTransformInPlace) {
  const RowFftSpec spec{Forward, Single, 14};
  const Signal input = noise(7 * spec.inputNumbers());
  const DeviceMemory rows(queue(), encode(input, F32));
  makeRowFft(queue(), spec)->run(rows.data(), rows.data(), 7);
  EXPECT_TRUE(isAccurate(download(queue(), rows.data(), input.size(), F32),
                         expectedBins(input, spec), F32));
}

TEST_P(RowFftTest, ALoudOrNonFiniteRowLeavesItsNeighboursAlone) {
  for (const int size : {2, 3, 14, 400, 441, 509, 1018, 1024, 44100}) {
    for (const FftKind kind : {RealForward, RealBackward}) {
      const RowFftSpec spec{kind, Single, size};
      const std::int64_t numbers = spec.inputNumbers();
      Signal input = noise(8 * numbers);
      for (std::int64_t row = 0; row < 8; ++row) {
        input[row * numbers + 1] = input[(row + 1) * numbers - 1] = 0;
      }
      Signal calm = run(queue(), spec, input);
      input[0] = NAN;
      input[7 * numbers] = 1e20;
      Signal disturbed = run(queue(), spec, input);
      for (Signal* rows : {&calm, &disturbed}) {
        *rows = {rows->begin() + spec.outputNumbers(), rows->end() - spec.outputNumbers()};
      }
      EXPECT_TRUE(isAccurate(disturbed, calm, F32)) << size << " " << static_cast<int>(kind);
    }
  }
}

TEST_P(RowFftTest, ThreadsShareAPlanWhileTheCacheIsCleared) {
  const RowFftSpec spec{Forward, Single, 154};
  const Signal input = noise(20 * spec.inputNumbers());
  const Signal expected = run(queue(), spec, input);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const auto own = queue().device().makeQueue({});
      const auto fft = makeRowFft(*own, spec);
      for (int turn = 0; turn < 20; ++turn) {
        if (turn == 10) planCache(own->device()).clear();
        EXPECT_EQ(run(*own, *fft, spec, input), expected);
      }
    });
  }
}

TEST_P(RowFftTest, BadSizesAreRefused) {
  EXPECT_EQ(errorOf([&] { makeRowFft(queue(), {Forward, Single, 0}); }),
            "size=0: must be from 1 to 134217728");
}

CUDADSP_TEST_ON(RowFftTest, kBothBackends);

// The width of the vectors decides which rows lie in lanes, and how the others are cut up.
TEST(CpuRowFftTest, EveryInstructionSetEqualsTheDefinition) {
  const auto queue = cpuDevice().makeQueue({});
  constexpr int kRows = 19;
  for (const int size : {1, 2, 6, 15, 32, 34, 61, 67, 134, 143, 256, 323, 512, 578}) {
    for (const FftKind kind : {Forward, Backward, RealForward}) {
      const Signal row = noise(RowFftSpec{kind, Single, size}.inputNumbers());
      const Signal rowBins = expectedBins(row, {kind, Single, size});
      Signal input;
      Signal bins;
      for (int i = 0; i < kRows; ++i) {
        const double gain = std::ldexp(i % 2 == 0 ? 1 : -1, i % 3);
        std::ranges::copy(scaled(row, gain), std::back_inserter(input));
        std::ranges::copy(scaled(rowBins, gain), std::back_inserter(bins));
      }
      for (const auto target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        planCache(queue->device()).clear();
        for (const SampleType type : {F32, F64}) {
          SCOPED_TRACE(concat(hwy::TargetName(target), ", size ", size));
          const RowFftSpec spec{kind, precisionFor(type), size};
          const Signal all = run(*queue, spec, input);
          EXPECT_TRUE(isAccurate(all, bins, type));
          EXPECT_TRUE(
              std::ranges::equal(run(*queue, spec, row), std::span(all).first(rowBins.size())));
          if (kind != RealForward) continue;
          EXPECT_TRUE(isAccurate(run(*queue, {RealBackward, spec.precision, size}, all),
                                 scaled(input, size), type));
        }
      }
      hwy::SetSupportedTargetsForTest(0);
    }
  }
  planCache(queue->device()).clear();
}

class PlanCacheTest : public testing::Test {
 protected:
  PlanCache::Plan get(int size) {
    return cache.get({.size = size}, [] { return std::make_shared<FftPlan>(); });
  }

  PlanCache cache;
};

TEST_F(PlanCacheTest, TheLeastRecentlyUsedPlanGoesFirst) {
  cache.setLimit(2);
  const std::weak_ptr first = get(1);
  const std::weak_ptr second = get(2);
  EXPECT_EQ(get(1), first.lock());
  get(3);
  EXPECT_FALSE(first.expired());
  EXPECT_TRUE(second.expired());
  EXPECT_EQ(cache.size(), 2);
  EXPECT_EQ(cache.plansMade(), 3);
}

TEST_F(PlanCacheTest, ALowerLimitAndClearTakeEffectAtOnce) {
  for (int size = 1; size < 100; ++size) get(size);
  EXPECT_EQ(cache.size(), cache.limit());
  cache.setLimit(5);
  EXPECT_EQ(cache.size(), 5);
  cache.clear();
  EXPECT_EQ(cache.size(), 0);
  cache.setLimit(0);
  EXPECT_NE(get(1), nullptr);
  EXPECT_EQ(cache.size(), 0);
}

TEST_F(PlanCacheTest, HugePlansDoNotPileUp) {
  for (int i = 0; i < 10; ++i) get((1 << 24) - i);
  EXPECT_EQ(cache.size(), 2);
}

TEST_F(PlanCacheTest, AFailedPlanLeavesNothingBehind) {
  EXPECT_THROW(cache.get({.size = 1}, []() -> PlanCache::Plan { throw DeviceError("full"); }),
               DeviceError);
  EXPECT_EQ(cache.size(), 0);
  EXPECT_NE(get(1), nullptr);
}

}  // namespace
}  // namespace cudadsp::test::row_fft_test
