#include "plugins/base/processor.h"

#include <algorithm>
#include <utility>

#include "plugins/base/common_properties.h"
#include "plugins/base/negotiation.h"
#include "plugins/common/memory.h"
#include "plugins/common/messages.h"

namespace cudadsp::gst {
namespace {

constexpr std::size_t kLargestBlockBytes = std::size_t{4} << 30;
// Large enough to hide a launch and a wait, and small enough to stay in the host's cache.
constexpr std::size_t kGatheredBytes = std::size_t{4} << 20;
// A sink prerolls on these, so that what an application sets in PAUSED is not a whole block late.
constexpr GstClockTime kUngatheredStart = GST_SECOND / 4;
constexpr std::size_t kUngatheredBytes = std::size_t{256} << 10;

Device& fallBackToCpu(GstElement* owner, const Settings& settings, const DeviceError& error) {
  if (settings[kBackend] == BackendChoice::Cuda) throw DeviceError("backend=cuda: ", error.what());
  postWarning(owner, concat("running on the CPU, because CUDA is unusable: ", error.what()));
  return cpuDevice();
}

// In the background where the sources can wait. What the user has insisted on is checked at once.
std::shared_ptr<Link> openLink(GstElement* owner, const Settings& settings) {
  if (settings[kBackend] == BackendChoice::Cpu || settings[kCudaDeviceId] > 0 ||
      !sourcesCanWait(owner)) {
    return std::make_shared<Link>(chooseDevice(owner, settings));
  }
  try {
    if (settings[kBackend] == BackendChoice::Cuda) requireCudaDriver();
    return std::make_shared<Link>(0);
  } catch (const DeviceError& error) {
    return std::make_shared<Link>(fallBackToCpu(owner, settings, error));
  }
}

std::int64_t minBlockFrames(const Settings& settings, const StreamFormat& input) {
  const std::int64_t step = input.samplesPerFrame();
  const std::int64_t frames = (settings[kMinBlock] + step - 1) / step;
  if (static_cast<std::size_t>(frames) > kLargestBlockBytes / input.frameBytes()) {
    throw SettingError("min-block=", settings[kMinBlock],
                       ": a block of this input must not exceed ", kLargestBlockBytes, " bytes");
  }
  return frames;
}

StoredFormat outputOf(const Element& element, const Operator& op, const Settings& settings,
                      const StoredFormat& input, const GstCaps* downstream) {
  std::optional<SampleType> type;
  if (settings.has(kOutputFormat.name) && settings[kOutputFormat] != OutputFormat::Auto) {
    type = outputTypeFor(settings[kOutputFormat], op.outputFormat());
  }
  if (element.changesNothing(op) && type.value_or(input.stream.type) == input.stream.type &&
      gst_caps_can_intersect(makeCaps(input).get(), downstream) != FALSE) {
    return input;
  }
  if (element.copiesSamples(op) && !type && op.outputFormat().type == input.stream.type) {
    StoredFormat same{op.outputFormat(), input.planar, input.packing};
    if (gst_caps_can_intersect(makeCaps(same).get(), downstream) != FALSE) return same;
  }
  return agreeOnOutput(op.outputFormat(), type, input, downstream);
}

// Integers that pass untouched at one rate or count of channels become floats at another. A file or
// an encoder needs one format throughout, so the earlier one goes on while the input's does.
StoredFormat continuing(const Runner& earlier, const StoredFormat& input,
                        const StoredFormat& output, const GstCaps* downstream) {
  const StreamFormat& given = earlier.output().stream;
  const auto isOwnOrFloat = [&](SampleType type) {
    return type == input.stream.type || type == floatTypeFor(input.stream.type);
  };
  if (input.stream.type != earlier.input().stream.type || output.stream.kind != given.kind ||
      output.stream.type == given.type || !isOwnOrFloat(given.type) ||
      !isOwnOrFloat(output.stream.type)) {
    return output;
  }
  StoredFormat kept{output.stream, output.planar, earlier.output().packing};
  kept.stream.type = given.type;
  return gst_caps_can_intersect(makeCaps(kept).get(), downstream) != FALSE ? kept : output;
}

}  // namespace

Device& chooseDevice(GstElement* owner, const Settings& settings) {
  if (settings[kBackend] == BackendChoice::Cpu) {
    if (settings[kCudaDeviceId] >= 0)
      postWarning(owner, "cuda-device-id has no effect with backend=cpu");
    return cpuDevice();
  }
  try {
    return cudaDevice(std::max(settings[kCudaDeviceId], 0));
  } catch (const DeviceError& error) {
    return fallBackToCpu(owner, settings, error);
  }
}

Processor::Processor(GstElement* owner, GstPad* srcPad, Element& element, SharedState& shared,
                     Runner::Listener& listener)
    : owner_(owner),
      srcPad_(srcPad),
      element_(element),
      shared_(shared),
      listener_(listener),
      settings_(shared.settings()) {
  settings_.checkRanges();
  element_.start(settings_);
  useLink(openLink(owner_, settings_));
}

Processor::~Processor() {
  element_.stop();
  shared_.setLink(nullptr);
  shared_.latency = 0;
}

Device& Processor::awaitDevice() {
  try {
    return link_->device();
  } catch (const DeviceError& error) {
    useLink(std::make_shared<Link>(fallBackToCpu(owner_, settings_, error)));
    return link_->device();
  }
}

void Processor::useLink(std::shared_ptr<Link> link) {
  link_ = std::move(link);
  allocator_ = makeAllocator(link_, owner_);
  shared_.setLink(link_);
}

bool Processor::followDeviceOf(const Buffer& input) {
  Device& device = input.device();
  if (settings_[kCudaDeviceId] >= 0 || &device == &awaitDevice() ||
      device.backend() != link_->device().backend()) {
    return false;
  }
  useLink(std::make_shared<Link>(device));
  return true;
}

void Processor::proposeAllocation(GstQuery* query) {
  if (link_->isOpening() || awaitDevice().backend() == Backend::Cuda) {
    gst_query_add_allocation_param(query, allocator_.get(), nullptr);
  }
}

Owned<GstBuffer> Processor::wrap(BufferPtr buffer) const {
  return wrapBuffer(allocator_.get(), std::move(buffer));
}

Owned<GstBuffer> Processor::copyToBuffer(const void* data, std::size_t bytes) const {
  return wrap(Buffer::copyOf(link_, data, bytes));
}

Processor::Successor Processor::prepare(const StoredFormat& input, const Settings& settings) {
  settings.checkRanges();
  minBlockFrames(settings, input.stream);
  const std::string device = awaitDevice().name();
  GST_INFO_OBJECT(owner_, "running on %s", device.c_str());
  const Owned<GstCaps> downstream = downstreamCaps(srcPad_);
  const auto fixated = element_.fixateOutput(input.stream, settings, downstream.get());
  const auto make = [&] {
    return element_.makeOperator(
        {link_->work(), input.stream, settings, downstream.get(), fixated});
  };
  std::unique_ptr<Operator> op;
  try {
    op = make();
  } catch (const MissingLibraryError& error) {
    useLink(std::make_shared<Link>(fallBackToCpu(owner_, settings_, error)));
    op = make();
  }
  StoredFormat output = outputOf(element_, *op, settings, input, downstream.get());
  if (runner_ && shared_.framesOut > 0 && settings.has(kOutputFormat.name) &&
      settings[kOutputFormat] == OutputFormat::Auto &&
      settings_[kOutputFormat] == OutputFormat::Auto) {
    output = continuing(*runner_, input, output, downstream.get());
  }
  return {std::make_unique<Runner>(link_, std::move(op), input, output, listener_), settings,
          fixated};
}

void Processor::takeSettings() {
  shared_.takeChanges();
  settings_ = shared_.settings();
}

Processor::Successor Processor::prepareFor(const StoredFormat& input) {
  if (holdsSettings_) return prepare(input, settings_);
  shared_.takeChanges();
  try {
    return prepare(input, shared_.settings());
  } catch (const DeviceError&) {
    throw;
  } catch (const Error&) {
    if (!runner_) throw;
    // The fault may lie with a setting that was refused while playing.
    shared_.retryChanges();
    return prepare(input, settings_);
  }
}

void Processor::install(Successor successor, const Timeline& timeline) {
  runner_ = std::move(successor.runner);
  settings_ = std::move(successor.settings);
  fixated_ = std::move(successor.fixated);
  applySettings(timeline);
}

void Processor::retune(const Timeline& timeline) {
  warnIfRefused(owner_, [&] {
    Settings settings = settings_;
    settings.takeLive(shared_.settings());
    settings.checkRanges();
    minBlockFrames(settings, op().inputFormat());
    element_.retune({op(), timeline, settings});
    settings_ = settings;
  });
  applySettings(timeline);
}

bool Processor::wantsOtherOutput(const GstCaps* downstream) const {
  return element_.fixateOutput(op().inputFormat(), settings_, downstream) != fixated_;
}

void Processor::followDownstream(const GstCaps* downstream) {
  if (gst_caps_can_intersect(makeCaps(runner_->output()).get(), downstream) != FALSE) return;
  runner_->setOutput(outputOf(element_, op(), settings_, runner_->input(), downstream));
}

void Processor::announce() {
  for (const std::string& warning : op().takeWarnings()) postWarning(owner_, warning);
  announceLatency();
}

void Processor::setGathering(Gathering wanted) {
  gathering_ = wanted;
  const StoredFormat& input = runner_->input();
  const auto framesOf = [&](std::size_t bytes) {
    return static_cast<std::int64_t>(bytes / input.frameBytes());
  };
  const Runner::Blocks gathered{
      .frames = framesOf(kGatheredBytes),
      .from = std::min(framesIn(kUngatheredStart, input.stream), framesOf(kUngatheredBytes)),
      .grow = wanted == Gathering::InGrowingBlocks};
  runner_->setBlocks(gathers() ? gathered : Runner::Blocks{.frames = minBlock_});
}

void Processor::applySettings(const Timeline& timeline) {
  minBlock_ = minBlockFrames(settings_, op().inputFormat());
  setGathering(gathering_);
  warnOfIdleSettings(timeline);
  announceLatency();
}

void Processor::announceLatency() {
  const GstClockTime latency = durationOf(op().latency() + minBlock_, op().inputFormat());
  if (shared_.latency.exchange(latency) != latency) {
    gst_element_post_message(owner_, gst_message_new_latency(GST_OBJECT_CAST(owner_)));
  }
}

void Processor::warnOfIdleSettings(const Timeline& timeline) {
  std::vector<std::string> idle = element_.idleSettings({op(), timeline, settings_});
  for (const std::string& warning : idle) {
    if (std::ranges::count(idleSettings_, warning) == 0) postWarning(owner_, warning);
  }
  idleSettings_ = std::move(idle);
}

}  // namespace cudadsp::gst
