#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gpucore/files/numbers.h"
#include "gpucore/operators/channel_routes.h"
#include "gpucore/operators/channels/frame_operator.h"

namespace cudadsp {

// What each output channel is made of: one input channel, or else a row of a matrix.
struct ChannelMap {
  std::vector<int> select;
  Matrix matrix;                // [out][in], or for a spectrum also [bin][out][in]
  std::string name = "matrix";  // for messages about the matrix

  [[nodiscard]] std::size_t outputs() const {
    return select.empty() ? matrix.rows() / matrix.planes : select.size();
  }
};

// The format that a map gives unless another is asked for. A selection keeps the input's type, and
// a matrix gives floats. Throws a SettingError if the map does not fit the input.
StreamFormat mixedFormatOf(const StreamFormat& input, const ChannelMap& map);

// From a square matrix on the other channels, the one that also passes those in the ascending list.
ChannelMap withBypass(const ChannelMap& map, const std::vector<int>& bypassed, int channels);

namespace channels {
class Blend;
}  // namespace channels

// Selects or mixes the channels of audio, IQ or a spectrum.
class ChannelMixer : public FrameOperator, public ChannelRoutes {
 public:
  ChannelMixer(Queue& queue, const StreamFormat& input, const ChannelMap& map);
  // `output` is mixedFormatOf's, with another sample type or channel mask.
  ChannelMixer(Queue& queue, const StreamFormat& input, const ChannelMap& map,
               const StreamFormat& output);
  ~ChannelMixer() override;

  // Fades to a map with as many outputs. A change during a fade waits for the end of it. If it
  // throws a SettingError, the old map goes on. Before a run's first frame the new map takes over
  // at once, unless the old one `wasHeard` by another way.
  void retune(const ChannelMap& map, bool wasHeard = false);

  // Whether each channel now comes out as it went in.
  [[nodiscard]] bool copiesAll() const;
  [[nodiscard]] std::vector<int> outputsOf(int channel) const override;
  void requireSlotsApart(int slots) const override;

 private:
  int make(const kernels::channels::Frames& frames) override;
  void onReset() override;

  [[nodiscard]] std::unique_ptr<channels::Blend> blendOf(const ChannelMap& map) const;
  void fade(const kernels::channels::Frames& frames);

  std::unique_ptr<channels::Blend> current_;
  std::unique_ptr<channels::Blend> fading_;
  std::unique_ptr<channels::Blend> waiting_;
  std::int64_t fadeFrames_;
  std::int64_t fadePosition_ = 0;
  DeviceMemory faded_;
  DeviceMemory risen_;
  mutable int slots_ = 1;  // of the batch that last asked, which later maps must keep apart too
};

}  // namespace cudadsp
