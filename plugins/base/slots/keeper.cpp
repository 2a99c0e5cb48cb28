#include "plugins/base/slots/keeper.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "plugins/common/messages.h"

namespace cudadsp::gst {
namespace {

constexpr GstClockTime kLongestPeriod = 60 * GST_SECOND;

// As gst-launch takes it, or "" if there is no such property.
std::string valueOf(GstElement* element, const char* name) {
  const GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name);
  if (spec == nullptr) return "";
  GValue value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(element), name, &value);
  const Owned<gchar> text(gst_value_serialize(&value));
  g_value_unset(&value);
  return text.get();
}

// The element's pad-mode if that puts something other than silence around a signal, or "".
std::string otherPadMode(GstElement* element, const Operator& op) {
  const std::string mode = valueOf(element, "pad-mode");
  if (mode.empty()) return "";
  const bool pads = op.outputFormat().isSignal() || op.outputFormat().spectrum.center ||
                    valueOf(element, "snip-edges") == "false" ||
                    valueOf(element, "exact-pad") == "true";
  const bool withZeros = mode == "zeros" || (mode == "auto" && op.inputFormat().isComplex());
  return pads && !withZeros ? mode : "";
}

void addNeeds(Survey::Needs& needs, const Operator& op, GstClockTime latency) {
  const StreamFormat& input = op.inputFormat();
  const StreamFormat& output = op.outputFormat();
  const GstClockTime tail = durationOf(op.tailFrames(), input);
  const GstClockTime memory = durationOf(op.memoryFrames(), input);
  const auto sliceOf = [](const StreamFormat& format) {
    return format.isSignal() ? 0 : durationOfSamples(format.spectrum.fftSize, format);
  };
  const GstClockTime delay = latency + durationOf(1, input) + durationOf(1, output) + 2;
  // The slices of an inverse reach beyond its last frame.
  needs.quiet += delay + tail + (output.isSignal() ? sliceOf(input) : 0);
  needs.history = after(needs.history + delay + sliceOf(input) + sliceOf(output), memory);
  needs.tail += tail;
  needs.overhang += overhangOf(op);
  needs.memory = std::max(needs.memory, memory);
  needs.takesLeadIn &= takesLeadIn(op);
  needs.leadIn = after(needs.leadIn, needs.takesLeadIn ? memory : 0);
  needs.isFilter &= input.isSignal() && output.isSignal();
}

Survey::Needs mostOf(const Survey::Needs& one, const Survey::Needs& other) {
  return {std::max(one.quiet, other.quiet),   std::max(one.history, other.history),
          std::max(one.tail, other.tail),     std::max(one.overhang, other.overhang),
          std::max(one.memory, other.memory), std::max(one.leadIn, other.leadIn),
          one.isFilter && other.isFilter};
}

void addPeriod(Survey& survey, Period own, const StreamFormat& input) {
  const auto times = [&](std::int64_t one, std::int64_t other) {
    std::int64_t product = 0;
    return __builtin_mul_overflow(one, other, &product) ? INT64_MAX : product;
  };
  const std::int64_t common = std::gcd(survey.frames, own.input);
  survey.batchFrames = times(survey.batchFrames, own.input / common);
  const std::int64_t inputFrames = times(survey.frames, own.input / common);
  survey.frames = times(survey.frames / common, own.output);
  const std::int64_t repeats = survey.period / std::gcd(survey.period, survey.batchFrames);
  survey.period = times(survey.batchFrames, repeats);
  if (durationOf(times(inputFrames, repeats), input) <= kLongestPeriod) return;
  throw SettingError("with these settings a stream could join the batch less often than every ",
                     kLongestPeriod / GST_SECOND, " s: choose hops and rates with common factors");
}

}  // namespace

GstClockTime overhangOf(const Operator& op) {
  const StreamFormat& input = op.inputFormat();
  const StreamFormat& output = op.outputFormat();
  const GstClockTime tail = durationOf(op.tailFrames(), input);
  if (input.isSignal() && output.isSignal() && input.rate == output.rate) return tail;
  const bool isSpectrum = output.kind == StreamKind::Spectrum;
  return after(tail, durationOfSamples(isSpectrum ? output.spectrum.hop : 1, output));
}

