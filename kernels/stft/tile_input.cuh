// Gets a tile's samples into registers. Two real samples, or one complex one, make a point.
#pragma once

#include "kernels/common/prefetch.cuh"
#include "kernels/framing/batch.cuh"
#include "kernels/stft/tile.cuh"

namespace cudadsp::kernels::stft {

struct RowOrigin {
  std::int64_t offset;  // of its slice, in frames from slice 0
  int channel;
};

CUDADSP_DEVICE RowOrigin originOf(const Slices& slices, unsigned row) {
  const auto channels = static_cast<unsigned>(slices.signal.channels);
  const unsigned slice = channels == 1 ? row : row / channels;
  return {static_cast<std::int64_t>(std::uint64_t{slice} * unsigned(slices.hop)),
          static_cast<int>(row - slice * channels)};
}

// Two numbers in one read.
template <class Stored>
CUDADSP_DEVICE float2 loadPoint(const Stored* aligned) {
  using Word = std::conditional_t<sizeof(Stored) == 1, std::uint16_t, std::uint32_t>;
  using Point = std::conditional_t<std::is_same_v<Stored, float>, float2, Word>;
  const Point point = __ldg(reinterpret_cast<const Point*>(aligned));
  Stored pair[2];
  memcpy(pair, &point, sizeof point);
  return {toReal<float>(pair[0]), toReal<float>(pair[1])};
}

template <class Fft, class Stored>
CUDADSP_DEVICE void readDense(const FreshRows& source, std::int64_t first, int t, float2* v) {
  const Stored* own = reinterpret_cast<const Stored*>(source.data) + first + 2LL * t;
  unroll<Fft::kLoaded>([&]<int R> { v[R] = loadPoint(own + 2 * R * Fft::kTeam); });
}

template <class Stored>
CUDADSP_DEVICE float loadNumber(const Stored* number) {
  if constexpr (std::is_same_v<Stored, Int24>) {
    return toReal<float>(Int24{__ldg(&number->low), __ldg(&number->middle), __ldg(&number->high)});
  } else {
    return toReal<float>(__ldg(number));
  }
}

template <class Fft, class Stored>
CUDADSP_DEVICE void readStrided(const FreshRows& source, std::int64_t first, int t, float2* v) {
  const int step = (Fft::kReal ? 2 : 1) * source.step();
  const Stored* x = reinterpret_cast<const Stored*>(source.data) + first + t * step;
  const Stored* y = x + (Fft::kReal ? source.step() : 1);
  unroll<Fft::kLoaded>([&]<int R> {
    const std::int64_t offset = std::int64_t{R * Fft::kTeam} * step;
    v[R] = {loadNumber(x + offset), loadNumber(y + offset)};
  });
}

template <class Fft>
CUDADSP_DEVICE void readFresh(const FusedStft& stft, Reader reader, unsigned row, int t,
                              float2* v) {
  const FreshRows& source = stft.source;
  const RowOrigin origin = originOf(stft.slices, row);
  const std::int64_t first =
      source.firstSlice + origin.offset * source.step() + origin.channel * source.channelStride;
  if (reader == Reader::DenseF32) {
    readDense<Fft, float>(source, first, t, v);
  } else if (reader == Reader::DenseS16) {
    readDense<Fft, std::int16_t>(source, first, t, v);
  } else if (reader == Reader::StridedF32) {
    readStrided<Fft, float>(source, first, t, v);
  } else if constexpr (Fft::kReal) {
    reader == Reader::StridedS16 ? readStrided<Fft, std::int16_t>(source, first, t, v)
                                 : readStrided<Fft, Int24>(source, first, t, v);
  } else if (reader == Reader::DenseS8) {
    readDense<Fft, std::int8_t>(source, first, t, v);
  } else {
    readDense<Fft, RtlByte>(source, first, t, v);
  }
}

// The general way, for carried samples, padding and any stored type. The whole block reads the
// rows that there are, and leaves each thread's points where its first pass will write.
template <class T>
CUDADSP_DEVICE void stageRows(const FusedStft& stft, unsigned firstRow, int rows, int pitch) {
  using Fft = typename T::Fft;
  const Slices& slices = stft.slices;
  constexpr int kPointsAtOnce = 4;
  constexpr int kJobsPerRow = Fft::kPoints / kPointsAtOnce;
  static_assert(Fft::kPoints % kPointsAtOnce == 0);
#pragma unroll 1
  for (int job = threadIdx.x; job < rows * kJobsPerRow; job += T::kThreads) {
    const int slot = job / kJobsPerRow;
    const RowOrigin origin = originOf(slices, firstRow + slot);
    const std::int64_t start = slices.start + origin.offset;
    const auto pointOf = [&](int i) { return job % kJobsPerRow + i * kJobsPerRow; };
    const auto load = [&](auto locate, float (&target)[2 * kPointsAtOnce]) {
      std::int64_t indexes[2 * kPointsAtOnce];
      unroll<2 * kPointsAtOnce>([&]<int I> {
        const int offset = Fft::kReal ? 2 * pointOf(I / 2) + I % 2 : pointOf(I / 2);
        const int lane = Fft::kReal ? origin.channel : 2 * origin.channel + I % 2;
        indexes[I] = T::kSteps && offset >= slices.size ? SignalView::kPadding
                                                        : locate(start + offset, lane);
      });
      framing::loadBatch(slices.signal, indexes, target);
    };
    float values[2 * kPointsAtOnce];
    load([&](std::int64_t at, int lane) { return slices.signal.locate(at, lane); }, values);
    if (T::kSteps && Fft::kReal && stft.steps.emphasis == Emphasis::OfSignal) {
      float before[2 * kPointsAtOnce];
      load([&](std::int64_t at, int lane) { return locateBefore(slices.signal, at, lane); },
           before);
      unroll<2 * kPointsAtOnce>(
          [&]<int I> { values[I] = stft.steps.emphasized(values[I], before[I]); });
    }
    unroll<kPointsAtOnce>([&]<int I> {
      const int home = Fft::homeOf(pointOf(I) % Fft::kTeam) + pointOf(I) / Fft::kTeam;
      dynamicShared<float2>()[slot * pitch + home] = {values[2 * I], values[2 * I + 1]};
    });
  }
  __syncthreads();
}

template <class Fft, int Points>
CUDADSP_DEVICE void applyWindow(const float* window, int t, float2* v) {
  const float* own = window + (Fft::kReal ? 2 * t : t);
  unroll<Points>([&]<int R> {
    if constexpr (Fft::kReal) {
      const float2 gain = __ldg(reinterpret_cast<const float2*>(own) + R * Fft::kTeam);
      v[R] = {v[R].x * gain.x, v[R].y * gain.y};
    } else {
      const float gain = __ldg(own + R * Fft::kTeam);
      v[R] = {v[R].x * gain, v[R].y * gain};
    }
  });
}

// Looks again at thread t's samples. Only a thread whose sum of them is not finite has to.
template <class Fft>
CUDADSP_DEVICE void tallyNonFinite(const Slices& slices, unsigned row, int t) {
  constexpr int kSamplesPerPoint = Fft::kReal ? 2 : 1;
  const RowOrigin origin = originOf(slices, row);
  unsigned count = 0;
#pragma unroll 1
  for (int i = 0; i < kSamplesPerPoint; ++i) {
    count += framing::nonFiniteAmong(slices, slices.start + origin.offset, origin.channel,
                                     t * kSamplesPerPoint + i, Fft::kTeam * kSamplesPerPoint);
  }
  addToTally(slices.tally->nonFinite, count);
}

// Asks for the input of a tile some way ahead, so that its block will not wait for the memory.
template <class T>
CUDADSP_DEVICE void prefetchAhead(const void* fresh, const TileLayout& layout, unsigned firstRow) {
  constexpr unsigned kLineBytes = 128;
  const unsigned line = threadIdx.x * kLineBytes;
  const auto offset = static_cast<std::int64_t>(
      std::uint64_t{firstRow + layout.prefetchRows} * layout.bytesPerRow + line);
  if (line < T::kRows * layout.bytesPerRow && offset < layout.prefetchEnd) {
    prefetchToL2(static_cast<const char*>(fresh) + offset);
  }
}

}  // namespace cudadsp::kernels::stft
