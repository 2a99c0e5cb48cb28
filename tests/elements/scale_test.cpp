// Streams that are very long, buffers that are very large, and many pipelines at once.
#include <gst/cudadsp.h>
#include <gtest/gtest.h>

#include <deque>
#include <thread>

#include "gpucore/operators/runner.h"
#include "gpucore/runtime/device_memory.h"
#include "plugins/base/element.h"
#include "tests/elements/batch_rig.h"
#include "tests/elements/subjects.h"
#include "tests/support/backends.h"
#include "tests/support/playback.h"

namespace cudadsp::test::scale_test {
namespace {

constexpr int kRate = 8000;
constexpr int kTailFrames = 6000;
// A whole number of every subject's hops, blocks and tuner periods.
constexpr std::int64_t kPeriod = std::int64_t{123} * kRate;

Signal tailFor(const Subject& subject, unsigned seed = 1) {
  return subject.noise(kTailFrames, seed);
}

// Silence ahead of both may have come out sooner in one than in the other.
void expectSameEnding(Signal actual, Signal expected, const Signal& input) {
  const std::ptrdiff_t common = std::min(std::ssize(actual), std::ssize(expected));
  actual.erase(actual.begin(), actual.end() - common);
  const double whole = norm(expected);
  expected.erase(expected.begin(), expected.end() - common);
  EXPECT_GT(norm(expected), 0.99 * whole);
  EXPECT_LE(distance(actual, expected), filterTolerance(expected, input, SampleType::F32));
}

// Silence gives one frame over and over, which for a cepstrum is not zero.
void keepOneFrameOfSilence(Signal& numbers, std::ptrdiff_t numbersPerFrame) {
  const auto second = numbers.begin() + std::min(numbersPerFrame, std::ssize(numbers));
  const auto repeats = std::mismatch(second, numbers.end(), numbers.begin()).first - second;
  numbers.erase(numbers.begin(), numbers.begin() + repeats);
}

class Scale : public BackendTest {};

TEST_P(Scale, ManyPipelinesAtOnceGiveTheBitsThatEachGivesAlone) {
  const auto resultOf = [](unsigned index) {
    const Subject& subject = kSubjects[index % kSubjects.size()];
    return Harness(subject.description, backend(), subject.caps(kRate))
        .runWhole(tailFor(subject, index), {1500});
  };
  std::vector<Signal> together(simulated() ? kSubjects.size() : 64);
  {
    std::vector<std::jthread> threads(together.size());
    for (unsigned i = 0; i < threads.size(); ++i) {
      threads[i] = std::jthread([&, i] { together[i] = resultOf(i); });
    }
  }
  for (unsigned i = 0; i < together.size(); ++i) EXPECT_TRUE(together[i] == resultOf(i)) << i;
}

TEST_P(Scale, SettingsThatMultiplyTheDataPushBoundedBuffers) {
  if (simulated()) GTEST_SKIP() << "too large for the simulator";
  Harness harness("cudastft fft-size=65536 hop=1", backend(), audioCaps(kRate));
  std::size_t total = 0;
  const Watch watch(harness, [&](GstBuffer* buffer) {
    EXPECT_LE(gst_buffer_get_size(buffer), Runner::kLargestBufferBytes);
    total += gst_buffer_get_size(buffer);
  });
  harness.push(noise(2000));
  harness.endStream();
  EXPECT_EQ(total, 2001 * harness.outputFormat().stream.frameBytes());
  EXPECT_LT(heldBytes(queue().device()), 8 * Runner::kLargestBufferBytes);
}

TEST_P(Scale, ASlowConsumerHoldsTheSourceBack) {
  constexpr std::uint64_t kBufferFrames = 9000;
  const Playback playback(concat("audiotestsrc samplesperbuffer=", kBufferFrames,
                                 " ! cudasosfilter name=first backend=", backend(),
                                 " ! cudafft size=1000 backend=", backend(),
                                 " ! queue max-size-buffers=2"));
  const Owned<GstElement> first(gst_bin_get_by_name(GST_BIN(playback.pipeline()), "first"));
  const Owned<GstElement> sink(gst_bin_get_by_name(GST_BIN(playback.pipeline()), "end"));
  g_object_set(sink.get(), "max-buffers", 1, nullptr);
  gst_element_set_state(playback.pipeline(), GST_STATE_PLAYING);
  for (std::uint64_t taken = 1; taken <= 20; ++taken) {
    GstSample* sample = nullptr;
    g_signal_emit_by_name(sink.get(), "pull-sample", &sample);
    ASSERT_NE(Owned<GstSample>(sample), nullptr);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    EXPECT_LE(statOf(first.get(), "frames-in"), (taken + 5) * kBufferFrames);
  }
  EXPECT_LT(heldBytes(queue().device()), 40 * kBufferFrames * sizeof(double));
}

// A scrolling waterfall is the one element that fills a hole.
TEST_P(Scale, AFlushEndsTheSilenceOfAnEndlessGap) {
  const Subject& waterfall = *std::ranges::find_if(kSubjects, &Subject::makesPictures);
  Harness harness(waterfall.description, backend(), waterfall.caps(kRate));
  const Watch dropPictures(harness, [](GstBuffer*) {});
  ASSERT_EQ(harness.push(waterfall.noise(kRate)), GST_FLOW_OK);
  constexpr GstClockTime kGap = G_MAXINT64 / 2;
  std::jthread gap([&] { harness.send(gst_event_new_gap(GST_SECOND, kGap)); });
  while (harness.stat("cudawaterfall", "frames-in") <= kRate) std::this_thread::yield();
  harness.send(gst_event_new_flush_start());
  gap.join();
  EXPECT_LT(harness.stat("cudawaterfall", "frames-in"), kGap / GST_SECOND * kRate);
}

TEST_P(Scale, HundredsOfSinksThatBlockAtOnceHoldUpNoOtherStreamOfABatch) {
  const int slots = simulated() ? 40 : 300;
  const Subject& subject = batchedSubjects()[1];
  const Rig rig(Rig::around(subject.description, concat("slots=", slots, " min-block=50")),
                backend());
  std::deque<Call> calls;
  std::vector<std::vector<Owned<GstBuffer>>> inputs;
  for (int slot = 0; slot < slots; ++slot) {
    calls.emplace_back(rig, slot, subject.caps(8000));
    inputs.push_back(buffersOf(subject, 8000, subject.noise(200, slot), {100}));
  }
  const auto pushToAll = [&](int part) {
    for (int slot = 0; slot < slots; ++slot) {
      calls[slot].push(Owned<GstBuffer>(gst_buffer_ref(inputs[slot][part].get())));
    }
  };
  pushToAll(0);
  for (Call& call : calls) call.awaitFrames(100);
  for (int slot = 0; slot + 1 < slots; ++slot) calls[slot].block(true);
  pushToAll(1);
  for (const Call& call : calls) call.send(gst_event_new_eos());
  calls.back().awaitEnd();
  for (int slot = 0; slot < slots; ++slot) {
    calls[slot].block(false);
    calls[slot].awaitEnd();
    if (slot % 13 == 0)
      expectSame(calls[slot].recording(), recordAlone(subject, 8000, inputs[slot]));
  }
}

CUDADSP_TEST_ON(Scale, kBothBackends);

class Length : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (simulated()) GTEST_SKIP() << "too large for the simulator";
    if (!onCuda() && countFrom("CUDADSP_LONG", 0) == 0) {
      GTEST_SKIP() << "it is slow on the CPU: set CUDADSP_LONG=1";
    }
  }

