// The part of Stream that picks the device, and makes and changes the operator.
#include "plugins/base/common_properties.h"
#include "plugins/base/memory.h"
#include "plugins/base/messages.h"
#include "plugins/base/stream.h"

namespace cudadsp::gst {
namespace {

constexpr std::size_t kLargestBlockBytes = std::size_t{4} << 30;

Device& chooseDevice(GstElement* owner, const Settings& settings) {
  if (settings[kBackend] == BackendChoice::Cpu) return cpuDevice();
  try {
    return cudaDevice(std::max(settings[kCudaDeviceId], 0));
  } catch (const DeviceError& error) {
    if (settings[kBackend] == BackendChoice::Cuda)
      throw DeviceError("backend=cuda: ", error.what());
    postWarning(owner, concat("running on the CPU, because CUDA is unusable: ", error.what()));
    return cpuDevice();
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

}  // namespace

Stream::Stream(GstElement* owner, GstPad* srcPad, Element& element, SharedState& shared)
    : owner_(owner),
      element_(element),
      shared_(shared),
      outlet_(srcPad, shared),
      settings_(shared.settings()) {
  gst_segment_init(&timeline_.segment, GST_FORMAT_TIME);
  settings_.checkRanges();
  element_.start(settings_);
  useDevice(chooseDevice(owner_, settings_));
  shared_.prerollWanted = true;
  shared_.lateBefore = 0;
}

Stream::~Stream() {
  element_.stop();
  shared_.setLink(nullptr);
  shared_.latency = 0;
}

void Stream::useDevice(Device& device) {
  link_ = std::make_shared<Link>(device);
  allocator_ = makeAllocator(link_, owner_);
  shared_.setLink(link_);
  GST_INFO_OBJECT(owner_, "running on %s", device.name().c_str());
}

// Only the first buffer can move an element: later there is state to lose.
void Stream::followInputDevice(const Buffer* input) {
  if (everRan_ || input == nullptr || settings_[kCudaDeviceId] >= 0) return;
  Device& device = input->device();
  if (&device == &link_->device() || device.backend() != link_->device().backend()) return;
  useDevice(device);
  configure(input_, settings_);
}

void Stream::proposeAllocation(GstQuery* query) const {
  if (link_->device().backend() == Backend::Cuda) {
    gst_query_add_allocation_param(query, allocator_.get(), nullptr);
  }
}

Owned<GstBuffer> Stream::copyToBuffer(const void* data, std::size_t bytes) const {
  return wrapBuffer(allocator_.get(), Buffer::copyOf(link_, data, bytes));
}

void Stream::setCaps(const GstCaps* caps) {
  const PadFormat input = parseCaps(caps);
  if (runner_ && input == input_) return;
  endRun();
  shared_.takeChanges();
  try {
    configure(input, shared_.settings());
  } catch (const DeviceError&) {
    throw;
  } catch (const Error&) {
    if (!runner_) throw;
    // The fault may lie with a setting that was refused while playing.
    configure(input, settings_);
    shared_.retryChanges();
  }
  failed_ = false;
}

// Leaves the old operator as it is unless the new one can run.
void Stream::configure(const PadFormat& input, const Settings& settings) {
  settings.checkRanges();
  minBlockFrames(settings, input.stream);
  const Owned<GstCaps> downstream = outlet_.downstreamCaps();
  auto op = element_.makeOperator({link_->work(), input.stream, settings, downstream.get()});
  const PadFormat output = outlet_.agreeOn(op->outputFormat(), input.planar);
  auto runner =
      std::make_unique<Runner>(link_, std::move(op), Runner::Planar{input.planar, output.planar},
                               static_cast<Runner::Listener&>(*this));

  const std::vector<std::byte> partialFrame = drainRun();
  if (runner_ && !failed_ && !runner->op().takeOver(runner_->op())) endStream();
  runner_ = std::move(runner);
  runner_->push(partialFrame);
  input_ = input;
  settings_ = settings;
  outlet_.setFormat(output);
  pushPendingSegment();
  warnOfIdleSettings();
  announce();
}

void Stream::warnOfIdleSettings() {
  std::vector<std::string> idle = element_.idleSettings(run());
  for (const std::string& warning : idle) {
    if (std::ranges::find(idleSettings_, warning) == idleSettings_.end())
      postWarning(owner_, warning);
  }
  idleSettings_ = std::move(idle);
}

void Stream::applyChanges() {
  const SharedState::Changes changes = shared_.takeChanges();
  const bool restarted =
      changes.restart && warnIfRefused(owner_, [&] { configure(input_, shared_.settings()); });
  if (changes.live && !restarted) retune();
  if (outlet_.takeReconfigure()) renegotiate();
}

// Whatever other change was refused stays out.
void Stream::retune() {
  warnIfRefused(owner_, [&] {
    Settings settings = settings_;
    settings.takeLive(shared_.settings());
    settings.checkRanges();
    minBlockFrames(settings, input_.stream);
    element_.retune({runner_->op(), timeline_, settings});
    settings_ = settings;
  });
  warnOfIdleSettings();
  announce();
}

// The old operator's last output is dropped, since downstream may have no use for its format.
void Stream::renegotiate() {
  const Owned<GstCaps> downstream = outlet_.peerCaps();
  if (gst_caps_is_empty(downstream.get()) != FALSE) return;
  warnIfRefused(owner_, [&] {
    outputRefused_ = element_.prefersOtherOutput(run(), downstream.get());
    if (outputRefused_) configure(input_, settings_);
  });
  outputRefused_ = false;
}

// Passes on what follows from the operator and the settings.
void Stream::announce() {
  const std::int64_t minBlock = minBlockFrames(settings_, input_.stream);
  runner_->setMinBlock(minBlock);
  for (const std::string& warning : runner_->op().takeWarnings()) postWarning(owner_, warning);
  const GstClockTime latency = durationOf(runner_->op().latency() + minBlock, input_.stream);
  if (shared_.latency.exchange(latency) != latency) {
    gst_element_post_message(owner_, gst_message_new_latency(GST_OBJECT_CAST(owner_)));
  }
}

}  // namespace cudadsp::gst
