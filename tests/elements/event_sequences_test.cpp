// Random sequences of buffers and events, against a simple model: the stream falls into runs, and
// each run gives what a fresh element makes of it in one piece. A filter's run lasts for as long as
// running time goes on, and a transform's ends at every break.
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "plugins/common/end_run_event.h"
#include "tests/elements/subjects.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::event_sequences_test {
namespace {

struct ModelRun {
  std::string caps;
  bool changed = false;    // whether the subject's restarting setting is in effect
  GstClockTime start = 0;  // in running time
  GstClockTime holes = 0;  // those that the run goes on across
  Bytes input;
};

struct OutputRun {
  GstClockTime start = 0;
  GstClockTime end = 0;
  Bytes bytes;
};

class Recorder {
 public:
  explicit Recorder(const Harness& harness)
      : pad_(gst_element_get_static_pad(harness.raw()->element, "src")),
        watch_(harness, [this](GstBuffer* buffer) { note(buffer); }) {}

  std::vector<OutputRun> takeRuns() { return std::exchange(runs_, {}); }

 private:
  void note(GstBuffer* buffer) {
    const Owned<GstEvent> event(gst_pad_get_sticky_event(pad_.get(), GST_EVENT_SEGMENT, 0));
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event.get(), &segment);
    const GstClockTime time = gst_segment_to_running_time(segment, GST_FORMAT_TIME, buffer->pts);
    if (buffer->offset == 0 || runs_.empty()) {
      EXPECT_TRUE(GST_BUFFER_IS_DISCONT(buffer));
      runs_.push_back({time, time});
    }
    OutputRun& run = runs_.back();
    EXPECT_GE(time, run.end);
    EXPECT_TRUE(time <= run.end + 1 || GST_BUFFER_IS_DISCONT(buffer));
    run.end = time + buffer->duration;
    const Bytes bytes = bytesOf(buffer);
    run.bytes.insert(run.bytes.end(), bytes.begin(), bytes.end());
  }

  std::vector<OutputRun> runs_;
  Owned<GstPad> pad_;
  Watch watch_;
};

class Sequence {
 public:
  Sequence(const Subject& subject, const std::string& backend, unsigned seed)
      : subject_(subject),
        random_(seed),
        harness_(subject.description, backend, caps()),
        recorder_(harness_) {}

  void play() {
    for (int steps = below(30); steps > 0; --steps) step();
    harness_.endStream();
    check(false);
    EXPECT_EQ(harness_.errors(), "");
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }
  [[nodiscard]] GstClockTime frameTime() const { return GST_SECOND / rate_; }
  [[nodiscard]] std::string caps() const { return subject_.caps(rate_); }

  void step() {
    const int kind = below(29);
    steps_ += concat(" ", kind);
    switch (kind) {
      case 0:
        return hole();
      case 1:
        endRun();
        return push(1 + below(900), below(2) == 0 ? GST_BUFFER_FLAG_DISCONT : GstBufferFlags{});
      case 2:
        endRun();
        return startSegment();
      case 3:
        endRun();
        rate_ = rate_ == 8000 ? 16000 : 8000;
        return harness_.setCaps(caps());
      case 4:
        return seek(below(2) == 0);
      case 5:
        return changeSettingsMeanwhile();
      case 6:
        return changeRestartingSetting();
      case 7:
        return relink(below(2) == 0 ? harness_.raw()->srcpad : harness_.raw()->sinkpad);
      case 8:
        return below(3) == 0 ? restart() : pause();
      case 9:
        return push(below(2));
      case 10:
        return overlappedGap();
      case 11:
        breakWithoutLoss();
        return push(1 + below(900), GST_BUFFER_FLAG_DISCONT);
      case 12:
        return nextTrack();
      case 13:
        endRun();
        return harness_.send(gst::makeEndRunEvent());
      default:
        return push(below(1 << below(13)));
    }
  }

  Bytes& currentInput() {
    if (!running_) runs_.push_back({caps(), changed_, now_});
    running_ = true;
    return runs_.back().input;
  }

  void endRun() {
    // Longer than any memory, and than what a waterfall draws.
    now_ = reached() + below(5000) * GST_MSECOND + 100 * GST_SECOND;
    running_ = false;
  }

  [[nodiscard]] GstClockTime reached() const {
    if (!running_) return now_;
    const ModelRun& run = runs_.back();
    return run.start + run.holes + run.input.size() / subject_.frameBytes() * frameTime();
  }

