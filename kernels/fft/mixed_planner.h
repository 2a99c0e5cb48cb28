// Chooses a MixedPlan by a model of its cost, so that one task always gets the same plan and gives
// the same bits, and builds the tables that its kernel reads.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kernels/fft/mixed_plan.h"

namespace cudadsp::kernels::fft {

// What a kernel does with the last pass's bins.
enum class BinUse : std::uint8_t {
  Complex,   // stores them
  Levels,    // stores a real number for each
  Bands,     // sums their powers within a row
  Sums,      // sums their powers from row to row
  Overlaps,  // windows them and adds them up, as the samples of an inverse
};

struct MixedTask {
  int size = 0;
  bool real = false;
  BinUse use = BinUse::Complex;
  int channels = 1;  // whose samples lie interleaved, and whose rows follow each other
  int sampleBytes = 4;
  int rowMultiple = 1;  // of a tile
  int mostSharedBytes = 0;
  std::function<int(const MixedPlan&)> sharedBytes;  // all that a block needs under a plan
};

// Every plan that is worth rating. There is none if the size has a factor above 7, is very small,
// or needs too much shared memory.
void forEachPlan(const MixedTask& task, const std::function<void(const MixedPlan&)>& visit);

struct RatedPlan {
  MixedPlan plan;
  double cycles;  // as costOf
};
std::optional<RatedPlan> bestPlan(const MixedTask& task);

// That a multiprocessor holds at once.
int residentBlocks(const MixedPlan& plan, int sharedBytes, int mostSharedBytes);
// A multiprocessor's time for one row, in cycles of an H100.
double costOf(const MixedTask& task, const MixedPlan& plan);
// The same for sorting that many bytes by channel, in a pass of its own.
double transpositionCycles(int bytes);

// Where the last pass stores.
struct BinPlaces {
  std::function<int(int row, int index)> of;  // linear in the index
  int itemBytes;                              // that are stored at once
  int placesInItem = 1;
  int turn = 0;  // of a complex row: bin k gets the index k + turn, in a circle
};

std::vector<ButterflyEntry> butterflyTable(const MixedPlan& plan, const BinPlaces& places);

// Orders a number for each point so that a butterfly of that radix reads 16 bytes at once. A point
// has `parts` numbers, and point n of butterfly b is number n x butterflies + b.
std::vector<float> inQuads(const std::vector<float>& numbers, int radix, int parts);

}  // namespace cudadsp::kernels::fft
