#include "gpucore/design/cascade/direct_form.h"

#include <algorithm>
#include <cmath>

namespace cudadsp {
namespace {

using kernels::sos::DirectSection;

// A lattice state would have to be this much larger than its usual size, which costs as many
// digits.
constexpr double kMostMagnification = 1e5;

// `gain` turns the lattice section's output into that of the given section.
DirectSection directSection(const Biquad& given, const Section& lattice, double gain) {
  DirectSection direct{
      .b0 = given.b0, .b1 = given.b1, .b2 = given.b2, .a1 = given.a1, .a2 = given.a2};
  // The first direct state is the output without input, and the second follows from the next one.
  const double c0 = gain * lattice.c0;
  const double c1 = gain * lattice.c1;
  const double next0 = c0 * (lattice.a00 + given.a1) + c1;
  const double next1 = c0 * lattice.a01 + c1 * (lattice.a11 + given.a1);
  direct.fromLattice = {c0, c1, next0, next1};

  // The second lattice state is usually this many times the first.
  const double ratio = 1 / std::sqrt((1 - lattice.a11) * (1 + lattice.a11));
  const double size = std::hypot(c0, c1 * ratio);
  const double determinant = c0 * next1 - c1 * next0;
  const double unit = gain * (std::abs(lattice.d) + std::abs(lattice.c0));
  const bool zerosCancelPoles = size * kMostMagnification <= unit * (1 - std::abs(given.a2));
  if (zerosCancelPoles) return direct;
  if (given.b2 == 0 && given.a2 == 0) {
    direct.toLattice = {1 / c0, 0, 0, 0};
    direct.taken = 1;
  } else if (std::abs(determinant) * ratio * ratio * kMostMagnification > size * size) {
    direct.toLattice = {next1 / determinant, -c1 / determinant, -next0 / determinant,
                        c0 / determinant};
    direct.taken = 2;
  }
  return direct;
}

}  // namespace

std::vector<DirectSection> directSections(const CascadeSet& set) {
  std::vector<DirectSection> all;
  for (const Cascade& cascade : set.cascades) {
    const std::vector<Section> lattices = set.paddedSections(cascade);
    Sos given = cascade.given;
    given.resize(lattices.size());
    double gain = 1;
    for (std::size_t i = 0; i < given.size(); ++i) {
      // Planning has only multiplied the numerators by powers of two.
      const auto size = [](const Section& s) { return std::hypot(s.d, s.c0, s.c1); };
      gain *= std::exp2(std::round(std::log2(size(toLattice(given[i])) / size(lattices[i]))));
      all.push_back(directSection(given[i], lattices[i], gain));
    }
  }
  return all;
}

}  // namespace cudadsp
