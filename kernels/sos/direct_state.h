// Starts a filter from the state of scipy.signal.sosfilt, and gives that state back. An item of
// each job is a lane.
//
// Where a zero cancels a pole, some of SciPy's states are beyond the lattice form, because no input
// leads to them. The filter then runs without that part, and the response to it is added
// afterwards.
#pragma once

#include <cstdint>

#include "kernels/sos/edges.h"

namespace cudadsp::kernels::sos {

struct Matrix2 {
  double m00 = 0, m01 = 0, m10 = 0, m11 = 0;
};

struct DirectSection {
  double b0, b1, b2, a1, a2;
  Matrix2 fromLattice;
  Matrix2 toLattice;
  int taken = 0;  // of its two states, counted from the first, by `toLattice`
};

struct DirectStates {
  int lanes = 0;
  int lanesPerChannel = 1;
  int sections = 0;
  const DirectSection* direct = nullptr;  // [filter][section]
  LaneTable filters;
  double* lattice = nullptr;  // [state][lane]
  double* rest = nullptr;     // [state][lane]: what the lattice has not taken

  [[nodiscard]] CUDADSP_HOST_DEVICE const DirectSection& of(int lane, int section) const {
    return direct[std::int64_t{filters.of(lane)} * sections + section];
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t row(int section, int state, int lane) const {
    return (std::int64_t{2} * section + state) * lanes + lane;
  }
  // In SciPy's array, which is [section][channel][state] of real or complex numbers.
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t place(int section, int state, int lane) const {
    const int part = lane % lanesPerChannel;
    return 2 * (std::int64_t{section} * lanes + lane - part) + (state == 0 ? 0 : lanesPerChannel) +
           part;
  }
};

struct DirectStart {
  static constexpr const char* kAction = "set a filter's state";
  DirectStates states;
  const double* initial = nullptr;  // zeros if not given
  double* held = nullptr;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& /*counts*/) const {
    const auto lane = static_cast<int>(item);
    held[lane] = 0;
    for (int i = 0; i < states.sections; ++i) {
      const DirectSection& section = states.of(lane, i);
      const double z0 = initial != nullptr ? initial[states.place(i, 0, lane)] : 0;
      const double z1 = initial != nullptr ? initial[states.place(i, 1, lane)] : 0;
      const auto [m00, m01, m10, m11] = section.toLattice;
      states.lattice[states.row(i, 0, lane)] = m00 * z0 + m01 * z1;
      states.lattice[states.row(i, 1, lane)] = m10 * z0 + m11 * z1;
      states.rest[states.row(i, 0, lane)] = section.taken > 0 ? 0 : z0;
      states.rest[states.row(i, 1, lane)] = section.taken > 1 ? 0 : z1;
    }
  }
};

struct DirectEnd {
  static constexpr const char* kAction = "read a filter's state";
  DirectStates states;
  SampleView output;
  std::int64_t frames = 0;
  double* final = nullptr;  // if wanted

  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& counts) const {
    const auto lane = static_cast<int>(item);
    constexpr double kDiedAway = 1e-18;
    const double least = kDiedAway * sizeOfRest(lane);
    for (std::int64_t frame = 0; frame < frames && sizeOfRest(lane) > least; ++frame) {
      storeAt(output, frame, lane, output.at(frame, lane) + stepRest(lane), counts);
    }
    for (int i = 0; final != nullptr && i < states.sections; ++i) {
      const auto [m00, m01, m10, m11] = states.of(lane, i).fromLattice;
      const std::int64_t first = states.row(i, 0, lane);
      const std::int64_t second = states.row(i, 1, lane);
      const double s0 = states.lattice[first];
      const double s1 = states.lattice[second];
      final[states.place(i, 0, lane)] = m00 * s0 + m01 * s1 + states.rest[first];
      final[states.place(i, 1, lane)] = m10 * s0 + m11 * s1 + states.rest[second];
    }
  }

 private:
  [[nodiscard]] CUDADSP_HOST_DEVICE double sizeOfRest(int lane) const {
    double sum = 0;
    for (int i = 0; i < 2 * states.sections; ++i) {
      sum += std::abs(states.rest[states.row(0, i, lane)]);
    }
    return sum;
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE double stepRest(int lane) const {
    double x = 0;
    for (int i = 0; i < states.sections; ++i) {
      const DirectSection& section = states.of(lane, i);
      double& z0 = states.rest[states.row(i, 0, lane)];
      double& z1 = states.rest[states.row(i, 1, lane)];
      const double y = section.b0 * x + z0;
      z0 = section.b1 * x - section.a1 * y + z1;
      z1 = section.b2 * x - section.a2 * y;
      x = y;
    }
    return x;
  }
};

}  // namespace cudadsp::kernels::sos
