#include "kernels/fft/dft.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace cudadsp::kernels::fft {
namespace {

using Complex = std::complex<double>;

// exp(-2 pi i k / n), as the product of two entries of short tables.
class Roots {
 public:
  explicit Roots(std::int64_t n) : shift_(std::bit_width(static_cast<std::uint64_t>(n)) / 2) {
    const auto root = [n](std::int64_t k) {
      return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(2 * k > n ? k - n : k) /
                                 static_cast<double>(n));
    };
    const std::int64_t step = std::int64_t{1} << shift_;
    for (std::int64_t k = 0; k < step; ++k) fine_.push_back(root(k));
    for (std::int64_t k = 0; k < n; k += step) coarse_.push_back(root(k));
  }

  Complex operator()(std::int64_t k) const {
    return coarse_[k >> shift_] * fine_[k & (std::ssize(fine_) - 1)];
  }

 private:
  std::uint64_t shift_;
  std::vector<Complex> fine_;
  std::vector<Complex> coarse_;
};

// The last is the largest, and may be past kLargestRadix.
std::vector<int> radicesOf(std::ptrdiff_t points) {
  std::vector<int> radices;
  while (points % 2 == 0) {
    const int twos = std::countr_zero(static_cast<std::size_t>(points));
    radices.push_back(twos == 4 ? 4 : 1 << std::min(twos, 3));
    points /= radices.back();
  }
  for (int radix = 3; radix <= kLargestRadix; radix += 2) {
    for (; points % radix == 0; points /= radix) radices.push_back(radix);
  }
  if (points > 1) radices.push_back(static_cast<int>(points));
  return radices;
}

