// Streams that a few threads push, and that come out as one tensor a batch, while some come and go.
#include <gst/cudadsp.h>

#include <array>
#include <atomic>
#include <cmath>
#include <deque>
#include <mutex>
#include <numbers>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "benchmarks/native/batch.h"
#include "plugins/common/memory.h"

namespace cudadsp::bench {
namespace {

using gst::Owned;
using Clock = std::chrono::steady_clock;

constexpr int kPushers = 4;
constexpr int kCheckers = 3;
constexpr int kJoinsASecond = 100;
// The turns for which a slot stays empty between two calls.
constexpr int kVacancy = 5;
constexpr int kWarmUpSeconds = 1;
constexpr std::size_t kTicksRemembered = 256;

struct Call {
  Owned<GstPad> source;
  Owned<GstPad> input;
  std::int64_t tone = 0;
  std::atomic<std::uint64_t> ticks = 0;
  std::atomic<bool> hasEnded = false;
  std::array<std::atomic<Clock::time_point>, kTicksRemembered> pushedAt;
};

struct Slot {
  std::mutex mutex;
  Call* call = nullptr;
};

struct Tensor {
  Owned<GstBuffer> buffer;
  Clock::time_point completeAt;
};

// What one thread has found in the tensors that it checked.
struct Findings {
  std::int64_t frames = 0;
  double error = 0;
  std::vector<double> delays;
  bool fellBehind = false;  // so far that the times of the pushes may be overwritten
};

class Server {
 public:
  explicit Server(BatchRun& run)
      : run_(run),
        calls_(run.streams + kJoinsASecond * (run.seconds + kWarmUpSeconds + 1)),
        slots_(run.streams),
        chain_(run.chain) {
    for (const double frequency : std::span(run.frequencies, run.tones)) {
      for (int frame = 1; frame <= kTickFrames; ++frame) {
        tones_.push_back(
            static_cast<float>(std::sin(2 * std::numbers::pi * frequency * frame / 16000) / 2));
      }
    }
    const auto onTensor = [](GstPad*, GstPadProbeInfo* info, gpointer self) {
      static_cast<Server*>(self)->take(gst_pad_probe_info_get_buffer(info));
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(GST_PAD(chain_.element("out")->sinkpads->data), GST_PAD_PROBE_TYPE_BUFFER,
                      onTensor, this, nullptr);
    for (int slot = 0; slot < run.streams; ++slot) join(slot);
  }

  void serve() {
    start_ = Clock::now() + kTick;
    const Clock::time_point warm = start_ + std::chrono::seconds(kWarmUpSeconds);
    end_ = warm + std::chrono::seconds(run_.seconds);
    std::array<Findings, kCheckers> findings;
    std::deque<std::jthread> threads;
    for (int pusher = 0; pusher < kPushers; ++pusher)
      threads.emplace_back([=, this] { push(pusher); });
    threads.emplace_back([this] { comeAndGo(); });
    for (Findings& own : findings) threads.emplace_back([&] { own = checkFrom(warm); });
    std::this_thread::sleep_until(warm);
    const double cpu = cpuSeconds();
    chain_.addCountsTo(run_, -1);
    std::this_thread::sleep_until(end_ - kTick);
    chain_.addCountsTo(run_, 1);
    run_.cpuSeconds = cpuSeconds() - cpu;
    threads.clear();
    chain_.throwAnyError();
    if (joined_ - run_.streams < kJoinsASecond * run_.seconds)
      throw Error("too few streams joined");
    report(findings);
  }

 private:
  void report(std::span<const Findings> findings) {
    std::vector<double> delays;
    for (const Findings& own : findings) {
      if (own.fellBehind) throw Error("the check fell too far behind to tell the delays");
      run_.frames += own.frames;
      run_.error = std::max(run_.error, own.error);
      delays.insert(delays.end(), own.delays.begin(), own.delays.end());
    }
    if (delays.empty()) throw Error("no batch came out");
    std::ranges::sort(delays);
    run_.delay = delays[delays.size() * 99 / 100];
    run_.medianDelay = delays[delays.size() / 2];
  }

  void join(int slot) {
    Call& call = calls_[joined_];
    call.tone = joined_++ % run_.tones;
    call.source.reset(GST_PAD(gst_object_ref_sink(gst_pad_new("call", GST_PAD_SRC))));
    GstPad* source = call.source.get();
    gst_pad_set_query_function(source, [](GstPad*, GstObject*, GstQuery* query) -> gboolean {
      if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return FALSE;
      gst_query_set_latency(query, TRUE, 10 * GST_MSECOND, GST_CLOCK_TIME_NONE);
      return TRUE;
    });
    gst_pad_set_active(source, TRUE);
    // A name costs another walk through all pads, and at first the next slot is the free one.
    const std::string name = concat("sink_", slot);
    call.input.reset(
        gst_element_request_pad(batch_, gst_element_get_pad_template(batch_, "sink_%u"),
                                joined_ > run_.streams ? name.c_str() : nullptr, nullptr));
    gst_pad_link_full(source, call.input.get(), GST_PAD_LINK_CHECK_NOTHING);
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_pad_push_event(source, gst_event_new_stream_start("call"));
    gst_pad_push_event(source, gst_event_new_caps(caps_.get()));
    gst_pad_push_event(source, gst_event_new_segment(&segment));
    const std::scoped_lock lock(slots_[slot].mutex);
    slots_[slot].call = &call;
  }

  void comeAndGo() {
    const auto slotIn = [&](int turn) { return static_cast<int>(turn * 7919LL % run_.streams); };
    for (int turn = 0; Clock::now() < end_ && joined_ < std::ssize(calls_); ++turn) {
      std::this_thread::sleep_until(start_ +
                                    turn * std::chrono::milliseconds(1000 / kJoinsASecond));
      const int slot = slotIn(turn);
      std::unique_lock lock(slots_[slot].mutex);
      Call& call = *std::exchange(slots_[slot].call, nullptr);
      lock.unlock();
      call.hasEnded = true;
      gst_element_release_request_pad(batch_, call.input.get());
      if (turn >= kVacancy) join(slotIn(turn - kVacancy));
    }
  }

  void push(int pusher) {
    for (Clock::time_point due = start_; due < end_; due += kTick) {
      std::this_thread::sleep_until(due);
      for (auto index = run_.streams * pusher / kPushers;
           index < run_.streams * (pusher + 1) / kPushers; ++index) {
        const std::scoped_lock lock(slots_[index].mutex);
        Call* call = slots_[index].call;
        if (call == nullptr) continue;
        GstBuffer* buffer = gst_buffer_new_allocate(nullptr, kTickFrames * sizeof(float), nullptr);
        gst_buffer_fill(buffer, 0, &tones_[call->tone * kTickFrames], kTickFrames * sizeof(float));
        const std::uint64_t tick = call->ticks.load(std::memory_order_relaxed);
        buffer->pts = tick * 10 * GST_MSECOND;
        call->pushedAt[tick % kTicksRemembered].store(Clock::now(), std::memory_order_relaxed);
        call->ticks.store(tick + 1, std::memory_order_release);
        gst_pad_push(call->source.get(), buffer);
      }
    }
  }

  // Waits as a model's own stream would, and leaves the tensor on the card.
  void take(GstBuffer* buffer) {
    Buffer& samples = *gst::sliceBehind(buffer).buffer;
    if (!reader_) reader_.emplace(samples.device());
    samples.readOnDevice(*reader_, Buffer::Reach::DeviceOnly);
    reader_->work().finish();
    Tensor tensor{Owned<GstBuffer>(gst_buffer_ref(buffer)), Clock::now()};
    const std::scoped_lock lock(mutex_);
    tensors_.push_back(std::move(tensor));
  }

  std::optional<Tensor> nextTensor() {
    const std::scoped_lock lock(mutex_);
    if (tensors_.empty()) return std::nullopt;
    Tensor tensor = std::move(tensors_.front());
    tensors_.pop_front();
    return tensor;
  }

  Findings checkFrom(Clock::time_point warm) {
    Findings findings;
    for (; Clock::now() < end_; std::this_thread::sleep_for(kTick / 2)) {
      while (const std::optional<Tensor> tensor = nextTensor()) {
        if (tensor->completeAt >= warm) check(*tensor, findings);
      }
    }
    return findings;
  }

  void check(const Tensor& tensor, Findings& findings) const {
    gsize bytes = 0;
    const auto* spans = static_cast<const GstCudaDspSpan*>(
        g_bytes_get_data(gst_cuda_dsp_buffer_get_batch_meta(tensor.buffer.get())->spans, &bytes));
    const gst::ReadMapping mapping(tensor.buffer.get());
    const auto* bands = reinterpret_cast<const float*>(mapping.bytes().data());
    Clock::time_point lastPush;
    for (const GstCudaDspSpan& span : std::span(spans, bytes / sizeof(GstCudaDspSpan))) {
      const Call& call = calls_[span.stream];
      for (guint32 frame = 0; frame < span.frames; ++frame, ++findings.frames) {
        // A frame reaches into the tick after its own.
        const std::uint64_t tick = span.offset + frame + 1;
        if (call.hasEnded && tick >= call.ticks) continue;
        lastPush = std::max(lastPush, call.pushedAt[tick % kTicksRemembered].load());
        if (tick <= kSettlingFrames) continue;
        const float* own = bands + ((span.first + frame) * run_.streams + span.slot) * kBands;
        findings.error = std::max<double>(findings.error, run_.errorOf(own, call.tone));
      }
    }
    if (lastPush == Clock::time_point()) return;  // it only repeats frames, as streams catch up
    findings.fellBehind |= Clock::now() - tensor.completeAt > kTicksRemembered / 2 * kTick;
    findings.delays.push_back(std::chrono::duration<double>(tensor.completeAt - lastPush).count());
  }

  BatchRun& run_;
  std::vector<float> tones_;
  Owned<GstCaps> caps_ = parseCapsText(kToneCaps);
  std::vector<Call> calls_;  // by their numbers in the meta
  std::int64_t joined_ = 0;
  std::vector<Slot> slots_;
  Clock::time_point start_;
  Clock::time_point end_;
  std::optional<Link> reader_;
  std::mutex mutex_;
  std::deque<Tensor> tensors_;
  BatchChain chain_;
  GstElement* batch_ = chain_.element("in");
};

}  // namespace

extern "C" std::int64_t benchBatchTensor(BatchRun* run) {
  return entry([&] {
    Server(*run).serve();
    return 0;
  });
}

}  // namespace cudadsp::bench
