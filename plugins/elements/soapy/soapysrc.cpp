#include <gst/base/gstbasesrc.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <optional>
#include <utility>

#include "plugins/base/element_type.h"
#include "plugins/base/shared_state.h"
#include "plugins/base/timeline.h"
#include "plugins/common/caps.h"
#include "plugins/common/end_run_event.h"
#include "plugins/elements/soapy/receiver.h"
#include "plugins/elements/sources/live.h"
#include "plugins/elements/sources/raw_buffers.h"

namespace cudadsp::gst {
namespace {

using soapy::Receiver;

constexpr TextProperty kDevice{
    "device", "SoapySDR's arguments, such as driver=rtlsdr; empty takes the first receiver found",
    Change::AtStart};
constexpr IntProperty kChannel{
    "channel", "Which of the receiver's inputs", "index", {0, 255}, 0, Change::AtStart};
constexpr RealProperty kSampleRate{
    "sample-rate", "0 keeps the receiver's own", "Hz", kSampleRateRange, 0, Change::AtStart};
constexpr RealProperty kCenterFrequency{
    "center-frequency",
    "What to tune to; unless it is set, the receiver keeps its own",
    "Hz",
    {-1e12, 1e12},
    0,
    Change::Live};
constexpr RealProperty kGain{"gain", "-200 is the receiver's automatic gain, if it has one",
                             "dB",   {-200, 200},
                             -200,   Change::Live};
constexpr TextProperty kAntenna{"antenna", "The input's name; empty keeps the receiver's own",
                                Change::Live};
constexpr RealProperty kTimeout{"timeout", "How long without samples is an error; 0 waits for ever",
                                "seconds", {0, 1e6},
                                5,         Change::AtStart};
constexpr CountProperty kOverflows{"overflows", "How often samples were lost since the start",
                                   "count"};

constexpr double kBlockSeconds = 0.02;
constexpr double kMostBlockBytes = 4 << 20;
constexpr GstClockTime kLongestTransfer = 500 * GST_MSECOND;

class SoapySource {
 public:
  using Type = ElementType<SoapySource, GstBaseSrc, GstBaseSrcClass>;

  explicit SoapySource(GstBaseSrc* owner) : owner_(owner) {
    gst_base_src_set_format(owner, GST_FORMAT_TIME);
    gst_base_src_set_live(owner, TRUE);
    gst_base_src_set_blocksize(owner, 0);
  }

  static const std::vector<Property>& properties() {
    static const auto& kAll = *new std::vector<Property>{
        kDevice, kChannel, kSampleRate, kCenterFrequency, kGain, kAntenna, kTimeout, kOverflows};
    return kAll;
  }
  static void initClass(GstBaseSrcClass* sourceClass);

  SharedState shared{properties()};

 private:
  [[nodiscard]] GstElement* element() const { return GST_ELEMENT_CAST(owner_); }

  bool start() {
    shared.takeChanges();
    applied_ = shared.settings();
    applied_.checkRanges();
    auto receiver = std::make_unique<Receiver>(applied_[kDevice], applied_[kChannel]);
    const double rate = applied_[kSampleRate];
    if (rate > 0) receiver->setRate(rate);
    if (!applied_[kAntenna].empty()) receiver->setAntenna(applied_[kAntenna]);
    if (applied_.isSet(kCenterFrequency.name)) receiver->setFrequency(applied_[kCenterFrequency]);
    receiver->setGain(gainOf(applied_));
    receiver->openStream();
    receiver_ = std::move(receiver);
    format_ = receiver_->format();
    if (rate > 0 && std::abs(format_.rate - rate) > 1e-6 * rate) {
      postWarning(element(), concat("sample-rate=", rate, ": the receiver gives ", format_.rate));
    }

    const auto frameBytes = static_cast<double>(format_.frameBytes());
    const guint bytes = gst_base_src_get_blocksize(owner_);
    const double frames =
        bytes > 0 ? bytes / frameBytes
                  : std::min(format_.rate * kBlockSeconds, kMostBlockBytes / frameBytes);
    blockFrames_ = std::max<std::int64_t>(1, static_cast<std::int64_t>(frames));
    shared.latency = 2 * durationOf(blockFrames_, format_) +
                     std::min(durationOf(receiver_->transferFrames(), format_), kLongestTransfer);
    shared.publish(kOverflows.name, overflows_ = 0);
    baseTime_.reset();
    nextFrame_ = 0;
    timeline_ = {};
    return true;
  }

