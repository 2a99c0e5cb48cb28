// How a filter stores its output.
#pragma once

#include <array>
#include <cstdint>

#include "gpucore/format/stream_format.h"

namespace cudadsp {

enum class OutputFormat : std::uint8_t { Auto, S8, U8, S16, S24, S32, Cs8, Cu8, Cs16 };
inline constexpr std::array kOutputFormatNames{"auto",  "s8",  "u8",  "s16le", "s24le",
                                               "s32le", "cs8", "cu8", "cs16le"};

// The stored type for output of the same kind as `input`. IQ takes the real names too. Throws a
// SettingError if that kind of stream has no such format.
SampleType outputTypeFor(OutputFormat format, const StreamFormat& input);

}  // namespace cudadsp
