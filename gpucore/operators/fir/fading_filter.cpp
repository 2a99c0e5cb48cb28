#include "gpucore/operators/fir/fading_filter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gpucore/operators/fade.h"
#include "gpucore/operators/fir/true_stereo.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/sos/edges.h"

namespace cudadsp::fir {
namespace {

// A longer filter lacks some of its past at first, and is not heard until it has enough. A long
// reverberation need not wait for all: its faint end makes no click.
std::int64_t reachOf(const Filter& filter, double rate) {
  constexpr double kWholeSeconds = 0.25;
  constexpr double kFaint = 0.1;
  const auto bySize = [](double tap) { return std::abs(tap); };
  double reach =
      std::min<double>(filter.tapCount(), filter.delay + kWholeSeconds * rate * filter.up);
  for (int set = 0; set < filter.tapSets; ++set) {
    const std::span taps = filter.tapsOf(set);
    const double loud = kFaint * std::abs(std::ranges::max(taps, {}, bySize));
    const auto last = std::find_if(taps.rbegin(), taps.rend(),
                                   [loud](double tap) { return std::abs(tap) > loud; });
    reach = std::max(reach, static_cast<double>(taps.rend() - last) / filter.numbersPerTap());
  }
  return static_cast<std::int64_t>(std::ceil(reach)) - 1 - filter.delay;
}

}  // namespace

FadingFilter::FadingFilter(Queue& queue, StreamFormat input, const StreamFormat& output,
                           const Taps& taps)
    : queue_(queue),
      input_(std::move(input)),
      floatType_(floatOnTheWayTo(output.type, input_.type)),
      fadeFrames_(fadeFramesAt(output.rate)),
      current_(voiceFor(taps)) {}

FadingFilter::Voice FadingFilter::voiceFor(const Taps& taps) const {
  const Filter& filter = taps.filter;
  auto engine = (isTrueStereo(filter) ? makeTrueStereoEngine : makeFilterEngine)(queue_, filter);
  auto stage = std::make_unique<Stage>(queue_, input_, filter, std::move(engine), taps.tailTaps);
  stage->keepWholePast();
  return {std::move(stage),
          {filter.up, filter.down},
          0,
          FrameFifo(queue_, input_.numbersPerFrame() * sampleBytes(floatType_))};
}

void FadingFilter::retune(const Taps& taps) {
  waiting_ = voiceFor(taps);
  waiting_->reach = reachOf(taps.filter, input_.rate);
  if (framesIn_ == 0) {
    reset();
  } else if (!fading_) {
    beginFade();
  }
}

void FadingFilter::setFrequency(double frequency) {
  current_.stage->oscillator().setFrequency(frequency, input_.rate);
  if (fading_) fading_->stage->oscillator() = current_.stage->oscillator();
}

std::int64_t FadingFilter::latency() const {
  return std::max(current_.stage->latency(), fading_ ? fading_->stage->latency() : 0);
}

std::int64_t FadingFilter::outputFrames(std::int64_t inputFrames) const {
  const auto endOf = [&](const Voice& voice) {
    return voice.end + voice.stage->outputFrames(inputFrames);
  };
  const std::int64_t end = fading_ ? std::min(endOf(current_), endOf(*fading_)) : endOf(current_);
  return std::max<std::int64_t>(end - framesOut_, 0);
}

std::int64_t FadingFilter::runFrames(std::int64_t inputFrames) const {
  if (framesIn_ == 0) return current_.stage->wholeRunFrames(inputFrames);
  return current_.end + current_.stage->drainFrames();
}

SampleView FadingFilter::floatsAt(std::byte* data) const {
  return viewOf(data, floatType_, input_);
}

bool FadingFilter::isPlain() const { return !fading_ && current_.end == framesOut_; }

void FadingFilter::beginFade() {
  if (!waiting_) return;
  Voice next = std::move(*waiting_);
  waiting_.reset();
  const std::int64_t firstKnown = catchUp(next);
  const auto [up, down] = next.ratio;
  const auto whole =
      static_cast<std::int64_t>((__int128_t{firstKnown} * up + next.reach + down - 1) / down);
  fadeStart_ = firstKnown == 0 ? framesOut_ : std::max(framesOut_, whole);
  next.stage->oscillator() = current_.stage->oscillator();
  fading_ = std::exchange(current_, std::move(next));
  fading_->stage->setCounting(false);
}

// Starts `next` on a frame that has an output of its own, with silence up to the first that is
// still known. Returns that one.
std::int64_t FadingFilter::catchUp(Voice& next) {
  const Input past = current_.stage->past();
  const std::int64_t known = std::min(past.frames, next.stage->memoryFrames() + latency() + 1);
  const auto [up, down] = next.ratio;
  const std::int64_t periods = std::min((framesIn_ - known) / down, framesOut_ / up);
  const std::int64_t frames = framesIn_ - periods * down;
  DeviceMemory memory(queue_);
  const SampleView input = scratchFrames(memory, floatTypeFor(input_.type), input_, frames);
  queue_.clear(input.data, input.from(frames - known).data - input.data);
  storeFrames(queue_, viewOf(past.data, past.type, input_).from(past.frames - known),
              input.from(frames - known), input_, known);
  next.end = periods * up;
  next.stage->setCounting(false);
  feed(next, inputAt(input, frames));
  next.stage->setCounting(true);
  return framesIn_ - known;
}

void FadingFilter::feed(Voice& voice, const Input& input) {
  const std::int64_t frames = voice.stage->outputFrames(input.frames);
  voice.end += voice.stage->filter(input, floatsAt(voice.made.extend(frames)));
  dropPast(voice);
}

// A filter that ends before the other one goes on with silence.
void FadingFilter::finish(Voice& voice, std::int64_t frames) {
  const std::int64_t missing = framesOut_ + frames - voice.end;
  if (missing <= 0) return;
  const SampleView rest = floatsAt(voice.made.extend(missing));
  queue_.clear(rest.data, rest.from(missing).data - rest.data);
  voice.stage->filterRest(rest, missing);
  voice.end += missing;
  dropPast(voice);
}

void FadingFilter::dropPast(Voice& voice) const {
  voice.made.drop(voice.made.frames() - std::max<std::int64_t>(voice.end - framesOut_, 0));
}

void FadingFilter::mix(const SampleView& target, std::int64_t frames) {
  const auto lanes = static_cast<int>(input_.numbersPerFrame());
  const SampleView rising = floatsAt(current_.made.at(0));
  std::int64_t mixed = 0;
  if (fading_) {
    mixed = std::min(frames, fadeStart_ + fadeFrames_ - framesOut_);
    forEach(queue_, mixed * lanes,
            kernels::sos::Crossfade{floatsAt(fading_->made.at(0)), rising, target, lanes,
                                    framesOut_ - fadeStart_, fadeFrames_});
  }
  storeFrames(queue_, rising.from(mixed), target.from(mixed), input_, frames - mixed);
  framesOut_ += frames;
  dropPast(current_);
  if (framesOut_ >= fadeStart_ + fadeFrames_) fading_.reset();
  if (fading_) dropPast(*fading_);
}

void FadingFilter::process(const Input& input, const SampleView& target) {
  const std::int64_t frames = outputFrames(input.frames);
  framesIn_ += input.frames;
  if (isPlain()) {
    framesOut_ = current_.end += current_.stage->filter(input, target);
    return;
  }
  feed(current_, input);
  if (fading_) feed(*fading_, input);
  mix(target, frames);
  if (!fading_) beginFade();
}

void FadingFilter::drain(const SampleView& target, std::int64_t frames) {
  if (isPlain()) {
    framesOut_ = current_.end += current_.stage->filterRest(target, frames);
    return;
  }
  finish(current_, frames);
  if (fading_) finish(*fading_, frames);
  mix(target, frames);
}

void FadingFilter::reset() {
  if (waiting_) {
    waiting_->stage->oscillator() = current_.stage->oscillator();
    current_ = std::move(*waiting_);
  }
  waiting_.reset();
  fading_.reset();
  current_.stage->reset();
  current_.made.clear();
  current_.end = framesIn_ = framesOut_ = 0;
}

void FadingFilter::resetChannel(int channel) {
  for (Voice* voice : {&current_, fading_ ? &*fading_ : nullptr}) {
    if (voice == nullptr) continue;
    voice->stage->resetChannel(channel);
    clearChannel(queue_, voice->made.at(0), voice->made.frames(), input_.channels, channel,
                 input_.numbersPerFrame() / input_.channels * sampleBytes(floatType_));
  }
}

}  // namespace cudadsp::fir
