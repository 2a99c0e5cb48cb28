#include "kernels/fft/mixed_planner.h"

#include <algorithm>

namespace cudadsp::kernels::fft {
namespace {

constexpr int kWarp = 32;
constexpr int kPointBanks = 16;
constexpr int kMostRows = 128;
constexpr int kFewestThreads = 64;
// A ButterflyHead counts a tile's numbers in 16 bits.
constexpr int kMostTilePoints = 32000;

constexpr int ceilDiv(int a, int b) { return (a + b - 1) / b; }

MixedPlan planOf(const MixedTask& task, const std::vector<int>& radices, int rows) {
  const int columns = task.size / radices[0];
  const int abreast = rows % task.channels == 0 ? task.channels : rows;
  // An odd pitch spreads the later passes over the banks, and the rows' pitch the first.
  const int linePitch = columns | 1;
  const int points = (task.real ? radices[0] / 2 + 1 : radices[0]) * linePitch;
  const int nextRowsBank = abreast == 1 ? columns : ceilDiv(kPointBanks, abreast);
  MixedPlan plan{.size = task.size,
                 .real = task.real,
                 .rows = rows,
                 .columns = Divisor(columns),
                 .rowsAbreast = Divisor(abreast),
                 .linePitch = linePitch,
                 .rowPitch = points + ((nextRowsBank - points) & (kPointBanks - 1)),
                 .first = {radices[0], rows * columns, columns},
                 .binStep = task.size / radices.back()};
  int done = radices[0];
  int entries = 0;
  for (std::size_t p = 1; p < radices.size(); done *= radices[p++]) {
    const int stride = task.size / done / radices[p];
    const int butterflies = rows * stride * (task.real ? done / 2 + 1 : done);
    (stride == 1 ? plan.last : plan.middle[p - 1]) = {radices[p], butterflies, stride, entries};
    entries += 2 * butterflies;
  }
  return plan;
}

class PlanSearch {
 public:
  PlanSearch(const MixedTask& task, int budget, const std::function<void(const MixedPlan&)>& visit)
      : task_(task), budget_(budget), allowed_(kRegisterBudgets.at(budget)), visit_(visit) {}

  // Four passes are never the best where fewer will do.
  void run() {
    factor(task_.size, 2);
    factor(task_.size, 3);
    if (!found_) factor(task_.size, 4);
  }

 private:
  void factor(int rest, int passes) {
    if (passes == 1) {
      if (rest > kLargestRadix || !allowed_.last.has(rest)) return;
      radices_.push_back(rest);
      chooseRows();
      radices_.pop_back();
      return;
    }
    const RadixSet first = task_.real ? allowed_.realFirst : allowed_.first;
    const RadixSet radices = radices_.empty() ? first : allowed_.middle;
    for (int radix = 2; radix <= kLargestRadix; ++radix) {
      if (!radices.has(radix) || rest % radix != 0) continue;
      radices_.push_back(radix);
      factor(rest / radix, passes - 1);
      radices_.pop_back();
    }
  }

  void chooseRows() {
    const int step = task_.rowMultiple;
    for (int rows = step; rows <= kMostRows; rows += step) {
      MixedPlan plan = planOf(task_, radices_, rows);
      const bool crowded = rows > step && plan.last.butterflies > allowed_.threads;
      if (crowded || plan.tilePoints() > kMostTilePoints) return;
      plan.budget = budget_;
      chooseThreads(plan);
    }
  }

  // The block sizes that just hold some pass's butterflies in one turn, or in two or three.
  void chooseThreads(MixedPlan& plan) {
    const bool mayBeDirect = task_.use == BinUse::Complex || task_.use == BinUse::Levels;
    std::uint64_t tried = 0;
    for (const MixedPass& pass : {plan.first, plan.middle[0], plan.last}) {
      for (int turns = 1; turns <= 3; ++turns) {
        const int warps = ceilDiv(pass.butterflies, turns * kWarp);
        plan.threads = warps * kWarp;
        if (plan.threads < kFewestThreads || plan.threads > allowed_.threads) continue;
        if (plan.threads < plan.rows || (tried >> warps & 1) != 0) continue;
        tried |= std::uint64_t{1} << warps;
        if (task_.use != BinUse::Sums && plan.last.butterflies <= plan.threads) offer(plan, false);
        if (task_.use == BinUse::Sums || mayBeDirect) offer(plan, true);
      }
    }
  }

  void offer(MixedPlan& plan, bool direct) {
    plan.direct = direct;
    if (task_.sharedBytes(plan) > task_.mostSharedBytes) return;
    found_ = true;
    visit_(plan);
  }

  const MixedTask& task_;
  int budget_;
  const RegisterBudget& allowed_;
  const std::function<void(const MixedPlan&)>& visit_;
  std::vector<int> radices_;
  bool found_ = false;
};

}  // namespace

void forEachPlan(const MixedTask& task, const std::function<void(const MixedPlan&)>& visit) {
  if (task.size > 2 * kMostTilePoints) return;
  for (int budget = 0; budget < std::ssize(kRegisterBudgets); ++budget) {
    if (task.use != BinUse::Sums || budget == kBudgetForSums) PlanSearch(task, budget, visit).run();
  }
}

std::optional<RatedPlan> bestPlan(const MixedTask& task) {
  std::optional<RatedPlan> best;
  forEachPlan(task, [&](const MixedPlan& plan) {
    const double cycles = costOf(task, plan);
    if (!best || cycles < best->cycles) best = {plan, cycles};
  });
  return best;
}

int residentBlocks(const MixedPlan& plan, int sharedBytes, int mostSharedBytes) {
  constexpr int kReservedBytes = 1024;
  return std::min(kRegisterBudgets.at(plan.budget).threads / plan.threads,
                  (mostSharedBytes + kReservedBytes) / (sharedBytes + kReservedBytes));
}

}  // namespace cudadsp::kernels::fft
