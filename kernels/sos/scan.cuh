// Turns what each chunk adds to the state into the state at the start of each chunk. This is the
// only recurrence that outlasts a chunk, so it is always in float64.
#pragma once

#include "kernels/common/launch.cuh"
#include "kernels/sos/launch.h"

namespace cudadsp::kernels::sos {

template <class Real, int Size>
struct State {
  Real values[Size] = {};

  template <class Other>
  [[nodiscard]] CUDADSP_DEVICE State<Other, Size> as() const {
    State<Other, Size> other;
#pragma unroll
    for (int i = 0; i < Size; ++i) other.values[i] = static_cast<Other>(values[i]);
    return other;
  }

  CUDADSP_DEVICE void load(const Real* first, std::int64_t stride, int count = Size) {
#pragma unroll
    for (int i = 0; i < Size; ++i) values[i] = i < count ? first[i * stride] : 0;
  }

  CUDADSP_DEVICE void store(Real* first, std::int64_t stride, int count = Size) const {
#pragma unroll
    for (int i = 0; i < Size; ++i) {
      if (i < count) first[i * stride] = values[i];
    }
  }

  CUDADSP_DEVICE void load(const double2* first, int stride) {
#pragma unroll
    for (int i = 0; i < Size; i += 2) {
      const double2 pair = first[i / 2 * stride];
      values[i] = pair.x;
      values[i + 1] = pair.y;
    }
  }

  CUDADSP_DEVICE void store(double2* first, int stride) const {
#pragma unroll
    for (int i = 0; i < Size; i += 2) first[i / 2 * stride] = {values[i], values[i + 1]};
  }

  CUDADSP_DEVICE void addProduct(const PackedTransition<Real>& transition, const State& earlier) {
#pragma unroll
    for (int column = 0; column < Size; ++column) {
#pragma unroll
      for (int row = column / 2 * 2; row < Size; ++row) {
        values[row] += transition.entries[transition.indexOf(row, column)] * earlier.values[column];
      }
    }
  }
};

// The same lane of the next chunk is `width` threads on. All threads of the block call `startOf`
// together, with a barrier of their own between calls.
template <int Size>
class ChunkScan {
 public:
  using Exact = State<double, Size>;

  // `exchange` is shared memory with a state for each thread. What lies over `reach` chunks back is
  // forgotten.
  CUDADSP_DEVICE ChunkScan(double2* exchange, const Shape& shape, int reach)
      : own_(exchange + threadIdx.x),
        threads_(shape.threads),
        width_(shape.width),
        chunks_(shape.chunks),
        reach_(reach) {}

  // `carries` holds each lane's state at the start of the tile, and gets that at its end.
  CUDADSP_DEVICE Exact startOf(Exact sum, const ScanPowers& powers, double2* carries) const {
    const int thread = static_cast<int>(threadIdx.x);
    const bool first = thread < width_;
    Exact start;
    if (first) {
      start.load(carries + thread, width_);
      sum.addProduct(powers.over[0], start);
    }
    publish(sum);
#pragma unroll 1
    for (int level = 0; 1 << level < reach_; ++level) {
      const int distance = width_ << level;
      if (thread >= distance) sum.addProduct(powers.over[level], endOf(-distance));
      __syncthreads();
      publish(sum);
    }
    if (!first) return endOf(-width_);
    endOf((chunks_ - 1) * width_).store(carries + thread, width_);
    return start;
  }

  // After `startOf`: the state at the end of the chunk of the thread that is `offset` further on.
  [[nodiscard]] CUDADSP_DEVICE Exact endOf(int offset) const {
    Exact state;
    state.load(own_ + offset, threads_);
    return state;
  }

 private:
  CUDADSP_DEVICE void publish(const Exact& sum) const {
    sum.store(own_, threads_);
    __syncthreads();
  }

  double2* own_;
  int threads_;
  int width_;
  int chunks_;
  int reach_;
};

}  // namespace cudadsp::kernels::sos
