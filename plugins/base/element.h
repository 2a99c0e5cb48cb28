// What one cuda* element adds to the base: a property table, and the making of an operator.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpucore/operators/operator.h"
#include "plugins/base/property.h"
#include "plugins/base/settings.h"
#include "plugins/base/timeline.h"
#include "plugins/common/handles.h"

namespace cudadsp {
class Link;
}  // namespace cudadsp

namespace cudadsp::gst {

class Outlet;
class SharedState;

struct Setup {
  Queue& queue;
  const StreamFormat& input;
  const Settings& settings;
  const GstCaps* downstream;  // what the peer takes, within the pad template; not empty
  const std::optional<StreamFormat>& output;  // from Element::fixateOutput
};

// The streaming thread's view of the run.
struct Run {
  Operator& op;  // the one that makeOperator returned
  const Timeline& timeline;
  const Settings& settings;
};

// Hooks run on the streaming thread with no lock held, unless they say otherwise. What they throw
// becomes an element error.
class Element {
 public:
  explicit Element(GstElement* owner) : owner_(owner) {}
  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;
  virtual ~Element() = default;

  // On the way to READY, when the pipeline is linked as far as it can be before it runs.
  virtual void getReady(const Settings& /*settings*/, GstPad* /*srcPad*/) {}
  // At each start, for an element that delivers its output in a way of its own.
  virtual std::unique_ptr<Outlet> makeOutlet(GstPad* srcPad, SharedState& shared);
  // On the way to PAUSED, to refuse what is wrong whatever the input.
  virtual void start(const Settings& /*settings*/) {}
  // After streaming has stopped, before the operator and its queue go.
  virtual void stop() noexcept {}

  // When caps arrive, or a Change::Restarts property changed. In the second case an exception is a
  // warning, and the old operator goes on.
  virtual std::unique_ptr<Operator> makeOperator(const Setup& setup) = 0;
  // Between runs, before `next` replaces `previous`. Returns whether `next` has taken over what
  // `previous` keeps from run to run, which is otherwise drained.
  virtual bool handOver(const Operator& /*previous*/, Operator& /*next*/) { return false; }
  // Before the next buffer, when a Change::Live property changed. A SettingError or FileError is a
  // warning, and must leave the operator as it was.
  virtual void retune(const Run& /*run*/) {}
  // Whether this value of a Change::Live property is beyond `retune`, so that it restarts after
  // all.
  [[nodiscard]] virtual bool needsNewOperator(const Operator& /*op*/,
                                              const Settings& /*next*/) const {
    return false;
  }
  // On the thread that changed the property, in any state: the place for slow preparation.
  virtual void settingChanged(const Settings& /*settings*/, std::string_view /*name*/) {}

  // A sentence for each property that is set but does nothing in this mode. Each is posted once.
  [[nodiscard]] virtual std::vector<std::string> idleSettings(const Run& /*run*/) const {
    return {};
  }

  // Before each Operator::process of that many frames, and before its output is sized.
  virtual void beforeProcess(const Run& /*run*/, std::int64_t /*inputFrames*/) {}
  // Before the drain that ends a run. One more drain follows the last run of an operator.
  virtual void beforeDrain(const Run& /*run*/) {}
  // Sees each serialized event from upstream, once there is an operator, before it is forwarded.
  virtual void observeSerialized(const Run& /*run*/, GstEvent* /*event*/) {}
  // Sees each event from downstream, on any thread, before it is forwarded.
  virtual void observeUpstream(GstEvent* /*event*/) {}

  // Whether `op` would give its input back, so that buffers may pass as they are.
  [[nodiscard]] virtual bool changesNothing(const Operator& /*op*/) const { return false; }
  // Whether `op` moves samples without arithmetic, so that they should stay packed as they came.
  [[nodiscard]] virtual bool copiesSamples(const Operator& /*op*/) const { return false; }

  // Whether a hole in the input is shown as silence, where others leave it a hole.
  [[nodiscard]] virtual bool fillsHoles(const Settings& /*settings*/) const { return false; }

  // Negotiation downstream: the output to make, for an element that takes its rate, format,
  // channels or size from the next one. Whenever the answer changes, a new operator is made.
  [[nodiscard]] virtual std::optional<StreamFormat> fixateOutput(
      const StreamFormat& /*input*/, const Settings& /*settings*/,
      const GstCaps* /*downstream*/) const {
    return std::nullopt;
  }
  // Negotiation upstream: the caps fields that come out as they went in, so that downstream's
  // wishes reach upstream. "format" stands for the precision. Any thread may ask.
  [[nodiscard]] virtual std::vector<const char*> keptFields(const Settings& /*settings*/) const {
    return {"format", "rate", "channels", "channel-mask"};
  }
  // Negotiation upstream: the one rate to ask for, or 0 for any. Any thread may ask.
  [[nodiscard]] virtual int wantedRate(const Settings& /*settings*/) const { return 0; }
  // Negotiation upstream: whether downstream's rate is the first choice. Any thread may ask.
  [[nodiscard]] virtual bool prefersOutputRate(const Settings& /*settings*/) const { return false; }
  // Negotiation upstream: whether to name one channel as the first choice. Any thread may ask.
  [[nodiscard]] virtual bool prefersMono(const Settings& /*settings*/) const { return false; }

 protected:
  [[nodiscard]] GstElement* owner() const { return owner_; }
  // Whether a property has been set that `retune` or a new operator is yet to take.
  [[nodiscard]] bool changesAreWaiting() const;
  // Sets a Change::ReadOnly property, from any thread.
  void publish(std::string_view name, Settings::Value value) const;
  // Sends a serialized event after the output so far.
  void pushEvent(Owned<GstEvent> event) const;
  // A copy of memory on the operator's device, which is downloaded only if somebody maps it.
  [[nodiscard]] Owned<GstBuffer> copyToBuffer(const void* data, std::size_t bytes) const;
  // The one whose work queue the operator has.
  [[nodiscard]] const std::shared_ptr<Link>& link() const;

 private:
  GstElement* owner_;
};

struct ElementInfo {
  const char* name;      // of the factory
  const char* typeName;  // without the GstCudaDsp prefix
  const char* title;
  const char* classification;
  const char* description;
  std::vector<StreamKind> inputs;
  std::vector<StreamKind> outputs;
  std::vector<Property> properties;  // besides those of every element
  std::unique_ptr<Element> (*create)(GstElement* owner);
  void (*addSignals)(GType type) = nullptr;
};

template <class Subclass>
std::unique_ptr<Element> createElement(GstElement* owner) {
  return std::make_unique<Subclass>(owner);
}

bool registerElement(GstPlugin* plugin, ElementInfo info);

// The operator that a stopped cuda* element would run with its present settings, for use without
// a pipeline. The element must outlive it.
std::unique_ptr<Operator> makeOperatorOf(GstElement* owner, Queue& queue,
                                         const StreamFormat& input);

}  // namespace cudadsp::gst
