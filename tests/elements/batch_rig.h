// Streams through cudabatch and cudaunbatch, each beside the same stream through the chain alone.
#pragma once

#include <gst/gst.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "tests/elements/subjects.h"

namespace cudadsp::test {

// Chains that promise each stream in a batch what it would get alone.
const std::vector<Subject>& batchedSubjects();

// A pipeline that plays. Its cudabatch is named "in", and its cudaunbatch "out".
class Rig {
 public:
  // Every cuda* element in `description` is given `backend`.
  Rig(const std::string& description, const std::string& backend);
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  static std::string around(const std::string& chain, const std::string& batchSettings,
                            const std::string& unbatchSettings = "");

  [[nodiscard]] GstElement* pipeline() const { return pipeline_.get(); }
  [[nodiscard]] GstElement* element(const char* name) const;
  // The texts of those on the bus, a line each. Messages of other types are dropped.
  [[nodiscard]] std::string messages(GstMessageType type) const;

 private:
  Owned<GstElement> pipeline_;
};

// What came out between two flushes.
struct Recording {
  Bytes bytes;
  std::vector<GstClockTime> times;  // running times, of each frame
  std::vector<std::size_t> runs;    // the frames at which they begin
  std::string caps;
  std::string events;  // the names of some, with the frames before them
};

// The source and the sink of one stream.
class Call {
 public:
  // In a slot. The pads are released with the call.
  Call(const Rig& rig, int slot, const std::string& caps, bool isLive = false);
  // Through the elements from "first" to "last".
  Call(const Rig& alone, const std::string& caps);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  GstFlowReturn push(Owned<GstBuffer> buffer) const;
  void send(GstEvent* event) const;
  // Gives up the pad of cudabatch.
  void hangUp();
  // While it is set, the sink does not return from a buffer.
  void block(bool blocks);
  void failWith(GstFlowReturn flow);

  [[nodiscard]] bool hasEnded();
  // Each fails the test if it takes very long.
  void awaitEnd();
  void awaitFrames(std::size_t frames);
  void awaitFrameAt(GstClockTime time);
  // What a sink is told.
  [[nodiscard]] GstClockTime latency() const;
  [[nodiscard]] std::vector<Recording> recordings();
  [[nodiscard]] Recording recording() { return recordings().back(); }

 private:
  void connect(GstPad* input, GstPad* output, const std::string& caps);
  void await(const std::function<bool()>& isDone);
  GstFlowReturn take(GstBuffer* buffer);
  void take(GstEvent* event);

  GstElement* batch_ = nullptr;
  GstElement* unbatch_ = nullptr;
  Owned<GstPad> input_;
  Owned<GstPad> output_;
  Owned<GstPad> source_;
  Owned<GstPad> sink_;
  bool isLive_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Recording> recordings_{1};
  GstSegment segment_{};
  std::string caps_;
  StoredFormat format_;
  GstFlowReturn flow_ = GST_FLOW_OK;
  bool blocks_ = false;
  bool hasEnded_ = false;
};

// Stamped buffers of `signal`, as the subject's input at that rate.
std::vector<Owned<GstBuffer>> buffersOf(const Subject& subject, int rate, const Signal& signal,
                                        const Cuts& cuts, GstClockTime start = 0);
// The subject's chain, for a call of its own.
std::string aloneOf(const Subject& subject);
// What the subject's chain makes of them, up to their EOS.
Recording recordAlone(const Subject& subject, int rate,
                      const std::vector<Owned<GstBuffer>>& buffers);
// With `mayBeCutShort`, `actual` need only be the beginning of `expected`.
void expectSame(const Recording& actual, const Recording& expected, bool mayBeCutShort = false);

}  // namespace cudadsp::test
