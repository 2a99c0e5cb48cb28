#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/fir/cpu_loops.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fir/sums_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::fir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr int kMostLanes = 16;
template <class Real>
using Tag = hn::CappedTag<Real, kMostLanes>;

constexpr int kColumns = BandItems::kColumns;
constexpr int kMostSlots = 2 * kMostLanes;

template <class Real>
Real dot(const Real* a, const Real* b, std::int64_t count) {
  const Tag<Real> tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  double total = 0;
  for (std::int64_t i = 0; i < count;) {
    const std::int64_t end = std::min(count, i + 2 * lanes * kLongestFloatSum);
    auto even = hn::Zero(tag);
    auto odd = hn::Zero(tag);
    for (; i + 2 * lanes <= end; i += 2 * lanes) {
      even = hn::MulAdd(hn::LoadU(tag, a + i), hn::LoadU(tag, b + i), even);
      odd = hn::MulAdd(hn::LoadU(tag, a + i + lanes), hn::LoadU(tag, b + i + lanes), odd);
    }
    for (; i < end; i += lanes) {
      const auto products = hn::Mul(hn::LoadU(tag, a + i), hn::LoadU(tag, b + i));
      odd = hn::Add(odd, hn::IfThenElseZero(hn::FirstN(tag, end - i), products));
    }
    total += hn::GetLane(hn::SumOfLanes(tag, hn::Add(even, odd)));
  }
  return static_cast<Real>(total);
}

// Outputs `first` to `end` of one channel.
template <class Real>
void sumOutputs(const DirectSum& sum, const Lines& lines, int channel, std::int64_t first,
                std::int64_t end) {
  const int lanes = sum.type.numbers();
  const std::int64_t longest = sum.longestPhase();
  const std::int64_t partTaps = longest * sum.up;
  const int longPhases = (sum.tapCount - 1) % sum.up + 1;
  const Real* set = static_cast<const Real*>(sum.taps) +
                    channel % sum.tapSets * partTaps * (sum.complexTaps ? 2 : 1);
  std::int64_t newest = (sum.position + first * sum.down) / sum.up;
  std::int64_t phase = (sum.position + first * sum.down) % sum.up;
  for (std::int64_t m = first; m < end; ++m) {
    const std::int64_t count = phase < longPhases ? longest : longest - 1;
    const Real* taps = set + (phase + 1) * longest - count;
    const Real* re = lines.at<Real>(channel * lanes, newest + 1 - count);
    Real* output =
        reinterpret_cast<Real*>(sum.output.data) + m * sum.output.frameStride + channel * lanes;
    output[0] = dot(taps, re, count);
    if (sum.type.complex) output[1] = dot(taps, re + lines.pitch, count);
    if (sum.complexTaps) {
      output[0] -= dot(taps + partTaps, re + lines.pitch, count);
      output[1] += dot(taps + partTaps, re, count);
    }
    phase += sum.down % sum.up;
    newest += sum.down / sum.up + (phase >= sum.up ? 1 : 0);
    if (phase >= sum.up) phase -= sum.up;
  }
}

template <class Real>
using Products = std::array<std::array<Real, kMostSlots>, kColumns>;

// Adds rows `first` to `end`. The twelve sums and their factors just fit sixteen registers.
template <class Real>
HWY_INLINE void addRows(const Real* matrix, const std::array<const Real*, kColumns>& samples,
                        std::int64_t first, std::int64_t end, Products<Real>& products) {
  const Tag<Real> tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  // Scalable vectors cannot lie in arrays.
  auto low0 = hn::Zero(tag), low1 = low0, low2 = low0, low3 = low0, low4 = low0, low5 = low0;
  auto high0 = low0, high1 = low0, high2 = low0, high3 = low0, high4 = low0, high5 = low0;
  const auto forEachColumn = [&](auto visit) HWY_ATTR {
    visit(0, low0, high0);
    visit(1, low1, high1);
    visit(2, low2, high2);
    visit(3, low3, high3);
    visit(4, low4, high4);
    visit(5, low5, high5);
  };
  for (std::int64_t row = first; row < end; ++row) {
    const auto lowTaps = hn::LoadU(tag, matrix + 2 * row * lanes);
    const auto highTaps = hn::LoadU(tag, matrix + (2 * row + 1) * lanes);
    forEachColumn([&](int column, auto& low, auto& high) HWY_ATTR {
      const auto sample = hn::Set(tag, samples[column][row]);
      low = hn::MulAdd(sample, lowTaps, low);
      high = hn::MulAdd(sample, highTaps, high);
    });
  }
  forEachColumn([&](int column, auto& low, auto& high) HWY_ATTR {
    Real* own = products[column].data();
    if (first > 0) {
      low = hn::Add(low, hn::LoadU(tag, own));
      high = hn::Add(high, hn::LoadU(tag, own + lanes));
    }
    hn::StoreU(low, tag, own);
    hn::StoreU(high, tag, own + lanes);
  });
}

template <class Real>
HWY_INLINE bool isAllFinite(const Real* slots) {
  const Tag<Real> tag;
  const auto both = hn::Add(hn::LoadU(tag, slots), hn::LoadU(tag, slots + hn::Lanes(tag)));
  return hn::AllTrue(tag, hn::IsFinite(both));
}

// Where one lane's group of outputs begins.
struct Column {
  int lane;
  std::int64_t output;
};

