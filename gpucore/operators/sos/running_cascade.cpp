#include "gpucore/operators/sos/running_cascade.h"

#include <algorithm>
#include <utility>

#include "gpucore/design/cascade/direct_form.h"
#include "gpucore/runtime/dispatch.h"
#include "gpucore/runtime/for_each.h"
#if CUDADSP_WITH_CUDA
#include "kernels/sos/launch.h"
#endif

namespace cudadsp {
namespace {

using namespace kernels::sos;

// Over which a filter that takes over measures the signal's level, at most.
constexpr std::int64_t kLevelFrames = 512;

std::vector<std::int64_t> paddingsOf(const CascadeSet& cascades, const SosSettings& settings) {
  std::vector<std::int64_t> paddings;
  for (const Cascade& cascade : cascades.cascades) {
    const bool settles = settings.padding == EdgePadding::Settling || cascade.given.empty();
    const std::int64_t least = cascades.given.isShared() ? 0 : 1;
    paddings.push_back(settings.padFrames.value_or(
        std::max(least, settles ? cascade.settlingFrames : scipyPadding(cascade.given))));
  }
  return paddings;
}

template <class Job>
void runSearch([[maybe_unused]] Queue& queue, const Job& job) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) {
    return cuda::launch(queue, "search for finite samples", launchSearch<Job>, job);
  }
#endif
  searchOnCpu(job);
}

}  // namespace

std::shared_ptr<const CascadeSet> planFilters(SosSet filters, const CascadeGoal& goal,
                                              const StreamFormat& format) {
  filters.requireChannels(format.channels);
  requireDelaysFit(filters, format);
  return std::make_shared<const CascadeSet>(std::move(filters), goal);
}

std::int64_t lookAheadOf(const CascadeSet& cascades, const SosSettings& settings) {
  if (!cascades.goal.zeroPhase) return 0;
  return std::max(cascades.settlingFrames, std::ranges::max(paddingsOf(cascades, settings)) + 1);
}

RunningCascade::RunningCascade(Queue& queue, std::shared_ptr<const CascadeSet> cascade,
                               const SosSettings& settings, const StreamFormat& format)
    : queue_(queue),
      cascade_(std::move(cascade)),
      start_(settings.start),
      lookAhead_(lookAheadOf(*cascade_, settings)),
      lanes_(static_cast<int>(format.numbersPerFrame())),
      filterOfLane_(queue),
      paddings_(queue),
      directSections_(queue),
      bypassed_(queue),
      steady_(queue, cascade_->steadyStates()),
      state_(queue, stateBytes()),
      spareState_(queue, settings.zeroPhase || settings.scipyState ? stateBytes() : 0),
      waiting_(queue, lanes_),
      heldBeforeMirror_(queue, settings.zeroPhase ? rowBytes() : 0),
      forwardOutput_(queue),
      counts_(settings.countsNonFinite) {
  const SosSet& given = cascade_->given;
  if (!given.isShared()) {
    std::vector<int> indices(format.channels);
    for (int channel = 0; int& index : indices) index = given.indexOf(channel++);
    filterOfLane_.assign(forEachLane(indices, lanes_));
  }
  if (settings.zeroPhase) {
    const std::vector<std::int64_t> paddings = paddingsOf(*cascade_, settings);
    padding_ = std::ranges::max(paddings);
    if (std::ranges::min(paddings) < padding_) paddings_.assign(paddings);
  }
  if (settings.scipyState) directSections_.assign(directSections(*cascade_));
  if (given.longestDelay() > 0) delay_.emplace(queue, given, settings, format);
  if (!settings.bypassChannels.empty()) {
    std::vector<std::uint8_t> bypassed(format.channels);
    for (const int channel : settings.bypassChannels) bypassed.at(channel) = 1;
    bypassed_.assign(bypassed);
  }
  const SosEngineSpec spec{*cascade_,     lanes_,        filters(), bypassed_.as<std::uint8_t>(),
                           settings.tune, settings.shape};
  engine_ = CUDADSP_DISPATCH(makeSosEngine, queue, spec);
}

void RunningCascade::run(const SosSpan& span, const SampleView& output) {
  const SampleView filtered = delay_ ? delay_->inputFor(output, span.frames) : output;
  startChannels(span);
  if (cascade_->goal.zeroPhase) {
    runBothWays(span, filtered);
  } else {
    runForward(span, filtered);
  }
  if (delay_) delay_->run(filtered, output, span.frames);
  begun_ = true;
}

void RunningCascade::runWithState(const SosSpan& span, const SampleView& output,
                                  const double* initial, double* final) {
  const DirectStates direct{.lanes = lanes_,
                            .lanesPerChannel = span.input.lanesPerChannel(),
                            .sections = cascade_->sections,
                            .direct = directSections_.as<DirectSection>(),
                            .filters = filters(),
                            .lattice = state_.as<double>(),
                            .rest = spareState_.as<double>()};
  forEach(queue_, lanes_, DirectStart{direct, initial, heldIn(state_)});
  begun_ = true;
  if (span.frames > 0) runForward(span, output);
  forEach(queue_, lanes_, DirectEnd{direct, output, span.frames, final});
}

void RunningCascade::reset() {
  begun_ = false;
  if (delay_) delay_->reset();
}

void RunningCascade::resetChannel(int channel) {
  channelsToReset_.insert(channel);
  if (delay_) delay_->resetChannel(channel);
}