  // The periods that come before the tail. The silent ones share its buffer.
  struct LeadIn {
    std::int64_t noisy = 0;
    std::int64_t silent = 1;
  };

  struct Ending {
    Signal numbers;
    GstClockTime time;  // counted from the start of the tail
  };

  // One buffer over and over. It lies on the device, or uploads would take most of the time.
  void pushNoise(const Harness& harness, const Subject& subject, std::int64_t periods,
                 GstClockTime periodTime) const {
    const Bytes bytes = encode(subject.noise(kPeriod), subject.inputType());
    auto* memory = new DeviceMemory(queue(), bytes);
    queue().finish();
    const Owned<GstBuffer> noise(gst_cuda_dsp_buffer_new_wrapped(
        onCuda() ? 0 : -1, memory->data(), bytes.size(), nullptr,
        [](gpointer held) { delete static_cast<DeviceMemory*>(held); }, memory, nullptr));
    ASSERT_NE(noise, nullptr);
    for (std::int64_t period = 0; period < periods; ++period) {
      Owned<GstBuffer> buffer(gst_buffer_copy(noise.get()));
      buffer->pts = period * periodTime;
      // The last is silent, so that no noise reaches the output that is compared.
      if (period == periods - 1) gst_buffer_set_flags(buffer.get(), GST_BUFFER_FLAG_GAP);
      ASSERT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
    }
    EXPECT_EQ(harness.stat(subject.firstCudaFactory(), "frames-in"), periods * kPeriod);
  }

