// The mix without tensor cores. A thread makes some outputs of some frames. Its neighbours have the
// next outputs, so they read the same samples, and write side by side.
#include "kernels/channels/launches.h"
#include "kernels/channels/spectrum_mix.h"
#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"

namespace cudadsp::kernels::channels {
namespace {

constexpr int kOwnFrames = 4;

// A thread's frames lie `rows` apart, and its outputs `columns`.
template <class Real, int OwnOutputs>
CUDADSP_DEVICE void mixItem(const Mix& mix, int item, int rows, int columns, Tally& counts) {
  const Frames& frames = mix.frames;
  const int row = item / columns;
  const int column = item % columns;
  Real sums[kOwnFrames][OwnOutputs] = {};
  visitStored(frames.inputType, [&]<class Stored>(Stored) {
    const Stored* samples[kOwnFrames];
    unroll<kOwnFrames>([&]<int F> {
      samples[F] = static_cast<const Stored*>(frames.input) +
                   min(row + F * rows, frames.count - 1) * mix.inputs;
    });
    const auto* weights = static_cast<const Real*>(mix.weights);
#pragma unroll 2
    for (int lane = 0; lane < mix.inputs; ++lane, weights += mix.outputs) {
      unroll<OwnOutputs>([&]<int O> {
        const Real weight = weights[min(column + O * columns, mix.outputs - 1)];
        unroll<kOwnFrames>([&]<int F> { sums[F][O] += weight * toReal<Real>(samples[F][lane]); });
      });
    }
  });

  bool finite = true;
  unroll<kOwnFrames * OwnOutputs>(
      [&]<int I> { finite &= std::isfinite(sums[I / OwnOutputs][I % OwnOutputs]); });
  if (!finite) {
    for (int frame = row; frame < frames.count; frame += rows) {
      for (int output = column; output < mix.outputs; output += columns) {
        mendOutput<Real>(mix, frame, output, counts);
      }
    }
    return;
  }
  visitStored(frames.outputType, [&]<class Stored>(Stored) {
    unroll<kOwnFrames * OwnOutputs>([&]<int I> {
      const int frame = row + I / OwnOutputs * rows;
      const int output = column + I % OwnOutputs * columns;
      if (frame >= frames.count || output >= mix.outputs) return;
      static_cast<Stored*>(frames.output)[frame * mix.outputs + output] =
          toStored<Stored>(sums[I / OwnOutputs][I % OwnOutputs], counts);
    });
  });
}

template <class Real, int OwnOutputs>
__global__ void mixPlainly(const Mix mix, int rows, int columns, Tally* tally) {
  Tally counts;
  forEachItem(rows * columns, [&](std::int64_t item) {
    mixItem<Real, OwnOutputs>(mix, static_cast<int>(item), rows, columns, counts);
  });
  addToTally(tally->nonFinite, counts.nonFinite);
  addToTally(tally->clipped, counts.clipped);
}

template <class Real, int OwnOutputs>
cudaError_t launchPlainly(const Stream& stream, const Mix& mix, Tally* tally) {
  const int rows = (mix.frames.count + kOwnFrames - 1) / kOwnFrames;
  const int columns = (mix.outputs + OwnOutputs - 1) / OwnOutputs;
  return launch(mixPlainly<Real, OwnOutputs>, gridForItems(rows * columns, stream), stream, mix,
                rows, columns, tally);
}

}  // namespace

cudaError_t launchFrames(const Stream& stream, const Mix& mix, Tally* tally) {
  if (mix.fragments != nullptr && suitsTensorCores(mix.frames.inputType) &&
      suitsTensorCores(mix.frames.outputType)) {
    return launchOnTensorCores(stream, mix, tally);
  }
  constexpr int kManyOutputs = 24;
  return visitReal(mix.precision, [&]<class Real>(Real) {
    return mix.outputs >= kManyOutputs ? launchPlainly<Real, 4>(stream, mix, tally)
                                       : launchPlainly<Real, 1>(stream, mix, tally);
  });
}

}  // namespace cudadsp::kernels::channels

CUDADSP_COMPILE_FOR_EACH(
    cudadsp::kernels::InRows<cudadsp::kernels::channels::SpectrumMix<float, float>, int>);
CUDADSP_COMPILE_FOR_EACH(
    cudadsp::kernels::InRows<cudadsp::kernels::channels::SpectrumMix<float, double>, int>);
CUDADSP_COMPILE_FOR_EACH(
    cudadsp::kernels::InRows<cudadsp::kernels::channels::SpectrumMix<double, double>, int>);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::InRows<cudadsp::kernels::channels::RestoreCopies, int>);
