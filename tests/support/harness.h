#pragma once

#include <gst/check/gstharness.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "plugins/common/caps.h"
#include "plugins/common/handles.h"
#include "tests/support/signals.h"

namespace cudadsp::test {

using gst::Owned;

std::string audioCaps(int rate, int channels = 1, const std::string& format = "F32LE");
std::string iqCaps(int rate, int channels = 1, const std::string& format = "CF32LE");

Owned<GstBuffer> makeBuffer(const Bytes& bytes, GstClockTime time = GST_CLOCK_TIME_NONE);
Bytes bytesOf(GstBuffer* buffer);
std::uint64_t statOf(GstElement* element, const std::string& field);
GstEvent* segmentEvent(GstFormat format, guint64 start);

// A GstHarness around a gst-launch description, with a bus. A GLib warning or critical aborts.
class Harness {
 public:
  // Every cuda* element in `description` is given `backend`. Empty `caps` sends none.
  Harness(const std::string& description, const std::string& backend, const std::string& caps);
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;
  ~Harness();

  // False if an element refused to start; `errors` then says why.
  [[nodiscard]] bool started() const;
  [[nodiscard]] GstHarness* raw() const { return harness_.get(); }
  // The first element made by that factory.
  [[nodiscard]] GstElement* element(const std::string& factory) const;
  // Parses `value` as gst-launch does.
  void set(const std::string& factory, const std::string& property, const std::string& value) const;
  [[nodiscard]] std::uint64_t stat(const std::string& factory, const std::string& field) const;

  void setCaps(const std::string& caps);
  // Stores `signal` as the caps say, and pushes it with timestamps that go on from the last push.
  // Returns the first flow that is not OK.
  GstFlowReturn push(const Signal& signal, const Cuts& cuts = {});
  [[nodiscard]] GstFlowReturn push(Owned<GstBuffer> buffer) const;
  void send(GstEvent* event) const;
  void endStream() const;
  // As a flushing seek to `time` does.
  void seek(GstClockTime time);
  // Goes down to `state` and up again, and begins a new stream. Returns whether it started.
  bool restart(GstState state = GST_STATE_NULL);

  // Whatever has come out since the last pull.
  [[nodiscard]] std::vector<Owned<GstBuffer>> pullBuffers() const;
  [[nodiscard]] Signal pull() const;
  [[nodiscard]] std::vector<Owned<GstEvent>> pullEvents(GstEventType type) const;
  // Pushes, ends the stream and pulls. A flow that is not OK fails the test.
  Signal runWhole(const Signal& signal, const Cuts& cuts = {});

  [[nodiscard]] StoredFormat outputFormat() const;
  [[nodiscard]] GstClockTime latency() const;

  // Bus messages since the last call for that type.
  std::vector<Owned<GstMessage>> messages(GstMessageType type);
  // Their texts, a line each.
  std::string errors();
  std::string warnings();
  void dropMessages();

 private:
  struct TearDown {
    void operator()(GstHarness* harness) const { gst_harness_teardown(harness); }
  };

  Owned<GstBus> bus_;
  std::unique_ptr<GstHarness, TearDown> harness_;
  std::vector<Owned<GstMessage>> messages_;
  std::string caps_;
  GstClockTime anchor_ = 0;
  std::int64_t framesPushed_ = 0;
};

// Shows `visit` each buffer that the harness's elements push, also while nothing is linked to take
// it. The harness then keeps none.
class Watch {
 public:
  Watch(const Harness& harness, std::function<void(GstBuffer*)> visit);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { gst_pad_remove_probe(pad_.get(), probe_); }

 private:
  std::function<void(GstBuffer*)> visit_;
  Owned<GstPad> pad_;
  gulong probe_;
};

// The error text from starting `description`, giving it `caps` and pushing a buffer.
std::string errorFrom(const std::string& description, const std::string& backend,
                      const std::string& caps);

}  // namespace cudadsp::test
