#include "tests/simulator/warp.h"

#include <cuda_fp16.h>

#include <array>
#include <bit>
#include <string>

#include "tests/simulator/block.h"

namespace cudadsp::simulator {
namespace {

// A lane may read outside its group of `width` only by Xor, and only in an earlier group.
// Otherwise it keeps its own value.
unsigned sourceOf(Shuffle kind, unsigned lane, unsigned operand, unsigned width) {
  const unsigned place = lane % width;
  const unsigned first = lane - place;
  operand %= kWarpLanes;
  switch (kind) {
    case Shuffle::Index:
      return first + operand % width;
    case Shuffle::Up:
      return operand <= place ? lane - operand : lane;
    case Shuffle::Down:
      return place + operand < width ? lane + operand : lane;
    case Shuffle::Xor:
      return (lane ^ operand) < first + width ? lane ^ operand : lane;
  }
  return lane;
}

// One lane's fragments, with one or two factors in each register.
struct Fragments {
  float* sums = nullptr;
  float a[4][2]{};
  float b[2][2]{};
};

// The card's sums keep fewer bits than these, so the two agree only up to float rounding.
void multiplyFragments(const Lanes& lanes) {
  const auto fragmentsOf = [&](int lane) -> Fragments& {
    if (lanes[lane] == nullptr) fail("mma.sync lacks lane " + std::to_string(lane));
    return *static_cast<Fragments*>(lanes[lane]);
  };
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 8; ++column) {
      float& sum = fragmentsOf(row % 8 * 4 + column / 2).sums[row / 8 * 2 + column % 2];
      double exact = sum;
      for (int k = 0; k < 8; ++k) {
        const float* a = fragmentsOf(row % 8 * 4 + k % 4).a[k / 4 * 2 + row / 8];
        const float* b = fragmentsOf(column * 4 + k % 4).b[k / 4];
        exact += double{a[0]} * b[0] + double{a[1]} * b[1];
      }
      sum = static_cast<float>(exact);
    }
  }
}

void unpack(float tf32, float (&factors)[2]) {
  factors[0] = std::bit_cast<float>(std::bit_cast<std::uint32_t>(tf32) >> 13 << 13);
}

void unpack(const __half2& pair, float (&factors)[2]) {
  factors[0] = __low2float(pair);
  factors[1] = __high2float(pair);
}

template <class Register>
void multiply(float (&sums)[4], const Register (&a)[4], const Register (&b)[2], int line) {
  Fragments fragments{sums};
  for (int i = 0; i < 4; ++i) unpack(a[i], fragments.a[i]);
  for (int i = 0; i < 2; ++i) unpack(b[i], fragments.b[i]);
  meetWarp({"mma.sync", ~0U, line}, &fragments, multiplyFragments);
}

}  // namespace

void syncWarp(unsigned lanes) {
  meetWarp({"__syncwarp", lanes}, nullptr, [](const Lanes&) {});
}

unsigned ballot(const char* instruction, unsigned lanes, bool vote) {
  unsigned votes = vote ? 1U << currentLane() : 0;
  meetWarp({instruction, lanes}, &votes, [](const Lanes& all) {
    unsigned total = 0;
    for (void* lane : all) total |= lane != nullptr ? *static_cast<unsigned*>(lane) : 0;
    for (void* lane : all) {
      if (lane != nullptr) *static_cast<unsigned*>(lane) = total;
    }
  });
  return votes;
}

std::uint64_t shuffle(Shuffle kind, unsigned lanes, std::uint64_t bits, unsigned operand,
                      int width) {
  static constexpr std::array kNames{"__shfl_sync", "__shfl_up_sync", "__shfl_down_sync",
                                     "__shfl_xor_sync"};
  if (width > kWarpLanes || width < 1 || !std::has_single_bit(static_cast<unsigned>(width))) {
    fail("a shuffle has a width of " + std::to_string(width));
  }
  struct Exchange {
    std::uint64_t given;
    unsigned source;
    std::uint64_t taken = 0;
  };
  Exchange own{bits, sourceOf(kind, currentLane(), operand, width)};
  meetWarp({kNames.at(static_cast<int>(kind)), lanes}, &own, [](const Lanes& all) {
    for (void* lane : all) {
      if (lane == nullptr) continue;
      auto& exchange = *static_cast<Exchange*>(lane);
      const auto* source = static_cast<Exchange*>(all.at(exchange.source));
      if (source == nullptr) {
        fail("a shuffle reads lane " + std::to_string(exchange.source) + ", which takes no part");
      }
      exchange.taken = source->given;
    }
  });
  return own.taken;
}

}  // namespace cudadsp::simulator

namespace cudadsp::kernels {

void mmaTf32(float (&sums)[4], const float (&a)[4], const float (&b)[2], int line) {
  simulator::multiply(sums, a, b, line);
}

void mmaF16(float (&sums)[4], const __half2 (&a)[4], const __half2 (&b)[2], int line) {
  simulator::multiply(sums, a, b, line);
}

}  // namespace cudadsp::kernels
