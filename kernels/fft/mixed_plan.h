// A transform of any size with factors 2, 3, 5 and 7, whose radices are chosen at run time. A block
// does a tile of rows, in place in shared memory (mixed_radix.cuh). mixed_planner.h makes the plan.
//
// The first pass sees a row as `radix` lines of `columns` samples, and transforms each column. Of
// a real column it keeps only the bins up to radix / 2, and later passes mirror their upper halves.
// So a real transform needs no splitting pass, and its size may be odd.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "kernels/common/divisor.h"

namespace cudadsp::kernels::fft {

inline constexpr int kLargestRadix = 64;

class RadixSet {
 public:
  constexpr RadixSet(std::initializer_list<int> radices) {
    for (const int radix : radices) bits_ |= std::uint64_t{1} << (radix - 1);
  }
  [[nodiscard]] constexpr bool has(int radix) const { return (bits_ >> (radix - 1) & 1) != 0; }

 private:
  std::uint64_t bits_ = 0;
};

// A kernel is compiled once for each budget of registers, with code for every radix named here.
struct RegisterBudget {
  int threads;  // that a multiprocessor then holds
  RadixSet realFirst;
  RadixSet first;
  RadixSet middle;
  RadixSet last;
};

// Large radices make for few passes, and small ones for more warps to hide the waits.
inline constexpr std::array kRegisterBudgets{
    RegisterBudget{
        .threads = 768,
        .realFirst = {7, 8, 9, 10, 12, 14, 15, 16, 18, 21, 24, 25, 27, 28, 30, 32, 35, 36, 40},
        .first = {4, 5, 6, 7, 8, 9, 10, 12, 15, 16, 18, 20, 21},
        .middle = {5, 6, 7, 8, 9, 10, 12, 14, 15, 16},
        .last = {5, 6, 7, 8, 9, 10, 12, 14, 15, 16, 18, 20}},
    RegisterBudget{.threads = 512,
                   .realFirst = {21, 25, 27, 28, 30, 32, 36, 40, 45, 49, 50, 54, 60, 63, 64},
                   .first = {14, 15, 16, 18, 20, 21, 25, 27, 28, 32, 35},
                   .middle = {5, 7, 9, 10, 14, 15, 16, 18, 20, 21, 25},
                   .last = {7, 9, 14, 16, 21, 24, 25, 27, 28, 30, 32, 35}},
};

// Sums from row to row have a kernel for only this one.
inline constexpr int kBudgetForSums = 0;

struct MixedPass {
  int radix = 0;
  int butterflies = 0;  // in a tile
  int stride = 0;       // between a butterfly's points: the product of the later radices
  int firstEntry = 0;   // of the table
};

inline constexpr int kMostMiddlePasses = 2;

struct MixedPlan {
  int size = 0;
  bool real = false;
  // The last pass stores to global memory, and not over the tile's own points. Only then may it
  // have more butterflies than there are threads.
  bool direct = false;
  int budget = 0;  // an index into kRegisterBudgets
  int threads = 0;
  int rows = 0;
  Divisor columns;
  Divisor rowsAbreast;  // that neighbouring threads read, because their samples are neighbours
  int linePitch = 0;    // in points, as is the next
  int rowPitch = 0;
  MixedPass first;
  MixedPass middle[kMostMiddlePasses];  // up to a radix of 0
  MixedPass last;
  int binStep = 0;  // between the bins of one of its butterflies

  [[nodiscard]] constexpr int bins() const { return real ? size / 2 + 1 : size; }
  [[nodiscard]] constexpr int tilePoints() const { return rows * rowPitch; }
};

// A butterfly of a later pass. The table holds a pass's first halves, and then its second halves.
struct alignas(16) ButterflyHead {
  float twiddle[2];
  std::uint16_t home;  // the index of its first point in the tile
  std::uint8_t row;    // of the tile
  bool holdsEdge;      // it makes a real row's first or last bin
  // Where its bin 0 goes. Bin k lies k times the plan's binStep further.
  std::uint16_t target;
  // Of a real row, the same for its last bin, from which its upper half counts backwards.
  // Otherwise the index of its bin 0 in the row.
  std::uint16_t mirror;
};
struct alignas(16) ButterflyTail {
  float fourthPower[2];
  float sixteenthPower[2];
};
union ButterflyEntry {
  ButterflyHead head;
  ButterflyTail tail;
};

}  // namespace cudadsp::kernels::fft
