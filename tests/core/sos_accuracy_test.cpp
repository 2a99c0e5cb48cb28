#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "gpucore/design/cascade/frequency_grid.h"
#include "gpucore/operators/sos_filter.h"
#include "tests/support/backends.h"
#include "tests/support/sos_reference.h"

namespace cudadsp::test::sos_accuracy_test {
namespace {

using enum FilterType;
using enum SampleType;

class RandomFilters {
 public:
  explicit RandomFilters(unsigned seed) : random_(seed) {}

  double uniform() { return static_cast<double>(random_()) / std::mt19937::max(); }
  double logUniform(double low, double high) { return low * std::pow(high / low, uniform()); }
  // Mostly low, sometimes close to Nyquist.
  double frequency() {
    const double distance = logUniform(uniform() < 0.5 ? 0.5 : 200, 20000);
    return uniform() < 0.8 ? distance : kAudioRate / 2 - distance;
  }

  Sos design() {
    const std::array edges{frequency(), frequency()};
    return designIir({.type = static_cast<FilterType>(1 + random_() % 8),
                      .family = static_cast<IirFamily>(random_() % 5),
                      .order = static_cast<int>(logUniform(1, 20)),
                      .cutoff = std::min(edges[0], edges[1]),
                      .cutoffHigh = std::max(edges[0], edges[1]),
                      .ripple = logUniform(0.01, 3),
                      .attenuation = 40 + 80 * uniform(),
                      .q = logUniform(0.3, 100),
                      .gain = 60 * uniform() - 30},
                     kAudioRate);
  }

  // Poles and zeros anywhere, down to 1e-4 from the circle, scaled to a peak gain of about 1.
  Sos cascade() {
    Sos sos(1 + random_() % 6);
    for (Biquad& section : sos) {
      std::tie(section.b1, section.b2) = roots();
      std::tie(section.a1, section.a2) = roots();
    }
    double peak = 0;
    for (const GridPoint& point : gridFor(sos)) {
      peak = std::max(peak, static_cast<double>(std::abs(
                                frequencyResponse(sos, point.angle / 2 / std::numbers::pi))));
    }
    for (double* b : {&sos[0].b0, &sos[0].b1, &sos[0].b2}) *b /= peak;
    return sos;
  }

 private:
  std::pair<double, double> roots() {
    const auto radius = [&] { return (uniform() < 0.5 ? -1 : 1) * (1 - logUniform(1e-4, 1)); };
    const double first = radius();
    const double second = radius();
    const double angle = logUniform(1e-3, std::numbers::pi);
    if (uniform() < 0.5) return {-first - second, first * second};
    return {-2 * first * std::cos(angle), first * first};
  }

  std::mt19937 random_;
};

// Noise, noise on a large offset, a tone anywhere, and a tone at the sharpest resonance.
std::vector<Signal> probesFor(const Sos& sos, std::int64_t frames, RandomFilters& random) {
  Signal offset = noise(frames, 2);
  for (double& x : offset) x += 1000;
  const Biquad& sharpest =
      *std::max_element(sos.begin(), sos.end(), [](auto& a, auto& b) { return a.a2 < b.a2; });
  const double angle = std::acos(-sharpest.a1 / (1 + sharpest.a2));
  return {noise(frames), quantized(offset, F32), sine(frames, random.frequency()),
          sine(frames, angle / (2 * std::numbers::pi) * kAudioRate)};
}

class SosAccuracyTest : public BackendTest {
 protected:
  void expectPromise(const Sos& sos, const Signal& input, SampleType type, bool zeroPhase = false) {
    SosFilter op(queue(), audioFormat(1, type), sos, {.zeroPhase = zeroPhase});
    const Signal expected = zeroPhase ? sosfiltfilt(sos, input) : sosfilt(sos, input);
    EXPECT_TRUE(holdsPromise(runWhole(op, queue(), input, {700, 1 << 20}), expected, input, type))
        << formatSos(sos) << (zeroPhase ? ", zero phase" : "") << (type == F64 ? ", F64" : "");
  }

