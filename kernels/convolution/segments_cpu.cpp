// A pass on the CPU. The transform splits a remainder modulo z^n - c into those modulo z^(n/2) - w
// and z^(n/2) + w, where w is a root of c, down to single points. These form a binary tree, whose
// node m has the children 2m and 2m + 1. Going depth first keeps the work in the cache, and no bins
// are ever reordered.
#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numbers>
#include <utility>

#include "kernels/convolution/spoiling.h"
#include "kernels/convolution/strand.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/segments_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/samples/lanes_cpu.h"

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::convolution::HWY_NAMESPACE {
namespace {

// A spectrum is an array of Points.
using samples::HWY_NAMESPACE::kLanes;
using samples::HWY_NAMESPACE::Point;

// Lane l of the result is lane Pick(l) of `a` and then `b`.
template <auto Pick, class P, int... Lane>
HWY_INLINE P picked(const P& a, const P& b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return {__builtin_shufflevector(a.x, b.x, Pick(Lane)...),
          __builtin_shufflevector(a.y, b.y, Pick(Lane)...)};
}

template <int Lanes, int Half>
constexpr int zipped(int lane) {
  return Half * Lanes / 2 + lane / 2 + lane % 2 * Lanes;
}
template <int Parity>
constexpr int unzipped(int lane) {
  return 2 * lane + Parity;
}
template <int Period>
constexpr int repeated(int lane) {
  return lane % Period;
}

template <class P>
HWY_INLINE void split(P& a, P& b, const P& w) {
  const P sum{a.x + w.x * b.x - w.y * b.y, a.y + w.x * b.y + w.y * b.x};
  b = {2 * a.x - sum.x, 2 * a.y - sum.y};
  a = sum;
}

template <class P>
HWY_INLINE void merge(P& a, P& b, const P& w) {
  const P difference = a - b;
  a = a + b;
  b = difference * P{w.x, -w.y};
}

// One item, whose points lie in two arrays.
template <class Real>
struct Transform {
  using P = Point<Real>;
  using Vector = typename P::Vector;

  Vector* real;
  Vector* imaginary;
  const Real* twiddles;  // the real part of each node's w, and then the imaginary parts
  int points;
  P* kept;
  const P* responses;
  const P* addends;

  [[nodiscard]] HWY_INLINE P load(int i) const { return {real[i], imaginary[i]}; }
  HWY_INLINE void store(int i, const P& p) const {
    real[i] = p.x;
    imaginary[i] = p.y;
  }
  [[nodiscard]] HWY_INLINE P root(int node) const {
    return {twiddles[node] - Vector{}, twiddles[points + node] - Vector{}};
  }

  // A pair of vectors holds `Nodes` nodes of one level, from `node` on, with their points in turns.
  template <int Nodes>
  HWY_INLINE void convolveLanes(P& a, P& b, int node, int at) const {
    if constexpr (Nodes > kLanes<Real>) {
      workOnBins(a, at);
      workOnBins(b, at + 1);
    } else {
      const P next = P::loadPlanes(twiddles + node, points);
      const P w = picked<repeated<Nodes>>(next, next, P::kEach);
      P low = Nodes == 1 ? a : picked<zipped<kLanes<Real>, 0>>(a, b, P::kEach);
      P high = Nodes == 1 ? b : picked<zipped<kLanes<Real>, 1>>(a, b, P::kEach);
      split(low, high, w);
      convolveLanes<2 * Nodes>(low, high, 2 * node, at);
      merge(low, high, w);
      a = Nodes == 1 ? low : picked<unzipped<0>>(low, high, P::kEach);
      b = Nodes == 1 ? high : picked<unzipped<1>>(low, high, P::kEach);
    }
  }

  HWY_INLINE void workOnBins(P& bins, int at) const {
    if (kept != nullptr) kept[at] = bins;
    if (responses != nullptr) bins = bins * responses[at];
    if (addends != nullptr) bins = bins + addends[at];
    const Real inverseGain = 1 / static_cast<Real>(points);
    bins = {bins.x * inverseGain, bins.y * inverseGain};
  }

  // Splits or merges a node of `count` vectors, by one level or by two.
  template <int Radix, bool Merging>
  HWY_INLINE void pass(int first, int count, int node) const {
    const Transform own = *this;  // which no store can alias
    const int step = count / Radix;
    const P w = root(node);
    const P left = root(2 * node);
    const P right{-left.y, left.x};
    for (int i = first; i < first + step; ++i) {
      P a = own.load(i);
      P b = own.load(i + step);
      if constexpr (Radix == 2) {
        Merging ? merge(a, b, w) : split(a, b, w);
      } else {
        P c = own.load(i + 2 * step);
        P d = own.load(i + 3 * step);
        if constexpr (Merging) {
          merge(a, b, left), merge(c, d, right), merge(a, c, w), merge(b, d, w);
        } else {
          split(a, c, w), split(b, d, w), split(a, b, left), split(c, d, right);
        }
        own.store(i + 2 * step, c);
        own.store(i + 3 * step, d);
      }
      own.store(i, a);
      own.store(i + step, b);
    }
  }

  template <int Radix>
  void convolveBy(int first, int count, int node) const {
    pass<Radix, false>(first, count, node);
    const int step = count / Radix;
    for (int child = 0; child < Radix; ++child) {
      const int at = first + child * step;
      if (step > 2) {
        convolveBy<4>(at, step, Radix * node + child);
      } else {
        P a = load(at);
        P b = load(at + 1);
        convolveLanes<1>(a, b, Radix * node + child, at);
        store(at, a);
        store(at + 1, b);
      }
    }
    if (responses != nullptr) pass<Radix, true>(first, count, node);
  }

  void convolve() const {
    const int count = points / kLanes<Real>;
    std::countr_zero(static_cast<unsigned>(count)) % 2 == 0 ? convolveBy<2>(0, count, 1)
                                                            : convolveBy<4>(0, count, 1);
  }

  [[nodiscard]] bool isFinite() const {
    Vector zeros{};
    for (int i = 0; i < points / kLanes<Real>; ++i) zeros += real[i] * 0 + imaginary[i] * 0;
    for (int lane = 1; lane < kLanes<Real>; ++lane) zeros[0] += zeros[lane];
    return zeros[0] == 0;
  }
};

template <class Real>
Transform<Real> transformOf(const Pass& pass, std::int64_t item, const Held<Real>& held) {
  using P = Point<Real>;
  const Spectra& spectra = pass.spectra;
  const int channels = pass.source.signal.channels;
  const std::int64_t channel = item % channels;
  const std::int64_t slot = (spectra.firstSlot + item / channels) % spectra.slots;
  const auto at = [&](auto* table, std::int64_t index) {
    return table == nullptr ? nullptr : table + index * (pass.shape.points() / kLanes<Real>);
  };
  return {reinterpret_cast<typename P::Vector*>(&held.at(0, 0)),
          reinterpret_cast<typename P::Vector*>(&held.at(1, 0)),
          static_cast<const Real*>(pass.twiddles),
          pass.shape.points(),
          at(static_cast<P*>(spectra.kept), slot * channels + channel),
          at(static_cast<const P*>(spectra.responses), spectra.ownResponses ? channel : 0),
          at(static_cast<const P*>(spectra.addends), channel)};
}

template <class Real>
std::uint64_t convolveItemsAs(const Pass& pass, std::int64_t firstItem, std::int64_t endItem) {
  const int points = pass.shape.points();
  const int atOnce = itemsAtOnceOnCpu(pass);
  const int pitch = points + 80;  // so that the arrays begin in different sets of the cache
  const auto room = hwy::AllocateAligned<Real>(std::size_t{2} * pitch * atOnce);
  if (!room) throw std::bad_alloc();
  const auto heldOf = [&](std::int64_t item, int point) {
    return Held<Real>{room.get() + item % atOnce * 2 * pitch + point, 1, pitch};
  };
  std::uint64_t clipped = 0;
  for (std::int64_t first = firstItem; first < endItem; first += atOnce) {
    const std::int64_t end = std::min(first + atOnce, endItem);
    // Neighbouring channels take turns, while their frames are in the cache.
    const auto forEachStretch = [&](auto visit) {
      const int stretch = std::min(points, atOnce > 2 ? 128 : 1024);
      for (int point = 0; point < points; point += stretch) {
        for (std::int64_t item = first; item < end; ++item) {
          visit(strandOf(pass.source, points, item, point, 0, stretch), heldOf(item, point));
        }
      }
    };
    forEachStretch([&](const Strand& strand, const Held<Real>& held) {
      readStrand(pass.source, strand, held);
    });
    for (std::int64_t item = first; item < end; ++item) {
      const Transform<Real> transform = transformOf(pass, item, heldOf(item, 0));
      if (!transform.isFinite()) {
        markNonFinite(pass.source, pass.marks, strandOf(pass.source, points, item, 0, 0, points),
                      heldOf(item, 0));
      }
      transform.convolve();
    }
    if (pass.spectra.responses == nullptr) continue;
    forEachStretch([&](const Strand& strand, const Held<Real>& held) {
      clipped += writeStrand(pass.source, pass.sink, strand, held);
    });
  }
  return clipped;
}

template <class Real>
void addPastAs(const PastSum sum, int channel) {
  using P = Point<Real>;
  const int count = sum.points / kLanes<Real>;
  P* totals = static_cast<P*>(sum.sums) + std::int64_t{channel} * count;
  if (!sum.begun) std::fill_n(totals, count, P{});
  for (int age = sum.oldest; age >= sum.youngest; --age) {
    const P* bins =
        static_cast<const P*>(sum.spectra) + sum.spectrumAt(age, channel) / kLanes<Real>;
    const P* gains =
        static_cast<const P*>(sum.responses) + sum.responseAt(age, channel) / kLanes<Real>;
    for (int i = 0; i < count; ++i) totals[i] = totals[i] + bins[i] * gains[i];
  }
}

// The leaves of the tree are the bins, with their bits reversed and from the last to the first.
void readBins(const void* spectrum, int points, Precision precision, int first, int count,
              void* bins) {
  visitReal(precision, [&]<class Real>(Real) {
    constexpr unsigned kWidth = kLanes<Real>;
    for (int i = 0; i < count; ++i) {
      unsigned leaf = __builtin_bswap32(~static_cast<unsigned>(first + i));
      leaf = (leaf & 0x0f0f0f0f) << 4 | (leaf >> 4 & 0x0f0f0f0f);
      leaf = (leaf & 0x33333333) << 2 | (leaf >> 2 & 0x33333333);
      leaf = (leaf & 0x55555555) << 1 | (leaf >> 1 & 0x55555555);
      leaf >>= std::countl_zero(static_cast<unsigned>(points)) + 1;
      const auto& vector =
          static_cast<const Point<Real>*>(spectrum)[leaf / (2 * kWidth) * 2 + leaf % 2];
      static_cast<fir::Complex<Real>*>(bins)[i] = {vector.x[leaf / 2 % kWidth],
                                                   vector.y[leaf / 2 % kWidth]};
    }
  });
}

std::uint64_t convolveItems(const Pass& pass, std::int64_t firstItem, std::int64_t endItem) {
  const bool wide = pass.precision == Precision::Double;
  return (wide ? convolveItemsAs<double> : convolveItemsAs<float>)(pass, firstItem, endItem);
}

void addPast(const PastSum& sum, int channel) {
  (sum.precision == Precision::Double ? addPastAs<double> : addPastAs<float>)(sum, channel);
}

}  // namespace
}  // namespace cudadsp::kernels::convolution::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::convolution {

