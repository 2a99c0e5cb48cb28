#include "kernels/fft/lane_dft.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "kernels/fft/real_split.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fft/lane_dft.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::fft::HWY_NAMESPACE {
namespace {

// The compiler's own vectors, because Highway's cannot be members on every processor.
template <class Real>
struct Point {
  static constexpr int kBytes = HWY_ARCH_X86 && HWY_MAX_BYTES >= 32 ? 32 : 16;
  static constexpr int kLanes = kBytes / sizeof(Real);
  using Vector [[gnu::vector_size(kBytes), gnu::may_alias]] = Real;

  Vector x;
  Vector y;

  HWY_INLINE Point operator+(const Point& other) const { return {x + other.x, y + other.y}; }
  HWY_INLINE Point operator-(const Point& other) const { return {x - other.x, y - other.y}; }
  HWY_INLINE Point operator*(Real scale) const { return {x * scale, y * scale}; }
  HWY_INLINE Point operator*(std::complex<Real> w) const {
    return {x * w.real() - y * w.imag(), x * w.imag() + y * w.real()};
  }
  [[nodiscard]] HWY_INLINE Point timesMinusI() const { return {y, -x}; }
};

template <class Real, int Radix>
HWY_INLINE std::array<Point<Real>, Radix> dft(const std::array<Point<Real>, Radix>& v) {
  if constexpr (Radix == 2) {
    return {v[0] + v[1], v[0] - v[1]};
  } else if constexpr (Radix == 3) {
    const auto even = v[0] - (v[1] + v[2]) * Real{0.5};
    const auto odd = (v[1] - v[2]).timesMinusI() * (std::numbers::sqrt3_v<Real> / 2);
    return {v[0] + v[1] + v[2], even + odd, even - odd};
  } else if constexpr (Radix == 4) {
    const auto odd = (v[1] - v[3]).timesMinusI();
    return {(v[0] + v[2]) + (v[1] + v[3]), (v[0] - v[2]) + odd, (v[0] + v[2]) - (v[1] + v[3]),
            (v[0] - v[2]) - odd};
  } else {
    // Of one and of two fifths of a turn.
    constexpr auto kCos1 = static_cast<Real>((std::numbers::phi - 1) / 2);
    constexpr auto kCos2 = static_cast<Real>(-std::numbers::phi / 2);
    constexpr auto kSin1 = static_cast<Real>(0.95105651629515357);
    constexpr auto kSin2 = static_cast<Real>(0.58778525229247313);
    const auto even1 = v[0] + (v[1] + v[4]) * kCos1 + (v[2] + v[3]) * kCos2;
    const auto even2 = v[0] + (v[1] + v[4]) * kCos2 + (v[2] + v[3]) * kCos1;
    const auto odd1 = ((v[1] - v[4]) * kSin1 + (v[2] - v[3]) * kSin2).timesMinusI();
    const auto odd2 = ((v[1] - v[4]) * kSin2 - (v[2] - v[3]) * kSin1).timesMinusI();
    return {v[0] + (v[1] + v[4]) + (v[2] + v[3]), even1 + odd1, even2 + odd2, even2 - odd2,
            even1 - odd1};
  }
}

// One Stockham pass, after others whose radices multiply to `done`.
template <class Real, int Radix>
void pass(const LaneDft& plan, std::ptrdiff_t done, const Point<Real>* from, Point<Real>* to) {
  const std::ptrdiff_t stride = plan.points / Radix;
  for (std::ptrdiff_t first = 0; first < stride; first += done) {
    std::array<std::complex<Real>, Radix> twiddles;
    for (int r = 1; r < Radix; ++r) twiddles[r] = std::complex<Real>(plan.roots[2 * r * first]);
    for (std::ptrdiff_t i = 0; i < done; ++i) {
      std::array<Point<Real>, Radix> v;
#pragma GCC unroll 5
      for (int r = 0; r < Radix; ++r) v[r] = from[first + i + r * stride];
      const auto bins = dft<Real, Radix>(v);
      to[Radix * first + i] = bins[0];
#pragma GCC unroll 5
      for (int r = 1; r < Radix; ++r) to[Radix * first + i + r * done] = bins[r] * twiddles[r];
    }
  }
}

// Between the transform of a packed real row and its bins; one formula serves both ways.
template <class Real>
void splitOrMerge(const LaneDft& plan, bool merge, Point<Real>* z) {
  const Real scale = merge ? 1 : 0.5;
  if (!merge) z[plan.points] = z[0];
  for (int k = 0; 2 * k <= plan.points; ++k) {
    const std::complex<Real> w(merge ? -std::conj(plan.roots[k]) : plan.roots[k]);
    Point<Real> own = z[k] * scale;
    Point<Real> mirror = z[plan.points - k] * scale;
    splitReal(own, mirror, Cartesian<Real>{w.imag(), -w.real()});
    z[k] = own;
    z[plan.points - k] = mirror;
  }
}

template <class Real>
void transformBatch(const LaneDft& plan, const Real* input, Real* output, int rows,
                    Point<Real>* from) {
  const FftKind kind = plan.spec.kind;
  const std::int64_t inputNumbers = plan.spec.inputNumbers();
  const std::int64_t outputNumbers = plan.spec.outputNumbers();
  Point<Real>* to = from + plan.points + 1;
  if (rows < Point<Real>::kLanes) std::fill_n(from, plan.points + 1, Point<Real>{});
  for (int row = 0; row < rows; ++row, input += inputNumbers) {
    for (std::int64_t i = 0; 2 * i < inputNumbers; ++i) {
      from[i].x[row] = input[2 * i];
      from[i].y[row] = input[2 * i + 1];
    }
  }
  if (kind == FftKind::RealBackward) splitOrMerge(plan, true, from);

  std::ptrdiff_t done = 1;
  for (const int radix : plan.radices) {
    constexpr std::array kPasses{pass<Real, 2>, pass<Real, 3>, pass<Real, 4>, pass<Real, 5>};
    kPasses.at(radix - 2)(plan, done, from, to);
    std::swap(from, to);
    done *= radix;
  }

  if (kind == FftKind::RealForward) splitOrMerge(plan, false, from);
  // The backward transform is the forward one, read the other way round the circle.
  if (kind == FftKind::Backward || kind == FftKind::RealBackward) {
    std::reverse(from + 1, from + plan.points);
  }
  for (int row = 0; row < rows; ++row, output += outputNumbers) {
    for (std::int64_t i = 0; 2 * i < outputNumbers; ++i) {
      output[2 * i] = from[i].x[row];
      output[2 * i + 1] = from[i].y[row];
    }
  }
}

template <class Real>
void transformRowsAs(const LaneDft& plan, const void* input, void* output, std::int64_t rows,
                     LanePoint* scratch) {
  constexpr std::int64_t kLanes = Point<Real>::kLanes;
  for (std::int64_t row = 0; row < rows; row += kLanes) {
    transformBatch(plan, static_cast<const Real*>(input) + row * plan.spec.inputNumbers(),
                   static_cast<Real*>(output) + row * plan.spec.outputNumbers(),
                   static_cast<int>(std::min(kLanes, rows - row)),
                   reinterpret_cast<Point<Real>*>(scratch));
  }
}

void transformRows(const LaneDft& plan, const void* input, void* output, std::int64_t rows,
                   LanePoint* scratch) {
  const bool wide = plan.spec.precision == Precision::Double;
  (wide ? transformRowsAs<double> : transformRowsAs<float>)(plan, input, output, rows, scratch);
}

}  // namespace
}  // namespace cudadsp::kernels::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::fft {
namespace {

constexpr int kMostPoints = 8192;

// None if another factor remains.
std::vector<int> radicesOf(int points) {
  std::vector<int> radices;
  for (const int radix : {5, 3, 4, 2}) {
    for (; points % radix == 0; points /= radix) radices.push_back(radix);
  }
  return points == 1 ? radices : std::vector<int>();
}

}  // namespace

HWY_EXPORT(transformRows);

bool LaneDft::takes(const RowFftSpec& spec) {
  if (spec.isReal() && spec.size % 2 != 0) return false;
  const int points = spec.isReal() ? spec.size / 2 : spec.size;
  return points > 1 && points <= kMostPoints && !radicesOf(points).empty();
}

LaneDft::LaneDft(const RowFftSpec& spec)
    : spec(spec), points(spec.isReal() ? spec.size / 2 : spec.size), radices(radicesOf(points)) {
  for (int k = 0; k < 2 * points; ++k)
    roots.push_back(std::polar(1.0, -std::numbers::pi * k / points));
}

void LaneDft::run(const void* input, void* output, std::int64_t rows, LanePoint* scratch) const {
  HWY_DYNAMIC_DISPATCH(transformRows)(*this, input, output, rows, scratch);
}

}  // namespace cudadsp::kernels::fft
#endif
