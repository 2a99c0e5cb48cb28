#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "gpucore/operators/stft/settings.h"

namespace cudadsp {

struct MeterSettings {
  std::uint64_t interval = 100'000'000;  // in nanoseconds
  bool separateChannels = false;         // else their mean is measured
  bool phases = false;

  bool operator==(const MeterSettings&) const = default;
  void validate() const;
};

struct Levels {
  std::int64_t firstSample = 0;  // of the interval, in the run
  int channels = 0;
  int bins = 0;
  std::vector<float> dbfs;    // [channel][bin]: the mean power
  std::vector<float> phases;  // the same, in radians: the mean angle, if it was asked for
};

// Measures a stream's spectrum interval by interval, for the host. An interval gets the slices that
// end in it, which are never padded; if there is none, it repeats the last levels.
class LevelMeter {
 public:
  using Listener = std::function<void(const Levels&)>;

  // Takes the size, hop, window and shift from `stft`.
  LevelMeter(Queue& queue, const StreamFormat& input, const StftSettings& stft,
             const MeterSettings& settings, Listener listener);

  [[nodiscard]] const MeterSettings& settings() const { return settings_; }
  // `position` is that of the input in the run. Waits for the device at the end of each interval.
  void measure(const Input& input, std::int64_t position);
  void reset();
  // What the channel has added to the current interval stays, since it was really there.
  void resetChannel(int channel) { framer_.resetChannel(channel); }

 private:
  [[nodiscard]] std::int64_t nextIntervalEnd() const;
  void add(const FramerStep& step);
  void report(std::int64_t firstSample);
  void readSums();

  Queue& queue_;
  StreamFormat input_;
  MeterSettings settings_;
  Listener listener_;
  Framer framer_;
  std::unique_ptr<SliceTransform> transform_;
  std::int64_t frameBytes_ = 0;
  DeviceMemory spectra_;
  DeviceMemory sums_;
  std::vector<kernels::stft::LevelSums> hostSums_;
  std::int64_t slicesSummed_ = 0;
  std::int64_t intervals_ = 0;
  std::int64_t intervalStart_ = 0;  // in the framer's frames
  Levels levels_;
};

}  // namespace cudadsp
