#include "gpucore/operators/slots/mender.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "gpucore/runtime/for_each.h"
#include "kernels/slots/mend.h"

namespace cudadsp {

void SlotMender::scale(int slot, std::int64_t start, const SlotEdges::Gains& gains) {
  const std::int64_t count = std::ssize(gains.values);
  const std::int64_t skipped = std::max<std::int64_t>(-gains.first, 0);
  if (skipped >= count) return;
  const std::int64_t first = start + gains.first;
  forgetFrom(slot, first + skipped);
  corrections_.emplace(slot, Correction{first + skipped,
                                        first + count,
                                        {gains.values.begin() + skipped, gains.values.end()}});
}

void SlotMender::rotateFrom(int slot, std::int64_t frame, double turns) {
  if (turns != 0) corrections_.emplace(slot, Correction{frame, INT64_MAX, {}, turns});
}

void SlotMender::silence(int slot, std::int64_t frame, std::int64_t frames) {
  forgetFrom(slot, frame);
  corrections_.emplace(slot, Correction{.first = frame, .end = frame + frames, .silences = true});
}

void SlotMender::forgetFrom(int slot, std::int64_t frame) {
  for (auto [entry, end] = corrections_.equal_range(slot); entry != end; ++entry) {
    entry->second.end = std::min(entry->second.end, frame);
  }
}

void SlotMender::replace(Queue& queue, int slot, std::int64_t frame, const StreamFormat& format,
                         const std::byte* data, std::int64_t frames) {
  const std::size_t bytes = format.frameBytes() / slots_;
  DeviceMemory own(queue, frames * bytes);
  queue.copyRows(own.data(), data + slot * bytes,
                 {static_cast<std::size_t>(frames), bytes, bytes, format.frameBytes()});
  replacements_.push_back({slot, frame, frame + frames, std::move(own)});
}

// Only spectra have any, and their frames are dense.
void SlotMender::applyReplacements(Queue& queue, const StreamFormat& format, const Output& output,
                                   std::int64_t first) {
  const std::size_t bytes = format.frameBytes() / slots_;
  const std::int64_t end = first + output.frames;
  for (const Replacement& own : replacements_) {
    const std::int64_t from = std::max(own.first, first);
    const std::int64_t frames = std::min(own.end, end) - from;
    if (frames <= 0) continue;
    queue.copyRows(
        static_cast<std::byte*>(output.data) + ((from - first) * slots_ + own.slot) * bytes,
        own.frames.data() + (from - own.first) * bytes,
        {static_cast<std::size_t>(frames), bytes, format.frameBytes(), bytes});
  }
  std::erase_if(replacements_, [&](const Replacement& own) { return own.end <= end; });
}

void SlotMender::apply(Queue& queue, const StreamFormat& format, const Output& output,
                       std::int64_t first) {
  applyReplacements(queue, format, output, first);
  using kernels::slots::Stretch;
  const int channels = format.channels / slots_;
  const std::int64_t end = first + output.frames;
  std::vector<Stretch> stretches;
  std::vector<double> gains;
  std::int64_t longest = 0;
  for (const auto& [slot, correction] : corrections_) {
    const std::int64_t from = std::max(correction.first, first);
    const std::int64_t frames = std::min(correction.end, end) - from;
    if (frames <= 0) continue;
    const double angle = 2 * std::numbers::pi * correction.turns;
    stretches.push_back({from - first, frames, correction.gains.empty() ? -1 : std::ssize(gains),
                         std::cos(angle), std::sin(angle), slot * channels, correction.silences});
    if (!correction.gains.empty()) {
      const auto own = correction.gains.begin() + (from - correction.first);
      gains.insert(gains.end(), own, own + frames);
    }
    longest = std::max(longest, frames);
  }
  std::erase_if(corrections_, [&](const auto& entry) { return entry.second.end <= end; });
  if (stretches.empty()) return;

  const SampleView samples = viewOf(output.data, format.type, format, output.strides);
  const std::int64_t values =
      format.numbersPerFrame() / format.channels / samples.lanesPerChannel();
  const DeviceMemory stretchTable(queue, stretches);
  const DeviceMemory gainTable(queue, gains);
  forEachInRows(queue, std::ssize(stretches) * longest, channels * values,
                kernels::slots::Mending{samples, stretchTable.as<Stretch>(), gainTable.as<double>(),
                                        longest, static_cast<int>(values), format.silence()});
}

}  // namespace cudadsp
