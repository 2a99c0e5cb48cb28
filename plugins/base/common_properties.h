// The properties that the base element reads.
#pragma once

#include <array>
#include <climits>

#include "gpucore/format/output_format.h"
#include "plugins/base/property.h"

namespace cudadsp::gst {

enum class BackendChoice : std::uint8_t { Auto, Cuda, Cpu };
inline constexpr std::array kBackendNames{"auto", "cuda", "cpu"};

inline constexpr ChoiceProperty<BackendChoice> kBackend{
    .name = "backend",
    .blurb = "Where to compute; auto is CUDA where it is usable, else the CPU with a warning",
    .typeName = "Backend",
    .names = kBackendNames,
    .initial = BackendChoice::Auto,
    .change = Change::AtStart};

inline constexpr IntProperty kCudaDeviceId{
    .name = "cuda-device-id",
    .blurb = "The CUDA device; -1 is the one that holds the input, else 0",
    .unit = "index",
    .range = {-1, INT_MAX},
    .initial = -1,
    .change = Change::AtStart};

inline constexpr IntProperty kMinBlock{
    .name = "min-block",
    .blurb =
        "Input to gather before processing; 0 gathers in a job from file to file, and else nothing",
    .unit = "samples",
    .range = {0, 1 << 30},
    .initial = 0,
    .change = Change::Live};

// For the elements that give a signal and list it. The base converts what their operator does not.
inline constexpr ChoiceProperty<OutputFormat> kOutputFormat{
    .name = "output-format",
    .blurb =
        "Integers are rounded, saturated and not dithered; auto is float if downstream takes it",
    .typeName = "OutputFormat",
    .names = kOutputFormatNames,
    .initial = OutputFormat::Auto};

}  // namespace cudadsp::gst
