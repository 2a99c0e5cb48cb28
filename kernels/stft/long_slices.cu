#include <algorithm>
#include <bit>

#include "kernels/fft/butterflies.cuh"
#include "kernels/stft/long_slices.h"
#include "kernels/stft/tile_input.cuh"

namespace cudadsp::kernels::stft {
namespace {

using fft::twiddlePowers;

// A block takes so many neighbouring columns or lines, and so moves whole sectors.
constexpr int kAbreast = 16;
constexpr int kMostRadix = 32;

// The table holds W(size)^(k 2^s) as [s][k], for k up to this.
CUDADSP_HOST_DEVICE int twiddleCount(const SliceMatrix& matrix) {
  return kMostRadix * (matrix.height > matrix.width ? matrix.height : matrix.width);
}

// Transforms of Points each, in two passes. Member t of a team starts with the points t + r kTeam.
template <int Points>
struct Side {
  static constexpr int kPoints = Points;
  static constexpr int kLoaded = Points < 512 ? 16 : kMostRadix;
  static constexpr int kTeam = Points / kLoaded;
  static constexpr int kThreads = kAbreast * kTeam;
  static constexpr int kResidentBlocks = 16384 / kLoaded / kThreads;  // four registers for a point
  // The gap spreads a team's members over the banks.
  static constexpr int kPitch = kLoaded * kAbreast + (kTeam < 16 ? 2 : 1);
  static constexpr int kSharedBytes = kTeam * kPitch * sizeof(float2);

  static CUDADSP_DEVICE float2& point(int team, int member, int index) {
    return dynamicShared<float2>()[member * kPitch + index * kAbreast + team];
  }

  template <int Radix>
  static CUDADSP_DEVICE void twiddledDft(const LongSlices& stft, int exponent, float2* v) {
    const float2* table = reinterpret_cast<const float2*>(stft.twiddles) + exponent;
    float2 powers[twiddlePowers(Radix)];
    unroll<twiddlePowers(Radix)>(
        [&]<int S> { powers[S] = __ldg(table + S * twiddleCount(stft.matrix)); });
    fft::dft<Radix, true>(v, powers);
  }

  // Takes the first pass's results, and leaves this thread with the bins of team threadIdx.x %
  // kAbreast that binOf names. Point n of that team counts as turned by W(size)^(n turn).
  static CUDADSP_DEVICE void secondPass(const LongSlices& stft, int team, int member, int turn,
                                        float2* v) {
    unroll<kLoaded>([&]<int K> { point(team, member, K) = v[K]; });
    __syncthreads();
    unroll<kLoaded / kTeam>([&]<int B> {
      const int j = binOf<B * kTeam>();
      unroll<kTeam>([&]<int T> { v[B * kTeam + T] = point(threadIdx.x % kAbreast, T, j); });
      twiddledDft<kTeam>(stft, turn + j * (stft.matrix.size() / Points), v + B * kTeam);
    });
  }

