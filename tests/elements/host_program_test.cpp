// The program that holds a pipeline uses CUDA too, and must not be disturbed.
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "gpucore/operators/fft/plan_cache.h"
#include "tests/support/backends.h"
#include "tests/support/driver.h"
#include "tests/support/harness.h"

namespace cudadsp::test::host_program_test {
namespace {

// It allocates, launches, waits, and frees its memory again.
void expectAPipelineToWork() {
  const char* description = "cudasosfilter type=highpass cutoff=80 ! cudastft fft-size=300";
  const Signal signal = noise(50000);
  const Signal expected = Harness(description, "cpu", audioCaps(8000)).runWhole(signal);
  EXPECT_LT(relativeError(Harness(description, "cuda", audioCaps(8000)).runWhole(signal), expected),
            1e-5);
}

// Runs until the host sets the flag. After about 17 s it sets the flag itself.
constexpr const char* kSpinKernel = R"(
.version 7.0
.target sm_50
.address_size 64
.visible .entry spin(.param .u64 address) {
  .reg .u64 flag, end, now;
  .reg .u32 value;
  .reg .pred holds;
  ld.param.u64 flag, [address];
  mov.u64 end, %globaltimer;
  add.u64 end, end, 0x400000000;
again:
  ld.volatile.u32 value, [flag];
  setp.ne.u32 holds, value, 0;
  @holds ret;
  mov.u64 now, %globaltimer;
  setp.lt.u64 holds, now, end;
  @holds bra again;
  st.volatile.u32 [flag], 1;
  ret;
})";

constexpr unsigned kNonBlocking = 1;

class HostProgram : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (simulated()) GTEST_SKIP() << "it needs the real driver";
  }

  static void expectPlanningToWork() {
    expectAPipelineToWork();
    planCache(cudaDevice(0)).clear();
  }

  static void* currentContext() {
    void* context = nullptr;
    callDriver("cuCtxGetCurrent", &context);
    return context;
  }
};

TEST_P(HostProgram, AThreadWithoutAContextIsLeftWithout) {
  const std::jthread thread([] {
    expectPlanningToWork();
    EXPECT_EQ(currentContext(), nullptr);
  });
}

TEST_P(HostProgram, ItsOwnContextStaysCurrent) {
  void* own = nullptr;
  callDriver("cuCtxCreate_v2", &own, 0U, 0);
  expectPlanningToWork();
  EXPECT_EQ(currentContext(), own);
  callDriver("cuCtxDestroy_v2", own);
}

TEST_P(HostProgram, ItsGraphCaptureSurvivesAPipelineOnAnotherThread) {
  constexpr int kGlobalCapture = 0;
  closeQueue();
  const PrimaryContext context;
  void* stream = nullptr;
  void* graph = nullptr;
  callDriver("cuStreamCreate", &stream, kNonBlocking);
  callDriver("cuStreamBeginCapture_v2", stream, kGlobalCapture);
  std::jthread(expectPlanningToWork).join();
  callDriver("cuStreamEndCapture", stream, &graph);
  callDriver("cuGraphDestroy", graph);
  callDriver("cuStreamDestroy_v2", stream);
}

TEST_P(HostProgram, APipelineStartsAndStopsWhileItsKernelRuns) {
  closeQueue();
  expectAPipelineToWork();  // The driver may wait while it loads our kernels.
  const PrimaryContext context;
  void* module = nullptr;
  void* spin = nullptr;
  void* stream = nullptr;
  std::atomic<unsigned>* flag = nullptr;
  callDriver("cuModuleLoadData", &module, kSpinKernel);
  callDriver("cuModuleGetFunction", &spin, module, "spin");
  callDriver("cuStreamCreate", &stream, kNonBlocking);
  callDriver("cuMemAllocHost_v2", &flag, sizeof *flag);
  ASSERT_FALSE(HasFailure());
  *flag = 0;
  void* argument = static_cast<void*>(&flag);
  callDriver("cuLaunchKernel", spin, 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream, &argument, nullptr);
  expectAPipelineToWork();
  EXPECT_EQ(flag->exchange(1), 0) << "the pipeline waited for the kernel to end";
  callDriver("cuStreamSynchronize", stream);
  callDriver("cuMemFreeHost", flag);
  callDriver("cuStreamDestroy_v2", stream);
  callDriver("cuModuleUnload", module);
}

CUDADSP_TEST_ON(HostProgram, kCudaOnly);

class SimulatedHostProgram : public BackendTest {};

TEST_P(SimulatedHostProgram, APipelineMakesNoCallThatWaitsForTheWholeCard) {
  if (!simulated()) GTEST_SKIP() << "only the simulator counts such calls";
  const auto waits =
      reinterpret_cast<long (*)()>(dlsym(RTLD_DEFAULT, "cudadspSimulatorWaitsForDevice"));
  closeQueue();
  expectAPipelineToWork();  // Earlier cases may have filled the store of spare blocks.
  expectAPipelineToWork();
  const long before = waits();
  expectAPipelineToWork();
  EXPECT_EQ(waits(), before);
  EXPECT_EQ(heldBytes(cudaDevice(0)), 0);
}

CUDADSP_TEST_ON(SimulatedHostProgram, kCudaOnly);

}  // namespace
}  // namespace cudadsp::test::host_program_test
