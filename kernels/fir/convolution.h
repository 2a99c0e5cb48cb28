// The passes of a partitioned overlap-save convolution, for both backends. A resampler is taken as
// up x down filters, from each phase of the input to each phase of the output, which all run at
// the input rate over `down`. A block is `blockSize` samples of each phase.
#pragma once

#include <cstdint>

#include "kernels/fir/polyphase.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::fir {

// A transform would spread a non-finite sample over whole blocks, so it goes in as zero, and these
// marks spoil the very outputs that a direct sum would. Marks only rise, and 0 means none.
struct Marks {
  unsigned long long first;  // the block's end, less how far into the block the first one lies
  unsigned long long last;   // the frame after the last one
};

enum class ConvolutionPass : std::uint8_t { Gather, Multiply, Scatter };

struct Convolution {
  static constexpr const char* kAction = "convolve";
  ValueType type;
  int channels;
  int tapCount;
  int up;
  int down;
  int blockSize;
  int bins;
  int partitions;
  int slots;                   // of the two rings
  std::int64_t skipped;        // outputs that the delay takes off the front
  int offset;                  // the rest of the delay, at `up` times the input rate
  const void* responses;       // [output phase][partition][input phase][bin]
  void* spectra;               // a ring: [slot][channel][input phase][bin]
  Marks* marks;                // a ring: [slot][channel]
  unsigned long long* latest;  // [channel]: the highest Marks::last
  void* segments;              // [block][channel][phase][2 blockSize], going in and coming out
  void* products;              // [block][channel][output phase][bin]
  void* pastSums;              // [channel][output phase][bin]: what older blocks add to the last

  // This batch of blocks, whose slots do not wrap.
  std::int64_t firstBlock;
  int firstSlot;
  int blocks;
  bool pastSumsKnown;
  Signal signal;
  std::int64_t origin;  // the signal's first frame, counted from the start of the run
  std::int64_t firstOutput;
  std::int64_t outputs;
  void* output;

  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t span() const {
    return std::int64_t{blockSize} * down;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE int phases(ConvolutionPass pass) const {
    return pass == ConvolutionPass::Gather ? down : up;
  }
  [[nodiscard]] int rows(ConvolutionPass pass) const { return blocks * channels * phases(pass); }
};

// One worker's share of one row of a pass: its columns `first`, `first + step`, ...
template <class Value>
class ConvolutionRow {
 public:
  CUDADSP_HOST_DEVICE ConvolutionRow(const Convolution& c, ConvolutionPass pass, int row, int first,
                                     int step)
      : c_(c),
        row_(row),
        phase_(row % c.phases(pass)),
        channel_(row / c.phases(pass) % c.channels),
        inBatch_(row / c.phases(pass) / c.channels),
        block_(c.firstBlock + inBatch_),
        first_(first),
        step_(step) {}

  // Copies this block and the one before it. raise(mark, value) is an atomic maximum.
  template <class Raise>
  CUDADSP_HOST_DEVICE void gather(Raise raise) const {
    const auto* samples = c_.signal.as<Value>();
    const std::int64_t start = block_ * c_.span();
    for (int i = first_; i < 2 * c_.blockSize; i += step_) {
      const std::int64_t intoBlock = std::int64_t{i - c_.blockSize} * c_.down + phase_;
      const std::int64_t frame = start + intoBlock - c_.origin;
      Value value{};
      if (frame >= 0 && frame < c_.signal.frames) value = samples[frame * c_.channels + channel_];
      const bool finite = isFinite(value);
      if (!finite && intoBlock >= 0) {
        raise(marks(0).first, start + c_.span() - intoBlock);
        raise(marks(0).last, start + intoBlock + 1);
        raise(c_.latest[channel_], start + intoBlock + 1);
      }
      segment()[i] = finite ? value : Value{};
    }
  }

  template <int BinsAtOnce>
  CUDADSP_HOST_DEVICE void multiply() const {
    int bin = first_;
    for (; bin + (BinsAtOnce - 1) * step_ < c_.bins; bin += BinsAtOnce * step_) {
      multiplyBins<BinsAtOnce>(bin);
    }
    for (; bin < c_.bins; bin += step_) multiplyBins<1>(bin);
  }

  CUDADSP_HOST_DEVICE void scatter() const {
    const auto latest = static_cast<std::int64_t>(c_.latest[channel_]);
    const bool marked = latest > 0 && latest > (block_ - c_.partitions) * c_.span();
    const std::int64_t earlierMark = marked ? lastEarlierMark() : 0;
    for (int i = first_; i < c_.blockSize; i += step_) {
      const std::int64_t inBlock = std::int64_t{i} * c_.up + phase_;
      const std::int64_t frame =
          block_ * c_.blockSize * c_.up + inBlock - c_.skipped - c_.firstOutput;
      if (frame < 0 || frame >= c_.outputs) continue;
      Value value = segment()[c_.blockSize + i];
      if (marked && isSpoiled(inBlock, earlierMark))
        value = static_cast<RealOf<Value>>(NAN) * value;
      static_cast<Value*>(c_.output)[frame * c_.channels + channel_] = value;
    }
  }

