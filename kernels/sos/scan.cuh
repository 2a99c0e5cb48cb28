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

  [[nodiscard]] CUDADSP_DEVICE State fromEarlierThread(int distance) const {
    State other;
#pragma unroll
    for (int i = 0; i < Size; ++i) other.values[i] = __shfl_up_sync(~0U, values[i], distance);
    return other;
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

// A thread's part in a scan: a run of consecutive items of one lane. If there are several runs,
// they lie in one warp, all of whose threads take part.
struct Run {
  int index;   // among the lane's runs
  int count;   // of those
  int items;   // in a run
  int width;   // threads from one run to the next
  int memory;  // the items after which a state no longer matters
};

// initial() gives the state before the first item for the first run, and zero for the others.
// added(k) gives what the run's item k adds, and found(k, before, after) takes the states around
// it.
template <int Size, class Initial, class Added, class Found>
CUDADSP_DEVICE void scanRun(const Run& run, const ScanPowers& powers, Initial initial, Added added,
                            Found found) {
  // One loop goes through the run twice, so that the code for a step is there only once: first to
  // sum the run up, and then from its true start.
  State<double, Size> state = initial();
  int step = run.count > 1 ? -min(run.memory, run.items) : 0;
#pragma unroll 1
  for (; step < run.items; ++step) {
    const int item = step < 0 ? step + run.items : step;
    State<double, Size> after = added(item);
    after.addProduct(powers.overItem, state);
    if (step >= 0) found(item, state, after);
    state = after;
    if (step != -1) continue;
#pragma unroll 1
    for (int level = 0; 1 << level < run.count && run.items << level < run.memory; ++level) {
      const State<double, Size> earlier = state.fromEarlierThread(run.width << level);
      if (run.index >= 1 << level) state.addProduct(powers.overRuns[level], earlier);
    }
    state = state.fromEarlierThread(run.width);
    if (run.index == 0) state = initial();
    __syncwarp();  // what the threads have read so far may now be overwritten
  }
}

}  // namespace cudadsp::kernels::sos