void RunningCascade::takeOver(const RunningCascade& earlier, const StateMap& map,
                              const SosSpan& span) {
  const DeviceMemory maps(queue_, map.matrices);
  DeviceMemory mapOfLane(queue_);
  if (!map.matrixOfChannel.empty()) mapOfLane.assign(forEachLane(map.matrixOfChannel, lanes_));
  StateStart start = steadyStart(span.input, state_);
  start.frames = static_cast<int>(std::min(span.frames + span.following, kLevelFrames));
  start.held = earlier.heldIn(earlier.state_);
  start.earlierSteady = earlier.steady();
  start.earlierState = earlier.state_.as<double>();
  start.maps = maps.as<double>();
  start.mapOfLane = {mapOfLane.as<int>()};
  forEach(queue_, lanes_, start);
  queue_.copy(heldIn(state_), start.held, rowBytes());
  if (startsSteady()) queue_.copy(waiting_.data(), earlier.waiting_.data(), lanes_);
  channelsToReset_ = earlier.channelsToReset_;
  begun_ = true;
}

void RunningCascade::startChannels(const SosSpan& span) {
  const ChannelStart all{.search = {span.input, span.frames + span.following, lanes_},
                         .onlyWaiting = begun_,
                         .lanes = lanes_,
                         .steady = steady(),
                         .state = state_.as<double>(),
                         .held = heldIn(state_),
                         .waiting = waiting_.as<std::uint8_t>()};
  for (const int channel : channelsToReset_) {
    ChannelStart one = all;
    one.search.lanes = span.input.lanesPerChannel();
    one.search.firstLane = channel * one.search.lanes;
    if (start_ == FilterStart::Rest) one.search.frames = 0;
    one.onlyWaiting = false;
    runSearch(queue_, one);
  }
  channelsToReset_.clear();
  if (!startsSteady()) return;
  // For all new frames, because only the device knows whether a channel still waits.
  if (!begun_ || all.search.frames > framesSearched_) runSearch(queue_, all);
  framesSearched_ = span.following;
}

StateStart RunningCascade::steadyStart(const SampleView& input, const DeviceMemory& state) const {
  return {.input = input, .lanes = lanes_, .steady = steady(), .state = state.as<double>()};
}

void RunningCascade::runForward(const SosSpan& span, const SampleView& output) {
  engine_->run({.input = span.input,
                .output = output,
                .original = span.input,
                .frames = span.frames,
                .state = state_.as<double>(),
                .held = heldIn(state_),
                .countsNonFinite = counts_,
                .startsAtRest = !begun_ && !startsSteady()});
}

void RunningCascade::runBothWays(const SosSpan& span, const SampleView& output) {
  const std::int64_t ahead = std::min(span.following, lookAhead_);
  const std::int64_t known = span.frames + ahead;
  const std::int64_t padding = std::min(padding_, known - 1);
  const std::int64_t endPadding = span.endsSignal && ahead == span.following ? padding : 0;
  const std::int64_t total = known + endPadding;
  const SampleView forward =
      scratchView(forwardOutput_, span.input, lanes_, total, floatType(cascade_->innerPrecision));
  const auto onSpareState = [&](const SampleView& from, const SampleView& to, std::int64_t frames,
                                double* held = nullptr) {
    if (frames == 0) return;
    engine_->run({.input = from,
                  .output = to,
                  .frames = frames,
                  .state = spareState_.as<double>(),
                  .held = held});
  };

  if (!begun_ && padding > 0) runIn(span.input, forward, padding);
  const std::int64_t firstMirrored = known - 1 - endPadding;
  if (endPadding > 0) {
    runSearch(queue_, FirstFinite{{span.input.backFrom(firstMirrored), firstMirrored, lanes_},
                                  heldIn(state_),
                                  heldBeforeMirror_.as<double>()});
  }
  engine_->run({.input = span.input,
                .output = forward,
                .frames = span.frames,
                .state = state_.as<double>(),
                .held = heldIn(state_),
                .countsNonFinite = counts_});

  if (span.endsSignal && span.following == 0) {
    std::swap(spareState_, state_);
  } else {
    queue_.copy(spareState_.data(), state_.data(), stateBytes());
  }
  onSpareState(span.input.from(span.frames), forward.from(span.frames), ahead, heldIn(spareState_));
  if (endPadding > 0) {
    forEach(queue_, endPadding * lanes_,
            OddExtension{span.input.from(firstMirrored), forward.backFrom(total), endPadding,
                         lanes_, heldBeforeMirror_.as<double>(), heldIn(spareState_)});
    onSpareState(forward.from(known), forward.from(known), endPadding);
    levelBeyondPadding(forward.from(known), endPadding);
  }

  forEach(queue_, lanes_, steadyStart(forward.backFrom(total), spareState_));
  onSpareState(forward.backFrom(total), forward.backFrom(total), total - span.frames);
  engine_->run({.input = forward.backFrom(span.frames),
                .output = output.backFrom(span.frames),
                .original = span.input.backFrom(span.frames),
                .frames = span.frames,
                .state = spareState_.as<double>()});
}

// Brings the state up to the signal's first frame, through the padding before it.
void RunningCascade::runIn(const SampleView& input, const SampleView& scratch,
                           std::int64_t padding) {
  const double* first = heldIn(state_);
  forEach(queue_, padding * lanes_,
          OddExtension{input.from(1), scratch.backFrom(padding), padding, lanes_, first, first});
  levelBeyondPadding(scratch.backFrom(padding), padding);
  forEach(queue_, lanes_, steadyStart(scratch, state_));
  engine_->run(
      {.input = scratch, .output = scratch, .frames = padding, .state = state_.as<double>()});
}

void RunningCascade::levelBeyondPadding(const SampleView& padding, std::int64_t frames) {
  if (paddings_.data() == nullptr) return;
  forEach(queue_, frames * lanes_,
          LevelBeyondPadding{padding, lanes_, paddings_.as<std::int64_t>(), filters()});
}

}  // namespace cudadsp
