// What transforms on the card share. A Point is a complex number, with floats or doubles x and y.
#pragma once

#include <cmath>
#include <functional>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::fft {

// a p + q
template <class Real, class Point>
CUDADSP_HOST_DEVICE Point scaleAdd(Real a, const Point& p, const Point& q) {
  if constexpr (sizeof p.x == sizeof(float)) {
    return {fmaf(a, p.x, q.x), fmaf(a, p.y, q.y)};
  } else {
    return {a * p.x + q.x, a * p.y + q.y};
  }
}

// a + w b and a - w b, in six fused multiply-adds.
template <class Point, class Twiddle>
CUDADSP_HOST_DEVICE void butterfly(Point a, Point b, Twiddle w, Point& sum, Point& difference) {
  sum = scaleAdd(w.x, b, scaleAdd(-w.y, Point{b.y, -b.x}, a));
  difference = scaleAdd(decltype(w.x){2}, a, Point{-sum.x, -sum.y});
}

// A real row of 2n samples is transformed as n complex points. With w = -i exp(-pi i k / n), this
// turns points k and n - k of that transform into twice those two bins of the row. On conjugates
// it is its own inverse. A factor of w that is known at compile time may come as `turn` instead.
template <class Point, class Twiddle, class Turn = std::identity>
CUDADSP_HOST_DEVICE void splitReal(Point& own, Point& mirror, Twiddle w, Turn turn = {}) {
  const Point even{own.x + mirror.x, own.y - mirror.y};
  const Point odd{own.x - mirror.x, own.y + mirror.y};
  butterfly(even, turn(odd), w, own, mirror);
  mirror.y = -mirror.y;
}

}  // namespace cudadsp::kernels::fft