void SlotKeeper::answer(Survey& survey, const Operator& op, GstClockTime latency, GstPad* srcPad) {
  // A picture shows the batch as it is.
  if (op.outputFormat().kind == StreamKind::Video) return;
  checkEdges(op);
  const Survey before = survey;
  addPeriod(survey, periodInABatch(op, survey.slots), op.inputFormat());
  addNeeds(survey.way, op, latency);
  survey.most = mostOf(survey.most, survey.way);
  if (!describer_ || describer_->slots() != survey.slots) {
    describer_ = std::make_unique<BatchDescriber>(survey.slots);
  }
  isSurveyed_ = true;
  drain_ = latency + durationOf(op.tailFrames(), op.inputFormat());

  survey.askPeerOf(srcPad);
  survey.way = before.way;
  survey.frames = before.frames;
  survey.batchFrames = before.batchFrames;
}

void SlotKeeper::checkEdges(const Operator& op) {
  if (valueOf(owner_, "zero-phase") == "true") {
    throw SettingError(
        "zero-phase=true: it extends a signal at both ends, which cannot be done for ",
        "one stream of a batch; put this element before cudabatch or after cudaunbatch");
  }
  const std::string mode = otherPadMode(owner_, op);
  if (mode.empty() || std::exchange(hasWarned_, true)) return;
  postWarning(owner_,
              concat("pad-mode=", mode, ": in a batch a stream is padded with zeros, so its ",
                     "first and last frames differ from what it would get alone; ",
                     "pad-mode=zeros is the same"));
}

bool SlotKeeper::take(GstEvent* event, Queue& queue, Operator& op) {
  const BatchChanges* batch = isSurveyed_ ? BatchChanges::in(event) : nullptr;
  if (batch == nullptr) return false;
  quietSeconds_ = batch->quietSeconds;
  if (!tracker_) tracker_.emplace(op, batch->slots, notes_);
  tracker_->setQuiet(op, quietSeconds_);
  tracker_->add(queue, op, batch->changes);
  return true;
}

Placement SlotKeeper::overrule(Placement placement) const {
  if (!isSurveyed_) return placement;
  placement.endsRun |= placement.discont;
  // The outlet would cut a buffer where the timeline moves, and part it from its meta.
  placement.moves = placement.endsRun;
  return placement;
}

void SlotKeeper::noteDrainOf(const Operator& op, GstClockTime latency) {
  if (!isSurveyed_) return;
  const GstClockTime drain = latency + durationOf(op.tailFrames(), op.inputFormat());
  if (drain <= drain_) return;
  gst_pad_push_event(sinkPad_, makeLongerDrainEvent(drain - drain_).release());
  drain_ = drain;
}

void SlotKeeper::process(Queue& queue, Operator& op, const Input& input, const Output& output) {
  if (tracker_) return tracker_->process(queue, op, input, output);
  op.process(input, output);
}

void SlotKeeper::sendChanges(Outlet& outlet) {
  if (!tracker_) return;
  SlotChanges changes = tracker_->takeChanges();
  if (changes.empty()) return;
  describer_->add(changes);
  outlet.send(BatchChanges{describer_->slots(), quietSeconds_, std::move(changes)}.toEvent());
}

void SlotKeeper::describe(GstBuffer* buffer, std::int64_t frames, const StreamFormat& format) {
  if (isSurveyed_) describer_->describe(buffer, frames, format);
}

void SlotKeeper::endRun() {
  tracker_.reset();
  if (std::exchange(isSurveyed_, false)) describer_->restart();
}

bool SlotKeeper::allowsRestart(bool wanted) {
  if (!isSurveyed_) return std::exchange(restartWaits_, false) || wanted;
  if (wanted && !std::exchange(restartWaits_, true)) {
    gst_pad_push_event(sinkPad_, makeBatchRestartEvent().release());
  }
  return false;
}

}  // namespace cudadsp::gst
