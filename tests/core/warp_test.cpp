// A card and the simulator must both give what plain loops give.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cmath>

#include "gpucore/runtime/cuda/launch.h"
#include "kernels/common/probe.h"
#include "tests/kernels/warp_kernels.h"
#include "tests/support/backends.h"
#include "tests/support/signals.h"

namespace cudadsp::test::warp_test {
namespace {

using enum WarpInstruction;

int sourceLane(const Exchange& job, int lane) {
  const int group = lane / job.width;
  const auto inGroup = [&](int other) { return other >= 0 && other / job.width == group; };
  switch (job.instruction) {
    case Index:
      return group * job.width + lane * job.operand % job.width;
    case Up:
      return inGroup(lane - job.operand) ? lane - job.operand : lane;
    case Down:
      return inGroup(lane + job.operand) ? lane + job.operand : lane;
    default:
      return (lane ^ job.operand) / job.width <= group ? lane ^ job.operand : lane;
  }
}

double expectedOf(const Exchange& job, const double* warp, int lane) {
  const unsigned partners = (job.mask >> lane & 1) != 0 ? job.mask : ~job.mask;
  unsigned votes = 0;
  for (int i = 0; i < kLanes; ++i) votes |= warp[i] > 0 ? partners & 1U << i : 0;
  if (job.instruction == Ballot) return votes;
  if (job.instruction == Any) return votes != 0 ? 1 : 0;
  if (job.instruction == All) return votes == partners ? 1 : 0;
  return warp[sourceLane(job, lane)];
}

class Warp : public BackendTest {
 protected:
  template <class T>
  std::vector<T> download(const DeviceMemory& memory, std::size_t count) {
    std::vector<T> values(count);
    queue().download(values.data(), memory.data(), count * sizeof(T));
    return values;
  }

  void check(Exchange job) {
    // All of the first warp vote no, all of the second yes, and a third of the last no.
    Signal values(kWarpTestThreads);
    Signal expected(kWarpTestThreads);
    for (int i = 0; i < kWarpTestThreads; ++i) {
      values[i] = (i < kLanes || (i >= 2 * kLanes && i % 3 == 0) ? -1 : 1) * (100 + i);
      // These two carry doubles, so both halves must arrive.
      if (job.instruction == Index || job.instruction == Xor) values[i] /= 7;
    }
    for (int i = 0; i < kWarpTestThreads; ++i) {
      expected[i] = expectedOf(job, &values[i - i % kLanes], i % kLanes);
    }
    const DeviceMemory memory(queue(), values);
    job.values = memory.as<double>();
    cuda::launch(queue(), "exchange values", launchExchange, job);
    EXPECT_EQ(download<double>(memory, values.size()), expected)
        << "instruction " << static_cast<int>(job.instruction) << ", mask " << job.mask
        << ", operand " << job.operand << ", width " << job.width;
  }

  void checkProduct(bool f16) {
    int capability = 0;
    cuda::launch(queue(), "probe",
                 [&](const kernels::Stream&) { return kernels::probeKernels(capability); });
    if (capability < 80) GTEST_SKIP() << "mma.sync needs code for compute capability 8.0";

    constexpr int kRows = 48;
    constexpr int kDepth = 32;
    const auto floats = [](int count, unsigned seed) {
      const Signal numbers = noise(count, seed);
      return std::vector<float>(numbers.begin(), numbers.end());
    };
    // Both formats keep 11 bits. FP16 was rounded to them, and TF32 is cut off.
    const auto factor = [f16](double value) {
      const int lastBit = std::max(std::ilogb(value), f16 ? -14 : -126) - 10;
      const double scaled = std::ldexp(value, -lastBit);
      return std::ldexp(f16 ? std::nearbyint(scaled) : std::trunc(scaled), lastBit);
    };
    const std::vector<float> a = floats(kRows * kDepth, 1);
    const std::vector<float> b = floats(kDepth * 8, 2);
    const std::vector<float> start = floats(kRows * 8, 3);
    Signal expected(start.begin(), start.end());
    for (int i = 0; i < kRows * 8; ++i) {
      for (int k = 0; k < kDepth; ++k) {
        expected[i] += factor(a[i / 8 * kDepth + k]) * factor(b[k * 8 + i % 8]);
      }
    }

    const DeviceMemory deviceA(queue(), a);
    const DeviceMemory deviceB(queue(), b);
    const DeviceMemory sums(queue(), start);
    cuda::launch(
        queue(), "multiply", launchProduct,
        Product{f16, kRows, kDepth, deviceA.as<float>(), deviceB.as<float>(), sums.as<float>()});
    const std::vector<float> actual = download<float>(sums, start.size());
    EXPECT_LT(relativeError({actual.begin(), actual.end()}, expected), 2e-6);
  }
};

TEST_P(Warp, ShufflesReadTheRightLaneAtEveryWidth) {
  for (const WarpInstruction shuffle : {Index, Up, Down, Xor}) {
    for (int width = 1; width <= kLanes; width *= 2) {
      for (const int operand : {0, 1, 2, 3, 7, 16, 21, 31}) check({shuffle, ~0U, operand, width});
    }
  }
}

TEST_P(Warp, PartsOfAWarpWorkApartUnderTheirMasks) {
  for (const WarpInstruction shuffle : {Index, Up, Down, Xor}) {
    check({shuffle, 0x0000ffff, 5, 16});
    check({shuffle, 0x0ff0f00f, 3, 4});
  }
  check({Xor, 0x55555555, 6});
  check({Sync, 0x55555555, 6});
  check({Sync, ~0U, 31});
}

TEST_P(Warp, VotesCountTheLanesOfTheMask) {
  for (const WarpInstruction vote : {Ballot, Any, All}) {
    for (const unsigned mask : {~0U, 1U, 0x24924924U, 0xffff0000U}) check({vote, mask});
  }
}

TEST_P(Warp, TensorCoresMultiplyTf32) { checkProduct(false); }

TEST_P(Warp, TensorCoresMultiplyF16) { checkProduct(true); }

TEST_P(Warp, TheSimulatorStopsAtADivergentOrMissingLane) {
  // Not simulated(), which a card may be told to report so that inputs shrink.
  if (dlsym(RTLD_DEFAULT, "cudadspSimulatorFailAfter") == nullptr) {
    GTEST_SKIP() << "a card would hang";
  }
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto make = [&](Mistake mistake) {
    cuda::launch(queue(), "make a mistake", launchMistake, mistake);
    queue().finish();
  };
  for (const auto& [mistake, message] : std::initializer_list<std::pair<Mistake, const char*>>{
           {Mistake::LaneAtAnotherBarrier, "different barriers: __shfl_xor_sync.* __syncthreads"},
           {Mistake::DifferentMasks, "__ballot_sync.0xff. __ballot_sync.0xffffffff."},
           {Mistake::LaneOutsideItsMask, "lane 5 is not in the mask of its own __syncwarp"},
           {Mistake::SourceHasReturned, "reads lane 5, which takes no part"},
           {Mistake::BadWidth, "a width of 12"},
           {Mistake::ProductLacksALane, "mma.sync lacks lane 5"},
           {Mistake::ProductInTwoBranches, "mma.sync.* in line .* mma.sync.* in line"}}) {
    EXPECT_DEATH(make(mistake), message);
  }
}

CUDADSP_TEST_ON(Warp, kCudaOnly);

}  // namespace
}  // namespace cudadsp::test::warp_test
