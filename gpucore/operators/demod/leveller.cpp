#include "gpucore/operators/demod/leveller.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"

namespace cudadsp::demod {
namespace {

using namespace kernels::demod;

using ChangeCount = unsigned long long;

constexpr double kBlockSeconds = 0.005;
constexpr std::int64_t kShortestBlock = 32;  // fewer samples would misjudge the noise
constexpr std::int64_t kFramesInAPiece = 16;
// A sideband has no carrier, and so falls silent between words.
constexpr double kSidebandHoldSeconds = 0.5;
constexpr double kTargetPeak = 0.5;
constexpr double kMostGain = 1e5;
constexpr double kReleaseDbPerSecond = 20;

}  // namespace

Leveller::Leveller(const DetectorSetup& setup, ActivityListener listener)
    : queue_(setup.queue),
      settings_(setup.settings),
      listener_(std::move(listener)),
      channels_(setup.input.channels),
      precision_(precisionFor(setup.output.type)),
      blockFrames_(
          std::max<std::int64_t>(std::llround(kBlockSeconds * setup.input.rate), kShortestBlock)),
      blockSeconds_(static_cast<double>(blockFrames_) / setup.input.rate),
      audio_(queue_, setup.output.frameBytes()),
      levels_(queue_, channels_ * sizeof(BlockLevels)),
      gains_(queue_, std::size_t{1} * channels_ * realBytes(precision_)),
      states_(queue_, channels_ * sizeof(GateState)),
      changes_(queue_),
      changeCount_(queue_, sizeof(ChangeCount)) {
  reset();
}

// Long enough that a lost packet does not end a transmission.
std::int64_t Leveller::memoryFrames() const {
  return std::llround(kSidebandHoldSeconds / blockSeconds_) * blockFrames_;
}

std::int64_t Leveller::readyFrames(std::int64_t audioFrames) const {
  return std::max<std::int64_t>(audioFrames / blockFrames_ - 2, 0) * blockFrames_;
}

BlockSpan Leveller::spanOf(std::int64_t first, std::int64_t frames) const {
  return {blockFrames_, first % blockFrames_, frames};
}

// Blocks that no samples have reached yet start from zero.
BlockLevels* Leveller::levelsFrom(std::int64_t frame, std::int64_t blocks) {
  const std::int64_t first = frame / blockFrames_ - decidedBlocks_;
  if (const std::int64_t lacking = first + blocks - levels_.frames(); lacking > 0) {
    queue_.clear(levels_.extend(lacking), lacking * channels_ * sizeof(BlockLevels));
  }
  return reinterpret_cast<BlockLevels*>(levels_.at(first));
}

void Leveller::measure(const Input& iq) {
  const BlockSpan span = spanOf(iqFrames_, iq.frames);
  if (settings_.squelches()) {
    forEachInRows<std::int64_t>(
        queue_, span.blocks(), channels_,
        AddEnergy{iq.data, iq.type, channels_, span, levelsFrom(iqFrames_, span.blocks())});
  }
  iqFrames_ += iq.frames;
}

Output Leveller::roomForAudio(std::int64_t frames) { return {audio_.extend(frames), frames}; }

void Leveller::findPeaks() {
  const std::int64_t held = measuredFrames_ - writtenFrames_;
  const BlockSpan span = spanOf(measuredFrames_, audio_.frames() - held);
  if (settings_.agc && span.frames > 0) {
    visitReal(precision_, [&]<class Real>(Real) {
      forEachInRows<std::int64_t>(queue_, span.blocks(), channels_,
                                  FindPeaks<Real>{reinterpret_cast<const Real*>(audio_.at(held)),
                                                  channels_, settings_.outputsPerChannel(), span,
                                                  levelsFrom(measuredFrames_, span.blocks())});
    });
  }
  measuredFrames_ += span.frames;
}

void Leveller::decide(bool runEnds) {
  findPeaks();
  const std::int64_t end = measuredFrames_ + (runEnds ? latency() : 0);
  const std::int64_t blocks = end / blockFrames_ - decidedBlocks_;
  if (blocks <= 0) return;
  decideGains(blocks, settings_.isSideband() && !runEnds ? kSidebandHoldSeconds : 0);
  if (settings_.squelches() && listener_) tellOfChanges();
  levels_.drop(blocks);
  // The first block gives the gain of one that lies before the run.
  if (decidedBlocks_ == 0) gains_.drop(1);
  decidedBlocks_ += blocks;
}

void Leveller::decideGains(std::int64_t blocks, double holdSeconds) {
  changes_.reserve((blocks / kBlocksToOpen + 1) * 2 * channels_ * sizeof(GateChange));
  queue_.clear(changeCount_.data(), sizeof(ChangeCount));
  visitReal(precision_, [&]<class Real>(Real) {
    forEach(queue_, channels_,
            DecideGains<Real>{.levels = levelsFrom(decidedBlocks_ * blockFrames_, blocks),
                              .blocks = blocks,
                              .channels = channels_,
                              .holdBlocks = static_cast<int>(holdSeconds / blockSeconds_),
                              .squelches = settings_.squelches(),
                              .openingEnergy = static_cast<double>(blockFrames_) *
                                               std::pow(10, settings_.squelch / 10),
                              .targetPeak = settings_.agc ? kTargetPeak : 0,
                              .leastPeak = kTargetPeak / kMostGain,
                              .release = std::pow(10, -kReleaseDbPerSecond * blockSeconds_ / 20),
                              .states = states_.as<GateState>(),
                              .gains = reinterpret_cast<Real*>(gains_.extend(blocks)),
                              .changes = changes_.as<GateChange>(),
                              .changeCount = changeCount_.as<ChangeCount>()});
  });
}

void Leveller::tellOfChanges() {
  ChangeCount count = 0;
  queue_.download(&count, changeCount_.data(), sizeof count);
  std::vector<GateChange> changes(count);
  queue_.download(changes.data(), changes_.data(), count * sizeof(GateChange));
  std::ranges::sort(changes, {}, [](const auto& one) { return std::pair(one.block, one.channel); });
  for (const GateChange& change : changes) {
    const std::int64_t block =
        decidedBlocks_ + change.block - (change.opens ? kBlocksToOpen - 1 : 0);
    const double level = 10 * std::log10(change.energy / static_cast<double>(blockFrames_));
    listener_({change.channel, change.opens, std::max(level, kSquelchRange.lowest),
               std::min(block * blockFrames_, iqFrames_)});
  }
}

void Leveller::write(const Output& output) {
  if (output.frames == 0) return;
  const BlockSpan span = spanOf(writtenFrames_, output.frames);
  const int parts = settings_.outputsPerChannel();
  const auto pieces = static_cast<int>(blockFrames_ / kFramesInAPiece);
  visitReal(precision_, [&]<class Real>(Real) {
    forEachInRows<std::int64_t>(
        queue_, span.blocks() * pieces, std::int64_t{channels_} * parts,
        ApplyGains<Real>{reinterpret_cast<const Real*>(audio_.at(0)),
                         reinterpret_cast<const Real*>(gains_.at(0)), channels_, parts, span,
                         pieces, static_cast<Real*>(output.data)});
  });
  audio_.drop(output.frames);
  gains_.drop((span.skipped + output.frames) / blockFrames_);
  writtenFrames_ += output.frames;
}

void Leveller::reset() {
  for (FrameFifo* fifo : {&audio_, &levels_, &gains_}) fifo->clear();
  queue_.clear(states_.data(), channels_ * sizeof(GateState));
  iqFrames_ = measuredFrames_ = writtenFrames_ = decidedBlocks_ = 0;
}

void Leveller::resetChannel(int channel) {
  const auto clear = [&](const FrameFifo& fifo, std::size_t partBytes) {
    clearChannel(queue_, fifo.at(0), fifo.frames(), channels_, channel, partBytes);
  };
  const std::size_t real = realBytes(precision_);
  clear(audio_, real * settings_.outputsPerChannel());
  clear(levels_, sizeof(BlockLevels));
  clear(gains_, real);
  queue_.clear(states_.as<GateState>() + channel, sizeof(GateState));
}

}  // namespace cudadsp::demod
