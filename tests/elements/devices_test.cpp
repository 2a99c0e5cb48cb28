// Where an element runs, and where its data lies.
#include <gmock/gmock.h>

#include "plugins/common/memory.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::devices_test {
namespace {

using testing::HasSubstr;

constexpr const char* kFilter = "cudasosfilter type=highpass cutoff=80";
constexpr const char* kStft = "cudastft fft-size=400 hop=160";
constexpr int kRate = 16000;

std::string chainWith(const std::string& between) {
  return concat(kFilter, " ! ", between, " ! ", kStft);
}

class Devices : public BackendTest {
 protected:
  // Up to the end of the stream, which behind a queue comes from another thread.
  static Signal runToEnd(Harness& harness, const Signal& signal, const Cuts& cuts) {
    EXPECT_EQ(harness.push(signal, cuts), GST_FLOW_OK) << harness.errors();
    harness.endStream();
    while (Owned<GstEvent> event{gst_harness_pull_event(harness.raw())}) {
      if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS) break;
    }
    return harness.pull();
  }

  static Signal onCpu(const std::string& description, const Signal& signal) {
    return Harness(description, "cpu", audioCaps(kRate)).runWhole(signal);
  }
};

TEST_P(Devices, DataStaysOnTheDeviceBetweenTwoOfOurs) {
  const Signal signal = noise(60000);
  const Signal expected = onCpu(chainWith("identity"), signal);
  for (const char* between :
       {"queue", "capsfilter caps=audio/x-raw", "tee allow-not-linked=true"}) {
    for (const std::int64_t cut : {1000, 20000}) {
      Harness harness(chainWith(between), backend(), audioCaps(kRate));
      const Signal output = runToEnd(harness, signal, {cut});
      EXPECT_LT(relativeError(output, expected), 1e-5) << between;
      const std::size_t bytesEach = onCuda() ? sizeof(float) : 0;
      EXPECT_EQ(harness.stat("cudasosfilter", "bytes-uploaded"), signal.size() * bytesEach);
      EXPECT_EQ(harness.stat("cudasosfilter", "bytes-downloaded"), 0);
      EXPECT_EQ(harness.stat("cudastft", "bytes-uploaded"), 0);
      EXPECT_EQ(harness.stat("cudastft", "bytes-downloaded"), output.size() * bytesEach);
      EXPECT_EQ(harness.stat("cudastft", "frames-in"), signal.size());
    }
  }
}

TEST_P(Devices, AStockElementMayChangeOurBuffersInPlace) {
  const Signal signal = noise(60000);
  Signal halved = signal;
  for (double& sample : halved) sample /= 2;
  for (const std::int64_t cut : {1000, 20000}) {
    Harness harness(chainWith("volume volume=0.5"), backend(), audioCaps(kRate));
    EXPECT_LT(relativeError(harness.runWhole(signal, {cut}), onCpu(chainWith("identity"), halved)),
              1e-5);
  }
}

TEST_P(Devices, APartOfOurBufferIsReadFromItsOwnOffset) {
  Harness first("cudasosfilter", backend(), audioCaps(kRate));
  first.push({1, 2, 3, 4});
  const auto whole = first.pullBuffers();
  const Harness second("cudasosfilter", backend(), audioCaps(kRate));
  for (const auto& [offset, size] : {std::pair(4, 4), {8, 3}, {11, 5}}) {
    Owned<GstBuffer> part(
        gst_buffer_copy_region(whole.at(0).get(), GST_BUFFER_COPY_MEMORY, offset, size));
    ASSERT_EQ(second.push(std::move(part)), GST_FLOW_OK);
  }
  EXPECT_EQ(second.pull(), (Signal{2, 3, 4}));
}

TEST_P(Devices, ARunningStreamAllocatesNothing) {
  for (const std::int64_t frames : {480, 16000}) {
    Harness harness(chainWith("identity"), backend(), audioCaps(kRate));
    const Signal signal = noise(frames);
    const auto allocationsAfter = [&](int buffers) {
      for (int i = 0; i < buffers; ++i) {
        harness.push(signal);
        EXPECT_FALSE(harness.pull().empty());
      }
      return queue().device().pool().usage().allocations;
    };
    const std::uint64_t warm = allocationsAfter(10);
    EXPECT_EQ(allocationsAfter(simulated() ? 20 : 200), warm);
  }
}

CUDADSP_TEST_ON(Devices, kBothBackends);

class CudaDevices : public Devices {};

TEST_P(CudaDevices, UpstreamIsOfferedPinnedMemory) {
  const Harness harness(kFilter, backend(), audioCaps(kRate));
  const Owned<GstCaps> caps(gst_pad_get_current_caps(harness.raw()->srcpad));
  const Owned<GstQuery> query(gst_query_new_allocation(caps.get(), FALSE));
  ASSERT_TRUE(gst_pad_peer_query(harness.raw()->srcpad, query.get()));
  GstAllocator* offered = nullptr;
  gst_query_parse_nth_allocation_param(query.get(), 0, &offered, nullptr);
  const Owned<GstAllocator> allocator(offered);

  const Signal signal = noise(50000);
  const Bytes bytes = encode(signal, SampleType::F32);
  Owned<GstBuffer> buffer(gst_buffer_new_allocate(offered, bytes.size(), nullptr));
  gst_buffer_fill(buffer.get(), 0, bytes.data(), bytes.size());
  EXPECT_NE(gst::sliceBehind(buffer.get()).buffer, nullptr);
  ASSERT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
  EXPECT_LT(relativeError(harness.pull(), onCpu(kFilter, signal)), 1e-5);
  EXPECT_EQ(harness.stat("cudasosfilter", "bytes-uploaded"), bytes.size());
}

TEST_P(CudaDevices, ADeviceThatIsNotThereIsAnErrorEvenUnderAuto) {
  EXPECT_THAT(errorFrom("cudastft cuda-device-id=99", "auto", audioCaps(kRate)),
              HasSubstr("cuda-device-id=99"));
}

TEST_P(CudaDevices, AnElementFollowsItsInputToAnotherCardUnlessItIsToldWhere) {
  if (!errorOf([] { cudaDevice(1); }).empty()) GTEST_SKIP() << "there is only one card";
  const Signal signal = noise(30000);
  for (const bool told : {false, true}) {
    Harness harness(concat(kFilter, " cuda-device-id=1 ! ", kStft, told ? " cuda-device-id=0" : ""),
                    backend(), audioCaps(kRate));
    EXPECT_LT(
        relativeError(harness.runWhole(signal, {10000}), onCpu(chainWith("identity"), signal)),
        1e-5);
    EXPECT_EQ(harness.stat("cudastft", "bytes-uploaded"), told ? signal.size() * sizeof(float) : 0);
  }
}

CUDADSP_TEST_ON(CudaDevices, kCudaOnly);

}  // namespace
}  // namespace cudadsp::test::devices_test
