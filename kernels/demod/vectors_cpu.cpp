#include "kernels/demod/vectors_cpu.h"

#include <algorithm>
#include <array>
#include <vector>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/demod/vectors_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::demod::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
using Iq = NumberPair<float>;

constexpr int kStretch = 256;  // samples, in whole vectors

// A stretch of samples as floats: where they lie, or else in `room`. What lies beyond the input's
// end means nothing.
const float* stretchAt(const Demodulation<float>& job, std::int64_t first,
                       std::array<float, 2 * kStretch>& room) {
  const bool isInside = first >= 0 && first + kStretch <= job.samples;
  if (isInside && job.type == SampleType::F32) {
    return static_cast<const float*>(job.input) + 2 * first;
  }
  visitStored(job.type, [&]<class Stored>(Stored) {
    const auto* numbers = static_cast<const Stored*>(job.input);
    if (isInside) {
      std::array<float, 2 * kStretch> converted;  // which the input cannot alias
      for (int i = 0; i < 2 * kStretch; ++i) converted[i] = toReal<float>(numbers[2 * first + i]);
      room = converted;
      return;
    }
    for (std::int64_t i = 0; i < kStretch && first + i < job.samples; ++i) {
      const std::int64_t at = first + i;
      const Iq value = at < 0
                           ? job.previous[job.channels + at]
                           : Iq{toReal<float>(numbers[2 * at]), toReal<float>(numbers[2 * at + 1])};
      room[2 * i] = value.first;
      room[2 * i + 1] = value.second;
    }
  });
  return room.data();
}

// As quickAngle.
Vector angleOf(Vector across, Vector along) {
  const Tag tag;
  const Vector halfTurn = hn::Set(tag, std::numbers::pi_v<float>);
  const Vector slope =
      hn::Div(hn::Min(hn::Abs(across), hn::Abs(along)), hn::Max(hn::Abs(across), hn::Abs(along)));
  const Vector square = hn::Mul(slope, slope);
  Vector series = hn::Zero(tag);
#pragma GCC unroll 8
  for (const float term : angleSeries()) series = hn::MulAdd(series, square, hn::Set(tag, term));
  const Vector octant = hn::MulAdd(hn::Mul(series, square), slope, slope);
  const Vector quadrant =
      hn::IfThenElse(hn::Gt(hn::Abs(across), hn::Abs(along)),
                     hn::MulAdd(halfTurn, hn::Set(tag, 0.5F), hn::Neg(octant)), octant);
  return hn::CopySign(
      hn::IfThenElse(hn::Lt(along, hn::Zero(tag)), hn::Sub(halfTurn, quadrant), quadrant), across);
}

// Gives NaN for each sample that needs more care than a vector can take.
Vector quickAudio(const Demodulation<float>& job, const float* before, const float* values) {
  const Tag tag;
  Vector real;
  Vector imaginary;
  hn::LoadInterleaved2(tag, values, real, imaginary);
  Vector size = hn::MulAdd(real, real, hn::Mul(imaginary, imaginary));
  Vector audio;
  if (job.frequency) {
    // Without it, a small angle would lose its digits.
    if (!HWY_NATIVE_FMA) return hn::NaN(tag);
    Vector oldReal;
    Vector oldImaginary;
    hn::LoadInterleaved2(tag, before, oldReal, oldImaginary);
    const Vector along = hn::MulAdd(real, oldReal, hn::Mul(imaginary, oldImaginary));
    const Vector rounded = hn::Mul(real, oldImaginary);
    const Vector across =
        hn::Sub(hn::MulSub(imaginary, oldReal, rounded), hn::MulSub(real, oldImaginary, rounded));
    size = hn::Add(hn::Abs(along), hn::Abs(across));
    audio = hn::Mul(hn::Set(tag, job.gain), angleOf(across, along));
  } else {
    audio = hn::Sqrt(size);
  }
  const auto isOrdinary = hn::And(hn::Gt(size, hn::Set(tag, 1 / kLargestProduct)),
                                  hn::Lt(size, hn::Set(tag, kLargestProduct)));
  return hn::IfThenElse(isOrdinary, audio, hn::NaN(tag));
}

