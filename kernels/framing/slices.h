// Where a transform's input lies, for both backends. As in any stream, a frame is one instant of
// every channel. A slice is the `size` successive frames that make one spectrum, and a row is one
// channel of one slice.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/sample_view.h"

namespace cudadsp::kernels::framing {

// The part of a run that is at hand. Positions count frames from the run's start.
struct SignalView {
  SampleView fresh;        // dense frames, from freshStart to `end`
  const void* carriedEnd;  // points past the frames that earlier calls left, which are floats
  std::int64_t freshStart;
  std::int64_t end;
  int channels;
  bool reflect;      // outside 0 to `end` lies the mirrored signal, not zeros
  bool repeatsEnds;  // the mirror image begins with the frame at the end, not with its neighbour

  static constexpr std::int64_t kPadding = INT64_MIN;

  [[nodiscard]] Precision precision() const { return precisionFor(fresh.type); }
  [[nodiscard]] CUDADSP_HOST_DEVICE int parts() const { return fresh.lanesPerChannel(); }
  [[nodiscard]] CUDADSP_HOST_DEVICE int lanes() const {
    return static_cast<int>(fresh.frameStride);
  }
  template <class Stored>
  [[nodiscard]] CUDADSP_HOST_DEVICE const Stored* freshAs() const {
    return reinterpret_cast<const Stored*>(fresh.data);
  }

  // The position within the signal whose frame stands at `position`, or kPadding for zeros.
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t sourceOf(std::int64_t position) const {
    if (position >= 0 && position < end) return position;
    return reflect ? mirrored(position) : kPadding;
  }

  // Where one lane of a frame lies: an index into `fresh`, a negative index from `carriedEnd`,
  // or kPadding for a zero.
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t locate(std::int64_t position, int lane) const {
    if (position < 0 || position >= end) {
      if (!reflect) return kPadding;
      position = mirrored(position);
    }
    return (position - freshStart) * lanes() + lane;
  }

  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE Real load(std::int64_t index) const {
    if (index >= 0) return loadSample<Real>(fresh.data, index, fresh.type);
    return index == kPadding ? 0 : static_cast<const Real*>(carriedEnd)[index];
  }

 private:
  // As numpy.pad does, a signal shorter than its padding is mirrored again and again.
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t mirrored(std::int64_t position) const {
    const int repeated = repeatsEnds ? 1 : 0;
    const std::int64_t period = 2 * (end - 1 + repeated);
    if (position < 0) position = -position - repeated;
    if (position >= period) position = period == 0 ? 0 : position % period;
    return position < end ? position : period - repeated - position;
  }
};

struct Slices {
  SignalView signal;
  std::int64_t start;  // the position of the first slice's first frame; negative in the padding
  std::int64_t count;
  int size;
  int hop;
  // Whoever reads these slices adds to `tally`, unless it is null, the non-finite samples that
  // `counts` names. So each is counted once, and no pass is spent on it.
  Tally* tally;
  std::int64_t countedEnd;

  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t rows() const { return count * signal.channels; }
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t startOf(std::int64_t slice) const {
    return start + slice * hop;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE bool counts(std::int64_t sliceStart, int offset) const {
    const std::int64_t position = sliceStart + offset;
    return offset < hop && position >= signal.freshStart && position < countedEnd;
  }

  [[nodiscard]] std::int64_t rowsStartingBefore(std::int64_t position) const {
    return std::clamp<std::int64_t>((position - start + hop - 1) / hop, 0, count) * signal.channels;
  }

  [[nodiscard]] Slices subset(std::int64_t first, std::int64_t slices) const {
    Slices part = *this;
    part.start = startOf(first);
    part.count = slices;
    return part;
  }
};

// Copies samples that later slices need, as floats, and counts the fresh non-finite ones.
struct Carry {
  SignalView signal;
  std::int64_t start;  // a position; the copy goes on to the signal's end
  void* target;
  Tally* tally;  // or null

  // One channel of one frame.
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t items() const {
    return (signal.end - start) * signal.channels;
  }

  // Returns whether the item is to be counted.
  template <class Real>
  [[nodiscard]] CUDADSP_HOST_DEVICE bool copy(std::int64_t item) const {
    const std::int64_t first = (start - signal.freshStart) * signal.lanes();
    bool finite = true;
    for (std::int64_t i = item * signal.parts(); i < (item + 1) * signal.parts(); ++i) {
      const Real value = signal.load<Real>(first + i);
      static_cast<Real*>(target)[i] = value;
      finite = finite && (first + i < 0 || std::isfinite(value));
    }
    return !finite && tally != nullptr;
  }
};

template <class Real>
struct CarryAs : Carry {
  static constexpr const char* kAction = "carry samples over";

  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& counts) const {
    counts.nonFinite += copy<Real>(item) ? 1 : 0;
  }
};

// Writes one or more of the slices' rows, [slice][channel][size], as floats.
struct Gather {
  static constexpr const char* kAction = "gather frames";
  Slices slices;
  std::int64_t firstRow;
  std::int64_t rows;
  const void* window;  // `size` floats to multiply by, or null
  void* target;
};

}  // namespace cudadsp::kernels::framing
