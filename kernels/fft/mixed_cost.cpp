// The constants are a least-squares fit to timings of many sizes and plans on an H100. A block's
// time has two parts: the cycles for which it keeps the multiprocessor busy, and its own length,
// which the other blocks there can hide.
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/fft/mixed_planner.h"

namespace cudadsp::kernels::fft {
namespace {

constexpr int kWarp = 32;

struct UseCost {
  double perPoint;        // of a warp's last butterflies
  double perDirectPoint;  // on top of that
  double perWarp;
  double wait;  // of a block
  double waitPerBin;
};

// In the order of BinUse.
constexpr auto kUseCosts = std::to_array<UseCost>({
    {.perPoint = 3.6, .perDirectPoint = 1.8, .perWarp = 1.6, .wait = 1500, .waitPerBin = 0.34},
    {.perPoint = 3.5, .perDirectPoint = 0.39, .perWarp = 18, .wait = 1100, .waitPerBin = 0.19},
    {.perPoint = 2.1, .perDirectPoint = 0, .perWarp = 170, .wait = 3400, .waitPerBin = 0.041},
    {.perPoint = 0.59, .perDirectPoint = 0, .perWarp = 42, .wait = 1200, .waitPerBin = 0},
    {.perPoint = 11, .perDirectPoint = 0, .perWarp = 86, .wait = 1700, .waitPerBin = 0.0024},
});

// For each point of a warp's butterflies, as are the next four.
double arithmeticOf(int radix) {
  double cycles = 0;
  for (const auto& [factor, cost] : {std::pair{2, 1.3}, {3, 2.3}, {5, 3.5}, {7, 4.1}}) {
    for (; radix % factor == 0; radix /= factor) cycles += cost;
  }
  return cycles;
}

// A load is the slower the more lines and sectors of memory it touches.
double scatterOf(const MixedTask& task, const MixedPlan& plan) {
  constexpr double kLineBytes = 128;
  constexpr int kSectorBytes = 32;
  const int abreast = plan.rowsAbreast.value();
  const double frames = 1.0 * kWarp / std::min(abreast, kWarp);
  if (abreast == task.channels) return 0.42 * std::max(frames / plan.columns.value() - 1, 0.0);
  const int frameBytes = task.channels * task.sampleBytes;
  const int runBytes = abreast * task.sampleBytes;
  const double lines = frames * std::min(frameBytes / kLineBytes, 1.0) *
                       (1 + std::min(abreast, kWarp) * task.sampleBytes / kLineBytes);
  const bool straddles = (runBytes | frameBytes) % kSectorBytes != 0;
  const double sectors = std::min(std::ceil(1.0 * runBytes / kSectorBytes) + (straddles ? 0.5 : 0),
                                  1.0 * frameBytes / kSectorBytes);
  return 0.42 * (std::min<double>(lines, kWarp) - 1) + 0.25 * frames * sectors;
}

double firstPassOf(const MixedTask& task, const MixedPlan& plan) {
  const double arithmetic = arithmeticOf(plan.first.radix);
  const double reading = task.use == BinUse::Overlaps ? 4.5 : 1.6;
  return scatterOf(task, plan) + (plan.real ? arithmetic / 2 + 0.31 : arithmetic + reading);
}

double twiddledOf(int radix) {
  return arithmeticOf(radix) + ((radix & (radix - 1)) != 0 ? 0.28 : 0);
}

// Direct stores are dear where few neighbouring threads have neighbouring bins.
double lastPassOf(const UseCost& use, const MixedPlan& plan) {
  const double direct = use.perDirectPoint * (1 + 50.0 * plan.rows / plan.last.butterflies);
  return twiddledOf(plan.last.radix) + use.perPoint + (plan.direct ? direct : 0);
}

}  // namespace

double costOf(const MixedTask& task, const MixedPlan& plan) {
  const UseCost& use = kUseCosts.at(static_cast<std::size_t>(task.use));
  double busy = use.perWarp * plan.threads / kWarp;
  double wait = use.wait + (plan.direct ? 0 : use.waitPerBin * plan.rows * plan.bins());
  const auto add = [&](const MixedPass& pass, double perPoint, double latency) {
    const double butterfly = perPoint * pass.radix + 5.3;
    busy += std::ceil(1.0 * pass.butterflies / kWarp) * butterfly;
    wait += std::ceil(1.0 * pass.butterflies / plan.threads) * (3.6 * butterfly + latency);
  };
  add(plan.first, firstPassOf(task, plan), 1000);
  for (const MixedPass& pass : plan.middle) {
    if (pass.radix > 0) add(pass, twiddledOf(pass.radix) + 1.3, 190);
  }
  add(plan.last, lastPassOf(use, plan), 190);

  const int sharedBytes = task.sharedBytes(plan);
  const int blocks = residentBlocks(plan, sharedBytes, task.mostSharedBytes);
  const bool starvesCache = blocks * (sharedBytes + 1024) > 196 << 10;
  return std::hypot(busy, wait / blocks) * (1 + 0.26 / blocks) * (starvesCache ? 1.07 : 1) /
         plan.rows;
}

double transpositionCycles(int bytes) { return 0.18 * bytes; }

}  // namespace cudadsp::kernels::fft
