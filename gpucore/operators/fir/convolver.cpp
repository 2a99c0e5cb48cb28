#include "gpucore/operators/fir/convolver.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"

namespace cudadsp::fir {
namespace {

// Up to this many taps from one input phase to one output phase, direct sums are no slower.
constexpr int kMostDirectTaps = 256;

std::int64_t periodOf(const Filter& filter) { return std::int64_t{filter.up} * filter.down; }

bool onCpu(const Queue& queue) { return queue.device().backend() == Backend::Cpu; }

// Long blocks cost small buffers more time, though little on a GPU. Many partitions cost large
// buffers more.
int blockSizeFor(const Queue& queue, const Filter& filter) {
  constexpr unsigned kMostGpuPartitions = 4;
  const auto taps = static_cast<unsigned>(filter.tapCount() / periodOf(filter));
  auto size = static_cast<unsigned>(16 * std::sqrt(taps));
  if (!onCpu(queue)) size = std::max({size, taps / kMostGpuPartitions, 4096U});
  return static_cast<int>(std::bit_floor(std::min(taps, size)));
}

// A power of two, which is the count of rows that transforms in one piece.
int batchBlocksFor(const Queue& queue, const Convolution& shape) {
  const std::int64_t batchValues = onCpu(queue) ? 1 << 15 : 1 << 22;
  const std::int64_t values =
      std::int64_t{2} * shape.blockSize * shape.channels * std::max(shape.up, shape.down);
  return static_cast<int>(std::bit_floor(std::max<std::uint64_t>(batchValues / values, 1)));
}

Convolution shapeFor(const Queue& queue, const Filter& filter) {
  Convolution shape{filter.type, filter.channels, filter.tapCount(), filter.up, filter.down};
  shape.blockSize = blockSizeFor(queue, filter);
  shape.bins = filter.type.complex ? 2 * shape.blockSize : shape.blockSize + 1;
  const std::int64_t lastTap =
      (filter.tapCount() - 1 + periodOf(filter) - filter.up) / periodOf(filter);
  shape.partitions = static_cast<int>(lastTap / shape.blockSize) + 1;
  const int batch = batchBlocksFor(queue, shape);
  shape.slots = ((shape.partitions + batch - 1) / batch + 1) * batch;
  shape.skipped = filter.delay / filter.down;
  shape.offset = filter.delay % filter.down;
  return shape;
}

std::unique_ptr<RowFft> makeFft(Queue& queue, const Convolution& shape, FftKind complexKind,
                                FftKind realKind) {
  return makeRowFft(queue, {shape.type.complex ? complexKind : realKind, shape.type.precision,
                            2 * shape.blockSize});
}

std::size_t spectrumBytes(const Convolution& shape, std::int64_t rows) {
  return static_cast<std::size_t>(rows * shape.bins * 2 * realBytes(shape.type.precision));
}

}  // namespace

bool Convolver::suits(const Filter& filter) {
  return filter.tapCount() > kMostDirectTaps * periodOf(filter);
}

Convolver::Convolver(Queue& queue, const Filter& filter)
    : queue_(queue),
      state_(shapeFor(queue, filter)),
      batchBlocks_(batchBlocksFor(queue, state_)),
      forward_(makeFft(queue, state_, FftKind::Forward, FftKind::RealForward)),
      backward_(makeFft(queue, state_, FftKind::Backward, FftKind::RealBackward)),
      responses_(queue, spectrumBytes(state_, periodOf(filter) * state_.partitions)),
      spectra_(queue),
      marks_(queue),
      latest_(queue),
      segments_(queue),
      products_(queue),
      pastSums_(queue) {
  const auto allocate = [](DeviceMemory& memory, std::size_t bytes) {
    memory.reserve(bytes);
    return static_cast<void*>(memory.data());
  };
  Convolution& c = state_;
  const std::int64_t channels = c.channels;
  const std::int64_t batchRows = batchBlocks_ * channels;
  c.responses = responses_.data();
  c.spectra = allocate(spectra_, spectrumBytes(c, c.slots * channels * c.down));
  c.marks = static_cast<Marks*>(allocate(marks_, c.slots * channels * sizeof(Marks)));
  c.latest = static_cast<unsigned long long*>(allocate(latest_, channels * sizeof *c.latest));
  c.segments = allocate(segments_, spectrumBytes(c, batchRows * std::max(c.up, c.down)));
  c.products = allocate(products_, spectrumBytes(c, batchRows * c.up));
  c.pastSums = allocate(pastSums_, spectrumBytes(c, channels * c.up));
  transformTaps(filter);
  reset();
}

void Convolver::transformTaps(const Filter& filter) {
  const Convolution& c = state_;
  const std::int64_t rows = periodOf(filter) * c.partitions;
  const std::int64_t numbers = c.type.numbers();
  const std::int64_t rowNumbers = numbers * 2 * c.blockSize;
  std::vector<double> table(rows * rowNumbers);
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t inputPhase = row % c.down;
    const std::int64_t partition = row / c.down % c.partitions;
    const std::int64_t outputPhase = row / c.down / c.partitions;
    for (int i = 0; i < c.blockSize; ++i) {
      const std::int64_t tap = (partition * c.blockSize + i) * periodOf(filter) +
                               outputPhase * c.down + c.offset - inputPhase * c.up;
      if (tap < 0 || tap >= c.tapCount) continue;
      table[row * rowNumbers + i * numbers] = filter.taps[tap] / (2 * c.blockSize);
    }
  }
  forward_->run(uploadAs(queue_, table, c.type.precision).data(), responses_.data(), rows);
}

