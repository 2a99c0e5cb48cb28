// The one definition of what a stored sample means, shared by the CPU and the CUDA kernels.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define CUDADSP_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define CUDADSP_HOST_DEVICE inline
#endif

namespace cudadsp {

// One stored number. A complex sample is two of them.
enum class SampleType : std::uint8_t { F32, F64, S8, U8, S16, S24, S32, RtlU8 };

struct Int24 {
  std::uint8_t low, middle;
  std::int8_t high;
};

// An unsigned byte whose zero is 127.4, as RTL-SDR receivers deliver it.
struct RtlByte {
  std::uint8_t value;
};

// Calls `visit` with a value of the C++ type that stores `type`, so that a loop branches once.
template <class Visit>
CUDADSP_HOST_DEVICE constexpr auto visitStored(SampleType type, Visit&& visit) {
  switch (type) {
    case SampleType::F64:
      return visit(double{});
    case SampleType::S8:
      return visit(std::int8_t{});
    case SampleType::U8:
      return visit(std::uint8_t{});
    case SampleType::S16:
      return visit(std::int16_t{});
    case SampleType::S24:
      return visit(Int24{});
    case SampleType::S32:
      return visit(std::int32_t{});
    case SampleType::RtlU8:
      return visit(RtlByte{});
    case SampleType::F32:
      break;
  }
  return visit(float{});
}

CUDADSP_HOST_DEVICE constexpr int sampleBytes(SampleType type) {
  return visitStored(type, [](auto stored) { return static_cast<int>(sizeof stored); });
}

CUDADSP_HOST_DEVICE constexpr bool isFloat(SampleType type) {
  return type == SampleType::F32 || type == SampleType::F64;
}

// What arithmetic is done in, as opposed to how samples are stored.
enum class Precision : std::uint8_t { Single, Double };

// Of results: 64-bit input gives 64-bit output, all else 32-bit.
CUDADSP_HOST_DEVICE constexpr Precision precisionFor(SampleType type) {
  return type == SampleType::F64 ? Precision::Double : Precision::Single;
}

// How numbers of that precision are stored.
CUDADSP_HOST_DEVICE constexpr SampleType floatType(Precision precision) {
  return precision == Precision::Double ? SampleType::F64 : SampleType::F32;
}

CUDADSP_HOST_DEVICE constexpr int realBytes(Precision precision) {
  return sampleBytes(floatType(precision));
}

// Calls `visit` with a float or a double.
template <class Visit>
CUDADSP_HOST_DEVICE constexpr auto visitReal(Precision precision, Visit&& visit) {
  if (precision == Precision::Double) return visit(double{});
  return visit(float{});
}

template <class Real>
struct NumberPair {
  Real first, second;
};

// How the results of such input are stored.
CUDADSP_HOST_DEVICE constexpr SampleType floatTypeFor(SampleType type) {
  return floatType(precisionFor(type));
}

// The integer that reads as 1.0.
template <class Stored>
inline constexpr double kFullScale = static_cast<double>(1ULL << (8 * sizeof(Stored) - 1));

// The integer that reads as 0.
template <class Stored>
inline constexpr double kZeroLevel = std::is_same_v<Stored, RtlByte>        ? 127.4
                                     : std::is_same_v<Stored, std::uint8_t> ? 128
                                                                            : 0;

template <class Real, class Stored>
CUDADSP_HOST_DEVICE Real toReal(Stored stored) {
  constexpr auto kScale = static_cast<Real>(1 / kFullScale<Stored>);
  if constexpr (std::is_floating_point_v<Stored>) {
    return static_cast<Real>(stored);
  } else if constexpr (std::is_same_v<Stored, Int24>) {
    return static_cast<Real>(stored.high * 65536 + stored.middle * 256 + stored.low) * kScale;
  } else if constexpr (std::is_same_v<Stored, RtlByte>) {
    // In fifths, because 127.4 as a float is off by enough to show in a quiet signal.
    return static_cast<Real>(5 * stored.value - 637) * (kScale / 5);
  } else {
    return static_cast<Real>(stored - static_cast<int>(kZeroLevel<Stored>)) * kScale;
  }
}

// For paths that are not hot: branches on `type` for every sample.
template <class Real>
CUDADSP_HOST_DEVICE Real loadSample(const void* samples, std::int64_t index, SampleType type) {
  return visitStored(type, [&](auto stored) {
    return toReal<Real>(static_cast<const decltype(stored)*>(samples)[index]);
  });
}

// Rounds to the nearest stored value, and saturates. NaN becomes silence.
template <class Stored, class Real>
CUDADSP_HOST_DEVICE Stored fromReal(Real value, bool& clipped) {
  if constexpr (std::is_floating_point_v<Stored>) {
    clipped = false;
    return static_cast<Stored>(value);
  } else {
    // A float cannot hold the largest 32-bit integer.
    using Wide = std::conditional_t<sizeof(Stored) == 4, double, Real>;
    constexpr auto kScale = static_cast<Wide>(kFullScale<Stored>);
    constexpr Wide kLowest = kZeroLevel<Stored> == 0 ? -kScale : 0;
    constexpr Wide kHighest = kLowest + 2 * kScale - 1;
    constexpr auto kWholeZero = static_cast<Wide>(static_cast<int>(kZeroLevel<Stored>));
    constexpr auto kZeroFraction = static_cast<Wide>(kZeroLevel<Stored> - kWholeZero);
    const Wide level =
        std::rint((std::isnan(value) ? 0 : value) * kScale + kZeroFraction) + kWholeZero;
    clipped = level < kLowest || level > kHighest;
    const auto whole = static_cast<std::int32_t>(std::fmin(std::fmax(level, kLowest), kHighest));
    if constexpr (std::is_same_v<Stored, Int24>) {
      return {static_cast<std::uint8_t>(whole), static_cast<std::uint8_t>(whole >> 8),
              static_cast<std::int8_t>(whole >> 16)};
    } else if constexpr (std::is_same_v<Stored, RtlByte>) {
      return {static_cast<std::uint8_t>(whole)};
    } else {
      return static_cast<Stored>(whole);
    }
  }
}

// What kernels count as they go. The type is the one that CUDA's atomicAdd takes.
struct Tally {
  unsigned long long nonFinite = 0;  // input samples; a complex one counts once
  unsigned long long clipped = 0;    // output numbers that were saturated
};

}  // namespace cudadsp
