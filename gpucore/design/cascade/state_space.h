// A cascade as one linear system, with two states for each section.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "gpucore/design/sos.h"
#include "kernels/sos/lattice.h"

namespace cudadsp {

using kernels::sos::Section;

Section toLattice(const Biquad& biquad);

// The state that a constant input of 1 leads to.
std::vector<double> steadyState(std::span<const Section> sections);

// What becomes of the state over some frames of silence. No section feeds an earlier one, so a row
// ends with its own section's columns.
class Transition {
 public:
  // Over no frames.
  explicit Transition(int states);
  // Over one frame.
  explicit Transition(std::span<const Section> sections);

  [[nodiscard]] int states() const { return states_; }
  [[nodiscard]] static int columnsOf(int row) { return (row | 1) + 1; }
  [[nodiscard]] double at(int row, int column) const { return entries_[indexOf(row, column)]; }

  Transition operator*(const Transition& other) const;
  std::vector<double> operator*(const std::vector<double>& state) const;

 private:
  [[nodiscard]] std::size_t indexOf(int row, int column) const {
    return static_cast<std::size_t>(row) * states_ + column;
  }

  int states_;
  std::vector<double> entries_;
};

// The transitions over 1, 2, 4, ... frames, as far as they are not zero.
class TransitionPowers {
 public:
  explicit TransitionPowers(std::span<const Section> sections);

  [[nodiscard]] Transition over(std::int64_t frames) const;
  // [row][column]: about the largest magnitude that an entry has over any length.
  [[nodiscard]] std::vector<std::vector<double>> largestEntries() const;
  // The frames after which every entry has fallen to `fraction` of its largest value.
  [[nodiscard]] std::int64_t framesToForget(double fraction) const;
  // The frames after which the sum of |state| x weight has fallen to `level`.
  [[nodiscard]] std::int64_t framesToDecay(std::vector<double> state,
                                           const std::vector<double>& weights, double level) const;

 private:
  std::vector<Transition> powers_;
};

}  // namespace cudadsp