  void sweep(Sos (RandomFilters::*make)()) {
    for (unsigned seed = 0; seed < (simulated() ? 30U : 120U); ++seed) {
      SCOPED_TRACE(seed);
      RandomFilters random(seed);
      const Sos sos = (random.*make)();
      for (const Signal& input : probesFor(sos, 12000, random)) {
        expectPromise(sos, input, seed % 3 == 0 ? F64 : F32, seed % 5 == 0);
      }
    }
  }
};

TEST_P(SosAccuracyTest, DesignsHoldThePromise) { sweep(&RandomFilters::design); }

TEST_P(SosAccuracyTest, RandomCascadesHoldThePromise) { sweep(&RandomFilters::cascade); }

TEST_P(SosAccuracyTest, RealPolesNearBothEndsHoldThePromise) {
  for (const SampleType type : {F32, F64}) {
    expectPromise(butterworth(Bandpass, 3, 2, 23990), sine(48000, 23985), type);
  }
}

TEST_P(SosAccuracyTest, ABadOrderOfSectionsIsMended) {
  Sos sos = butterworth(Bandstop, 8, 20, 20000);
  std::sort(sos.begin(), sos.end(), [](auto& a, auto& b) { return a.a2 < b.a2; });
  for (const SampleType type : {F32, F64}) expectPromise(sos, noise(48000), type);
}

// Each section magnifies one end of the spectrum by 1e12 against the other, in either order.
TEST_P(SosAccuracyTest, BadPairsOfPolesAndZerosAreMended) {
  const Sos sos{{1, 1.998, 0.998002, -1.998, 0.998001}, {1, -1.998, 0.998002, 1.998, 0.998001}};
  const Sos mended{{1, -1.998, 0.998002, -1.998, 0.998001}, {1, 1.998, 0.998002, 1.998, 0.998001}};
  const Signal input = noise(20000);
  SosFilter op(queue(), audioFormat(1, F64), sos);
  EXPECT_TRUE(holdsPromise(runWhole(op, queue(), input), sosfilt(mended, input), input, F64));
}

TEST_P(SosAccuracyTest, HugeAndTinySignalsHoldThePromise) {
  for (const double level : {1e-30, 1e31}) {
    for (const double cutoff : {0.3, 10.0, 3000.0}) {
      expectPromise(butterworth(Lowpass, 2, cutoff), quantized(Signal(30000, level), F32), F32);
    }
  }
}

TEST_P(SosAccuracyTest, AHighPassRemovesALargeOffsetCleanly) {
  Signal input = noise(100000);
  for (double& x : input) x += 1e4;
  for (const double cutoff : {0.5, 8.0, 80.0, 480.0}) {
    expectPromise(butterworth(Highpass, 4, cutoff), quantized(input, F32), F32);
  }
}

CUDADSP_TEST_ON(SosAccuracyTest, kBothBackends);

TEST(CascadeTest, EverydayFiltersRunInFloat32) {
  for (const Sos& sos : {butterworth(Lowpass, 8, 2400), butterworth(Lowpass, 4, 1000),
                         butterworth(Bandpass, 3, 480, 9600)}) {
    EXPECT_EQ(planCascade(sos, {}).precision, Precision::Single) << formatSos(sos);
  }
}

TEST(CascadeTest, TheHighestOrdersOfEveryDesignCanRun) {
  for (std::size_t family = 0; family < kIirFamilyNames.size(); ++family) {
    for (const FilterType type : {Lowpass, Highpass, Bandpass, Bandstop}) {
      const IirDesign design{.type = type,
                             .family = static_cast<IirFamily>(family),
                             .order = 32,
                             .cutoff = 20,
                             .cutoffHigh = 20000,
                             .attenuation = 120};
      EXPECT_EQ(errorOf([&] { planCascade(designIir(design, kAudioRate), {.output = F64}); }), "")
          << kIirFamilyNames.at(family) << " " << kFilterTypeNames.at(static_cast<int>(type));
    }
  }
}

TEST(CascadeTest, ACascadeThatRoundingWouldSwampIsRefusedWithTheReason) {
  const Sos unscaled(4, {1, 2, 1, -1.999, 0.9990005});
  const std::string error = errorOf([&] { planCascade(unscaled, {}); });
  EXPECT_NE(error.find("cannot run accurately"), std::string::npos) << error;
  EXPECT_NE(error.find("its gain peaks at 55"), std::string::npos) << error;
  EXPECT_NE(errorOf([] { planCascade(Sos(4, {1e200}), {}); }).find("overflows"), std::string::npos);
}

}  // namespace
}  // namespace cudadsp::test::sos_accuracy_test
