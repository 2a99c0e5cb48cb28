#include "gpucore/operators/sos_block_filter.h"

#include <utility>

namespace cudadsp {
namespace {

StreamFormat validated(StreamFormat format) {
  format.validate();
  return format;
}

}  // namespace

SosBlockFilter::SosBlockFilter(Queue& queue, const StreamFormat& input, SosSet filters,
                               const SosSettings& settings)
    : format_(validated(input)),
      outputType_(outputTypeFor(settings.outputFormat, input)),
      cascade_(queue, planFilters(std::move(filters), settings.goalFor(input), input), settings,
               input) {}

void SosBlockFilter::requireRoom(const SosBlock& block) const {
  const std::size_t frameBytes = format_.numbersPerFrame() * sampleBytes(outputType_);
  if (block.frames < 0 || block.outputBytes / frameBytes < static_cast<std::size_t>(block.frames)) {
    throw FormatError("an output of ", block.outputBytes, " bytes cannot hold ", block.frames,
                      " frames of ", frameBytes, " bytes");
  }
  const auto input = reinterpret_cast<std::uintptr_t>(block.input);
  const auto output = reinterpret_cast<std::uintptr_t>(block.output);
  if (input == 0 || output == 0) throw FormatError("a block's input or output is null");
  const bool overlaps = input < output + block.frames * frameBytes &&
                        output < input + block.frames * format_.frameBytes();
  if (overlaps && (input != output || format_.type != outputType_)) {
    throw FormatError("a block's output must be apart from its input, or the same array");
  }
}

void SosBlockFilter::filter(const SosBlock& block) {
  const bool hasState = block.initialState != nullptr || block.finalState != nullptr;
  const CascadeSet& cascades = *cascade_.cascade();
  if (hasState && (!cascades.goal.keepsOrder || cascades.given.longestDelay() > 0)) {
    throw SettingError("a block's state needs the setting scipyState, and filters without a delay");
  }
  if (block.frames != 0) requireRoom(block);
  const Strides strides =
      block.layout == BlockLayout::ChannelMajor ? channelMajor(format_, block.frames) : Strides{};
  const SosSpan span{.input = viewOf(block.input, format_.type, format_, strides),
                     .frames = block.frames,
                     .endsSignal = true};
  const SampleView output = viewOf(block.output, outputType_, format_, strides);
  cascade_.reset();
  if (hasState) {
    cascade_.runWithState(span, output, block.initialState, block.finalState);
  } else if (block.frames > 0) {
    cascade_.run(span, output);
  }
}

}  // namespace cudadsp
