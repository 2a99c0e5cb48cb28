// How a warp mixes 32 frames on the tensor cores. Four lanes, a quad, share four of the frames.
// They read 32 inputs in each round, as vectors of four, and end up with two outputs of each tile
// of 8.
#pragma once

#include <cstring>

#include "kernels/channels/mix.h"
#include "kernels/common/halves.cuh"

namespace cudadsp::kernels::channels {

inline constexpr int kQuadFrames = 4;
inline constexpr int kWarpFrames = 32;
inline constexpr int kVectorInputs = 4;
inline constexpr int kStepInputs = 16;  // of one product
inline constexpr int kSteps = 2;
inline constexpr int kRoundInputs = kSteps * kStepInputs;
inline constexpr int kTileOutputs = 8;
inline constexpr int kTileFragments = kSteps * 32;  // in one round

CUDADSP_DEVICE int memberOfQuad() { return threadIdx.x % 4; }

// In one piece.
CUDADSP_DEVICE HalvesFragment loadFragment(const HalvesFragment* place) {
  const uint4 bits = *reinterpret_cast<const uint4*>(place);
  HalvesFragment fragment;
  memcpy(static_cast<void*>(&fragment), &bits, sizeof bits);
  return fragment;
}

// A lane's samples of one round, on their way from memory.
template <class Stored>
struct RoundSamples {
  struct alignas(kVectorInputs * sizeof(Stored)) Vector {
    Stored samples[kVectorInputs];
  };
  Vector vectors[kQuadFrames][kSteps];

  // `first` is the round's first input, at an aligned address. What is outside the frame reads 0.
  CUDADSP_DEVICE void fetch(const Mix& mix, const int (&starts)[kQuadFrames], int first) {
    const auto* input = static_cast<const Stored*>(mix.frames.input);
    unroll<kSteps>([&]<int Step> {
      const int at = first + Step * kStepInputs + memberOfQuad() * kVectorInputs;
      if (at >= 0 && at + kVectorInputs <= mix.inputs) {
        unroll<kQuadFrames>([&]<int F> {
          vectors[F][Step] = *reinterpret_cast<const Vector*>(input + (starts[F] + at));
        });
        return;
      }
      unroll<kQuadFrames * kVectorInputs>([&]<int I> {
        const int lane = at + I % kVectorInputs;
        vectors[I / kVectorInputs][Step].samples[I % kVectorInputs] =
            lane >= 0 && lane < mix.inputs ? input[starts[I / kVectorInputs] + lane] : Stored{0};
      });
    });
  }
};

// The same as halves. Each frame of floats has a scale of its own, so their range does not matter.
// `peaks` rise to about the largest sample of each frame.
struct RoundHalves {
  __half2 high[kSteps][kQuadFrames / 2][4];
  __half2 low[kSteps][kQuadFrames / 2][4];
  float units[kQuadFrames];

  template <class Stored>
  CUDADSP_DEVICE RoundHalves(const RoundSamples<Stored>& round, float (&peaks)[kQuadFrames]) {
    unroll<kQuadFrames>([&]<int F> {
      float samples[kSteps * kVectorInputs];
      unroll<kSteps * kVectorInputs>([&]<int I> {
        constexpr int kStep = I / kVectorInputs;
        samples[I] = round.vectors[F][kStep].samples[I % kVectorInputs];
      });
      if constexpr (std::is_integral_v<Stored>) {
        units[F] = toReal<float>(Stored{1});
        float top = 0;
        unroll<kSteps * kVectorInputs>([&]<int I> { top = fmaxf(top, fabsf(samples[I])); });
        peaks[F] = fmaxf(peaks[F], top * units[F]);
      } else {
        units[F] = normalizeInQuad(samples);
        peaks[F] = fmaxf(peaks[F], units[F] * 0x1.8p14F);
      }
      unroll<kSteps * 2>([&]<int I> {
        constexpr int kPlace = I % 2 * 2 + F % 2;
        splitInHalves(samples[2 * I], samples[2 * I + 1], high[I / 2][F / 2][kPlace],
                      low[I / 2][F / 2][kPlace]);
      });
    });
  }
};

template <int Tiles>
struct QuadSums {
  float sums[kQuadFrames][Tiles][2] = {};

  // Tensor cores round toward zero, so the rounds are added up outside them.
  CUDADSP_DEVICE void add(const RoundHalves& x, const HalvesFragment* fragments) {
    unroll<Tiles>([&]<int Tile> {
      HalvesFragment w[kSteps];
      unroll<kSteps>(
          [&]<int S> { w[S] = loadFragment(fragments + Tile * kTileFragments + S * 32); });
      unroll<kQuadFrames / 2>([&]<int Pair> {
        float part[4] = {};
        unroll<kSteps>([&]<int S> {
          mmaF16(part, x.low[S][Pair], w[S].high);
          mmaF16(part, x.high[S][Pair], w[S].low);
        });
        unroll<kSteps>([&]<int S> { mmaF16(part, x.high[S][Pair], w[S].high); });
        unroll<4>([&]<int I> {
          sums[2 * Pair + I / 2][Tile][I % 2] += part[I] * x.units[2 * Pair + I / 2];
        });
      });
    });
  }

  // Whether so little is left of a frame that it needs exact sums. The whole warp asks.
  template <int F>
  CUDADSP_DEVICE bool cancels(const Mix& mix, float peak, float unit) const {
    if (mix.leastShare == 0) return false;
    float left = 0;
    unroll<2 * Tiles>([&]<int I> { left = fmaxf(left, fabsf(sums[F][I / 2][I % 2])); });
    for (int apart = 1; apart < 4; apart *= 2) {
      left = fmaxf(left, __shfl_xor_sync(~0U, left, apart));
      peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, apart));
    }
    // Silence has an exact result already.
    return left > 0 && left * unit < peak * mix.leastShare;
  }

  // `first` is the lane's first output, or -1. Stores nothing, and says so, if a sum is not finite.
  template <int F, class Stored>
  CUDADSP_DEVICE bool store(const Mix& mix, int frame, int first, float unit, Tally& counts) const {
    float zero = 0;
    unroll<2 * Tiles>([&]<int I> { zero += sums[F][I / 2][I % 2] * 0; });
    if (zero != 0) return false;
    struct alignas(2 * sizeof(Stored)) Pair {
      Stored first, second;
    };
    Stored* to = static_cast<Stored*>(mix.frames.output) + (frame * mix.outputs + first);
    const int room = mix.outputs - first;
    const bool aligned = reinterpret_cast<std::uintptr_t>(to) % sizeof(Pair) == 0;
    unroll<Tiles>([&]<int Tile> {
      constexpr int kAt = Tile * kTileOutputs;
      // The sums outside the outputs are 0, and so are not counted as clipped.
      const Pair pair{toStored<Stored>(sums[F][Tile][0] * unit, counts),
                      toStored<Stored>(sums[F][Tile][1] * unit, counts)};
      const bool hasFirst = (Tile > 0 || first >= 0) && kAt < room;
      if (aligned && hasFirst && kAt + 1 < room) {
        *reinterpret_cast<Pair*>(to + kAt) = pair;
      } else {
        if (hasFirst) to[kAt] = pair.first;
        if (kAt + 1 < room) to[kAt + 1] = pair.second;
      }
    });
    return true;
  }
};

}  // namespace cudadsp::kernels::channels