  template <int I>
  static CUDADSP_DEVICE int binOf() {
    return threadIdx.x / kAbreast + I / kTeam * kTeam + I % kTeam * kLoaded;
  }
};

// The samples of a row that one thread takes.
struct Column {
  RowOrigin origin;
  int first;
  int step;
};

// Of a real signal's spectrum, the later lines mirror the earlier ones.
CUDADSP_HOST_DEVICE int lastLineOf(const LongSlices& stft) {
  return stft.slices.signal.fresh.complex ? stft.matrix.height - 1 : stft.matrix.height / 2;
}

// Returns false where the row does not lie wholly in the fresh input, or not aligned.
template <int Count>
CUDADSP_DEVICE bool readInPlace(const LongSlices& stft, const Column& column, float2* v) {
  const Slices& slices = stft.slices;
  const FreshRows& source = stft.source;
  const std::int64_t start = slices.start + column.origin.offset;
  if (start < slices.signal.freshStart || start + slices.size > slices.signal.end) return false;
  const std::int64_t first = source.firstSlice + column.origin.channel * source.channelStride +
                             (column.origin.offset + column.first) * source.step();
  const std::int64_t step = std::int64_t{column.step} * source.step();
  return visitStored(source.type, [&]<class Stored>(Stored) {
    const Stored* own = reinterpret_cast<const Stored*>(source.data) + first;
    if constexpr (!std::is_same_v<Stored, double> && !std::is_same_v<Stored, RtlByte>) {
      if (!source.complex) {
        unroll<Count>([&]<int R> { v[R] = {toReal<float>(own[R * step]), 0}; });
        return true;
      }
    }
    if constexpr (sizeof(Stored) <= 2 || std::is_same_v<Stored, float>) {
      if (source.complex && reinterpret_cast<std::uintptr_t>(own) % (2 * sizeof(Stored)) == 0) {
        unroll<Count>([&]<int R> { v[R] = loadPoint(own + R * step); });
        return true;
      }
    }
    return false;
  });
}

// For carried samples and padding. Registers take no index, so the points go by shared memory.
template <class S>
CUDADSP_DEVICE void readAnywhere(const Slices& slices, const Column& column, float2* v) {
  constexpr int kPointsAtOnce = 4;
  const SignalView& signal = slices.signal;
  const std::int64_t first = slices.start + column.origin.offset + column.first;
  float2* const own = &S::point(threadIdx.x % kAbreast, threadIdx.x / kAbreast, 0);
#pragma unroll 1
  for (int r = 0; r < S::kLoaded; r += kPointsAtOnce) {
    std::int64_t indexes[2 * kPointsAtOnce];
    unroll<kPointsAtOnce>([&]<int I> {
      const std::int64_t index =
          signal.locate(first + (r + I) * column.step, column.origin.channel * signal.parts());
      indexes[2 * I] = index;
      const bool hasQ = signal.fresh.complex && index != SignalView::kPadding;
      indexes[2 * I + 1] = hasQ ? index + 1 : SignalView::kPadding;
    });
    float values[2 * kPointsAtOnce];
    framing::loadBatch(signal, indexes, values);
    unroll<kPointsAtOnce>(
        [&]<int I> { own[(r + I) * kAbreast] = {values[2 * I], values[2 * I + 1]}; });
  }
  unroll<S::kLoaded>([&]<int R> { v[R] = own[R * kAbreast]; });
}

CUDADSP_DEVICE float2* scratchOfRow(const LongSlices& stft) {
  return reinterpret_cast<float2*>(stft.scratch) + std::int64_t{blockIdx.y} * stft.matrix.size();
}

template <class S>
__global__ __launch_bounds__(S::kThreads, S::kResidentBlocks) void columnsKernel(LongSlices stft) {
  admitNextKernel();
  const int width = stft.matrix.width;
  const int team = threadIdx.x % kAbreast;
  const int member = threadIdx.x / kAbreast;
  const int across = blockIdx.x * kAbreast + team;
  const Column column{originOf(stft.slices, stft.firstRow + blockIdx.y), member * width + across,
                      S::kTeam * width};
  float2 v[S::kLoaded];
  if (!readInPlace<S::kLoaded>(stft, column, v)) readAnywhere<S>(stft.slices, column, v);
  unroll<S::kLoaded>([&]<int R> {
    const float gain = __ldg(stft.window + column.first + R * column.step);
    v[R] = {v[R].x * gain, v[R].y * gain};
  });
  fft::dft<S::kLoaded>(v);
  if (!std::isfinite(v[0].x + v[0].y) && stft.slices.tally != nullptr) {
    addToTally(stft.slices.tally->nonFinite,
               framing::nonFiniteAmong(stft.slices, stft.slices.start + column.origin.offset,
                                       column.origin.channel, column.first, column.step));
  }
  S::secondPass(stft, team, member, 0, v);

  awaitEarlierKernel();  // which reads the scratch memory
  float2* const target = scratchOfRow(stft) + across;
  unroll<S::kLoaded>([&]<int I> {
    const int line = S::template binOf<I>();
    if (line <= lastLineOf(stft)) target[line * width] = v[I];
  });
}

// Calls store(bin, value) for those of a line's bins that this thread holds and the output has.
template <class S, class Store>
CUDADSP_DEVICE void forEachBin(const LongSlices& stft, int line, const float2* v, Store store) {
  const int height = stft.matrix.height;
  const int half = stft.matrix.size() / 2;
  const bool iq = stft.slices.signal.fresh.complex;
  const bool hasMirror = line != 0 && line != height / 2;
  unroll<S::kLoaded>([&]<int I> {
    const int bin = line + height * S::template binOf<I>();
    if (iq || bin <= half) {
      store(stft.shift ? bin ^ half : bin, v[I]);
    } else if (hasMirror) {
      store(2 * half - bin, fft::conjugate(v[I]));
    }
  });
}

template <class S>
CUDADSP_DEVICE void storeBins(const LongSlices& stft, int line, float2* v) {
  const bool iq = stft.slices.signal.fresh.complex;
  if (!iq && line == 0 && S::template binOf<0>() == 0) {
    unroll<2>([&]<int Edge> {
      float2& x = v[Edge * S::kTeam / 2];
      x = {x.x * stft.edgeGain, x.y * stft.edgeGain};
    });
  }
  const int bins = iq ? stft.matrix.size() : stft.matrix.size() / 2 + 1;
  const std::int64_t first = std::int64_t{stft.firstRow + blockIdx.y} * bins;
  const BinForm form = stft.readout.form;
  if (form == BinForm::Complex) {
    float2* const target = reinterpret_cast<float2*>(stft.output) + first;
    return forEachBin<S>(stft, line, v, [&](int bin, float2 x) { target[bin] = x; });
  }
  if (form == BinForm::Magnitude) {
    unroll<S::kLoaded>([&]<int I> { v[I].x = magnitudeOf(v[I].x, v[I].y); });
  } else {
    unroll<S::kLoaded>([&]<int I> { v[I].x = powerOf(v[I].x, v[I].y); });
  }
  if (form == BinForm::Logarithm) {
    unroll<S::kLoaded>([&]<int I> { v[I].x = stft.readout.logarithm(v[I].x); });
  }
  float* const target = stft.output + first;
  forEachBin<S>(stft, line, v, [&](int bin, float2 x) { target[bin] = x.x; });
}

// Neighbouring threads first share a line, which they read, and then a stretch of bins.
template <class S>
__global__ __launch_bounds__(S::kThreads, S::kResidentBlocks) void linesKernel(LongSlices stft) {
  admitNextKernel();
  const int firstLine = blockIdx.x * kAbreast;
  const int team = threadIdx.x / S::kTeam;
  const int member = threadIdx.x % S::kTeam;
  const int readLine = min(firstLine + team, lastLineOf(stft));
  const float2* const source = scratchOfRow(stft) + readLine * S::kPoints + member;
  float2 v[S::kLoaded];
  awaitEarlierKernel();
  unroll<S::kLoaded>([&]<int R> { v[R] = source[R * S::kTeam]; });
  S::template twiddledDft<S::kLoaded>(stft, readLine * S::kTeam, v);

  const int line = firstLine + static_cast<int>(threadIdx.x % kAbreast);
  S::secondPass(stft, team, member, line, v);
  if (line <= lastLineOf(stft)) storeBins<S>(stft, line, v);
}

template <int Least, class Visit>
auto visitSide(int points, Visit visit) {
  if constexpr (Least < kMostRadix * kMostRadix) {
    if (points > Least) return visitSide<2 * Least>(points, visit);
  }
  return visit(Side<Least>{});
}

constexpr int kLeastHeight = 256;
constexpr int kLeastWidth = 128;

}  // namespace

std::optional<SliceMatrix> sliceMatrixFor(const Stream& stream, int size) {
  const auto points = static_cast<unsigned>(size);
  if (!std::has_single_bit(points) || size < kLeastHeight * kLeastWidth ||
      size > kMostRadix * kMostRadix * kMostRadix * kMostRadix) {
    return std::nullopt;
  }
  const int height = std::max(kLeastHeight, 1 << std::countr_zero(points) / 2);
  const int sharedBytes = visitSide<kLeastWidth>(std::max(height, size / height),
                                                 []<class S>(S) { return S::kSharedBytes; });
  if (sharedBytes > stream.sharedBytesPerBlock) return std::nullopt;
  return SliceMatrix{height, size / height};
}

std::vector<float> longSliceTwiddles(const SliceMatrix& matrix) {
  std::vector<float> table;
  for (int step = 1; step < kMostRadix; step *= 2) {
    fft::appendTwiddles(table, twiddleCount(matrix), step, matrix.size());
  }
  return table;
}

cudaError_t launchLongSlices(const Stream& stream, const LongSlices& stft) {
  const auto gridOf = [&]<class S>(S, int teams, bool beginsEarly) {
    return Grid{{static_cast<unsigned>((teams + kAbreast - 1) / kAbreast), stft.rows},
                S::kThreads,
                S::kSharedBytes,
                beginsEarly};
  };
  // The first rows have to wait for whatever makes the input.
  const cudaError_t result = visitSide<kLeastHeight>(stft.matrix.height, [&]<class S>(S side) {
    return launch(columnsKernel<S>, gridOf(side, stft.matrix.width, stft.firstRow > 0), stream,
                  stft);
  });
  if (result != cudaSuccess) return result;
  return visitSide<kLeastWidth>(stft.matrix.width, [&]<class S>(S side) {
    return launch(linesKernel<S>, gridOf(side, lastLineOf(stft) + 1, true), stream, stft);
  });
}

}  // namespace cudadsp::kernels::stft
