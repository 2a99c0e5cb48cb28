#include "gpucore/operators/demod/leveller.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "gpucore/operators/demod/passes.h"
#include "gpucore/operators/samples/samples.h"
#include "kernels/demod/gains.h"
#include "kernels/demod/scan.h"

namespace cudadsp::demod {
namespace {

using namespace kernels::demod;

using ChangeCount = unsigned long long;
template <class Real>
using LevelSum = typename LevelMeter<Real>::Sum;

constexpr double kBlockSeconds = 0.005;
constexpr int kShortestBlock = 32;  // fewer samples would misjudge the noise
constexpr int kFramesInAPiece = 16;
constexpr int kWarp = 32;
// Outside FM the power follows the sound. So many blocks reach across the troughs of a low note.
constexpr int kTroughBlocks = 3;
// A sideband has no carrier, and so falls silent between words.
constexpr double kSidebandHoldSeconds = 0.5;
constexpr double kTargetPeak = 0.5;
constexpr double kMostGain = 1e5;
constexpr double kReleaseDbPerSecond = 20;

int blockFramesFor(const DetectorSetup& setup) {
  const int unit = alignmentFor(setup.settings, setup.input.rate);
  const auto units = static_cast<int>(std::lround(kBlockSeconds * setup.input.rate / unit));
  return std::max(units * unit, kShortestBlock);
}

std::int64_t chunksIn(std::int64_t steps) { return (steps - 1) / kChunkSteps + 1; }

// Takes each channel's state through the steps. `spare` has room for twice their chunks.
template <class Scan, class Summary>
void runScan(Queue& queue, const Scan& scan, std::int64_t steps, int channels, Summary* states,
             Summary* spare) {
  const std::int64_t chunks = chunksIn(steps);
  const auto walk = [&](bool sumsUp, Summary* summaries) {
    forEachInRows<std::int64_t>(queue, chunks, channels,
                                WalkChunks<Scan>{scan, steps, channels, sumsUp, summaries});
  };
  if (chunks == 1) return walk(false, states);
  walk(true, spare);
  runScan(queue, ChunkScan<decltype(scan.rule)>{scan.rule, spare}, chunks, channels, states,
          spare + chunks * channels);
  walk(false, spare);
}

}  // namespace

Leveller::Leveller(const DetectorSetup& setup, ActivityListener listener)
    : queue_(setup.queue),
      settings_(setup.settings),
      listener_(std::move(listener)),
      channels_(setup.input.channels),
      precision_(precisionFor(setup.output.type)),
      blockFrames_(blockFramesFor(setup)),
      blockSeconds_(blockFrames_ / setup.input.rate),
      reach_(settings_.squelches() && !settings_.isFm() ? kTroughBlocks : 0),
      audio_(queue_, setup.output.frameBytes()),
      sums_(queue_, channels_, blockFrames_, sizeof(LevelSum<double>)),
      levels_(queue_, channels_ * sizeof(BlockLevels)),
      gains_(queue_, channels_ * sizeof(double)),
      gates_(queue_, channels_ * sizeof(GateRule::Summary)),
      envelopes_(queue_, channels_ * sizeof(EnvelopeRule::Summary)),
      chunks_(queue_),
      changes_(queue_),
      changeCount_(queue_, sizeof(ChangeCount)) {
  static_assert(sizeof(LevelSum<float>) == sizeof(LevelSum<double>));
  reset();
}

// Long enough that a lost packet does not end a transmission.
std::int64_t Leveller::memoryFrames() const {
  return std::llround(kSidebandHoldSeconds / blockSeconds_) * blockFrames_;
}

std::int64_t Leveller::readyFrames(std::int64_t audioFrames) const {
  return std::max<std::int64_t>(audioFrames / blockFrames_ - 2 - reach_, 0) * blockFrames_;
}

Output Leveller::roomForAudio(std::int64_t frames) { return {audio_.extend(frames), frames}; }

void Leveller::measure(const Input& iq) {
  if (!settings_.squelches()) return;
  visitReal(precision_, [&]<class Real>(Real) {
    const Demodulation<Real> nothing{
        .input = iq.data, .type = iq.type, .samples = iq.frames * channels_, .channels = channels_};
    runAndMeasure(nothing, false);
  });
}

template <class Real>
void Leveller::runAndMeasure(const Demodulation<Real>& job, bool makesFinalAudio) {
  const BlockSpan span = sums_.spanOf(iqFrames_, job.samples / channels_);
  demodulate(queue_, DemodulateAndMeasure<Real, LevelMeter<Real>>{
                         job,
                         {.findsPeaks = makesFinalAudio && settings_.agc},
                         span,
                         sums_.from<LevelSum<Real>>(iqFrames_ / blockFrames_, span.blocks())});
  iqFrames_ += span.frames;
  if (makesFinalAudio) measuredFrames_ = iqFrames_;
}

template void Leveller::runAndMeasure(const Demodulation<float>&, bool);
template void Leveller::runAndMeasure(const Demodulation<double>&, bool);

void Leveller::findPeaks() {
  const std::int64_t held = measuredFrames_ - writtenFrames_;
  const BlockSpan span = sums_.spanOf(measuredFrames_, audio_.frames() - held);
  if (settings_.agc && span.frames > 0) {
    visitReal(precision_, [&]<class Real>(Real) {
      forEachInRows<std::int64_t>(
          queue_, span.rows(), channels_,
          FindPeaks<Real>{
              reinterpret_cast<const Real*>(audio_.at(held)), channels_,
              settings_.outputsPerChannel(), span,
              sums_.from<LevelSum<Real>>(measuredFrames_ / blockFrames_, span.blocks())});
    });
  }
  measuredFrames_ += span.frames;
}

void Leveller::gatherLevels(std::int64_t endBlock) {
  const std::int64_t blocks = endBlock - gatheredBlocks_;
  if (blocks == 0) return;
  visitReal(precision_, [&]<class Real>(Real) {
    forEachInRows<std::int64_t>(
        queue_, blocks, channels_,
        GatherLevels<Real>{sums_.from<LevelSum<Real>>(gatheredBlocks_, blocks), sums_.pieces(),
                           channels_, blockFrames_ * std::pow(10, settings_.squelch / 10),
                           reinterpret_cast<BlockLevels*>(levels_.extend(blocks))});
  });
  sums_.dropBefore(endBlock);
  gatheredBlocks_ = endBlock;
}

void Leveller::addSilence(std::int64_t blocks) {
  if (blocks > 0) queue_.clear(levels_.extend(blocks), blocks * channels_ * sizeof(BlockLevels));
}

void Leveller::decide(bool runEnds) {
  findPeaks();
  const std::int64_t end = measuredFrames_ + (runEnds ? latency() : 0);
  const std::int64_t blocks = end / blockFrames_ - reach_ - decidedBlocks_;
  gatherLevels((measuredFrames_ + (runEnds ? blockFrames_ - 1 : 0)) / blockFrames_);
  if (blocks <= 0) return;
  addSilence(reach_ + blocks + reach_ - levels_.frames());
  decideGains(blocks);
  if (settings_.squelches() && listener_) tellOfChanges();
  levels_.drop(blocks);
  // The first block gives the gain of one that lies before the run.
  if (decidedBlocks_ == 0) gains_.drop(1);
  decidedBlocks_ += blocks;
}

void Leveller::decideGains(std::int64_t blocks) {
  const auto* levels = reinterpret_cast<const BlockLevels*>(levels_.at(reach_));
  auto* gains = reinterpret_cast<double*>(gains_.extend(blocks));
  const auto run = [&]<class Scan>(const Scan& scan, const DeviceMemory& states) {
    using Summary = typename Scan::Summary;
    chunks_.reserve(2 * chunksIn(blocks) * channels_ * sizeof(Summary));
    runScan(queue_, scan, blocks, channels_, states.as<Summary>(), chunks_.as<Summary>());
  };
  if (settings_.squelches()) {
    changes_.reserve((blocks / kBlocksToOpen + 1) * 2 * channels_ * sizeof(GateChange));
    queue_.clear(changeCount_.data(), sizeof(ChangeCount));
    const double holdSeconds = settings_.isSideband() ? kSidebandHoldSeconds : 0;
    run(GateScan{.rule = {static_cast<int>(holdSeconds / blockSeconds_)},
                 .levels = levels,
                 .channels = channels_,
                 .reach = reach_,
                 .runEnd = (measuredFrames_ / blockFrames_ - decidedBlocks_) * channels_,
                 .gains = gains,
                 .changes = changes_.as<GateChange>(),
                 .changeCount = changeCount_.as<ChangeCount>()},
        gates_);
  }
  if (settings_.agc) {
    run(EnvelopeScan{.levels = levels,
                     .isGated = settings_.squelches(),
                     .targetPeak = kTargetPeak,
                     .leastPeak = kTargetPeak / kMostGain,
                     .release = std::pow(10, -kReleaseDbPerSecond * blockSeconds_ / 20),
                     .gains = gains},
        envelopes_);
  }
}

void Leveller::tellOfChanges() {
  ChangeCount count = 0;
  queue_.download(&count, changeCount_.data(), sizeof count);
  std::vector<GateChange> changes(count);
  queue_.download(changes.data(), changes_.data(), count * sizeof(GateChange));
  std::ranges::sort(changes, {}, &GateChange::index);
  for (const GateChange& change : changes) {
    const std::int64_t block =
        decidedBlocks_ + change.index / channels_ - (change.opens ? kBlocksToOpen - 1 : 0);
    const double level = 10 * std::log10(change.energy / blockFrames_);
    listener_({static_cast<int>(change.index % channels_), change.opens,
               std::max(level, kSquelchRange.lowest), std::min(block * blockFrames_, iqFrames_)});
  }
}

void Leveller::write(const Output& output) {
  if (output.frames == 0) return;
  BlockSpan span = sums_.spanOf(writtenFrames_, output.frames);
  const int parts = settings_.outputsPerChannel();
  // A card is slow to write parts of sectors, so a warp's samples should lie side by side.
  const int abreast = queue_.device().backend() == Backend::Cuda ? kWarp : 1;
  span.pieces = std::max(blockFrames_ / kFramesInAPiece, abreast / (channels_ * parts));
  visitReal(precision_, [&]<class Real>(Real) {
    forEachInRows<std::int64_t>(
        queue_, span.rows(), std::int64_t{channels_} * parts,
        ApplyGains<Real>{reinterpret_cast<const Real*>(audio_.at(0)),
                         reinterpret_cast<const double*>(gains_.at(0)), channels_, parts, span,
                         static_cast<Real*>(output.data)});
  });
  audio_.drop(output.frames);
  gains_.drop((span.skipped + output.frames) / blockFrames_);
  writtenFrames_ += output.frames;
}

void Leveller::reset() {
  for (FrameFifo* fifo : {&audio_, &levels_, &gains_}) fifo->clear();
  sums_.reset();
  addSilence(reach_);
  for (DeviceMemory* states : {&gates_, &envelopes_}) {
    queue_.clear(states->data(), states->capacity());
  }
  iqFrames_ = measuredFrames_ = writtenFrames_ = gatheredBlocks_ = decidedBlocks_ = 0;
}

void Leveller::resetChannel(int channel) {
  const auto clear = [&](const FrameFifo& fifo, std::size_t partBytes) {
    clearChannel(queue_, fifo.at(0), fifo.frames(), channels_, channel, partBytes);
  };
  clear(audio_, std::size_t{1} * realBytes(precision_) * settings_.outputsPerChannel());
  clear(levels_, sizeof(BlockLevels));
  clear(gains_, sizeof(double));
  sums_.resetChannel(channel);
  queue_.clear(gates_.as<GateRule::Summary>() + channel, sizeof(GateRule::Summary));
  queue_.clear(envelopes_.as<EnvelopeRule::Summary>() + channel, sizeof(EnvelopeRule::Summary));
}

}  // namespace cudadsp::demod
