#include "gpucore/operators/fir/convolver.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/fir/convolution_passes.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"

namespace cudadsp::fir {
namespace {

using kernels::convolution::Spoiling;

// The tables of earlier plans are kept up to this size. Those of the last plan always are.
constexpr std::size_t kMostTableBytes = 256 << 20;

DeviceMemory uploadTaps(Queue& queue, const Filter& filter) {
  if (filter.complexTaps == filter.type.complex) {
    return uploadAs(queue, filter.taps, filter.type.precision);
  }
  std::vector<double> values(2 * filter.taps.size());
  for (std::size_t i = 0; i < filter.taps.size(); ++i) values[2 * i] = filter.taps[i];
  return uploadAs(queue, values, filter.type.precision);
}

}  // namespace

Convolver::Convolver(Queue& queue, const Filter& filter)
    : queue_(queue),
      type_(filter.type),
      channels_(filter.channels),
      tapCount_(filter.tapCount()),
      tapSets_(filter.tapSets),
      up_(filter.up),
      down_(filter.down),
      taps_(uploadTaps(queue, filter)),
      planner_(queue, filter),
      marks_(queue, channels_, tapCount_ / up_),
      scratch_(queue),
      spectra_(queue),
      present_{DeviceMemory(queue)},
      coming_{DeviceMemory(queue)} {}

void Convolver::reset() {
  planner_.reset();
  marks_.reset();
  forgetBlocks();
}

void Convolver::forgetBlocks() {
  nextBlock_ = 0;
  present_.block = coming_.block = -1;
}

void Convolver::resetChannel(int channel) {
  marks_.resetChannel(channel);
  if (present_.block < 0) return;
  const std::size_t bytes = spectrumBytes(plan(), 1);
  clearChannel(queue_, spectra_.data(), plan().partitions, channels_, channel, bytes);
  for (const BlockSum* sum : {&present_, &coming_})
    queue_.clear(sum->bins.data() + channel * bytes, bytes);
}

std::size_t Convolver::spectrumBytes(const ConvolutionPlan& plan, std::int64_t count) const {
  return static_cast<std::size_t>(count * plan.shape.points() * 2 * realBytes(type_.precision));
}

void Convolver::run(const Step& step) {
  if (step.outputs == 0) return;
  const Signal& signal = step.signal;
  adopt(planner_.planFor(step.outputs * down_, signal.samples.isTimeMajor()));
  const std::int64_t frames = signal.earlierFrames + std::max(signal.frames, historyFrames());
  if (marks_.reserve(frames + historyFrames())) forgetBlocks();

  const SampleView dense{static_cast<std::byte*>(step.output), channels_ * type_.numbers(),
                         type_.numbers(), type_.stored(), type_.complex};
  Pass pass{
      .precision = type_.precision,
      .shape = plan().shape,
      .source = {signal, 0, plan().hop, plan().length, up_},
      .marks = marks_.marksFor(step.origin, signal.frames),
      .spectra = {.responses = tables_.front().responses.data(), .ownResponses = tapSets_ > 1},
      .sink = {step.storedOutput.value_or(dense), step.position, step.outputs, down_,
               queue_.tally()},
      .twiddles = tables_.front().twiddles.data()};
  if (plan().partitions > 1) {
    runBlocks(pass, step.origin * up_);
  } else {
    pass.source.start = pass.sink.first - (plan().length - plan().hop);
    pass.segments = static_cast<int>((pass.sink.last() - pass.sink.first) / plan().hop + 1);
    runSegments(queue_, pass, scratch_);
  }
  runPass(queue_, Spoiling{signal, pass.marks, pass.sink, tapCount_, up_});
}

void Convolver::adopt(const ConvolutionPlan& wanted) {
  if (!tables_.empty() && plan() == wanted) return;
  forgetBlocks();
  if (wanted.partitions > 1) {
    spectra_.reserve(spectrumBytes(wanted, std::int64_t{wanted.partitions} * channels_));
    for (BlockSum* sum : {&present_, &coming_}) sum->bins.reserve(spectrumBytes(wanted, channels_));
  }
  const auto known = std::ranges::find(tables_, wanted, &Tables::plan);
  if (known != tables_.end()) {
    std::rotate(tables_.begin(), known, known + 1);
    return;
  }
  std::size_t bytes = 0;
  for (const Tables& tables : tables_) bytes += tables.responses.capacity();
  for (; tables_.size() > 1 && bytes > kMostTableBytes; tables_.pop_back()) {
    bytes -= tables_.back().responses.capacity();
  }
  tables_.push_front(makeTables(wanted));
}

// The taps go through the same transform as the signal, so their bins are in the same order.
Convolver::Tables Convolver::makeTables(const ConvolutionPlan& plan) {
  Tables tables{plan,
                DeviceMemory(queue_, spectrumBytes(plan, std::int64_t{plan.partitions} * tapSets_)),
                makeTwiddles(queue_, plan.shape, type_.precision)};
  const Signal taps{
      .samples = {taps_.data(), type_.numbers(), std::int64_t{tapCount_} * type_.numbers(),
                  type_.stored(), type_.complex},
      .channels = tapSets_,
      .frames = tapCount_};
  const Pass pass{.precision = type_.precision,
                  .shape = plan.shape,
                  .segments = plan.partitions,
                  .source = {taps, 0, plan.hop, plan.partitions > 1 ? plan.hop : plan.length},
                  .spectra = {.kept = tables.responses.data(), .slots = plan.partitions},
                  .twiddles = tables.twiddles.data()};
  runSegments(queue_, pass, scratch_);
  return tables;
}

// A block that is not yet full is transformed as it stands, and again when it has grown. What the
// signal no longer holds counts as zero, since it is beyond the reach of every output to come.
void Convolver::runBlocks(Pass pass, std::int64_t origin) {
  const int hop = plan().hop;
  const int partitions = plan().partitions;
  const auto aimAt = [&](std::int64_t block, std::int64_t count) {
    pass.source.start = (block - 1) * hop - origin;
    pass.segments = static_cast<int>(count);
    pass.spectra.kept = spectra_.data();
    pass.spectra.firstSlot = static_cast<int>(block % partitions);
    pass.spectra.slots = partitions;
  };
  const std::int64_t first = (origin + pass.sink.first) / hop;
  const std::int64_t end = origin + pass.sink.last() + 1;
  if (const std::int64_t lacking = std::max(nextBlock_, first - partitions + 1); lacking < first) {
    aimAt(lacking, first - lacking);
    Pass catchingUp = pass;
    catchingUp.spectra.responses = nullptr;
    runSegments(queue_, catchingUp, scratch_);
  }
  for (std::int64_t block = first; block * hop < end; ++block) {
    if (coming_.block == block) std::swap(present_, coming_);
    addPast(present_, block, 1);
    aimAt(block, 1);
    pass.spectra.addends = block > 0 ? present_.bins.data() : nullptr;
    runSegments(queue_, pass, scratch_);
  }
  nextBlock_ = end / hop;
  // The next block's past is added up as this one fills, so that no buffer has to do it all.
  const auto share = static_cast<int>(end % hop * (partitions - 1) / hop);
  if (share > 0) addPast(coming_, nextBlock_ + 1, partitions - share);
}

void Convolver::addPast(BlockSum& sum, std::int64_t block, int youngest) {
  const int partitions = plan().partitions;
  const auto none = static_cast<int>(std::min<std::int64_t>(partitions, block + 1));
  if (sum.block != block) sum.youngest = none;
  sum.block = block;
  if (youngest >= sum.youngest) return;
  runPastSum(queue_,
             {type_.precision, plan().shape.points(), channels_, spectra_.data(),
              static_cast<int>(block % partitions), partitions, tables_.front().responses.data(),
              tapSets_, sum.youngest - 1, youngest, sum.bins.data(), sum.youngest != none});
  sum.youngest = youngest;
}

}  // namespace cudadsp::fir
