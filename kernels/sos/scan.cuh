// Turns what each item adds to the state into the state before each item. This is the only
// recurrence that outlasts a chunk, so it is always in float64.
#pragma once

#include "kernels/common/launch.cuh"
#include "kernels/sos/launch.h"

namespace cudadsp::kernels::sos {

template <class Real, int Size>
struct State {
  static constexpr int kInVector = kVectorBytes / sizeof(Real);
  struct alignas(kVectorBytes) Vector {
    Real values[kInVector];
  };

  Real values[Size] = {};

  template <class Other>
  [[nodiscard]] CUDADSP_DEVICE State<Other, Size> as() const {
    State<Other, Size> other;
#pragma unroll
    for (int i = 0; i < Size; ++i) other.values[i] = static_cast<Other>(values[i]);
    return other;
  }

  // From and to shared memory, where `first` and `stride` count vectors.
  static CUDADSP_DEVICE State fromShared(int first, int stride) {
    State state;
#pragma unroll
    for (int i = 0; i < Size; i += kInVector) {
      const Vector vector = dynamicShared<Vector>()[first + i / kInVector * stride];
#pragma unroll
      for (int k = 0; k < kInVector && i + k < Size; ++k) state.values[i + k] = vector.values[k];
    }
    return state;
  }

  CUDADSP_DEVICE void toShared(int first, int stride) const {
#pragma unroll
    for (int i = 0; i < Size; i += kInVector) {
      Vector vector{};
#pragma unroll
      for (int k = 0; k < kInVector && i + k < Size; ++k) vector.values[k] = values[i + k];
      dynamicShared<Vector>()[first + i / kInVector * stride] = vector;
    }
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

// Each thread has an item, and the same lane's next item is `width` threads on. All threads of the
// block take part.
template <int Size>
class BlockScan {
 public:
  using Exact = State<double, Size>;

  // In shared memory, `exchange` has a state for each thread.
  CUDADSP_DEVICE BlockScan(int thread, int threads, int width, int exchange)
      : thread_(thread), threads_(threads), width_(width), own_(exchange + thread) {}

  // `carry` is where the state before a lane's first item lies. A barrier must follow.
  CUDADSP_DEVICE void begin(const Exact& added, const ScanPowers& powers, int carry) {
    sum_ = added;
    if (thread_ < width_) sum_.addProduct(powers.over[0], Exact::fromShared(carry, width_));
    sum_.toShared(own_, threads_);
  }

  // Returns the state before this thread's item, and moves the carry on over the first `items`.
  // What lies `reach` items back is forgotten.
  CUDADSP_DEVICE Exact finish(const ScanPowers& powers, int reach, int carry, int items) {
#pragma unroll 1
    for (int level = 0; 1 << level < reach; ++level) {
      const int distance = width_ << level;
      if (thread_ >= distance)
        sum_.addProduct(powers.over[level], Exact::fromShared(own_ - distance, threads_));
      __syncthreads();
      sum_.toShared(own_, threads_);
      __syncthreads();
    }
    if (thread_ >= width_) return Exact::fromShared(own_ - width_, threads_);
    const Exact before = Exact::fromShared(carry, width_);
    if (items > 0) Exact::fromShared(own_ + (items - 1) * width_, threads_).toShared(carry, width_);
    return before;
  }

  // The state after this thread's item, once the scan is finished.
  [[nodiscard]] CUDADSP_DEVICE const Exact& after() const { return sum_; }

 private:
  int thread_;
  int threads_;
  int width_;
  int own_;
  Exact sum_;
};

}  // namespace cudadsp::kernels::sos
