// Takes a block of frames apart into a row for each lane, so that a vector holds successive frames
// whatever the matrix's shape.
#include <algorithm>
#include <array>
#include <vector>

#include "kernels/channels/mix.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/channels/mix_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef CUDADSP_MIX_BLOCK
#define CUDADSP_MIX_BLOCK
namespace cudadsp::kernels::channels {
constexpr int kBlockFrames = 64;
constexpr int kOutputsAtOnce = 3;  // so that their sums just fit sixteen registers
}  // namespace cudadsp::kernels::channels
#endif

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::channels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A row of `sums` for each of the first `outputs` rows of weights. They share each load, because a
// block of many lanes does not fit the nearest cache.
template <class Real>
void sumRows(const Real* weights, int inputs, int outputs, const Real* rows, Real* sums) {
  const hn::CappedTag<Real, kBlockFrames / 4> tag;
  const std::size_t step = hn::Lanes(tag);
  for (std::size_t first = 0; first < kBlockFrames; first += 4 * step) {
    // Scalable vectors cannot lie in arrays.
    auto a0 = hn::Zero(tag), b0 = a0, c0 = a0, d0 = a0;
    auto a1 = a0, b1 = a0, c1 = a0, d1 = a0;
    auto a2 = a0, b2 = a0, c2 = a0, d2 = a0;
    const auto forEachOutput = [&](auto visit) HWY_ATTR {
      visit(0, a0, b0, c0, d0);
      if (outputs > 1) visit(1, a1, b1, c1, d1);
      if (outputs > 2) visit(2, a2, b2, c2, d2);
    };
    const Real* row = rows + first;
    for (int lane = 0; lane < inputs; ++lane, row += kBlockFrames) {
      const auto w = hn::LoadU(tag, row), x = hn::LoadU(tag, row + step);
      const auto y = hn::LoadU(tag, row + 2 * step), z = hn::LoadU(tag, row + 3 * step);
      forEachOutput([&](int output, auto& a, auto& b, auto& c, auto& d) HWY_ATTR {
        const Real weight = weights[output * inputs + lane];
        if (weight == 0) return;
        a = hn::MulAdd(hn::Set(tag, weight), w, a);
        b = hn::MulAdd(hn::Set(tag, weight), x, b);
        c = hn::MulAdd(hn::Set(tag, weight), y, c);
        d = hn::MulAdd(hn::Set(tag, weight), z, d);
      });
    }
    forEachOutput([&](std::size_t output, auto& a, auto& b, auto& c, auto& d) HWY_ATTR {
      Real* own = sums + output * kBlockFrames + first;
      hn::StoreU(a, tag, own);
      hn::StoreU(b, tag, own + step);
      hn::StoreU(c, tag, own + 2 * step);
      hn::StoreU(d, tag, own + 3 * step);
    });
  }
}

void sumFloats(const float* weights, int inputs, int outputs, const float* rows, float* sums) {
  sumRows(weights, inputs, outputs, rows, sums);
}

void sumDoubles(const double* weights, int inputs, int outputs, const double* rows, double* sums) {
  sumRows(weights, inputs, outputs, rows, sums);
}

}  // namespace
}  // namespace cudadsp::kernels::channels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::channels {
namespace {

HWY_EXPORT(sumFloats);
HWY_EXPORT(sumDoubles);

// Returns whether all were finite.
template <class Real>
bool loadRows(const Mix& mix, int first, int frames, Real* rows) {
  return visitStored(mix.frames.inputType, [&]<class Stored>(Stored) {
    const std::size_t inputs = mix.inputs;
    const Stored* block = static_cast<const Stored*>(mix.frames.input) + first * inputs;
    bool finite = true;
    for (std::size_t lane = 0; lane < inputs; ++lane, rows += kBlockFrames) {
      for (int frame = 0; frame < frames; ++frame) {
        rows[frame] = toReal<Real>(block[frame * inputs + lane]);
        if constexpr (std::is_floating_point_v<Stored>) finite &= std::isfinite(rows[frame]);
      }
    }
    return finite;
  });
}

template <class Real>
void mixBlock(const Mix& mix, int first, int frames, Real* rows, Tally& counts) {
  if (!loadRows(mix, first, frames, rows)) {
    for (int frame = first; frame < first + frames; ++frame) countNonFinite(mix, frame, counts);
  }
  const std::size_t outputs = mix.outputs;
  std::array<Real, std::size_t{kOutputsAtOnce} * kBlockFrames> sums;
  for (std::size_t output = 0; output < outputs; output += kOutputsAtOnce) {
    const auto count = static_cast<int>(std::min<std::size_t>(outputs - output, kOutputsAtOnce));
    const auto* weights = static_cast<const Real*>(mix.weights) + output * mix.inputs;
    if constexpr (std::is_same_v<Real, float>) {
      HWY_DYNAMIC_DISPATCH(sumFloats)(weights, mix.inputs, count, rows, sums.data());
    } else {
      HWY_DYNAMIC_DISPATCH(sumDoubles)(weights, mix.inputs, count, rows, sums.data());
    }
    visitStored(mix.frames.outputType, [&]<class Stored>(Stored) {
      Stored* to = static_cast<Stored*>(mix.frames.output) + first * outputs + output;
      for (int row = 0; row < count; ++row, ++to) {
        const Real* from = &sums[row * kBlockFrames];
        for (int i = 0; i < frames; ++i) to[i * outputs] = toStored<Stored>(from[i], counts);
      }
    });
  }
}

}  // namespace

Tally runOnCpu(const Mix& mix, int firstFrame, int endFrame) {
  Tally counts;
  visitReal(mix.precision, [&]<class Real>(Real) {
    // On a cache line, since a vector across two of them loads at half the speed.
    struct alignas(64) Row {
      Real frames[kBlockFrames];
    };
    std::vector<Row> rows(mix.inputs);
    for (int first = firstFrame; first < endFrame; first += kBlockFrames) {
      mixBlock(mix, first, std::min(kBlockFrames, endFrame - first),
               reinterpret_cast<Real*>(rows.data()), counts);
    }
  });
  return counts;
}

}  // namespace cudadsp::kernels::channels
#endif