// The smallest product of `unit` with twos, threes and fives that is `least` or more.
std::ptrdiff_t fastLengthFrom(std::ptrdiff_t least, std::ptrdiff_t unit) {
  std::ptrdiff_t best = 2 * least + unit;
  for (std::ptrdiff_t fives = unit; fives < best; fives *= 5) {
    for (std::ptrdiff_t odd = fives; odd < best; odd *= 3) {
      std::ptrdiff_t length = odd;
      while (length < least) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

// The points of a matrix's line, or 1 for rows that are better off in a lane each. The costs are
// rough counts of the vectors that are read.
template <class Real>
std::ptrdiff_t linePointsFor(const DftPlan<Real>& plan, std::ptrdiff_t length) {
  constexpr std::ptrdiff_t kPointsInCache = 256;
  const auto cost = [&](std::ptrdiff_t points, std::ptrdiff_t sequences) {
    const double passes = static_cast<double>(radicesOf(points).size()) + 2;
    return static_cast<double>(points * sequences) * passes * (points > kPointsInCache ? 1.5 : 1);
  };
  std::ptrdiff_t best = 1;
  double least = 2 * cost(length, 1);
  for (std::ptrdiff_t line = plan.lanes; line * line <= length; ++line) {
    if (length % line != 0) continue;
    const std::ptrdiff_t column = length / line;
    const double own = cost(column, plan.vectorsFor(line) * plan.lanes) +
                       cost(line, plan.vectorsFor(column) * plan.lanes);
    // A long row in each lane would take too much memory, and the squarest matrix takes the least.
    if (own > least && (best > 1 ? column < 16 * kPointsInCache : length < 4 * kPointsInCache)) {
      continue;
    }
    best = line;
    least = own;
  }
  return best;
}

template <class Real>
LanePasses<Real> passesFor(std::ptrdiff_t points) {
  LanePasses<Real> passes{points, radicesOf(points)};
  const Roots root(points);
  for (std::ptrdiff_t k = 0; k < points; ++k) passes.roots.emplace_back(root(k));
  return passes;
}

template <class Real>
void planPasses(DftPlan<Real>& plan, std::ptrdiff_t length) {
  plan.line = passesFor<Real>(linePointsFor(plan, length));
  plan.column = passesFor<Real>(length / plan.line.points);
  if (!plan.isMatrix()) return;
  const Roots root(length);
  const std::ptrdiff_t lanes = plan.lanes;
  plan.twiddles.resize(2 * lanes * plan.vectorsFor(plan.line.points) * plan.column.points);
  Real* place = plan.twiddles.data();
  for (std::ptrdiff_t group = 0; group < plan.line.points; group += lanes) {
    const std::ptrdiff_t first = std::min(group, plan.line.points - lanes);
    for (std::ptrdiff_t k = 0; k < plan.column.points; ++k, place += 2 * lanes) {
      for (std::ptrdiff_t lane = 0; lane < lanes; ++lane) {
        const std::complex<Real> w(root(k * (first + lane)));
        place[lane] = w.real();
        place[lanes + lane] = w.imag();
      }
    }
  }
}

// With nk = (n^2 + k^2 - (k - n)^2) / 2, the transform is a convolution with a chirp. The phase is
// reduced in integers, where that is exact.
template <class Real>
void planChirp(DftPlan<Real>& plan) {
  const std::ptrdiff_t length = fastLengthFrom(2 * plan.points - 1, plan.lanes * plan.lanes);
  const Roots root(2 * plan.points);
  std::vector<Complex> kernel(length);
  plan.chirp.resize(plan.points);
  for (std::int64_t n = 0; n < plan.points; ++n) {
    const Complex forward = root(n * n % (2 * plan.points));
    const Complex w = plan.isBackward() ? std::conj(forward) : forward;
    plan.chirp[n] = std::complex<Real>(w);
    kernel[n] = kernel[(length - n) % length] = std::conj(w) / static_cast<double>(length);
  }
  {
    const RowDft exact({FftKind::Forward, Precision::Double, static_cast<int>(length)});
    std::vector<RowDft::Scratch> scratch(exact.scratchItems());
    exact.run(kernel.data(), kernel.data(), 1, scratch.data());
  }
  plan.chirpSpectrum = std::vector<std::complex<Real>>(kernel.begin(), kernel.end());
  planPasses(plan, length);
}

template <class Real>
DftPlan<Real> planFor(const RowFftSpec& spec) {
  const bool packed = spec.isReal() && spec.size % 2 == 0;
  DftPlan<Real> plan{.spec = spec, .points = packed ? spec.size / 2 : spec.size};
  chooseVectors(plan);
  if (plan.points > 1 && radicesOf(plan.points).back() > kLargestRadix) {
    planChirp(plan);
  } else {
    planPasses(plan, plan.points);
  }
  if (!packed) return plan;
  const Roots root(spec.size);
  plan.splitTwiddles.resize(std::min(plan.points / 2 + plan.lanes, plan.points));
  for (std::ptrdiff_t k = 0; k < std::ssize(plan.splitTwiddles); ++k) {
    plan.splitTwiddles[k] = std::complex<Real>(root(k) * Complex(0, -1));
  }
  return plan;
}

}  // namespace

RowDft::RowDft(const RowFftSpec& spec) {
  visitReal(spec.precision, [&]<class Real>(Real) { plan_ = planFor<Real>(spec); });
}

std::size_t RowDft::scratchItems() const {
  return std::visit(
      []<class Real>(const DftPlan<Real>& plan) {
        const std::size_t numbers = plan.passNumbers() + plan.matrixNumbers() +
                                    plan.paddedNumbers() + plan.complexRowNumbers();
        return numbers * sizeof(Real) / sizeof(Scratch) + 1;
      },
      plan_);
}

void RowDft::run(const void* input, void* output, std::int64_t rows, Scratch* scratch) const {
  std::visit(
      [&]<class Real>(const DftPlan<Real>& plan) {
        plan.run(plan, static_cast<const Real*>(input), static_cast<Real*>(output), rows,
                 reinterpret_cast<Real*>(scratch));
      },
      plan_);
}

}  // namespace cudadsp::kernels::fft