  bool stop() {
    receiver_.reset();
    return true;
  }

  static std::optional<double> gainOf(const Settings& settings) {
    return settings[kGain] == kGain.initial ? std::nullopt : std::optional(settings[kGain]);
  }

  bool negotiate() {
    requireAccepted(GST_BASE_SRC_PAD(owner_), format_);
    return gst_base_src_set_caps(owner_, makeCaps({format_}).get()) != FALSE;
  }

  bool query(GstQuery* query) {
    if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) {
      return Type::parentClass().query(owner_, query) != FALSE;
    }
    gst_query_set_latency(query, TRUE, shared.latency, shared.latency);
    return true;
  }

  // Returns whether the frequency has changed.
  bool applyChanges() {
    if (!shared.takeChanges().live) return false;
    const Settings now = shared.settings();
    const auto apply = [&](const auto& property, auto set) {
      const bool changed = now[property] != applied_[property] ||
                           now.isSet(property.name) != applied_.isSet(property.name);
      if (changed) warnIfRefused(element(), set);
    };
    apply(kAntenna, [&] {
      if (!now[kAntenna].empty()) receiver_->setAntenna(now[kAntenna]);
    });
    apply(kCenterFrequency, [&] {
      kCenterFrequency.range.require(kCenterFrequency.name, now[kCenterFrequency]);
      receiver_->setFrequency(now[kCenterFrequency]);
    });
    apply(kGain, [&] {
      kGain.range.require(kGain.name, now[kGain]);
      receiver_->setGain(gainOf(now));
    });
    applied_.takeLive(now);
    const std::optional<double> frequency = receiver_->format().centerFrequency;
    return std::exchange(format_.centerFrequency, frequency) != frequency;
  }

  [[nodiscard]] GstClockTime runningTime() const {
    const GstClockTime now = gst_element_get_current_running_time(element());
    return GST_CLOCK_TIME_IS_VALID(now) ? now : 0;
  }

  // No frames if the element is told to stop waiting.
  Receiver::Block awaitBlock(std::span<std::byte> bytes) {
    const std::chrono::duration<double> patience(applied_[kTimeout]);
    const auto began = std::chrono::steady_clock::now();
    lag_.awaitData(runningTime());
    while (!unlocked_) {
      if (const Receiver::Block block = receiver_->read(bytes); block.frames > 0) return block;
      if (patience.count() > 0 && std::chrono::steady_clock::now() - began > patience) {
        throw DeviceError("the receiver has sent no samples for timeout=", patience.count(),
                          " seconds; was it unplugged?");
      }
    }
    return {};
  }

  // Times count samples. The clock decides only where that count is unknown, or has fallen behind.
  // Returns whether the block follows a break.
  bool placeInTime(const Receiver::Block& block, bool isFirst) {
    const GstClockTime now = runningTime();
    const GstClockTime began = now - std::min(now, durationOf(block.frames, format_));
    const GstClockTime counted = timeline_.timeOf(nextFrame_, format_);
    if (isFirst) {
      timeline_.anchor = std::max(began, counted);
      timeline_.elapsed = durationOf(nextFrame_, format_);
      lag_ = LagWatch(shared.latency);
      return true;
    }
    const std::int64_t behind = framesIn(began - std::min(began, counted), format_);
    if (block.lossBefore) {
      shared.publish(kOverflows.name, ++overflows_);
      nextFrame_ += block.lossBefore->frames.value_or(std::max<std::int64_t>(behind, 1));
      if (overflows_ == 1) {
        postWarning(element(),
                    "the receiver has lost samples, because they were not read in time; "
                    "the property overflows counts how often");
      }
      return true;
    }
    if (!lag_.hasFallenBehind(counted, began)) return false;
    lag_ = LagWatch(shared.latency);
    nextFrame_ += behind;
    return true;
  }

