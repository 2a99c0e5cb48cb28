// The passes of a MixedPlan. The tile's points lie at the start of dynamic shared memory, and every
// thread of the block does:
//
//   Fft::firstPass(plan, rows, read);      read<R>(column, values) gives a column's R samples
//   Fft::laterPasses(plan, table, store);  store<R>(bins, head, job) takes a butterfly's R bins
//
// Unless the plan is direct, `store` may write over the tile. Of a real row it gets bins that are
// already mirrored, from (R + 1) / 2 on. Conjugating, going in and coming out, inverts a transform.
#pragma once

#include <cstring>
#include <type_traits>

#include "kernels/fft/mixed_plan.h"
#include "kernels/fft/real_butterflies.cuh"

// For a large lambda. As a call, it would have all that it captures copied to local memory.
#ifdef __CUDA_ARCH__
#define CUDADSP_INLINED __attribute__((always_inline))
#else
#define CUDADSP_INLINED
#endif

// For what a kernel seldom does. Inlined, its preparations would run in every block. It reads
// parameters through memory, so it copies those that its loops need.
#define CUDADSP_SELDOM __device__ __noinline__
// For a kernel's parameter, so that such a function can take it by reference without a copy.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define CUDADSP_IN_PLACE __grid_constant__
#else
#define CUDADSP_IN_PLACE
#endif

namespace cudadsp::kernels::fft {

// As `unroll`, for an index that need be no constant expression. It is far quicker to compile.
template <int Count, class Body>
CUDADSP_DEVICE void repeat(const Body& body) {
#pragma unroll
  for (int i = 0; i != Count; ++i) body(i);
}

// Calls visit(i, address) for items that lie `step` apart. Stepping on from each to the next is
// the one form in which a 64-bit address takes a single instruction.
template <int Count, class Item, class Visit>
CUDADSP_DEVICE void walk(Item* item, int step, const Visit& visit) {
#pragma unroll
  for (int i = 0; i < Count; ++i, item += step) visit(i, item);
}

// Items in shared memory that lie a distance apart which is known only at run time. The compiler
// would work out each multiple of it apart, and keep them all in registers. So it is made to seem
// different in every thread and turn of a loop, and then an address takes one multiply-add.
template <class Item>
class Spaced {
 public:
  // `varying` is any number from 0 to 2^30 that changes like that.
  CUDADSP_DEVICE Spaced(Item* first, int step, int varying)
      : first_(first), step_(step + (varying >> 30)) {}

  CUDADSP_DEVICE Item& operator[](int index) const {
#ifdef __CUDA_ARCH__
    auto address = static_cast<unsigned>(__cvta_generic_to_shared(first_));
    const int bytes = index * sizeof(Item);
    if (index > 0) asm("mad.lo.u32 %0, %1, %2, %0;" : "+r"(address) : "r"(step_), "r"(bytes));
    return *static_cast<Item*>(__cvta_shared_to_generic(address));
#else
    return first_[index * step_];
#endif
  }

 private:
  Item* first_;
  int step_;
};

// One butterfly of the first pass.
struct Column {
  int row;
  int index;
  float2* home;  // where its results go, a line apart
};

// Calls visit(column) for each of this thread's columns in the tile's first `rows`.
template <class Visit>
CUDADSP_DEVICE void forEachColumn(const MixedPlan& plan, int rows, Visit visit) {
#pragma unroll 1
  for (int job = threadIdx.x; job < plan.first.butterflies; job += plan.threads) {
    const int place = plan.rowsAbreast.quotient(job);
    const int row =
        plan.columns.quotient(place) * plan.rowsAbreast.value() + plan.rowsAbreast.remainder(job);
    const int index = plan.columns.remainder(place);
    if (row < rows)
      visit(Column{row, index, dynamicShared<float2>() + row * plan.rowPitch + index});
  }
}

template <int Budget, bool Real>
class MixedRadix {
 public:
  static constexpr bool kReal = Real;
  static constexpr int kMostThreads = kRegisterBudgets[Budget].threads;
  using Sample = std::conditional_t<Real, float, float2>;

  // Returns a sum over the thread's samples, which is finite only if they all are.
  template <class Read>
  static CUDADSP_DEVICE float firstPass(const MixedPlan& plan, int rows, const Read& read) {
    float checksum = 0;
    withRadix<Real ? Role::RealFirst : Role::First>(plan.first.radix, [&]<int R>() CUDADSP_INLINED {
      forEachColumn(plan, rows, [&](const Column& column) CUDADSP_INLINED {
        const Spaced home(column.home, plan.linePitch, column.index);
        constexpr int kKept = Real ? R / 2 + 1 : R;
        float2 v[kKept];
        if constexpr (Real) {
          float samples[R];
          read.template operator()<R>(column, samples);
          realDft<R>(samples, v);
        } else {
          read.template operator()<R>(column, v);
          dft<R>(v);
        }
        checksum += Real ? v[0].x : v[0].x + v[0].y;
        repeat<kKept>([&](int k) { home[k] = v[k]; });
      });
    });
    return checksum;
  }

