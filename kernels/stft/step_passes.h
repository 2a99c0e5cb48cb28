// The steps of steps.h where the transform is not fused, for both backends. They work on rows that
// were gathered without a window.
#pragma once

#include <cstdint>

#include "kernels/stft/steps.h"

namespace cudadsp::kernels::stft {

// Sums are taken of the distances from one of the row's own samples, so an offset costs no digits.
struct RowSums {
  double sums[2];  // of I and Q; once they are complete, their means
  double squares;  // once complete, about the mean if it is removed, and else about zero
};

template <class Real>
struct GatheredRows {
  framing::Slices slices;
  std::int64_t firstRow;  // of the slices' rows, the one that `samples` begins with
  // Rows between these hold no padding.
  std::int64_t firstInnerRow;
  std::int64_t endInnerRow;
  Real* samples;
  Steps<Real> steps;
  RowSums* sums;  // [row][share]
  unsigned shares;

  [[nodiscard]] CUDADSP_HOST_DEVICE bool holdsPadding(unsigned row) const {
    return firstRow + row < firstInnerRow || firstRow + row >= endInnerRow;
  }

  // After any pre-emphasis of the signal.
  [[nodiscard]] CUDADSP_HOST_DEVICE Real at(unsigned row, int offset, int part) const {
    const framing::SignalView& signal = slices.signal;
    const Real* sample =
        samples + (std::int64_t{row} * slices.size + offset) * signal.parts() + part;
    if (steps.emphasis != Emphasis::OfSignal) return *sample;
    if (offset > 0 && !holdsPadding(row)) return steps.emphasized(*sample, sample[-1]);
    const std::int64_t own = firstRow + row;
    const std::int64_t before = locateBefore(signal, slices.startOf(own / signal.channels) + offset,
                                             static_cast<int>(own % signal.channels));
    return steps.emphasized(*sample, signal.load<Real>(before));
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE Real pivot(unsigned row, int part) const {
    return steps.detrend ? at(row, steps.spanFirst, part) : 0;
  }
};

template <class Real>
struct SumShares : GatheredRows<Real> {
  static constexpr const char* kAction = "sum the samples of frames";

  CUDADSP_HOST_DEVICE void operator()(unsigned item, unsigned row, unsigned share,
                                      Tally& /*counts*/) const {
    const FrameSteps& span = this->steps;
    RowSums result{};
    for (int part = 0; part < this->slices.signal.parts(); ++part) {
      const double pivot = this->pivot(row, part);
      double sum = 0;
      for (unsigned i = share; i < static_cast<unsigned>(span.spanSize); i += this->shares) {
        const double distance = this->at(row, span.spanFirst + static_cast<int>(i), part) - pivot;
        sum += distance;
        result.squares += distance * distance;
      }
      (part == 0 ? result.sums[0] : result.sums[1]) = sum;
    }
    this->sums[item] = result;
  }
};

// Leaves each row's result in its first share.
struct CompleteSums {
  static constexpr const char* kAction = "take the means of frames";
  RowSums* sums;
  unsigned shares;
  FrameSteps steps;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t row, Tally& /*counts*/) const {
    RowSums* own = sums + row * shares;
    RowSums all{};
    for (unsigned i = 0; i < shares; ++i) {
      all = {{all.sums[0] + own[i].sums[0], all.sums[1] + own[i].sums[1]},
             all.squares + own[i].squares};
    }
    const double mean = all.sums[0] / steps.spanSize;
    *own = {{mean, all.sums[1] / steps.spanSize},
            steps.detrend ? all.squares - mean * all.sums[0] : all.squares};
  }
};

// Writes rows as long as the transform, with zeros after each slice.
template <class Real>
struct WindowRows : GatheredRows<Real> {
  static constexpr const char* kAction = "window frames";
  const Real* window;
  Real* target;

  CUDADSP_HOST_DEVICE void operator()(unsigned item, unsigned row, unsigned column,
                                      Tally& /*counts*/) const {
    const int offset = static_cast<int>(column);
    const int parts = this->slices.signal.parts();
    for (int part = 0; part < parts; ++part) {
      target[std::int64_t{item} * parts + part] =
          offset < this->slices.size ? window[offset] * prepared(row, offset, part) : 0;
    }
  }

 private:
  [[nodiscard]] CUDADSP_HOST_DEVICE Real prepared(unsigned row, int offset, int part) const {
    const Real pivot = this->pivot(row, part);
    const double mean = this->steps.detrend ? this->sums[row * this->shares].sums[part] : 0;
    const auto detrended = [&](int i) {
      return static_cast<Real>((double{this->at(row, i, part)} - pivot) - mean);
    };
    if (this->steps.emphasis != Emphasis::OfSlice) return detrended(offset);
    return this->steps.emphasized(detrended(offset), detrended(offset > 0 ? offset - 1 : 0));
  }
};

// Does the work of the three passes above in the processor's vectors, and spoils the samples.
template <class Real>
void windowRowsOnCpu(const WindowRows<Real>& pass, unsigned rows, int transformSize);

template <class Real>
struct TakeCepstra {
  static constexpr const char* kAction = "take cepstra";
  const Real* levels;  // [row][band]
  int bands;
  const Real* basis;
  int coefficients;
  Steps<Real> steps;
  Readout<Real> readout;
  const RowSums* sums;
  unsigned shares;
  Real* output;

  CUDADSP_HOST_DEVICE void operator()(unsigned item, unsigned row, unsigned column,
                                      Tally& /*counts*/) const {
    output[item] = steps.energy && column == 0
                       ? steps.levelOfEnergy(readout, static_cast<Real>(sums[row * shares].squares))
                       : cepstralCoefficient<double>(levels + std::int64_t{row} * bands, bands,
                                                     basis, coefficients, static_cast<int>(column));
  }
};

}  // namespace cudadsp::kernels::stft