  GstFlowReturn create(guint64 /*offset*/, guint /*blockBytes*/, GstBuffer** result) {
    // A pause moves the base time. What the receiver heard meanwhile is not wanted.
    const GstClockTime baseTime = gst_element_get_base_time(element());
    if (baseTime_ != baseTime) {
      if (baseTime_) gst_pad_push_event(GST_BASE_SRC_PAD(owner_), makeEndRunEvent());
      receiver_->restart();
      baseTime_ = baseTime;
      startsAfresh_ = true;
    }
    if (applyChanges() && !negotiate()) {
      return unlocked_ ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
    }

    const Owned<GstAllocator> allocator = allocatorOfferedTo(owner_);
    Receiver::Block block;
    Owned<GstBuffer> buffer =
        decodedBuffer(allocator.get(), {.stream = format_, .bytes = sampleBytes(format_.type)},
                      blockFrames_, [&](std::span<std::byte> bytes) { block = awaitBlock(bytes); });
    if (block.frames == 0) return GST_FLOW_FLUSHING;
    gst_buffer_set_size(buffer.get(), block.frames * static_cast<gssize>(format_.frameBytes()));

    if (placeInTime(block, std::exchange(startsAfresh_, false))) {
      GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
    }
    buffer->pts = timeline_.timeOf(nextFrame_, format_);
    buffer->offset = static_cast<guint64>(nextFrame_);
    nextFrame_ += block.frames;
    buffer->duration = timeline_.timeOf(nextFrame_, format_) - buffer->pts;
    buffer->offset_end = static_cast<guint64>(nextFrame_);
    *result = buffer.release();
    return GST_FLOW_OK;
  }

  GstBaseSrc* owner_;
  std::atomic<bool> unlocked_ = false;
  std::unique_ptr<Receiver> receiver_;
  Settings applied_{properties()};
  StreamFormat format_;
  std::int64_t blockFrames_ = 0;
  std::uint64_t overflows_ = 0;

  std::optional<GstClockTime> baseTime_;  // for which the receiver was started
  bool startsAfresh_ = true;
  Timeline timeline_{};
  std::int64_t nextFrame_ = 0;  // counting those that were lost
  LagWatch lag_;
};

void SoapySource::initClass(GstBaseSrcClass* sourceClass) {
  GstElementClass* elementClass = &sourceClass->parent_class;
  gst_element_class_set_static_metadata(elementClass, "SoapySDR source", "Source/Hardware",
                                        "Streams IQ from a radio receiver",
                                        "The gst-cudadsp contributors");
  addPadTemplate(elementClass, "src", GST_PAD_SRC, templateCaps(std::array{StreamKind::Iq}));
  sourceClass->start = Type::call<&SoapySource::start>;
  sourceClass->stop = Type::call<&SoapySource::stop>;
  sourceClass->negotiate = Type::call<&SoapySource::negotiate>;
  sourceClass->query = Type::call<&SoapySource::query>;
  sourceClass->unlock = [](GstBaseSrc* owner) -> gboolean {
    Type::of(owner).unlocked_ = true;
    return TRUE;
  };
  sourceClass->unlock_stop = [](GstBaseSrc* owner) -> gboolean {
    Type::of(owner).unlocked_ = false;
    return TRUE;
  };
  sourceClass->create = Type::call<&SoapySource::create>;
}

// Loads no driver: SoapySDR does that when a receiver is first opened.
gboolean initPlugin(GstPlugin* plugin) {
  initLogging();
  return static_cast<gboolean>(SoapySource::Type::add(
      plugin, {"soapysrc", "GstCudaDspSoapySrc", GST_TYPE_BASE_SRC, SoapySource::properties(),
               SoapySource::initClass,
               [](GstBaseSrc* owner, GstBaseSrcClass*) { return new SoapySource(owner); }}));
}

}  // namespace
}  // namespace cudadsp::gst

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudadspsoapy,
                  "Radio receivers, through SoapySDR", cudadsp::gst::initPlugin, VERSION, "MIT/X11",
                  PACKAGE, PACKAGE)