HWY_EXPORT(convolveItems);
HWY_EXPORT(readBins);
HWY_EXPORT(addPast);

Offers offersOnCpu(Precision precision) {
  const double width = precision == Precision::Double ? 2 : 1;
  Offers offers{{}, 100, 0.8 * width};
  for (int bits = 6; bits <= 22; ++bits) {
    // Beyond the cache each level costs more.
    const double perPoint = 2 + 0.2 * width * (bits + 3 * std::max(bits - 16, 0));
    offers.shapes.push_back({{1, 1 << bits}, 300, perPoint + 150.0 / (1 << bits)});
  }
  return offers;
}

std::vector<double> twiddlesOnCpu(Shape shape) {
  const int points = shape.points();
  // A vector that is read at the last node may reach beyond it.
  std::vector<double> table(2 * points + 16);
  std::vector<double> turns(points, 0.125);
  for (int node = 2; node < points; ++node) turns[node] = turns[node / 2] / 2 + 0.25 * (node % 2);
  for (int node = 1; node < points; ++node) {
    const fir::Complex<double> w =
        node > 1 && node % 2 == 1 ? fir::Complex<double>{-table[points + node - 1], table[node - 1]}
                                  : fir::phasorOnHost(2 * turns[node]);
    table[node] = w.re;
    table[points + node] = w.im;
  }
  return table;
}

