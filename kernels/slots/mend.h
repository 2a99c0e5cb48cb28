// Corrections to stretches of single slots in a batch's output, for both backends.
#pragma once

#include <cstdint>

#include "kernels/common/sample_view.h"

namespace cudadsp::kernels::slots {

// Its values are multiplied by a complex factor, and by a gain for each frame if it has any.
struct Stretch {
  std::int64_t firstFrame;
  std::int64_t frames;
  std::int64_t firstGain;  // negative if there are none
  double real;
  double imaginary;
  int firstChannel;
  bool silences;  // in place of all that
};

// A row is a frame of a stretch, and a column one value of the slot in that frame.
struct Mending {
  static constexpr const char* kAction = "mend the edges of a batch's streams";

  SampleView samples;
  const Stretch* stretches;
  const double* gains;
  std::int64_t longest;  // of the stretches
  int valuesPerChannel;
  double silence;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t /*index*/, std::int64_t row, std::int64_t column,
                                      Tally& /*counts*/) const {
    const Stretch& stretch = stretches[row / longest];
    const std::int64_t frame = row % longest;
    if (frame >= stretch.frames) return;
    const std::int64_t at =
        (stretch.firstFrame + frame) * samples.frameStride +
        (stretch.firstChannel + column / valuesPerChannel) * samples.channelStride +
        column % valuesPerChannel * samples.lanesPerChannel();
    double real = silence;
    double imaginary = silence;
    if (!stretch.silences) {
      const double gain = stretch.firstGain < 0 ? 1 : gains[stretch.firstGain + frame];
      const double x = gain * loadSample<double>(samples.data, at, samples.type);
      const double y =
          samples.complex ? gain * loadSample<double>(samples.data, at + 1, samples.type) : 0;
      real = x * stretch.real - y * stretch.imaginary;
      imaginary = x * stretch.imaginary + y * stretch.real;
    }
    store(at, real);
    if (samples.complex) store(at + 1, imaginary);
  }

 private:
  CUDADSP_HOST_DEVICE void store(std::int64_t at, double value) const {
    visitStored(samples.type, [&](auto stored) {
      using Stored = decltype(stored);
      bool clipped = false;
      reinterpret_cast<Stored*>(samples.data)[at] = fromReal<Stored>(value, clipped);
    });
  }
};

}  // namespace cudadsp::kernels::slots
