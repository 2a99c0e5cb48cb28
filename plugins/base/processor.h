#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>
#include <vector>

#include "gpucore/error.h"
#include "gpucore/operators/runner.h"
#include "plugins/base/element.h"
#include "plugins/base/file_jobs.h"
#include "plugins/base/shared_state.h"
#include "plugins/common/caps.h"

namespace cudadsp::gst {

// By the properties that all elements have.
Device& chooseDevice(GstElement* owner, const Settings& settings);

// A started element's device, and the operator that its settings make there.
class Processor {
 public:
  // An operator that has not taken over yet. Making one leaves the present one as it is.
  struct Successor {
    std::unique_ptr<Runner> runner;
    Settings settings;
    std::optional<StreamFormat> fixated;
  };

  Processor(GstElement* owner, GstPad* srcPad, Element& element, SharedState& shared,
            Runner::Listener& listener);
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;
  ~Processor();

  [[nodiscard]] bool hasOperator() const { return runner_ != nullptr; }
  [[nodiscard]] Runner& runner() const { return *runner_; }
  [[nodiscard]] Operator& op() const { return runner_->op(); }
  // The last that the operator took.
  [[nodiscard]] const Settings& settings() const { return settings_; }

  [[nodiscard]] const std::shared_ptr<Link>& link() const { return link_; }

  // Takes the latest settings, before there is an operator.
  void takeSettings();
  // For input that came before the latest settings were made: it gets those that were last taken.
  void holdSettings(bool holds) { holdsSettings_ = holds; }
  [[nodiscard]] bool hasNewSettings() const { return !holdsSettings_ && shared_.hasChanges(); }

  // Moves to the card that holds `input`, unless one was asked for. Returns whether it did.
  bool followDeviceOf(const Buffer& input);
  void proposeAllocation(GstQuery* query);
  // Whether upstream filled it on the host, in memory that was proposed.
  [[nodiscard]] bool hasProposed(GstBuffer* buffer) const {
    return gst_buffer_peek_memory(buffer, 0)->allocator == allocator_.get();
  }
  [[nodiscard]] Owned<GstBuffer> wrap(BufferPtr buffer) const;
  [[nodiscard]] Owned<GstBuffer> copyToBuffer(const void* data, std::size_t bytes) const;

  [[nodiscard]] Successor prepare(const StoredFormat& input, const Settings& settings);
  // With the latest settings, or else with those in effect.
  [[nodiscard]] Successor prepareFor(const StoredFormat& input);
  void install(Successor successor, const Timeline& timeline);
  // Takes the live properties. Whatever other change was refused stays out.
  void retune(const Timeline& timeline);
  // Whether the element chose its output by what downstream takes.
  [[nodiscard]] bool hasFixatedOutput() const { return fixated_.has_value(); }
  // Whether the element would now make an operator with another output.
  [[nodiscard]] bool wantsOtherOutput(const GstCaps* downstream) const;
  // Stores the output as `downstream` takes it.
  void followDownstream(const GstCaps* downstream);
  // Whether to gather large blocks unasked, where min-block leaves that open.
  void setGathering(Gathering wanted);
  [[nodiscard]] Gathering gathering() const {
    return minBlock_ == 0 ? gathering_ : Gathering::Never;
  }
  [[nodiscard]] bool gathers() const { return gathering() != Gathering::Never; }
  // Passes on the operator's warnings and latency.
  void announce();

 private:
  Device& awaitDevice();
  void useLink(std::shared_ptr<Link> link);
  void applySettings(const Timeline& timeline);
  void announceLatency();
  void warnOfIdleSettings(const Timeline& timeline);

  GstElement* owner_;
  GstPad* srcPad_;
  Element& element_;
  SharedState& shared_;
  Runner::Listener& listener_;
  Settings settings_;
  std::optional<StreamFormat> fixated_;
  std::shared_ptr<Link> link_;
  Owned<GstAllocator> allocator_;
  std::unique_ptr<Runner> runner_;
  std::int64_t minBlock_ = 0;  // in frames
  Gathering gathering_ = Gathering::Never;
  bool holdsSettings_ = false;
  std::vector<std::string> idleSettings_;  // that have been warned of
};

}  // namespace cudadsp::gst
