#include "gpucore/design/resampling.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <utility>

#include "gpucore/design/fir_design.h"

namespace cudadsp {
namespace {

using std::numbers::pi;
using Stage = ResamplingPlan::Stage;

constexpr int kMostPhases = 1024;
// From this ratio on, it pays to run the sharp filter near the lower rate, and a short one beyond.
constexpr double kStagedRatio = 6;
constexpr int kLargestDecimation = 64;

// A low-pass that spans `width` samples of the lower rate, given by its gains at multiples of
// 1 / width of that rate: ones, and then `edge`, up to the Nyquist frequency. By using the ripple
// that the passband allows, it is 30% shorter than a Kaiser window's. See scripts/design-resampler.
struct SharpFilter {
  int width;
  std::span<const double> edge;
  double attenuation;  // dB, for the short filters that go with it
};

constexpr std::array kHighEdge{0.999336228867, 0.999846229806, 1.000653645114, 0.999182106980,
                               1.000767773876, 0.999395942314, 1.000403402678, 0.999771315634,
                               1.000148465138, 0.999707139500, 1.000817084693, 0.943542308411,
                               0.653521420994, 0.256974138245, 0.044897215918, 0.002126056389};
constexpr std::array kMediumEdge{1.000552438899, 0.999274043131, 1.000788259759, 0.999196129696,
                                 1.000803649037, 0.999195935016, 1.000784865612, 0.999625475977,
                                 0.980771690533, 0.737183704806, 0.284885487379, 0.034111102593};
constexpr SharpFilter kHigh{128, kHighEdge, 126};
constexpr SharpFilter kMedium{44, kMediumEdge, 86};

Ratio reduced(std::int64_t up, std::int64_t down) {
  const std::int64_t common = std::gcd(up, down);
  return {up / common, down / common};
}

double quotient(std::int64_t a, std::int64_t b) {
  return static_cast<double>(a) / static_cast<double>(b);
}

// `spacing` taps make one sample of the lower rate.
Stage sharpStage(const SharpFilter& filter, Ratio ratio, double spacing) {
  std::vector<double> gains(filter.width / 2 - filter.edge.size(), 1);
  gains.insert(gains.end(), filter.edge.begin(), filter.edge.end());
  const double span = filter.width * spacing;
  const int half = static_cast<int>(std::ceil(span / 2)) - 1;
  Stage stage{std::vector<double>(2 * half + 1), static_cast<int>(ratio.up),
              static_cast<int>(ratio.down)};
  // Clenshaw's recurrence for the sum of cosines, on enough taps at once to keep a core busy.
  constexpr int kAtOnce = 16;
  for (int first = 0; first <= half; first += kAtOnce) {
    std::array<double, kAtOnce> cosine{};
    std::array<double, kAtOnce> next{};
    std::array<double, kAtOnce> last{};
    for (int i = 0; i < kAtOnce; ++i) cosine[i] = std::cos(2 * pi * (first + i) / span);
    for (std::size_t k = gains.size() - 1; k > 0; --k) {
      for (int i = 0; i < kAtOnce; ++i) {
        last[i] = std::exchange(next[i], 2 * (gains[k] + cosine[i] * next[i]) - last[i]);
      }
    }
    for (int i = 0; i < kAtOnce && first + i <= half; ++i) {
      stage.taps[half - first - i] = stage.taps[half + first + i] =
          (1 + cosine[i] * next[i] - last[i]) * stage.up / span;
    }
  }
  return stage;
}

// For a signal that reaches up to `band` of the stage's lower rate.
Stage shortStage(const SharpFilter& filter, Ratio ratio, double band, double spacing) {
  const FirDesign design{.transition = 1 - 2 * band, .attenuation = filter.attenuation};
  Stage stage{designAntiAliasingFilter(design, spacing, 1 - band).taps, static_cast<int>(ratio.up),
              static_cast<int>(ratio.down)};
  for (double& tap : stage.taps) tap *= stage.up;
  return stage;
}

// To twice the output's rate at least, and if possible by a factor that leaves a simpler ratio.
int decimationFor(Ratio ratio) {
  const auto most =
      static_cast<int>(std::min<std::int64_t>(ratio.down / ratio.up / 2, kLargestDecimation));
  for (int factor = most; factor >= std::max(most / 4, 2); --factor) {
    if (ratio.down % factor == 0) return factor;
  }
  return most;
}

double kaiserSinc(double time, double halfWidth, double beta) {
  const double radius = std::sqrt(std::max(1 - time * time / (halfWidth * halfWidth), 0.0));
  const double sinc = time == 0 ? 1 : std::sin(pi * time) / (pi * time);
  return sinc * std::cyl_bessel_i(0, beta * radius) / std::cyl_bessel_i(0, beta);
}

}  // namespace

Ratio ratioOfRates(double from, double to) {
  const auto isWhole = [](double rate) { return rate == std::floor(rate) && rate < 0x1p53; };
  if (isWhole(from) && isWhole(to)) return reduced(std::llround(to), std::llround(from));
  // The convergents of the continued fraction, until one is as near as the rates' own rounding.
  const long double exact = static_cast<long double>(to) / from;
  long double rest = exact;
  Ratio before{0, 1};
  Ratio ratio{1, 0};
  do {
    const auto term = static_cast<std::int64_t>(rest);
    before = std::exchange(ratio, {term * ratio.up + before.up, term * ratio.down + before.down});
    rest = 1 / (rest - term);
  } while (std::abs(exact * ratio.down - ratio.up) > 0x1p-51 * ratio.up);
  return ratio;
}

ResamplingPlan planResampling(Ratio ratio, ResampleQuality quality) {
  if (ratio.up == ratio.down) return {{Stage{{1}, 1, 1}}};
  const SharpFilter& filter = quality == ResampleQuality::High ? kHigh : kMedium;
  ResamplingPlan plan;
  while (quotient(ratio.down, ratio.up) >= kStagedRatio) {
    const int factor = decimationFor(ratio);
    ratio = reduced(ratio.up * factor, ratio.down);
    plan.stages.push_back(
        shortStage(filter, {1, factor}, quotient(ratio.up, ratio.down) / 2, factor));
  }
  const std::int64_t larger = std::max(ratio.up, ratio.down);
  if (larger <= kMostPhases && quotient(ratio.up, ratio.down) < kStagedRatio) {
    plan.stages.push_back(sharpStage(filter, ratio, static_cast<double>(larger)));
    return plan;
  }
  // First to twice the lower rate or more, where few taps give the values between the samples.
  const Ratio first = reduced(2, larger / ratio.up);
  plan.stages.push_back(sharpStage(filter, first, quotient(first.up * larger, ratio.up)));
  ratio = reduced(ratio.up * first.down, ratio.down * first.up);
  if (ratio.up <= kMostPhases) {
    plan.stages.push_back(shortStage(filter, ratio, 0.25, static_cast<double>(ratio.up)));
  } else {
    plan.interpolation = ratio;
  }
  return plan;
}

std::vector<double> designInterpolator(int taps, int powers) {
  const double halfWidth = taps / 2.0;
  const double beta = 0.78 * taps;  // the main lobe just fills the empty half of the band
  const auto nodeAt = [powers](int node) { return std::cos(pi * (node + 0.5) / powers); };
  std::vector<double> table(static_cast<std::size_t>(taps) * powers);
  // Lagrange's polynomials through Chebyshev's nodes.
  for (int node = 0; node < powers; ++node) {
    std::vector<double> basis(powers);
    basis[0] = 1;
    for (int other = 0; other < powers; ++other) {
      for (int power = powers - 1; power >= 0 && other != node; --power) {
        basis[power] = ((power > 0 ? basis[power - 1] : 0) - nodeAt(other) * basis[power]) /
                       (nodeAt(node) - nodeAt(other));
      }
    }
    for (int tap = 0; tap < taps; ++tap) {
      const double weight = kaiserSinc(halfWidth - tap + (nodeAt(node) - 1) / 2, halfWidth, beta);
      for (int power = 0; power < powers; ++power)
        table[power * taps + tap] += weight * basis[power];
    }
  }
  return table;
}

DelayFilters designFractionalDelays(const std::vector<double>& delays) {
  constexpr int kHalfWidth = 16;
  constexpr double kBeta = 10;
  const auto reachOf = [](double delay) {
    const auto whole = static_cast<int>(std::floor(delay));
    return whole == delay ? std::pair(whole, whole)
                          : std::pair(whole + 1 - kHalfWidth, whole + kHalfWidth);
  };
  int earliest = 0;
  int latest = 0;
  for (const double delay : delays) {
    Range<double>{-kMaxTaps / 4.0, kMaxTaps / 4.0}.require("delays", delay);
    earliest = std::min(earliest, reachOf(delay).first);
    latest = std::max(latest, reachOf(delay).second);
  }
  const std::size_t length = latest - earliest + 1;
  if (length * delays.size() > kMaxTapsOverChannels) {
    throw SettingError("delays: they span ", length, " samples on ", delays.size(),
                       " channels, and the product must be at most ", kMaxTapsOverChannels);
  }
  DelayFilters filters{std::vector<double>(length * delays.size()), -earliest};
  for (std::size_t set = 0; set < delays.size(); ++set) {
    const auto [first, last] = reachOf(delays[set]);
    for (int lag = first; lag <= last; ++lag) {
      filters.taps[set * length + (lag - earliest)] =
          first == last ? 1 : kaiserSinc(lag - delays[set], kHalfWidth, kBeta);
    }
  }
  return filters;
}

}  // namespace cudadsp
