#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/fft/mixed_planner.h"

namespace cudadsp::kernels::fft {
namespace {

constexpr int kWarp = 32;
constexpr int kBankBytes = 128;  // of all banks together

struct Butterfly {
  int frequency;  // of its twiddle
  ButterflyHead head;
};

// Counts how often the threads that access shared memory together meet in each bank.
class BankLoad {
 public:
  explicit BankLoad(int itemBytes) : banks_(kBankBytes / itemBytes) {}

  void beginThread(int thread) {
    if (thread % banks_ != 0) return;
    uses_ = {};
    worst_ = 1;
  }
  [[nodiscard]] bool isSlowedBy(int item) const { return uses_[item & (banks_ - 1)] >= worst_; }
  void add(int item) { worst_ = std::max(worst_, ++uses_[item & (banks_ - 1)]); }

 private:
  int banks_;
  std::array<int, kWarp> uses_{};
  int worst_ = 1;
};

// Gives each thread the first butterfly that meets no neighbour in a bank, or the one that does so
// least. It heeds the first `kinds` of their three addresses.
void spreadOverBanks(std::vector<Butterfly>& butterflies, int kinds, const BinPlaces& places,
                     bool withinWarps) {
  constexpr int kMostLookedAt = 512;
  const auto addressOf = [&](const ButterflyHead& head, int kind) {
    return kind == 0 ? head.home : (kind == 1 ? head.target : head.mirror) / places.placesInItem;
  };
  std::array loads{BankLoad(2 * sizeof(float)), BankLoad(places.itemBytes),
                   BankLoad(places.itemBytes)};
  const int count = static_cast<int>(butterflies.size());
  for (int thread = 0; thread < count; ++thread) {
    for (BankLoad& load : loads) load.beginThread(thread);
    const int end = withinWarps ? (thread / kWarp + 1) * kWarp : thread + kMostLookedAt;
    int best = thread;
    for (int i = thread, least = INT32_MAX; i < std::min(end, count) && least > 0; ++i) {
      int cost = 0;
      for (int kind = 0; kind < kinds; ++kind) {
        if (loads[kind].isSlowedBy(addressOf(butterflies[i].head, kind))) cost += kind == 0 ? 2 : 1;
      }
      if (cost >= least) continue;
      least = cost;
      best = i;
    }
    const auto first = butterflies.begin();
    std::rotate(first + thread, first + best, first + best + 1);
    for (int kind = 0; kind < kinds; ++kind) loads[kind].add(addressOf(first[thread].head, kind));
  }
}

class TableBuilder {
 public:
  TableBuilder(const MixedPlan& plan, const BinPlaces& places)
      : plan_(plan), places_(places), homes_(plan.size + 1), done_(plan.first.radix) {
    for (int k = 0; k < done_; ++k) homes_[k] = k * plan.linePitch;
  }

  void add(const MixedPass& pass) {
    std::vector<Butterfly> butterflies = butterfliesOf(pass);
    const bool last = pass.stride == 1;
    // Direct stores need a warp's bins to be neighbours.
    const int kinds = !last || plan_.direct ? 1 : plan_.real ? 3 : 2;
    spreadOverBanks(butterflies, kinds, places_, last && plan_.direct);
    const auto write = [&](float (&twiddle)[2], int frequency) {
      const double angle = -2 * std::numbers::pi * frequency / (done_ * pass.radix);
      twiddle[0] = static_cast<float>(std::cos(angle));
      twiddle[1] = static_cast<float>(std::sin(angle));
    };
    for (auto& [frequency, head] : butterflies) {
      write(head.twiddle, frequency);
      table_.push_back({.head = head});
    }
    for (const Butterfly& butterfly : butterflies) {
      ButterflyTail tail{};
      write(tail.fourthPower, 4 * butterfly.frequency);
      write(tail.sixteenthPower, 16 * butterfly.frequency);
      table_.push_back({.tail = tail});
    }
    follow(pass);
  }

  std::vector<ButterflyEntry> take() { return std::move(table_); }

 private:
  [[nodiscard]] int keptFrequencies() const { return plan_.real ? done_ / 2 + 1 : done_; }

  [[nodiscard]] std::vector<Butterfly> butterfliesOf(const MixedPass& pass) const {
    const int kept = keptFrequencies();
    const bool last = pass.stride == 1;
    std::vector<Butterfly> butterflies;
    for (int i = 0; i < pass.butterflies; ++i) {
      const int index = i % kept;
      const int row = i / kept / pass.stride;
      // A butterfly makes bins from its twiddle's frequency on, so turning a row costs nothing.
      const int frequency = last ? (index + plan_.size - places_.turn) % plan_.size : index;
      const int home = row * plan_.rowPitch + homes_[frequency % done_] + i / kept % pass.stride;
      const int mirror = plan_.real ? places_.of(row, done_ - index) : index;
      butterflies.push_back(
          {frequency,
           {.home = static_cast<std::uint16_t>(home),
            .row = static_cast<std::uint8_t>(row),
            .holdsEdge = index == 0 || (2 * index == done_ && pass.radix % 2 != 0),
            .target = static_cast<std::uint16_t>(places_.of(row, index)),
            .mirror = static_cast<std::uint16_t>(mirror)}});
    }
    return butterflies;
  }

  // Notes where the pass leaves each frequency.
  void follow(const MixedPass& pass) {
    const int kept = keptFrequencies();
    for (int m = 1; m < pass.radix; ++m) {
      const bool mirrored = plan_.real && 2 * m >= pass.radix;
      for (int k = 0; k < kept; ++k) {
        const int frequency = mirrored ? (pass.radix - m) * done_ - k : m * done_ + k;
        if (frequency >= kept) homes_[frequency] = homes_[k] + m * pass.stride;
      }
    }
    done_ *= pass.radix;
  }

  const MixedPlan& plan_;
  const BinPlaces& places_;
  std::vector<int> homes_;  // where the points of each frequency begin, in row 0
  int done_;                // the length of the transforms so far
  std::vector<ButterflyEntry> table_;
};

}  // namespace

std::vector<ButterflyEntry> butterflyTable(const MixedPlan& plan, const BinPlaces& places) {
  TableBuilder builder(plan, places);
  for (const MixedPass& pass : plan.middle) {
    if (pass.radix > 0) builder.add(pass);
  }
  builder.add(plan.last);
  return builder.take();
}

std::vector<float> inQuads(const std::vector<float>& numbers, int radix, int parts) {
  const std::size_t butterflies = numbers.size() / parts / radix;
  std::vector<float> quads((radix * parts + 3) / 4 * butterflies * 4);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::size_t own = i / parts / butterflies * parts + i % parts;
    quads[(own / 4 * butterflies + i / parts % butterflies) * 4 + own % 4] = numbers[i];
  }
  return quads;
}

}  // namespace cudadsp::kernels::fft
