#include "gpucore/operators/stft/stft.h"

#include <algorithm>
#include <string>

#include "gpucore/format/whole_run.h"

namespace cudadsp {
namespace {

Framing validFraming(const StftSettings& settings, const StreamFormat& input) {
  settings.validate(input);
  return settings.framing(input);
}

// "0, 3, 6 and 13", or nothing.
std::string listEmptyBands(const std::vector<MelBand>& bands) {
  constexpr std::size_t kMostNamed = 32;
  std::vector<std::string> names;
  for (std::size_t b = 0; b < bands.size(); ++b) {
    if (bands[b].weights.empty()) names.push_back(concat(b));
  }
  if (names.size() > kMostNamed) {
    names[kMostNamed] = concat(names.size() - kMostNamed, " more");
    names.resize(kMostNamed + 1);
  }
  std::string list;
  for (std::size_t i = 0; i < names.size(); ++i) {
    list += concat(i == 0 ? "" : i + 1 == names.size() ? " and " : ", ", names[i]);
  }
  return list;
}

}  // namespace

Stft::Stft(Queue& queue, const StreamFormat& input, const StftSettings& settings)
    : Operator(queue, input),
      settings_(settings),
      framer_(queue, input, validFraming(settings, input)),
      groupFrames_(settings.groupFrames()) {
  const SliceTransformSpec spec = settings.transformFor(input);
  setOutputFormat(settings.outputFor(input));
  transform_ = makeSliceTransform(queue, spec);
  if (groupFrames_ > 1) averager_.emplace(queue, settings, outputFormat());
  if (const std::string empty = listEmptyBands(spec.bands); !empty.empty()) {
    warn(concat("mel bands ", empty,
                " are empty, because no bin falls in them: use fewer bands or a larger fft-size"));
  }
}

std::int64_t Stft::outputFrames(std::int64_t inputFrames) const {
  return framer_.slicesAfter(framesIn() + inputFrames) / groupFrames_ - framesOut();
}

std::int64_t Stft::latency() const {
  // No finite figure would be true, and an infinite one would stop a live pipeline's other sinks.
  if (outputFormat().spectrum.average == kWholeRun) return 0;
  return framer_.latency() + (groupFrames_ - 1) * outputFormat().spectrum.hop;
}

void Stft::onProcess(const Input& input, const Output& output) {
  run(framer_.push(input), false, output.data);
}

std::int64_t Stft::runFrames() const {
  return (framer_.slicesInRun(framesIn()) + groupFrames_ - 1) / groupFrames_;
}

void Stft::onDrain(const Output& output) {
  const std::int64_t all = framer_.slicesInRun(framesIn());
  const std::int64_t end = std::min(all, (framesOut() + output.frames) * groupFrames_);
  run(framer_.drain(end - framer_.slicesGiven()), end == all, output.data);
}

// A last group is smaller, and pre-emphasis of the signal reaches no padding.
bool Stft::drainsOtherThanSilence() const {
  return averager_ || settings_.framing(inputFormat()).history > 0;
}

void Stft::previewDrain(const Output& output) {
  const FramerStep step = framer_.previewDrain();
  if (!averager_) return transform_->run(step, output.data);
  averager_->previewLastGroups(*transform_, step, output.data);
}

void Stft::onReset() {
  framer_.reset();
  if (averager_) averager_->reset();
}

void Stft::onResetChannel(int channel) {
  framer_.resetChannel(channel);
  if (averager_) averager_->resetChannel(channel);
}

void Stft::run(const FramerStep& step, bool closes, void* output) {
  if (averager_) {
    averager_->run(*transform_, step, closes, output);
  } else {
    transform_->run(step, output);
  }
}

}  // namespace cudadsp
