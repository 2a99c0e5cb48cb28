// Buffers that leave the thread, the branch or the pipeline that they were made in.
#include <gtest/gtest.h>

#include <thread>

#include "tests/elements/subjects.h"
#include "tests/support/backends.h"
#include "tests/support/playback.h"

namespace cudadsp::test::lifetimes_test {
namespace {

constexpr int kRate = 8000;

class Lifetimes : public BackendTest {};

TEST_P(Lifetimes, BuffersOutliveTheirPipelineAndAreReadAndFreedOnOtherThreads) {
  closeQueue();
  for (const Subject& subject : kSubjects) {
    const auto buffersOf = [&] {
      Harness harness(subject.description, backend(), subject.caps(kRate));
      harness.push(subject.noise(12000), {9000, 100});
      harness.endStream();
      return harness.pullBuffers();
    };
    std::vector<Owned<GstBuffer>> unread = buffersOf();
    std::vector<Bytes> expected;
    for (const auto& buffer : buffersOf()) expected.push_back(bytesOf(buffer.get()));
    ASSERT_EQ(unread.size(), expected.size());
    ASSERT_FALSE(unread.empty());

    const auto readAll = [&](const std::vector<Owned<GstBuffer>>& buffers) {
      for (std::size_t i = 0; i < buffers.size(); ++i) {
        EXPECT_TRUE(bytesOf(buffers[i].get()) == expected[i]) << subject.description;
      }
    };
    std::vector<Owned<GstBuffer>> shared;
    shared.reserve(unread.size());
    for (const auto& buffer : unread) shared.emplace_back(gst_buffer_copy(buffer.get()));
    const std::jthread first(readAll, std::move(unread));
    const std::jthread second(readAll, std::move(shared));
  }
  EXPECT_EQ(heldBytes(onCuda() ? cudaDevice(0) : cpuDevice()), 0);
}

// Ours drops the buffer once its kernel is queued, and so leaves it writable for `volume`.
TEST_P(Lifetimes, ABranchThatWritesInPlaceDoesNotReachAKernelOnAnother) {
  for (const int frames : {500, 40000}) {
    const std::string source =
        concat("audiotestsrc wave=saw num-buffers=12 samplesperbuffer=", frames, " ! ",
               audioCaps(kRate), " ! cudasosfilter type=lowpass cutoff=900 backend=", backend());
    const std::string reader = concat(" ! cudafft size=250 backend=", backend());
    const std::string expected = joined(Playback(source + reader).play());
    const std::string writer = " ! tee name=t ! queue ! volume volume=0.1 ! fakesink async=false";
    for (const char* branch : {" t.", " t. ! queue"}) {
      EXPECT_TRUE(joined(Playback(concat(source, writer, branch, reader)).play()) == expected);
    }
  }
}

CUDADSP_TEST_ON(Lifetimes, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::lifetimes_test
