// The instructions through which the lanes of a warp work together.
#pragma once

#include <cstdint>

struct __half2;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace cudadsp::simulator {

void syncWarp(unsigned lanes);
// The lanes that take part and vote yes.
unsigned ballot(const char* instruction, unsigned lanes, bool vote);

enum class Shuffle : std::uint8_t { Index, Up, Down, Xor };
std::uint64_t shuffle(Shuffle kind, unsigned lanes, std::uint64_t bits, unsigned operand,
                      int width);

}  // namespace cudadsp::simulator

// The twins of kernels/common/warp.cuh. `line` shows lanes that call from different branches.
namespace cudadsp::kernels {

void mmaTf32(float (&sums)[4], const float (&a)[4], const float (&b)[2],
             int line = __builtin_LINE());
void mmaF16(float (&sums)[4], const __half2 (&a)[4], const __half2 (&b)[2],
            int line = __builtin_LINE());

}  // namespace cudadsp::kernels