void Convolver::reset() {
  nextBlock_ = 0;
  pastSumsBlock_ = -1;
  queue_.clear(marks_.data(), marks_.capacity());
  queue_.clear(latest_.data(), latest_.capacity());
}

void Convolver::resetChannel(int channel) {
  const Convolution& c = state_;
  clearChannel(queue_, spectra_.data(), c.slots, c.channels, channel, spectrumBytes(c, c.down));
  clearChannel(queue_, marks_.data(), c.slots, c.channels, channel, sizeof(Marks));
  pastSumsBlock_ = -1;
}

void Convolver::run(const Step& step) {
  Convolution& c = state_;
  c.signal = step.signal;
  c.origin = step.origin;
  c.firstOutput = step.firstOutput;
  c.outputs = step.outputs;
  c.output = step.output;
  const auto blockOf = [&c](std::int64_t output) {
    return (output + c.skipped) / (std::int64_t{c.blockSize} * c.up);
  };
  // Full blocks are transformed now, while their input is at hand. An open one waits for an output.
  const std::int64_t openBlock = (step.origin + step.signal.frames) / c.span();
  const std::int64_t lastOutputBlock =
      step.outputs > 0 ? blockOf(step.firstOutput + step.outputs - 1) : -1;
  const std::int64_t end = std::max(openBlock, lastOutputBlock + 1);
  for (c.firstBlock = nextBlock_; c.firstBlock < end; c.firstBlock += c.blocks) {
    c.firstSlot = static_cast<int>(c.firstBlock % c.slots);
    const int room = batchBlocks_ - c.firstSlot % batchBlocks_;
    c.blocks = static_cast<int>(std::min<std::int64_t>(end - c.firstBlock, room));
    runBatch(step.outputs > 0 && c.firstBlock + c.blocks > blockOf(step.firstOutput));
  }
  nextBlock_ = std::max(openBlock, lastOutputBlock);
}

void Convolver::runBatch(bool makesOutput) {
  using enum ConvolutionPass;
  Convolution& c = state_;
  const std::int64_t rowsBefore = std::int64_t{c.firstSlot} * c.channels * c.down;
  runPass(queue_, c, Gather);
  forward_->run(c.segments, spectra_.data() + spectrumBytes(c, rowsBefore), c.rows(Gather));
  if (!makesOutput) return;
  c.pastSumsKnown = c.blocks == 1 && c.firstBlock == pastSumsBlock_;
  pastSumsBlock_ = c.firstBlock + c.blocks - 1;
  runPass(queue_, c, Multiply);
  backward_->run(c.products, c.segments, c.rows(Multiply));
  runPass(queue_, c, Scatter);
}

}  // namespace cudadsp::fir
