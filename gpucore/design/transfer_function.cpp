#include "gpucore/design/transfer_function.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "gpucore/design/bilinear.h"
#include "gpucore/error.h"

namespace cudadsp {
namespace {

using Polynomial = std::vector<Wide>;  // in z, with the highest power first

struct Evaluation {
  WideComplex value, slope, halfCurvature;
  Wide rounding = 0;  // a value this small could be 0

  [[nodiscard]] bool isRoot() const { return std::abs(value) <= rounding; }
};

Evaluation evaluate(const Polynomial& polynomial, WideComplex z) {
  Evaluation at;
  for (const Wide coefficient : polynomial) {
    at.halfCurvature = at.halfCurvature * z + at.slope;
    at.slope = at.slope * z + at.value;
    at.value = at.value * z + coefficient;
    at.rounding = at.rounding * std::abs(z) + std::abs(at.value);
  }
  at.rounding *= 4 * std::numeric_limits<Wide>::epsilon();
  return at;
}

// Laguerre's method. From 0 it tends to the smallest root, which is the safest to divide out.
WideComplex findRoot(const Polynomial& polynomial) {
  const auto degree = static_cast<Wide>(polynomial.size() - 1);
  WideComplex z = 0;
  for (int step = 0; step < 200; ++step) {
    const Evaluation at = evaluate(polynomial, z);
    if (at.isRoot()) break;
    const WideComplex g = at.slope / at.value;
    const WideComplex h = g * g - Wide{2} * at.halfCurvature / at.value;
    const WideComplex spread = std::sqrt((degree - 1) * (degree * h - g * g));
    const WideComplex divisor =
        std::abs(g + spread) > std::abs(g - spread) ? g + spread : g - spread;
    WideComplex move = divisor == Wide{0} ? Wide{1} : degree / divisor;
    // From amid a cluster of roots the step leads far out, and the next one back. So it spirals in
    // until it leads downhill.
    for (int tries = 0; tries < 200; ++tries) {
      if (std::abs(evaluate(polynomial, z - move).value) < std::abs(at.value)) break;
      move *= std::polar(0.8L, 1.0L);
    }
    z -= move;
  }
  return z;
}

// Real factors in 1/z, whose product is the polynomial but for its first coefficient that is not 0.
std::vector<Quadratic> factorsOf(Polynomial polynomial) {
  std::vector<Quadratic> factors;
  std::vector<Quadratic> linear;
  for (; polynomial.front() == 0; polynomial.erase(polynomial.begin())) linear.push_back({0, 1, 0});
  while (polynomial.size() > 1) {
    const WideComplex root = findRoot(polynomial);
    const bool real =
        polynomial.size() == 2 || root.imag() == 0 || evaluate(polynomial, root.real()).isRoot();
    const Quadratic factor =
        real ? Quadratic{1, -root.real(), 0} : Quadratic{1, -2 * root.real(), std::norm(root)};
    (real ? linear : factors).push_back(factor);
    polynomial.resize(polynomial.size() - (real ? 1 : 2));
    for (std::size_t i = 1; i < polynomial.size(); ++i) {
      polynomial[i] -= factor.c1 * polynomial[i - 1] + (i > 1 ? factor.c2 * polynomial[i - 2] : 0);
    }
  }
  if (linear.size() % 2 != 0) linear.push_back({1, 0, 0});
  for (std::size_t i = 0; i < linear.size(); i += 2) {
    const Quadratic& p = linear[i];
    const Quadratic& q = linear[i + 1];
    factors.push_back({p.c0 * q.c0, p.c0 * q.c1 + p.c1 * q.c0, p.c1 * q.c1});
  }
  // In order of frequency, so that poles meet the zeros nearest to them.
  std::ranges::sort(factors, {}, [](const Quadratic& q) { return std::isnan(q.c1) ? 0 : q.c1; });
  return factors;
}

bool respondsAs(const Sos& sos, const Polynomial& b, const Polynomial& a) {
  constexpr int kSteps = 128;
  Wide peak = 0;
  Wide error = 0;
  for (int step = 0; step <= kSteps; ++step) {
    const Wide frequency =
        std::pow(Wide{1} * step / kSteps, 3) / 2;  // dense where audio's poles are
    const WideComplex z = std::polar<Wide>(1, 2 * std::numbers::pi_v<Wide> * frequency);
    const WideComplex wanted = evaluate(b, z).value / evaluate(a, z).value;
    peak = std::max(peak, std::abs(wanted));
    error = std::max(error, std::abs(frequencyResponse(sos, frequency) - wanted));
  }
  return error <= 1e-5L * peak;
}

}  // namespace

// The Schur-Cohn test.
bool isStable(std::span<const double> a) {
  for (Polynomial rest(a.begin(), a.end()); rest.size() > 1; rest.pop_back()) {
    const Wide reflection = rest.back() / rest.front();
    if (!(std::abs(reflection) < 1)) return false;
    const Polynomial reversed(rest.rbegin(), rest.rend());
    for (std::size_t i = 0; i < rest.size(); ++i) rest[i] -= reflection * reversed[i];
  }
  return true;
}

Sos toSections(std::span<const double> b, std::span<const double> a) {
  const auto lead = std::ranges::find_if(b, [](double x) { return x != 0; });
  if (a[0] == 0) throw SettingError("a0 is 0");
  if (lead == b.end()) throw SettingError(faultOf({.b0 = 0}));
  const Polynomial numerator(b.begin(), b.end());
  const Polynomial denominator(a.begin(), a.end());
  Sos sos;
  const auto add = [&sos](const Quadratic& zeros, const Quadratic& poles) {
    const auto scaled = [&poles](Wide x) { return static_cast<double>(x / poles.c0); };
    sos.push_back(
        {scaled(zeros.c0), scaled(zeros.c1), scaled(zeros.c2), scaled(poles.c1), scaled(poles.c2)});
    if (const std::string fault = faultOf(sos.back()); !fault.empty()) throw SettingError(fault);
  };
  if (a.size() <= 3) {
    const auto whole = [](auto p) { return Quadratic{p[0], p[1], p.size() > 2 ? p[2] : 0}; };
    add(whole(b), whole(a));
    return sos;
  }
  const std::vector<Quadratic> zeros = factorsOf(numerator);
  const std::vector<Quadratic> poles = factorsOf(denominator);
  for (std::size_t i = 0; i < poles.size(); ++i) {
    add(zeros.at(i) * (i == 0 ? Wide{*lead} / a[0] : 1), poles[i]);
  }
  if (!respondsAs(sos, numerator, denominator)) {
    throw SettingError("its poles lie too close together for one polynomial: give it as sections");
  }
  return sos;
}

}  // namespace cudadsp
