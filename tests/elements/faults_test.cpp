// A device that fails or runs out of memory.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <chrono>
#include <thread>

#include "gpucore/operators/fft/plan_cache.h"
#include "gpucore/runtime/buffer.h"
#include "gpucore/runtime/device_memory.h"
#include "tests/elements/batch_rig.h"
#include "tests/elements/subjects.h"
#include "tests/support/backends.h"

namespace cudadsp::test::faults_test {
namespace {

using testing::HasSubstr;

constexpr int kRate = 8000;

// Like filesink, it skips a buffer that it cannot map. Returns whether every flow was good.
bool playInto(Bytes& output, Harness& harness, const Subject& subject) {
  const int large = static_cast<int>(2 * Buffer::kDirectBytes) / subject.frameBytes();
  const bool flowed = harness.push(subject.noise(300 + large), {300, large}) == GST_FLOW_OK;
  harness.endStream();
  for (const auto& buffer : harness.pullBuffers()) {
    errorOf([&] { std::ranges::copy(bytesOf(buffer.get()), std::back_inserter(output)); });
  }
  return flowed;
}

// One stream leaves while another goes on, and a third takes its slot. Returns the errors.
std::string playBatch(const Subject& subject, const std::string& backend) {
  const Rig rig(Rig::around(subject.description, "slots=2 min-block=400"), backend);
  std::string errors = rig.messages(GST_MESSAGE_ERROR);
  if (!errors.empty()) return errors;
  const auto feed = [&](const Call& call, int frames) {
    auto buffers = buffersOf(subject, kRate, subject.noise(frames), {});
    call.push(Owned<GstBuffer>(gst_buffer_ref(buffers[0].get())));
    call.send(gst_event_new_eos());
    return buffers;
  };
  Call lasting(rig, 0, subject.caps(kRate));
  auto leaving = std::make_unique<Call>(rig, 1, subject.caps(kRate));
  feed(*leaving, 100);
  leaving.reset();
  Call joining(rig, 1, subject.caps(kRate));
  const auto longer = feed(lasting, 1700);
  const auto shorter = feed(joining, 300);
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (errors.empty() && !(lasting.hasEnded() && joining.hasEnded()) &&
         std::chrono::steady_clock::now() < limit) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    errors = rig.messages(GST_MESSAGE_ERROR);
  }
  if (!errors.empty()) return errors;
  expectSame(lasting.recording(), recordAlone(subject, kRate, longer));
  expectSame(joining.recording(), recordAlone(subject, kRate, shorter));
  return rig.messages(GST_MESSAGE_ERROR);
}

class Faults : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (failAfter_ == nullptr) GTEST_SKIP() << "only the simulator fails on request";
  }

  void failEachCallOf(const Subject& subject) {
    Device& device = cudaDevice(0);
    Harness harness(subject.description, backend(), subject.caps(kRate));
    Bytes expected;
    ASSERT_TRUE(playInto(expected, harness, subject));
    for (long call = 1, left = 0; left == 0 && !HasFailure(); ++call) {
      SCOPED_TRACE(concat(subject.description, ", call ", call));
      gst_element_set_state(harness.raw()->element, GST_STATE_NULL);
      planCache(device).clear();
      EXPECT_EQ(heldBytes(device), 0);

      failAfter_(call);
      Bytes output;
      const bool flowed = harness.restart() && playInto(output, harness, subject);
      left = failAfter_(0);
      // The last round has no failure left, and so shows that the same elements start again.
      const std::string errors = harness.errors();
      EXPECT_TRUE(left == 0 || errors.empty()) << errors;
      EXPECT_TRUE(!errors.empty() || (flowed && output == expected));
    }
  }

  void failEachCallOfABatch(const Subject& subject) {
    Device& device = cudaDevice(0);
    for (long call = 1, left = 0; left == 0 && !HasFailure(); ++call) {
      SCOPED_TRACE(concat(subject.description, ", call ", call));
      failAfter_(call);
      const std::string errors = playBatch(subject, backend());
      left = failAfter_(0);
      EXPECT_TRUE(left == 0 || errors.empty()) << errors;
      planCache(device).clear();
      EXPECT_EQ(heldBytes(device), 0);
    }
  }

 private:
  long (*failAfter_)(long) = reinterpret_cast<long (*)(long)>(dlsym(RTLD_DEFAULT,
                                                                    "cudadspSimulatorFailAfter"));
};

TEST_P(Faults, EachFailingCallGivesAnErrorOrTheRightResultAndLeaksNothing) {
  closeQueue();
  for (const Subject& subject : kSubjects) failEachCallOf(subject);
}

TEST_P(Faults, SoDoesEachOnTheWayToMessagesAndALabelledPicture) {
  closeQueue();
  failEachCallOf(
      {"cudastft fft-size=30 hop=900 post-messages=true ! cudawaterfall mode=whole ! "
       "capsfilter caps=video/x-raw,width=240,height=120",
       Subject::Feed::Audio, 1});
}

TEST_P(Faults, SoDoesEachInABatchWhoseStreamsComeAndGo) {
  closeQueue();
  failEachCallOfABatch(
      {"cudasosfilter type=highpass cutoff=900 ! cudastft fft-size=16 hop=50 "
       "pad-mode=zeros",
       Subject::Feed::Audio, 1});
}

CUDADSP_TEST_ON(Faults, kCudaOnly);

// It takes all of the card, so nothing may run beside it.
class AloneOnACard : public BackendTest {
 protected:
  [[nodiscard]] std::vector<DeviceMemory> takeAllMemory() const {
    std::vector<DeviceMemory> taken;
    for (std::size_t bytes = std::size_t{16} << 30; bytes >= 1 << 20;) {
      if (!errorOf([&] { taken.emplace_back(queue(), bytes); }).empty()) bytes /= 2;
    }
    return taken;
  }
};

TEST_P(AloneOnACard, ExhaustedMemoryIsAnErrorAndThePipelineStartsAgain) {
  const Signal signal = noise(1 << 20);
  const char* description = "cudasosfilter type=highpass cutoff=80 ! cudastft fft-size=300 hop=300";
  Harness harness(description, "auto", audioCaps(kRate));
  ASSERT_EQ(harness.push(Signal(100)), GST_FLOW_OK);
  {
    const auto taken = takeAllMemory();
    EXPECT_EQ(harness.push(signal), GST_FLOW_ERROR);
    EXPECT_THAT(harness.errors(), HasSubstr("out of memory"));
    EXPECT_EQ(harness.push(Signal(100)), GST_FLOW_ERROR) << "it went on without its state";
  }
  ASSERT_TRUE(harness.restart());
  static_cast<void>(harness.pullBuffers());
  const Signal expected = Harness(description, "cpu", audioCaps(kRate)).runWhole(signal);
  EXPECT_LT(relativeError(harness.runWhole(signal), expected), 1e-5);
  EXPECT_GT(harness.stat("cudasosfilter", "bytes-uploaded"), 0);
}

CUDADSP_TEST_ON(AloneOnACard, kCudaOnly);

}  // namespace
}  // namespace cudadsp::test::faults_test