  template <class Store>
  static CUDADSP_DEVICE void laterPasses(const MixedPlan& plan, const ButterflyEntry* table,
                                         const Store& store) {
    static_assert(kMostMiddlePasses == 2);
#pragma unroll 1
    for (int p = 0; p < kMostMiddlePasses; ++p) {
      const MixedPass pass = p == 0 ? plan.middle[0] : plan.middle[1];
      if (pass.radix == 0) break;
      middlePass(plan, pass, table);
    }
    const int end = plan.direct ? plan.last.butterflies : plan.threads;
    const Butterfly first = begin(plan.last, table);
    withRadix<Role::Last>(plan.last.radix, [&]<int R>() CUDADSP_INLINED {
      forEachButterfly(plan, plan.last, table, first, end,
                       [&](const Butterfly& butterfly, int job) CUDADSP_INLINED {
                         const float2* home = dynamicShared<float2>() + butterfly.head.home;
                         float2 v[R];
                         repeat<R>([&](int n) { v[n] = home[n]; });
                         transform<R>(butterfly, v);
                         if (!plan.direct) __syncthreads();
                         if (job < plan.last.butterflies)
                           store.template operator()<R>(v, butterfly.head, job);
                       });
    });
  }

 private:
  enum class Role : std::uint8_t { RealFirst, First, Middle, Last };

  struct Butterfly {
    ButterflyHead head;
    ButterflyTail tail;
  };

  template <Role Which>
  static constexpr RadixSet kRadices = Which == Role::RealFirst ? kRegisterBudgets[Budget].realFirst
                                       : Which == Role::First   ? kRegisterBudgets[Budget].first
                                       : Which == Role::Middle  ? kRegisterBudgets[Budget].middle
                                                                : kRegisterBudgets[Budget].last;

  template <Role Which, int From, int To>
  static constexpr bool kHasAny = []() constexpr {
    for (int radix = From; radix < To; ++radix) {
      if (kRadices<Which>.has(radix)) return true;
    }
    return false;
  }();

  // Calls body<radix>(), which it finds by halving the range.
  template <Role Which, int From = 1, int To = kLargestRadix + 1, class Body>
  static CUDADSP_DEVICE void withRadix(int radix, const Body& body) {
    constexpr int kHalf = (From + To) / 2;
    if constexpr (To == From + 1) {
      body.template operator()<From>();
    } else if constexpr (!kHasAny<Which, From, kHalf>) {  // NOLINT(bugprone-branch-clone)
      withRadix<Which, kHalf, To>(radix, body);
    } else if constexpr (!kHasAny<Which, kHalf, To>) {  // NOLINT(bugprone-branch-clone)
      withRadix<Which, From, kHalf>(radix, body);
    } else if (radix < kHalf) {
      withRadix<Which, From, kHalf>(radix, body);
    } else {
      withRadix<Which, kHalf, To>(radix, body);
    }
  }

  static CUDADSP_DEVICE Butterfly fetch(const MixedPass& pass, const ButterflyEntry* table,
                                        int job) {
    const auto* entries = reinterpret_cast<const uint4*>(table);
    const unsigned entry = pass.firstEntry + min(job, pass.butterflies - 1);
    const uint4 halves[] = {__ldg(entries + entry), __ldg(entries + (entry + pass.butterflies))};
    Butterfly butterfly;
    memcpy(&butterfly, halves, sizeof butterfly);
    return butterfly;
  }

  // Waits for the pass before, and returns this thread's first butterfly.
  static CUDADSP_DEVICE Butterfly begin(const MixedPass& pass, const ButterflyEntry* table) {
    const Butterfly first = fetch(pass, table, threadIdx.x);
    __syncthreads();
    return first;
  }

  // Calls visit(butterfly, job) for this thread's jobs below `end`. Each butterfly is fetched while
  // the one before it is worked on.
  template <class Visit>
  static CUDADSP_DEVICE void forEachButterfly(const MixedPlan& plan, const MixedPass& pass,
                                              const ButterflyEntry* table, Butterfly next, int end,
                                              Visit visit) {
#pragma unroll 1
    for (int job = threadIdx.x; job < end; job += plan.threads) {
      const Butterfly butterfly = next;
      if (job + plan.threads < end) next = fetch(pass, table, job + plan.threads);
      visit(butterfly, job);
    }
  }

  template <int R>
  static CUDADSP_DEVICE void transform(const Butterfly& butterfly, float2* v) {
    const float2 w{butterfly.head.twiddle[0], butterfly.head.twiddle[1]};
    const float2 w4{butterfly.tail.fourthPower[0], butterfly.tail.fourthPower[1]};
    const float2 w16{butterfly.tail.sixteenthPower[0], butterfly.tail.sixteenthPower[1]};
    const float2 powers[] = {w, w * w, w4, w4 * w4, w16, w16 * w16};
    dft<R, true>(v, powers);
    if constexpr (Real) repeat<R / 2>([&](int k) { v[R - 1 - k] = conjugate(v[R - 1 - k]); });
  }

  static CUDADSP_DEVICE void middlePass(const MixedPlan& plan, const MixedPass& pass,
                                        const ButterflyEntry* table) {
    const Butterfly first = begin(pass, table);
    withRadix<Role::Middle>(pass.radix, [&]<int R>() CUDADSP_INLINED {
      forEachButterfly(plan, pass, table, first, pass.butterflies,
                       [&](const Butterfly& butterfly, int) CUDADSP_INLINED {
                         const int index = butterfly.head.home;
                         const Spaced home(dynamicShared<float2>() + index, pass.stride, index);
                         float2 v[R];
                         repeat<R>([&](int n) { v[n] = home[n]; });
                         transform<R>(butterfly, v);
                         repeat<R>([&](int k) { home[k] = v[k]; });
                       });
    });
  }
};

// Returns visit(the MixedRadix that suits the plan).
template <bool Real, class Visit>
auto withBudget(const MixedPlan& plan, Visit visit) {
  static_assert(kRegisterBudgets.size() == 2);
  return plan.budget == 0 ? visit(MixedRadix<0, Real>{}) : visit(MixedRadix<1, Real>{});
}

}  // namespace cudadsp::kernels::fft
