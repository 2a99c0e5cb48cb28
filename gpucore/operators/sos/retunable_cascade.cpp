#include "gpucore/operators/sos/retunable_cascade.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/fade.h"
#include "gpucore/runtime/for_each.h"

namespace cudadsp {
namespace {

constexpr double kRoughGuess = 0.1;

}  // namespace

SosTuning::SosTuning(SosSet filters, std::shared_ptr<const CascadeSet> earlier,
                     const StreamFormat& format)
    : cascade(planFilters(std::move(filters), earlier->goal, format)),
      mappedFrom(std::move(earlier)),
      map(stateMap(*mappedFrom, *cascade, format.channels)) {}

RetunableCascade::RetunableCascade(Queue& queue, std::shared_ptr<const CascadeSet> cascade,
                                   SosSettings settings, StreamFormat format)
    : queue_(queue),
      settings_(std::move(settings)),
      format_(std::move(format)),
      fadeFrames_(fadeFramesAt(format_.rate)),
      current_(start(std::move(cascade))),
      fadingOutput_(queue),
      risingOutput_(queue) {}

std::int64_t RetunableCascade::lookAhead() const {
  return std::max({waiting_ ? waitingLookAhead_ : 0, current_->lookAhead(),
                   fading_ ? fading_->lookAhead() : 0});
}

void RetunableCascade::retune(SosTuning tuning) {
  waiting_.reset();
  if (tuning.cascade->given == current_->cascade()->given) return;
  if (begun_) {
    waitingLookAhead_ = lookAheadOf(*tuning.cascade, settings_);
    waiting_ = std::move(tuning);
  } else {
    current_ = start(tuning.cascade);
  }
}

void RetunableCascade::run(SosSpan span, SampleView output) {
  begun_ = true;
  while (span.frames > 0 && (fading_ || waiting_)) {
    if (!fading_ && waiting_) {
      beginFade(*waiting_, span);
      waiting_.reset();
    }
    const std::int64_t frames = std::min(span.frames, fadeFrames_ - fadePosition_);
    runFade(span.first(frames), output);
    span = span.after(frames);
    output = output.from(frames);
  }
  if (span.frames > 0) current_->run(span, output);
}

void RetunableCascade::reset() {
  if (waiting_) current_ = start(waiting_->cascade);
  waiting_.reset();
  fading_.reset();
  current_->reset();
  begun_ = false;
}

void RetunableCascade::resetChannel(int channel) {
  current_->resetChannel(channel);
  if (fading_) fading_->resetChannel(channel);
}

std::unique_ptr<RunningCascade> RetunableCascade::start(
    std::shared_ptr<const CascadeSet> cascade) const {
  return std::make_unique<RunningCascade>(queue_, std::move(cascade), settings_, format_);
}

void RetunableCascade::beginFade(SosTuning& tuning, const SosSpan& span) {
  if (tuning.mappedFrom != current_->cascade()) {
    tuning.map = stateMap(*current_->cascade(), *tuning.cascade, format_.channels);
  }
  std::unique_ptr<RunningCascade> next = start(tuning.cascade);
  next->takeOver(*current_, tuning.map, span);
  fading_ = std::exchange(current_, std::move(next));
  fading_->stopCounting();
  // Where the new state is only a rough guess, the worst of its error dies away before the fade.
  fadePosition_ = tuning.map.worstMiss > kRoughGuess ? -fadeFrames_ / 2 : 0;
  fadePosition_ -= tuning.cascade->given.longestDelay();  // while its delay line fills
}

void RetunableCascade::runFade(const SosSpan& span, const SampleView& output) {
  const auto lanes = static_cast<int>(format_.numbersPerFrame());
  const SampleType type = exactFloatFor(current_->cascade()->goal.output);
  const SampleView fading = scratchView(fadingOutput_, output, lanes, span.frames, type);
  const SampleView rising = scratchView(risingOutput_, output, lanes, span.frames, type);
  fading_->run(span, fading);
  current_->run(span, rising);
  forEach(queue_, span.frames * lanes,
          kernels::sos::Crossfade{fading, rising, output, lanes, fadePosition_, fadeFrames_});
  fadePosition_ += span.frames;
  if (fadePosition_ == fadeFrames_) fading_.reset();
}

}  // namespace cudadsp