// Stores the first `count` outputs of each group. The matrix's zeros carry a non-finite sample too
// far, so a group that has met one is summed again.
template <class Real>
HWY_INLINE void storeColumns(const DirectSum& sum, const Lines& lines, const Column* columns,
                             int used, int count, const Products<Real>& products) {
  const int lanes = sum.type.numbers();
  const std::int64_t stride = sum.output.frameStride;
  for (int c = 0; c < used; c += lanes) {
    const auto [lane, first] = columns[c];
    const std::int64_t begin = std::max<std::int64_t>(-first, 0);
    const std::int64_t end = std::min<std::int64_t>(sum.outputs - first, count);
    const Real* re = products[c].data();
    const Real* im = products[c + lanes - 1].data();
    Real* target = reinterpret_cast<Real*>(sum.output.data) + (first + begin) * stride + lane;
    if (!isAllFinite(re) || !isAllFinite(im)) {
      sumOutputs<Real>(sum, lines, lane / lanes, first + begin, first + end);
    } else if (sum.complexTaps) {
      for (std::int64_t i = begin; i < end; ++i, target += stride) {
        target[0] = re[2 * i] - im[2 * i + 1];
        target[1] = re[2 * i + 1] + im[2 * i];
      }
    } else if (sum.type.complex) {
      for (std::int64_t i = begin; i < end; ++i, target += stride) {
        target[0] = re[i];
        target[1] = im[i];
      }
    } else {
      for (std::int64_t i = begin; i < end; ++i, target += stride) *target = re[i];
    }
  }
}

// Items `first` to `end` of one matrix.
template <class Real>
void sumMatrix(const DirectSum& sum, const Lines& lines, const BandItems& items, std::int64_t index,
               std::int64_t first, std::int64_t end) {
  const Band& band = items.band;
  const Real* matrix = static_cast<const Real*>(items.matrices) + index * band.rows * band.slots;
  const auto group = static_cast<int>(index % band.groups);
  const auto firstLane = static_cast<int>(index / band.groups * items.lapLanes);
  const int count = std::min(band.groupOutputs, band.lapOutputs - group * band.groupOutputs);
  const int firstOutput = group * band.groupOutputs - items.laps.skipped;
  const std::int64_t firstFrame = items.laps.firstFrame + band.firstRow(sum, group);
  // Only the laps in which this group has outputs of the sum.
  const std::int64_t lapEnd = divideUp(sum.outputs - firstOutput, band.lapOutputs);
  const std::int64_t endColumn = std::min(end * kColumns, lapEnd * items.lapLanes);
  std::int64_t column =
      std::max<std::int64_t>(first * kColumns, firstOutput + count > 0 ? 0 : items.lapLanes);
  std::int64_t lap = column / items.lapLanes;
  auto lane = static_cast<int>(column % items.lapLanes);
  while (column < endColumn) {
    std::array<Column, kColumns> columns;
    std::array<const Real*, kColumns> samples;
    int used = 0;
    for (; used < kColumns && column < endColumn; ++used, ++column) {
      columns[used] = {firstLane + lane, firstOutput + lap * band.lapOutputs};
      samples[used] = lines.at<Real>(firstLane + lane, firstFrame + lap * band.lapInputs);
      if (++lane == items.lapLanes) {
        lane = 0;
        ++lap;
      }
    }
    for (int idle = used; idle < kColumns; ++idle) samples[idle] = samples[0];
    Products<Real> products;
    for (int row = 0; row == 0 || row < band.rows; row += kLongestFloatSum) {
      addRows(matrix, samples, row, std::min(row + kLongestFloatSum, band.rows), products);
    }
    storeColumns(sum, lines, columns.data(), used, count, products);
  }
}

// Calls visit(row, first, end) for the part of each row of `length` items that the range holds.
template <class Visit>
void forEachRow(std::int64_t first, std::int64_t end, std::int64_t length, Visit visit) {
  for (std::int64_t row = first / length; row * length < end; ++row) {
    visit(row, std::max<std::int64_t>(first - row * length, 0),
          std::min(end - row * length, length));
  }
}

void sumSingly(const DirectSum& sum, const Lines& lines, std::int64_t first, std::int64_t end) {
  const auto loop =
      sum.type.precision == Precision::Single ? sumOutputs<float> : sumOutputs<double>;
  forEachRow(first, end, sum.outputs,
             [&](auto channel, auto from, auto to) { loop(sum, lines, channel, from, to); });
}

void sumBand(const DirectSum& sum, const Lines& lines, const BandItems& items, std::int64_t first,
             std::int64_t end) {
  const auto loop = sum.type.precision == Precision::Single ? sumMatrix<float> : sumMatrix<double>;
  forEachRow(first, end, items.perMatrix(),
             [&](auto matrix, auto from, auto to) { loop(sum, lines, items, matrix, from, to); });
}

int bandSlots(Precision precision) {
  return 2 * static_cast<int>(precision == Precision::Single ? hn::Lanes(Tag<float>())
                                                             : hn::Lanes(Tag<double>()));
}

}  // namespace
}  // namespace cudadsp::kernels::fir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::fir {

HWY_EXPORT(sumSingly);
HWY_EXPORT(sumBand);
HWY_EXPORT(bandSlots);

void sumSinglyOnCpu(const DirectSum& sum, const Lines& lines, std::int64_t first,
                    std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(sumSingly)(sum, lines, first, end);
}

int bandSlotsOnCpu(Precision precision) { return HWY_DYNAMIC_DISPATCH(bandSlots)(precision); }

void sumBandOnCpu(const DirectSum& sum, const Lines& lines, const BandItems& items,
                  std::int64_t first, std::int64_t end) {
  HWY_DYNAMIC_DISPATCH(sumBand)(sum, lines, items, first, end);
}

}  // namespace cudadsp::kernels::fir
#endif