 private:
  using Bin = Complex<RealOf<Value>>;

  [[nodiscard]] CUDADSP_HOST_DEVICE Value* segment() const {
    return static_cast<Value*>(c_.segments) + row_ * 2 * c_.blockSize;
  }

  // Where the rings hold this channel's block of `age` blocks ago.
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t ringIndex(int age) const {
    const int slot = c_.firstSlot + inBatch_ - age;
    return std::int64_t{slot < 0 ? slot + c_.slots : slot} * c_.channels + channel_;
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE Marks& marks(int age) const { return c_.marks[ringIndex(age)]; }

  template <int Count>
  CUDADSP_HOST_DEVICE void multiplyBins(int bin) const {
    Bin* pastSums =
        static_cast<Bin*>(c_.pastSums) + (std::int64_t{channel_} * c_.up + phase_) * c_.bins;
    Bin* products = static_cast<Bin*>(c_.products) + row_ * c_.bins;
    Bin sums[Count] = {};
    if (c_.pastSumsKnown) {
      for (int i = 0; i < Count; ++i) sums[i] = pastSums[bin + i * step_];
    } else {
      const int reach = block_ < c_.partitions ? static_cast<int>(block_) : c_.partitions - 1;
      for (int age = reach; age > 0; --age) addProducts(age, bin, sums);
      if (inBatch_ == c_.blocks - 1) {
        for (int i = 0; i < Count; ++i) pastSums[bin + i * step_] = sums[i];
      }
    }
    addProducts(0, bin, sums);
    for (int i = 0; i < Count; ++i) products[bin + i * step_] = sums[i];
  }

  template <int Count>
  CUDADSP_HOST_DEVICE void addProducts(int age, int bin, Bin (&sums)[Count]) const {
    const std::int64_t size = std::int64_t{c_.down} * c_.bins;
    const Bin* spectra = static_cast<const Bin*>(c_.spectra) + ringIndex(age) * size;
    const Bin* responses =
        static_cast<const Bin*>(c_.responses) + (phase_ * c_.partitions + age) * size;
    Bin partial[Count] = {};
    for (std::int64_t at = bin; at < size; at += c_.bins) {
      for (int i = 0; i < Count; ++i) {
        partial[i] = partial[i] + spectra[at + i * step_] * responses[at + i * step_];
      }
    }
    for (int i = 0; i < Count; ++i) sums[i] = sums[i] + partial[i];
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t lastEarlierMark() const {
    unsigned long long last = 0;
    for (int age = 1; age <= c_.partitions; ++age) {
      if (marks(age).last > last) last = marks(age).last;
    }
    return static_cast<std::int64_t>(last);
  }

  // The taps are at least a block long, so they reach back to all of the output's own block.
  [[nodiscard]] CUDADSP_HOST_DEVICE bool isSpoiled(std::int64_t inBlock,
                                                   std::int64_t earlierMark) const {
    const std::int64_t start = block_ * c_.span();
    const std::int64_t position = inBlock * c_.down + c_.offset;
    const std::int64_t newest = position / c_.up;
    const int reach = tapsInPhase(c_.tapCount, c_.up, static_cast<int>(position % c_.up));
    const std::int64_t firstInBlock = start + c_.span() - static_cast<std::int64_t>(marks(0).first);
    return firstInBlock <= newest || (earlierMark > 0 && earlierMark > start + newest + 1 - reach);
  }

  const Convolution& c_;
  std::int64_t row_;
  int phase_;
  int channel_;
  int inBatch_;
  std::int64_t block_;
  int first_;
  int step_;
};

template <class Value, int BinsAtOnce, class Raise>
CUDADSP_HOST_DEVICE void convolveRow(const Convolution& convolution, ConvolutionPass pass, int row,
                                     int first, int step, Raise raise) {
  const ConvolutionRow<Value> share(convolution, pass, row, first, step);
  if (pass == ConvolutionPass::Gather) share.gather(raise);
  if (pass == ConvolutionPass::Multiply) share.template multiply<BinsAtOnce>();
  if (pass == ConvolutionPass::Scatter) share.scatter();
}

std::uint64_t runOnCpu(const Convolution& convolution, ConvolutionPass pass);
#if CUDADSP_WITH_CUDA
cudaError_t launchPass(const Stream& stream, const Convolution& convolution, ConvolutionPass pass);
#endif

}  // namespace cudadsp::kernels::fir
