// The part of Stream that follows changed properties, and changes in the pipeline around it.
#include <algorithm>
#include <utility>

#include "plugins/base/common_properties.h"
#include "plugins/base/error_drain.h"
#include "plugins/base/negotiation.h"
#include "plugins/base/stream.h"
#include "plugins/common/messages.h"

namespace cudadsp::gst {

void Stream::install(Processor::Successor successor) {
  const std::vector<std::byte> partialFrame = drainRun(Ending::Break);
  if (isWorking() && !element_.handOver(processor_.op(), successor.runner->op())) endStream();
  processor_.install(std::move(successor), time_.timeline());
  processor_.runner().push(partialFrame);
  nextInput_.reset();
  failed_ = false;
  outlet_->setFormat(processor_.runner().output());
  pushSegment();
}

void Stream::applyChanges() {
  const bool hasChanges = processor_.hasNewSettings();
  if (hasChanges && processor_.gathers()) stopGathering();
  const SharedState::Changes changes = hasChanges ? shared_.takeChanges() : SharedState::Changes{};
  const bool wantsRestart =
      changes.restart ||
      (changes.live && element_.needsNewOperator(processor_.op(), shared_.settings()));
  const bool restarted =
      slots_.allowsRestart(wantsRestart) && warnIfRefused(owner_, [&] {
        install(processor_.prepare(processor_.runner().input(), shared_.settings()));
      });
  if (changes.live && !restarted) {
    processor_.retune(time_.timeline());
    if (segmentIsSent_) pushSegment();  // new taps may have a longer tail
  }
  if (outlet_->takeReconfigure()) {
    if (processor_.gathers()) flushBlock();
    knowsPipeline_ = false;
    renegotiate();
  }
}

Gathering Stream::chooseGathering() {
  const Gathering gathering = gatheringFor(sinkPad_, outlet_->pad());
  if (gathering != Gathering::Never) drainBeforeUpstreamErrors(sinkPad_);
  return gathering;
}

void Stream::decideOnGathering() {
  const Gathering gathering = chooseGathering();
  // An application that loops hears of the end of a segment before the event gets here.
  const bool loops = (time_.segment().flags & GST_SEGMENT_FLAG_SEGMENT) != 0;
  processor_.setGathering(isSteered_ || loops ? Gathering::Never : gathering);
  // Also where this element gathers nothing, because the one before it may.
  outlet_->setCutsPieces(gathering != Gathering::Never && processor_.settings()[kMinBlock] <= 1 &&
                         !takesBlocks(outlet_->pad()));
}

// An application that changes a property expects it to apply from the next buffer on.
void Stream::stopGathering() {
  isSteered_ = true;
  processor_.setGathering(Gathering::Never);
  flushBlock();
}

void Stream::renegotiate() {
  const Owned<GstCaps> downstream = peerCaps(outlet_->pad());
  if (gst_caps_is_empty(downstream.get()) != FALSE) return;
  warnIfRefused(owner_, [&] {
    if (processor_.wantsOtherOutput(downstream.get())) {
      changeOutput();
    } else {
      processor_.followDownstream(downstream.get());
      outlet_->setFormat(processor_.runner().output());
    }
  });
}

// The old operator's last output is dropped, since downstream may have no use for its format. The
// new one makes it again, from the input that it depends on.
void Stream::changeOutput() {
  Processor::Successor successor =
      processor_.prepare(processor_.runner().input(), processor_.settings());
  const RecentInput recent = std::exchange(recent_, {});
  const GstClockTime reached = outlet_->reached();
  outputRefused_ = true;
  install(std::move(successor));
  outputRefused_ = false;
  if (recent.bytes() == 0 || time_.awaitsDataInNewSegment()) return;
  Runner& runner = processor_.runner();
  // Up to the last whole frame.
  const std::size_t bytes = recent.bytes() - std::min(recent.bytes(), runner.reset().size());
  const auto frames = static_cast<std::int64_t>(bytes / runner.input().frameBytes());
  bytesToSkip_ = bytes % runner.input().frameBytes();
  const GstClockTime end = time_.timeline().anchor;
  const GstClockTime start = end - std::min(end, durationOf(frames, input()));
  follow({.time = start});
  outlet_->leaveOut(outputFrameAt(reached - std::min(reached, start)));
  shared_.framesIn -= static_cast<std::uint64_t>(frames);
  for (const RecentInput::Piece& piece : recent.pieces()) feed(piece.buffer.get());
}

}  // namespace cudadsp::gst