int itemsAtOnceOnCpu(const Pass& pass) {
  constexpr int kMostPoints = 1 << 17;
  const fir::Signal& signal = pass.source.signal;
  const int neighbours = signal.samples.isTimeMajor() ? std::min(signal.channels, 16) : 1;
  return std::clamp(kMostPoints / pass.shape.points(), 1, neighbours);
}

std::uint64_t runOnCpu(const Pass& pass, std::int64_t firstItem, std::int64_t endItem) {
  return HWY_DYNAMIC_DISPATCH(convolveItems)(pass, firstItem, endItem);
}

void readBinsOnCpu(const void* spectrum, int points, Precision precision, int first, int count,
                   void* bins) {
  HWY_DYNAMIC_DISPATCH(readBins)(spectrum, points, precision, first, count, bins);
}

void runOnCpu(const PastSum& sum, int firstChannel, int endChannel) {
  for (int channel = firstChannel; channel < endChannel; ++channel) {
    HWY_DYNAMIC_DISPATCH(addPast)(sum, channel);
  }
}

std::uint64_t runOnCpu(const Spoiling& spoiling) {
  return spoil(spoiling.signal, spoiling.marks, spoiling.sink, spoiling.tapCount, spoiling.up, 0,
               1);
}

}  // namespace cudadsp::kernels::convolution
#endif
