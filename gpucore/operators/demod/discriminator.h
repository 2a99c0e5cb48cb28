#pragma once

#include <cstddef>
#include <numbers>
#include <utility>

#include "gpucore/operators/demod/detectors.h"
#include "kernels/demod/demodulation.h"

namespace cudadsp::demod {

// Makes the jobs that read a frequency or a magnitude, and keeps the frame that lies between two.
class Discriminator {
 public:
  explicit Discriminator(const DetectorSetup& setup)
      : queue_(setup.queue),
        channels_(setup.input.channels),
        isFm_(setup.settings.isFm()),
        gain_(setup.input.rate / (2 * std::numbers::pi * setup.settings.deviation)),
        valueBytes_(std::size_t{2} * sampleBytes(setup.output.type)),
        previous_(queue_, channels_ * valueBytes_),
        last_(queue_, channels_ * valueBytes_) {
    reset();
  }

  // The caller must run it. It counts the non-finite samples, which keep their places.
  template <class Real>
  kernels::demod::Demodulation<Real> jobFor(const Input& input, Real* output) {
    std::swap(previous_, last_);
    return {.input = input.data,
            .type = input.type,
            .samples = input.frames * channels_,
            .channels = channels_,
            .frequency = isFm_,
            .gain = static_cast<Real>(gain_),
            .previous = previous_.as<NumberPair<Real>>(),
            .last = last_.as<NumberPair<Real>>(),
            .output = output};
  }

  void reset() { queue_.clear(last_.data(), channels_ * valueBytes_); }
  void resetChannel(int channel) {
    queue_.clear(last_.data() + channel * valueBytes_, valueBytes_);
  }

 private:
  Queue& queue_;
  int channels_;
  bool isFm_;
  double gain_;
  std::size_t valueBytes_;
  DeviceMemory previous_;
  DeviceMemory last_;
};

}  // namespace cudadsp::demod
