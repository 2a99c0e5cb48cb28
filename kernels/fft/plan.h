// The transforms that fused kernels do in registers (see stockham.cuh), and the table they read.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

namespace cudadsp::kernels::fft {

// The radix of each pass. A third of 1 means two passes.
struct Plan {
  int first;
  int second;
  int third = 1;
  bool real = false;  // each complex point holds two successive real samples

  [[nodiscard]] constexpr int points() const { return first * second * third; }
  [[nodiscard]] constexpr int size() const { return real ? 2 * points() : points(); }
  [[nodiscard]] constexpr int last() const { return third > 1 ? third : second; }
};

// The fastest radices on Hopper. Those for real samples differ, because there a thread does the
// last pass's butterflies in pairs.
inline constexpr std::array kComplexPlans{
    Plan{4, 4},   Plan{8, 4},   Plan{8, 8},      Plan{16, 8},     Plan{20, 8},
    Plan{20, 10}, Plan{20, 12}, Plan{16, 16},    Plan{20, 20},    Plan{20, 24},
    Plan{32, 16}, Plan{32, 32}, Plan{16, 16, 8}, Plan{16, 16, 16}};
inline constexpr std::array kRealPlans{Plan{16, 8},     Plan{16, 10},    Plan{20, 10},
                                       Plan{20, 12},    Plan{32, 8},     Plan{20, 2, 10},
                                       Plan{20, 4, 6},  Plan{32, 16},    Plan{32, 8, 4},
                                       Plan{16, 16, 8}, Plan{32, 16, 8}, Plan{32, 16, 16}};

// A size that the tables lack does not compile.
constexpr Plan complexPlan(int size) {
  return *std::ranges::find(kComplexPlans, size, &Plan::points);
}
constexpr Plan realPlan(int size) {
  Plan plan = *std::ranges::find(kRealPlans, size / 2, &Plan::points);
  plan.real = true;
  return plan;
}

// A fused kernel has a list of policies, each a plan with that kernel's tuning for it, and
// Tuned<I> makes types and constants of policy I. Calls take(Tuned<I>{}) until it returns true.
template <template <int> class Tuned, int Count, class Take>
void choosePolicy(Take take) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    static_cast<void>((take(Tuned<I>{}) || ...));
  }(std::make_integer_sequence<int, Count>{});
}

// How many of w, w^2, w^4, ... a butterfly reads.
constexpr int twiddlePowers(int radix) {
  return radix == 1 ? 0 : 1 + twiddlePowers((radix + 1) / 2);
}

// W(period)^(j step) for j < count, as pairs.
inline void appendTwiddles(std::vector<float>& table, int count, int step, int period) {
  for (int j = 0; j < count; ++j) {
    const double angle = -2 * std::numbers::pi * j * step / period;
    table.push_back(static_cast<float>(std::cos(angle)));
    table.push_back(static_cast<float>(std::sin(angle)));
  }
}

// Complex numbers as pairs: [power][butterfly] for the second pass, the same for the third, then
// W(2 points)^j for each butterfly j of the last pass, which splits a real transform.
inline std::vector<float> stockhamTwiddles(const Plan& plan) {
  std::vector<float> table;
  int done = plan.first;
  for (const int radix : {plan.second, plan.third}) {
    for (int step = 1; step < radix; step *= 2) appendTwiddles(table, done, step, done * radix);
    done *= radix;
  }
  appendTwiddles(table, done / plan.last(), 1, 2 * done);
  return table;
}

}  // namespace cudadsp::kernels::fft
