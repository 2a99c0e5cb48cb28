#include "gpucore/operators/sos_block_filter.h"

#include <memory>

namespace cudadsp {
namespace {

StreamFormat validated(StreamFormat format) {
  format.validate();
  return format;
}

}  // namespace

SosBlockFilter::SosBlockFilter(Queue& queue, const StreamFormat& input, const Sos& sos,
                               const SosSettings& settings)
    : format_(validated(input)),
      outputType_(outputTypeFor(settings.outputFormat, input)),
      cascade_(queue, std::make_shared<const Cascade>(planCascade(sos, settings.goalFor(input))),
               settings, input) {}

void SosBlockFilter::filter(const SosBlock& block) {
  if (block.frames == 0) return;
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
  cascade_.reset();
  const Strides strides =
      block.layout == BlockLayout::ChannelMajor ? channelMajor(format_, block.frames) : Strides{};
  cascade_.run({.input = viewOf(block.input, format_.type, format_, strides),
                .frames = block.frames,
                .endsSignal = true},
               viewOf(block.output, outputType_, format_, strides));
}

}  // namespace cudadsp