  void breakWithoutLoss(GstClockTime hole = 0) {
    completeFrame();
    stampsNext_ = true;
    if (running_ && subject_.isFilter()) {
      runs_.back().holes += hole;
    } else {
      now_ = reached() + hole;
      running_ = false;
    }
  }

  // Its positions begin anew, and its running time is the model's.
  void startSegment() {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = segment.time = below(9) * GST_SECOND;
    segment.base = trackStart_ = reached();
    origin_ = segment.base - segment.start;
    harness_.send(gst_event_new_segment(&segment));
  }

  void nextTrack() {
    breakWithoutLoss();
    harness_.send(gst_event_new_stream_start(steps_.c_str()));
    startSegment();
  }

  void push(int size, GstBufferFlags flags = {}, GstFlowReturn alsoGood = GST_FLOW_OK) {
    // Bytes from the place in a number where the input has got to, so that floats stay whole.
    const std::size_t numberBytes = sampleBytes(subject_.inputType());
    const std::size_t skipped = running_ ? runs_.back().input.size() % numberBytes : 0;
    const Bytes numbers = encode(noise(size / numberBytes + 2, random_()), subject_.inputType());
    const Bytes bytes(&numbers[skipped], &numbers[skipped + size]);
    auto buffer =
        makeBuffer(bytes, running_ && !stampsNext_ ? GST_CLOCK_TIME_NONE : reached() - origin_);
    stampsNext_ &= size == 0;
    gst_buffer_set_flags(buffer.get(), flags);
    if (size > 0) currentInput().insert(currentInput().end(), bytes.begin(), bytes.end());
    const GstFlowReturn flow = harness_.push(std::move(buffer));
    EXPECT_TRUE(flow == GST_FLOW_OK || flow == alsoGood) << gst_flow_get_name(flow);
  }

  void completeFrame() {
    const int partial = running_ ? std::ssize(runs_.back().input) % subject_.frameBytes() : 0;
    if (partial > 0) push(subject_.frameBytes() - partial);
  }

  [[nodiscard]] GstClockTime framesInTrack() const {
    return (reached() - trackStart_) / frameTime();
  }

  void sendGap(GstClockTime duration) const {
    harness_.send(gst_event_new_gap(reached() - origin_, duration));
  }

  void hole() {
    completeFrame();
    if (subject_.makesPictures()) {
      if (!running_) return;
      const int frames = 1 + below(300);
      sendGap(frames * frameTime());
      currentInput().resize(currentInput().size() + frames * subject_.frameBytes());
    } else if (below(2) == 0) {
      sendGap(GST_MSECOND);
      breakWithoutLoss(GST_MSECOND);
      push(100 + below(900));  // so that a decimator keeps two holes apart
    } else {
      sendGap(100 * GST_SECOND);
      endRun();
    }
  }

  void overlappedGap() {
    if (subject_.makesPictures()) return;
    completeFrame();
    // One that is long cannot wait behind a new segment for samples that are held.
    sendGap((3 + below(framesInTrack() < 900 ? 200 : 900)) * GST_MSECOND);
    stampsNext_ = true;
    push(1 + below(900));
  }

  void seek(bool afterTheEnd) {
    if (afterTheEnd) harness_.endStream();
    endRun();
    check(!afterTheEnd);
    harness_.send(gst_event_new_flush_start());
    harness_.send(gst_event_new_flush_stop(TRUE));
    startSegment();
  }

  void pause() {
    gst_element_set_state(harness_.raw()->element, GST_STATE_PAUSED);
    if (below(2) == 0) push(below(900));
    gst_element_set_state(harness_.raw()->element, GST_STATE_PLAYING);
  }

  void restart() {
    endRun();
    check(true);
    origin_ = 0;
    EXPECT_TRUE(harness_.restart(below(2) == 0 ? GST_STATE_READY : GST_STATE_NULL));
  }

  void relink(GstPad* ours) {
    const Owned<GstPad> theirs(gst_pad_get_peer(ours));
    GstPad* source = GST_PAD_IS_SRC(ours) ? ours : theirs.get();
    GstPad* sink = GST_PAD_IS_SRC(ours) ? theirs.get() : ours;
    gst_pad_unlink(source, sink);
    if (sink == ours) push(below(4000), {}, GST_FLOW_NOT_LINKED);
    EXPECT_EQ(gst_pad_link(source, sink), GST_PAD_LINK_OK);
  }