std::uint64_t demodulate(const Demodulation<float>& job, std::int64_t first, std::int64_t end) {
  const Tag tag;
  std::array<float, 2 * kStretch> valueRoom{};
  std::array<float, 2 * kStretch> beforeRoom{};
  std::array<float, kStretch> audio{};
  Tally counts;
  for (; first < end; first += kStretch) {
    const std::int64_t count = std::min<std::int64_t>(kStretch, end - first);
    const float* values = stretchAt(job, first, valueRoom);
    const float* before = job.frequency ? stretchAt(job, first - job.channels, beforeRoom) : values;
    bool needsCare = false;
    for (std::int64_t i = 0; i < count; i += static_cast<std::int64_t>(hn::Lanes(tag))) {
      const Vector quick = quickAudio(job, before + 2 * i, values + 2 * i);
      needsCare |= !hn::AllFalse(tag, hn::IsNaN(quick));
      hn::StoreU(quick, tag, &audio[i]);
    }
    std::copy_n(audio.data(), count, job.output + first);
    const auto iq = [](const float* at, std::int64_t i) { return Iq{at[2 * i], at[2 * i + 1]}; };
    for (std::int64_t i = 0; needsCare && i < count; ++i) {
      if (std::isnan(audio[i])) job.write(first + i, iq(before, i), iq(values, i), counts);
    }
    const std::int64_t lastFrame = job.samples - job.channels - first;
    for (std::int64_t i = std::max<std::int64_t>(lastFrame, 0); job.frequency && i < count; ++i) {
      job.last[i - lastFrame] = iq(values, i);
    }
  }
  return counts.nonFinite;
}

constexpr int kSumsAtOnce = 8;  // vectors

// In place: each number becomes the sum of the taps over those from it on, `width` apart.
void sumColumns(const Phasing& phasing, float* numbers, std::int64_t count, std::int64_t width) {
  const Tag tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  // The sums are parameters, since an array cannot hold Arm's scalable vectors.
  const auto sumAt = [&](float* first, auto... sums) {
    static_assert(sizeof...(sums) == kSumsAtOnce);
    for (int tap = 0; tap < phasing.tapCount; ++tap) {
      const Vector weight = hn::Set(tag, phasing.taps[tap]);
      const float* next = first + tap * width;
      ((sums = hn::MulAdd(weight, hn::LoadU(tag, next), sums), next += lanes), ...);
    }
    ((hn::StoreU(sums, tag, first), first += lanes), ...);
  };
  const Vector zero = hn::Zero(tag);
  for (std::int64_t done = 0; done < count; done += kSumsAtOnce * lanes) {
    sumAt(numbers + done, zero, zero, zero, zero, zero, zero, zero, zero);
  }
}

std::uint64_t phase(const Phasing& pass, std::int64_t firstTile, std::int64_t endTile) {
  const Phasing phasing = pass;  // which nothing that it writes can alias
  const std::int64_t columns = phasing.columns();
  const CpuTiling tiling(phasing);
  std::vector<float> room((tiling.rows + phasing.tapCount) * tiling.width +
                          kSumsAtOnce * hn::Lanes(Tag()));
  Tally counts;
  for (std::int64_t tile = firstTile; tile < endTile; ++tile) {
    const std::int64_t left = tile % tiling.abreast * tiling.width;
    const std::int64_t top = tile / tiling.abreast * tiling.rows;
    const std::int64_t width = std::min(tiling.width, columns - left);
    const std::int64_t rows = std::min(tiling.rows, phasing.rows() - top);
    const std::int64_t corner = top * columns + left;
    // Calls visit(place in the tile, index from the first output), in one loop if rows are whole.
    const auto forRows = [&](std::int64_t count, std::int64_t end, auto visit) {
      const std::int64_t length = width == columns ? count * width : width;
      for (std::int64_t place = 0, index = corner; place < count * width;
           place += length, index += columns) {
        const std::int64_t taken = std::min(length, end - index);
        for (std::int64_t i = 0; i < taken; ++i) visit(place + i, index + i);
      }
    };
    visitStored(phasing.iq.type, [&]<class Stored>(Stored) {
      forRows(rows + phasing.tapCount - 1, INT64_MAX, [&](std::int64_t place, std::int64_t index) {
        room[place] = phasing.iq.at<Stored>(phasing.oldest() + index).second;
      });
      sumColumns(phasing, room.data(), rows * width, width);
      forRows(rows, phasing.outputs, [&](std::int64_t place, std::int64_t index) {
        phasing.write(index, phasing.iq.at<Stored>(phasing.first + index), room[place], counts);
      });
    });
  }
  return counts.nonFinite;
}

}  // namespace
}  // namespace cudadsp::kernels::demod::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::demod {

HWY_EXPORT(demodulate);
HWY_EXPORT(phase);

std::uint64_t demodulateInVectors(const Demodulation<float>& job, std::int64_t first,
                                  std::int64_t end) {
  return HWY_DYNAMIC_DISPATCH(demodulate)(job, first, end);
}

std::uint64_t phaseInVectors(const Phasing& phasing, std::int64_t firstTile, std::int64_t endTile) {
  return HWY_DYNAMIC_DISPATCH(phase)(phasing, firstTile, endTile);
}

}  // namespace cudadsp::kernels::demod
#endif
