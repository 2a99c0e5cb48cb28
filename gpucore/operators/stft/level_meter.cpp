#include "gpucore/operators/stft/level_meter.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gpucore/runtime/for_each.h"

namespace cudadsp {
namespace {

using namespace kernels::stft;

Framing meterFraming(const StftSettings& stft, const StreamFormat& input,
                     const MeterSettings& settings) {
  stft.validate(input);
  settings.validate();
  return {stft.fftSize, stft.hopSamples(), Edges::WholeSlices, false};
}

}  // namespace

void MeterSettings::validate() const {
  if (interval == 0) throw SettingError("interval=0: must be 1 nanosecond or more");
}

LevelMeter::LevelMeter(Queue& queue, const StreamFormat& input, const StftSettings& stft,
                       const MeterSettings& settings, Listener listener)
    : queue_(queue),
      input_(input),
      settings_(settings),
      listener_(std::move(listener)),
      framer_(queue, input, meterFraming(stft, input, settings)),
      spectra_(queue),
      sums_(queue) {
  const StftSettings calibrated{.fftSize = stft.fftSize,
                                .window = stft.window,
                                .output = SpectrumOutput::Dbfs,
                                .shift = stft.shift,
                                .detrend = stft.detrend};
  SliceTransformSpec spec = calibrated.transformFor(input);
  spec.readout = {BinForm::Complex};
  transform_ = makeSliceTransform(queue, spec);
  frameBytes_ = spec.rowBytes() * input.channels;
  levels_ = {.channels = settings.separateChannels ? input.channels : 1, .bins = spec.bins()};
  hostSums_.resize(static_cast<std::size_t>(levels_.channels) * levels_.bins);
  sums_.reserve(hostSums_.size() * sizeof(LevelSums));
}

void LevelMeter::measure(const Input& input, std::int64_t position) {
  const std::int64_t origin = position - framer_.framesTaken();
  const std::int64_t inputFrameBytes = input_.numbersPerFrame() * sampleBytes(input.type);
  for (std::int64_t done = 0; done < input.frames;) {
    const std::int64_t end = nextIntervalEnd();
    const std::int64_t frames = std::min(input.frames - done, end - framer_.framesTaken());
    const auto* data = static_cast<const std::byte*>(input.data) + done * inputFrameBytes;
    add(framer_.push({data, frames, input.type}));
    done += frames;
    if (framer_.framesTaken() < end) break;
    ++intervals_;
    report(origin + std::exchange(intervalStart_, end));
  }
}

void LevelMeter::reset() {
  framer_.reset();
  slicesSummed_ = intervals_ = intervalStart_ = 0;
  levels_.dbfs.clear();
}

// From the count of intervals, so that their lengths may differ by a sample but never drift.
std::int64_t LevelMeter::nextIntervalEnd() const {
  const long double end = static_cast<long double>(settings_.interval) * input_.rate *
                          static_cast<long double>(intervals_ + 1) / 1e9L;
  return std::max(static_cast<std::int64_t>(std::min(end, 0x1p62L)), intervalStart_ + 1);
}

void LevelMeter::add(const FramerStep& step) {
  const auto addPart = [this](const FramerStep& part, std::int64_t /*first*/) {
    spectra_.reserve(part.slices.count * frameBytes_);
    transform_->run(part, spectra_.data());
    if (part.slices.count == 0) return;
    visitReal(part.slices.signal.precision(), [&]<class Real>(Real) {
      const AddLevels<Real> job{.spectra = spectra_.as<Real>(),
                                .frames = part.slices.count,
                                .columns = std::ssize(hostSums_),
                                .mixed = input_.channels / levels_.channels,
                                .phases = settings_.phases,
                                .begins = slicesSummed_ == 0,
                                .sums = sums_.as<LevelSums>()};
      forEach(queue_, job.columns, job);
    });
    slicesSummed_ += part.slices.count;
  };
  forEachPart(step, scratchItems(queue_, frameBytes_), addPart);
}

void LevelMeter::report(std::int64_t firstSample) {
  if (slicesSummed_ > 0) readSums();
  if (levels_.dbfs.empty()) return;  // the run's first slice is not complete yet
  levels_.firstSample = firstSample;
  listener_(levels_);
}

void LevelMeter::readSums() {
  queue_.download(hostSums_.data(), sums_.data(), hostSums_.size() * sizeof(LevelSums));
  const auto slices = static_cast<double>(std::exchange(slicesSummed_, 0));
  levels_.dbfs.clear();
  levels_.phases.clear();
  for (const LevelSums& sum : hostSums_) {
    const double level = atLeast(10 * std::log10(sum.power / slices), kDbfsFloor);
    levels_.dbfs.push_back(static_cast<float>(level));
    if (settings_.phases) levels_.phases.push_back(static_cast<float>(sum.phase / slices));
  }
}

}  // namespace cudadsp
