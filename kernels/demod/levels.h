// Squelch and automatic gain, for both backends. They measure and decide in blocks of frames.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/demod/demodulation.h"

namespace cudadsp::kernels::demod {

// So many blocks in a row hold a signal when the squelch opens. The sound fades in over the second
// of them and out over the last but one, because the first and the last may be mostly noise.
inline constexpr int kBlocksToOpen = 4;

// Of one channel in one block. Non-finite samples count as silence.
struct BlockLevels {
  double energy;  // of the IQ
  double peak;    // of the audio
};

// Frames that lie in blocks, the first of which may have begun earlier.
struct BlockSpan {
  std::int64_t blockFrames;
  std::int64_t skipped;  // of the first block
  std::int64_t frames;

  [[nodiscard]] std::int64_t blocks() const { return (skipped + frames - 1) / blockFrames + 1; }
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t startOf(std::int64_t block) const {
    const std::int64_t start = block * blockFrames - skipped;
    return start < 0 ? 0 : (start < frames ? start : frames);
  }
};

struct AddEnergy {
  static constexpr const char* kAction = "measure the channels";

  const void* input;
  SampleType type;
  int channels;
  BlockSpan span;
  BlockLevels* levels;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t block, std::int64_t channel,
                                      Tally& /*tally*/) const {
    constexpr int kAtOnce = 8;
    const std::int64_t end = span.startOf(block + 1);
    double energy = 0;
    for (std::int64_t frame = span.startOf(block); frame < end; frame += kAtOnce) {
      NumberPair<float> values[kAtOnce];
      loadIq(values, input, type, frame * channels + channel, channels, end * channels - 1);
      float sum = 0;
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const float power = values[i].first * values[i].first + values[i].second * values[i].second;
        sum += frame + i < end && std::isfinite(power) ? power : 0;
      }
      energy += sum;
    }
    levels[index].energy += energy;
  }
};

template <class Real>
struct FindPeaks {
  static constexpr const char* kAction = "measure the audio";

  const Real* audio;
  int channels;
  int parts;  // the audio channels that one IQ channel gives
  BlockSpan span;
  BlockLevels* levels;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t block, std::int64_t channel,
                                      Tally& /*tally*/) const {
    auto peak = static_cast<Real>(levels[index].peak);
    const std::int64_t end = span.startOf(block + 1);
    for (int part = 0; part < parts; ++part) {
#pragma unroll 8
      for (std::int64_t frame = span.startOf(block); frame < end; ++frame) {
        const Real size = std::abs(audio[(frame * channels + channel) * parts + part]);
        peak = size > peak && std::isfinite(size) ? size : peak;
      }
    }
    levels[index].peak = peak;
  }
};

// All zeros is a channel that has been silent.
struct GateState {
  double envelope;
  int blocksWithSignal;  // in a row, up to kBlocksToOpen
  int blocksToHold;
};

struct GateChange {
  std::int64_t block;
  double energy;
  int channel;
  bool opens;
};

// Walks one channel through complete blocks. Each gives the gain at the start of the block before.
template <class Real>
struct DecideGains {
  static constexpr const char* kAction = "set the gains";

  const BlockLevels* levels;
  std::int64_t blocks;
  int channels;
  int holdBlocks;
  bool squelches;
  double openingEnergy;
  double targetPeak;  // 0 leaves the level alone
  double leastPeak;
  double release;  // what remains of the envelope after a block
  GateState* states;
  Real* gains;
  GateChange* changes;  // in no order
  unsigned long long* changeCount;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t channel, Tally& /*tally*/) const {
    constexpr int kAtOnce = 16;  // so that the walk does not wait for each load
    GateState state = states[channel];
    for (std::int64_t first = 0; first < blocks; first += kAtOnce) {
      BlockLevels loaded[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        loaded[i] = levels[(first + i < blocks ? first + i : first) * channels + channel];
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (first + i < blocks) step(state, loaded[i], first + i, static_cast<int>(channel));
      }
    }
    states[channel] = state;
  }

 private:
  CUDADSP_HOST_DEVICE void step(GateState& state, BlockLevels measured, std::int64_t block,
                                int channel) const {
    const bool wasOpen = state.blocksWithSignal == kBlocksToOpen;
    if (squelches) follow(state, measured.energy);
    const bool isOpen = state.blocksWithSignal == kBlocksToOpen;
    if (isOpen != wasOpen) changes[nextChange()] = {block, measured.energy, channel, isOpen};
    const bool isMuted = squelches && !isOpen;
    double gain = 1;
    if (targetPeak > 0) {
      // A new transmission does not inherit the gain of the last, or of the noise before it.
      state.envelope = std::fmax(measured.peak, isMuted ? 0 : state.envelope * release);
      gain = targetPeak / std::fmax(state.envelope, leastPeak);
    }
    gains[block * channels + channel] = static_cast<Real>(isMuted ? 0 : gain);
  }

  [[nodiscard]] CUDADSP_HOST_DEVICE unsigned long long nextChange() const {
#ifdef __CUDA_ARCH__
    return atomicAdd(changeCount, 1);
#else
    return __atomic_fetch_add(changeCount, 1, __ATOMIC_RELAXED);
#endif
  }

  // An open squelch closes 3 dB lower, so that a signal at the threshold does not chatter.
  CUDADSP_HOST_DEVICE void follow(GateState& state, double energy) const {
    const bool isOpen = state.blocksWithSignal == kBlocksToOpen;
    if (energy > (isOpen ? openingEnergy / 2 : openingEnergy)) {
      state.blocksWithSignal += isOpen ? 0 : 1;
      state.blocksToHold = holdBlocks;
    } else if (isOpen && holdBlocks > 0 && state.blocksToHold > 0) {
      --state.blocksToHold;
    } else {
      state.blocksWithSignal = 0;
    }
  }
};

// The gain moves in a straight line from one block's start to the next.
template <class Real>
struct ApplyGains {
  static constexpr const char* kAction = "apply the gains";

  const Real* audio;
  const Real* gains;  // from the start of the first block on
  int channels;
  int parts;
  BlockSpan span;
  int pieces;  // that each block is dealt to, frame by frame
  Real* output;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t /*index*/, std::int64_t piece, std::int64_t lane,
                                      Tally& /*tally*/) const {
    const std::int64_t block = piece / pieces;
    const Real* ends = gains + block * channels + lane / parts;
    const Real start = ends[0];
    const Real slope = (ends[channels] - start) / static_cast<Real>(span.blockFrames);
    const std::int64_t origin = block * span.blockFrames - span.skipped;
    const auto end = static_cast<int>(span.startOf(block + 1) - origin);
    const Real* __restrict__ source = audio;
    Real* __restrict__ target = output;
#pragma unroll 8
    for (auto place = static_cast<int>(span.startOf(block) - origin + piece % pieces); place < end;
         place += pieces) {
      const std::int64_t at = (origin + place) * channels * parts + lane;
      target[at] = source[at] * (start + slope * static_cast<Real>(place));
    }
  }
};

}  // namespace cudadsp::kernels::demod