  [[nodiscard]] Ending endingAfter(const Subject& subject, LeadIn leadIn) const {
    // One picture for each period, or there would be millions.
    const int rate = subject.makesPictures() ? 20 * kPeriod : kRate;
    const GstClockTime periodTime = gst_util_uint64_scale(kPeriod, GST_SECOND, rate);
    const GstClockTime tailTime = (leadIn.noisy + leadIn.silent) * periodTime;
    Harness harness(subject.description, backend(), subject.caps(rate));
    Ending ending{};
    const Watch watch(harness, [&](GstBuffer* buffer) {
      if (buffer->pts + buffer->duration <= tailTime) return;
      const gsize size = gst_buffer_get_size(buffer);
      Bytes end(std::min<gsize>(size, 1 << 20));
      gst_buffer_extract(buffer, size - end.size(), end.data(), end.size());
      std::ranges::copy(subject.numbersIn(end), std::back_inserter(ending.numbers));
      ending.time = buffer->pts + buffer->duration - tailTime;
    });

    if (leadIn.noisy > 0) pushNoise(harness, subject, leadIn.noisy, periodTime);
    const Bytes tail = encode(tailFor(subject), subject.inputType());
    const gsize zeros = leadIn.silent * kPeriod * subject.frameBytes();
    Owned<GstBuffer> input(
        gst_buffer_new_wrapped(g_malloc0(zeros + tail.size()), zeros + tail.size()));
    gst_buffer_fill(input.get(), zeros, tail.data(), tail.size());
    input->pts = leadIn.noisy * periodTime;
    EXPECT_EQ(harness.push(std::move(input)), GST_FLOW_OK) << harness.errors();
    harness.endStream();
    if (!subject.makesPictures())
      keepOneFrameOfSilence(ending.numbers, harness.outputFormat().stream.numbersPerFrame());
    return ending;
  }

  void expectTheSameAfter(const Subject& subject, LeadIn leadIn) const {
    SCOPED_TRACE(subject.description);
    const Ending late = endingAfter(subject, leadIn);
    const Ending early = endingAfter(subject, {});
    EXPECT_EQ(late.time, early.time);
    expectSameEnding(late.numbers, early.numbers, tailFor(subject));
  }

  // The end of what the subject's first operator makes of silence and a tail, in one call.
  Signal endOfOneCall(const Subject& subject, std::int64_t periods) {
    const std::string& description = subject.description;
    const Harness holder(description.substr(0, description.find(" !")), "cpu", "");
    const Owned<GstCaps> caps(gst_caps_from_string(subject.caps(kRate).c_str()));
    const auto op = gst::makeOperatorOf(GST_ELEMENT(GST_BIN_CHILDREN(holder.raw()->element)->data),
                                        queue(), gst::parseCaps(caps.get()).stream);
    const Bytes tail = encode(tailFor(subject), subject.inputType());
    const std::size_t silentBytes = periods * kPeriod * op->inputFormat().frameBytes();
    const DeviceMemory input(queue(), silentBytes + tail.size());
    queue().clear(input.data(), silentBytes);
    queue().upload(input.data() + silentBytes, tail.data(), tail.size());

    const std::int64_t frames = periods * kPeriod + kTailFrames;
    const std::int64_t made = op->outputFrames(frames);
    const std::size_t frameBytes = op->outputFormat().frameBytes();
    const DeviceMemory output(queue(), made * frameBytes);
    Bytes end((made - op->outputFrames(periods * kPeriod)) * frameBytes);
    op->process({input.data(), frames, subject.inputType()}, {output.data(), made});
    queue().download(end.data(), output.data() + made * frameBytes - end.size(), end.size());
    Signal numbers = decode(end, op->outputFormat().type);
    const Signal drained = finish(*op, queue());
    numbers.insert(numbers.end(), drained.begin(), drained.end());
    return numbers;
  }
};

TEST_P(Length, SamplesAndTimesAreRightBeyondFourBillionSamples) {
  for (const Subject& subject : kSubjects) {
    // The parser works on the host, and LongRecordings takes it this far.
    if (subject.isParsed()) continue;
    expectTheSameAfter(subject, {.noisy = (std::int64_t{1} << 32) / kPeriod + 2});
  }
}

TEST_P(Length, OneBufferMayHoldMoreThanTwoBillionBytes) {
  for (const Subject& subject : kSubjects) {
    expectTheSameAfter(subject,
                       {.silent = (std::int64_t{1} << 31) / subject.frameBytes() / kPeriod + 1});
  }
}

TEST_P(Length, OneCallMayHoldMoreThanTwoBillionNumbers) {
  if (!onCuda()) GTEST_SKIP() << "it needs tens of gigabytes";
  for (const Subject& subject : kSubjects) {
    if (subject.isParsed() || subject.makesPictures()) continue;
    SCOPED_TRACE(subject.description);
    const std::int64_t periods = (std::int64_t{1} << 31) / subject.numbersPerFrame() / kPeriod + 1;
    Signal large;
    const std::string error = errorOf([&] { large = endOfOneCall(subject, periods); });
    if (error.find("out of memory") != std::string::npos) GTEST_SKIP() << error;
    ASSERT_EQ(error, "");
    expectSameEnding(large, endOfOneCall(subject, 1), tailFor(subject));
  }
}

CUDADSP_TEST_ON(Length, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::scale_test