  // They race with a buffer, and must change no sample.
  void changeSettingsMeanwhile() {
    const std::jthread setter([this, samples = below(2) * below(400)] {
      const std::string factory = subject_.firstCudaFactory();
      harness_.set(factory, "min-block", concat(samples));
      const auto [name, value] = subject_.unchanged;
      if (name != nullptr) harness_.set(factory, name, value);
      EXPECT_EQ(harness_.stat(factory, "non-finite"), 0);
    });
    push(below(900));
  }

  void changeRestartingSetting() {
    if (changed_ || subject_.restarting.name == nullptr) return;
    completeFrame();
    endRun();
    changed_ = true;
    harness_.set(subject_.firstCudaFactory(), subject_.restarting.name, subject_.restarting.value);
    push(100 + below(900));
  }

  [[nodiscard]] std::vector<OutputRun> alone(const ModelRun& run) const {
    Harness fresh(subject_.description, "cpu", "");
    const auto [name, value] = subject_.restarting;
    if (run.changed) fresh.set(subject_.firstCudaFactory(), name, value);
    fresh.setCaps(run.caps);
    Recorder recorder(fresh);
    EXPECT_EQ(fresh.push(makeBuffer(run.input, run.start)), GST_FLOW_OK);
    fresh.endStream();
    return recorder.takeRuns();
  }

  void check(bool lastIsCutShort) {
    SCOPED_TRACE(steps_);
    const std::vector<OutputRun> actual = recorder_.takeRuns();
    auto next = actual.begin();
    for (const ModelRun& run : runs_) {
      // A second element learns of a run's end only from the next run's first buffer.
      const bool endUnseen =
          subject_.description.find("! cuda") != std::string::npos && actual.end() - next <= 1;
      const bool cutShort = lastIsCutShort && (&run == &runs_.back() || endUnseen);
      for (const OutputRun& expected : alone(run)) {
        if (cutShort && next == actual.end()) break;
        ASSERT_NE(next, actual.end()) << "nothing came of the run at " << run.start;
        Signal numbers = subject_.numbersIn(expected.bytes);
        const Signal made = subject_.numbersIn(next->bytes);
        const double tolerance =
            filterTolerance(numbers, decode(run.input, subject_.inputType()), SampleType::F32);
        if (cutShort) numbers.resize(std::min(numbers.size(), made.size()));
        // An inverse that is told no length outlasts its frames, and the next run follows it.
        const bool follows = next != actual.begin() && subject_.feed == Subject::Feed::Spectrum &&
                             subject_.makesSignal();
        EXPECT_EQ(next->start, std::max(run.start, follows ? std::prev(next)->end : 0));
        EXPECT_LE(next->end, expected.end + run.holes + (next->start - run.start) + 1);
        EXPECT_TRUE(cutShort || !subject_.makesSignal() || next->end + 1 >= expected.end);
        EXPECT_LE(distance(made, numbers), tolerance) << "at " << run.start;
        ++next;
      }
    }
    EXPECT_EQ(next, actual.end());
    runs_.clear();
  }

  const Subject& subject_;
  std::mt19937 random_;
  int rate_ = 8000;
  Harness harness_;
  Recorder recorder_;
  GstClockTime now_ = 0;  // the start of the present run, or of the next
  GstClockTime trackStart_ = 0;
  GstClockTime origin_ = 0;  // the running time of position 0, modulo 2^64
  bool running_ = false;
  bool stampsNext_ = false;
  bool changed_ = false;
  std::string steps_ = "steps:";
  std::vector<ModelRun> runs_;  // since the last check
};

class EventSequences : public BackendTest {};

TEST_P(EventSequences, EveryRunComesOutAsIfItWereAlone) {
  const unsigned count = countFrom("CUDADSP_SEQUENCES", simulated() ? 39 : 400);
  const unsigned first = countFrom("CUDADSP_FIRST_SEED", 0);
  for (unsigned seed = first; seed < first + count && !HasFailure(); ++seed) {
    const Subject& subject = kSubjects[seed % kSubjects.size()];
    SCOPED_TRACE(concat(subject.description, ", seed ", seed));
    Sequence(subject, backend(), seed).play();
  }
}

CUDADSP_TEST_ON(EventSequences, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::event_sequences_test
