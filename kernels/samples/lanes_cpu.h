// Complex numbers in the lanes of vectors, and transpositions. Highway includes this once for each
// instruction set.
#if defined(CUDADSP_LANES_CPU_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CUDADSP_LANES_CPU_H
#undef CUDADSP_LANES_CPU_H
#else
#define CUDADSP_LANES_CPU_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::samples::HWY_NAMESPACE {

template <class Real>
inline constexpr int kLanes = std::max(HWY_ARCH_X86 ? HWY_MAX_BYTES : 0, 16) / sizeof(Real);

// The compiler's own vectors, because Highway's cannot be members on every processor.
template <class Real, int Lanes = kLanes<Real>>
struct Point {
  using Vector [[gnu::vector_size(Lanes * sizeof(Real)), gnu::may_alias]] = Real;
  static constexpr auto kEach = std::make_integer_sequence<int, Lanes>();

  Vector x;
  Vector y;

  HWY_INLINE Point operator+(const Point& other) const { return {x + other.x, y + other.y}; }
  HWY_INLINE Point operator-(const Point& other) const { return {x - other.x, y - other.y}; }
  HWY_INLINE Point operator*(Real scale) const { return {x * scale, y * scale}; }
  HWY_INLINE Point operator*(const Point& w) const {
    return {x * w.x - y * w.y, x * w.y + y * w.x};
  }
  HWY_INLINE Point operator*(std::complex<Real> w) const {
    return {x * w.real() - y * w.imag(), x * w.imag() + y * w.real()};
  }
  [[nodiscard]] HWY_INLINE Point timesMinusI() const { return {y, -x}; }
  // The conjugate if `sign` is -1.
  [[nodiscard]] HWY_INLINE Point withSign(Real sign) const { return {x, y * sign}; }

  // From real parts and imaginary parts, which need not be aligned.
  static HWY_INLINE Point loadPlanes(const Real* numbers, std::ptrdiff_t apart = Lanes) {
    Point point;
    __builtin_memcpy(&point.x, numbers, sizeof(Vector));
    __builtin_memcpy(&point.y, numbers + apart, sizeof(Vector));
    return point;
  }

  // These two take successive complex numbers, of which the first lane has the first or the last.
  template <bool Reversed = false>
  static HWY_INLINE Point load(const Real* numbers) {
    return loadPlanes(numbers).template unzipped<Reversed>(kEach);
  }
  template <bool Reversed = false>
  HWY_INLINE void store(Real* numbers) const {
    const Point pairs = zipped<Reversed>(kEach);
    __builtin_memcpy(numbers, &pairs.x, sizeof(Vector));
    __builtin_memcpy(numbers + Lanes, &pairs.y, sizeof(Vector));
  }

  // One step of a transposition: x's odd blocks of lanes change places with y's even ones.
  template <int Block, int... I>
  [[nodiscard]] HWY_INLINE Point exchanged(std::integer_sequence<int, I...> /*lanes*/) const {
    return {__builtin_shufflevector(x, y, ((I & Block) != 0 ? Lanes + I - Block : I)...),
            __builtin_shufflevector(x, y, ((I & Block) != 0 ? Lanes + I : I + Block)...)};
  }

 private:
  static constexpr int laneOf(int point, bool reversed) {
    return reversed ? Lanes - 1 - point : point;
  }
  static constexpr int placeOf(int number, bool reversed) {
    return number % 2 * Lanes + laneOf(number / 2, reversed);
  }
  template <bool Reversed, int... I>
  [[nodiscard]] HWY_INLINE Point unzipped(std::integer_sequence<int, I...> /*lanes*/) const {
    return {__builtin_shufflevector(x, y, 2 * laneOf(I, Reversed)...),
            __builtin_shufflevector(x, y, 2 * laneOf(I, Reversed) + 1 ...)};
  }
  template <bool Reversed, int... I>
  [[nodiscard]] HWY_INLINE Point zipped(std::integer_sequence<int, I...> /*lanes*/) const {
    return {__builtin_shufflevector(x, y, placeOf(I, Reversed)...),
            __builtin_shufflevector(x, y, placeOf(Lanes + I, Reversed)...)};
  }
};

template <class Real, int Block = kLanes<Real> / 2>
HWY_INLINE void exchangeBlocks(typename Point<Real>::Vector* tile) {
#pragma GCC unroll 16
  for (int i = 0; i < kLanes<Real>; ++i) {
    if ((i & Block) != 0) continue;
    const Point<Real> pair =
        Point<Real>{tile[i], tile[i + Block]}.template exchanged<Block>(Point<Real>::kEach);
    tile[i] = pair.x;
    tile[i + Block] = pair.y;
  }
  if constexpr (Block > 1) exchangeBlocks<Real, Block / 2>(tile);
}

// Transposes a square of numbers, each of whose lines fills a vector.
template <class Real>
HWY_NOINLINE void transposeTile(const Real* from, std::ptrdiff_t fromPitch, Real* to,
                                std::ptrdiff_t toPitch) {
  using Vector = typename Point<Real>::Vector;
  Vector tile[kLanes<Real>];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes<Real>; ++i) {
    Vector line;
    __builtin_memcpy(&line, from + i * fromPitch, sizeof line);
    tile[i] = line;
  }
  exchangeBlocks<Real>(tile);
#pragma GCC unroll 16
  for (int i = 0; i < kLanes<Real>; ++i) {
    const Vector line = tile[i];
    __builtin_memcpy(to + i * toPitch, &line, sizeof line);
  }
}

// Where the vector from `first` on begins, if a last one overlaps the one before it to be full.
template <class Real>
HWY_INLINE std::ptrdiff_t within(std::ptrdiff_t count, std::ptrdiff_t first) {
  return std::min(first, count - kLanes<Real>);
}

// It keeps every bit, and a double may stand for a pair of floats.
template <class Real>
void transpose(const Real* from, std::ptrdiff_t fromPitch, Real* to, std::ptrdiff_t toPitch,
               std::ptrdiff_t lines, std::ptrdiff_t columns) {
  if (std::min(lines, columns) < kLanes<Real>) {
    using Loose [[gnu::aligned(sizeof(float)), gnu::may_alias]] = Real;
    const bool tall = lines > columns;
    const std::ptrdiff_t fromStep = tall ? fromPitch : 1;
    const std::ptrdiff_t toStep = tall ? 1 : toPitch;
    const std::ptrdiff_t many = std::max(lines, columns);
    for (std::ptrdiff_t few = 0; few < std::min(lines, columns); ++few) {
      const Loose* source = from + few * (tall ? 1 : fromPitch);
      Loose* target = to + few * (tall ? toPitch : 1);
#pragma GCC unroll 4
      for (std::ptrdiff_t i = 0; i < many; ++i) target[i * toStep] = source[i * fromStep];
    }
    return;
  }
  for (std::ptrdiff_t i = 0; i < lines; i += kLanes<Real>) {
    for (std::ptrdiff_t j = 0; j < columns; j += kLanes<Real>) {
      const std::ptrdiff_t line = within<Real>(lines, i);
      const std::ptrdiff_t column = within<Real>(columns, j);
      transposeTile(from + line * fromPitch + column, fromPitch, to + column * toPitch + line,
                    toPitch);
    }
  }
}

}  // namespace cudadsp::kernels::samples::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
