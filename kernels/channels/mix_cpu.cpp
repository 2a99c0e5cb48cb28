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
}  // namespace cudadsp::kernels::channels
#endif

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::channels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
void sumRows(const Real* weights, int inputs, const Real* rows, Real* sums) {
  const hn::CappedTag<Real, kBlockFrames / 4> tag;
  const std::size_t step = hn::Lanes(tag);
  for (std::size_t first = 0; first < kBlockFrames; first += 4 * step) {
    auto a = hn::Zero(tag);
    auto b = a;
    auto c = a;
    auto d = a;
    const Real* row = rows + first;
    for (int lane = 0; lane < inputs; ++lane, row += kBlockFrames) {
      if (weights[lane] == 0) continue;
      const auto weight = hn::Set(tag, weights[lane]);
      a = hn::MulAdd(weight, hn::LoadU(tag, row), a);
      b = hn::MulAdd(weight, hn::LoadU(tag, row + step), b);
      c = hn::MulAdd(weight, hn::LoadU(tag, row + 2 * step), c);
      d = hn::MulAdd(weight, hn::LoadU(tag, row + 3 * step), d);
    }
    hn::StoreU(a, tag, sums + first);
    hn::StoreU(b, tag, sums + first + step);
    hn::StoreU(c, tag, sums + first + 2 * step);
    hn::StoreU(d, tag, sums + first + 3 * step);
  }
}

void sumFloats(const float* weights, int inputs, const float* rows, float* sums) {
  sumRows(weights, inputs, rows, sums);
}

void sumDoubles(const double* weights, int inputs, const double* rows, double* sums) {
  sumRows(weights, inputs, rows, sums);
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
  const auto* weights = static_cast<const Real*>(mix.weights);
  std::array<Real, kBlockFrames> sums;
  for (std::size_t output = 0; output < outputs; ++output, weights += mix.inputs) {
    if constexpr (std::is_same_v<Real, float>) {
      HWY_DYNAMIC_DISPATCH(sumFloats)(weights, mix.inputs, rows, sums.data());
    } else {
      HWY_DYNAMIC_DISPATCH(sumDoubles)(weights, mix.inputs, rows, sums.data());
    }
    visitStored(mix.frames.outputType, [&]<class Stored>(Stored) {
      Stored* to = static_cast<Stored*>(mix.frames.output) + first * outputs + output;
      for (int i = 0; i < frames; ++i) to[i * outputs] = toStored<Stored>(sums[i], counts);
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
