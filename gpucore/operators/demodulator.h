#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>

#include "gpucore/operators/operator.h"
#include "gpucore/operators/slot_edges.h"

namespace cudadsp {

namespace demod {
class Leveller;
}

enum class DemodMode : std::uint8_t { Fm, Am, Iq, Usb, Lsb, FmStereo };
inline constexpr std::array kDemodModeNames{"fm", "am", "iq", "usb", "lsb", "fm-stereo"};

inline constexpr Range<double> kDeviationRange{1e-6, 1e12};
inline constexpr Range<double> kDeemphasisRange{0, 1e6};
inline constexpr Range<double> kSquelchRange{-200, 200};

// A channel's squelch has opened or closed.
struct Activity {
  int channel;
  bool open;
  double level;        // dBFS of the IQ, when it did
  std::int64_t frame;  // of the run, at which the signal came or went
};

// Called within `process` and `drain`, which then wait for the device.
using ActivityListener = std::function<void(const Activity&)>;

struct DemodSettings {
  DemodMode mode = DemodMode::Fm;
  double deviation = 75000;               // Hz that read as 1.0, in FM
  double deemphasis = 0;                  // microseconds, in FM; 0 means none
  double squelch = kSquelchRange.lowest;  // dBFS of the IQ; the lowest means none
  bool agc = false;

  [[nodiscard]] bool isFm() const { return mode == DemodMode::Fm || mode == DemodMode::FmStereo; }
  [[nodiscard]] bool isSideband() const { return mode == DemodMode::Usb || mode == DemodMode::Lsb; }
  [[nodiscard]] bool squelches() const { return squelch > kSquelchRange.lowest; }
  [[nodiscard]] int outputsPerChannel() const {
    return mode == DemodMode::Iq || mode == DemodMode::FmStereo ? 2 : 1;
  }
};

// IQ to audio of the same rate and length, channel by channel.
class Demodulator final : public Operator, public SlotEdges {
 public:
  Demodulator(Queue& queue, const StreamFormat& input, const DemodSettings& settings,
              ActivityListener listener = {});
  ~Demodulator() override;

  [[nodiscard]] bool squelches() const;
  // Moves the level from the next block on. It cannot turn the squelch on or off.
  void setSquelch(double level);

  [[nodiscard]] std::int64_t outputFrames(std::int64_t inputFrames) const override;
  [[nodiscard]] std::int64_t latency() const override;
  [[nodiscard]] std::int64_t memoryFrames() const override;
  [[nodiscard]] std::int64_t startAlignment() const override;

 private:
  void onProcess(const Input& input, const Output& output) override;
  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }
  void onDrain(const Output& output) override;
  void onReset() override;
  void onResetChannel(int channel) override;

  std::unique_ptr<demod::Leveller> leveller_;  // with squelch or AGC
  std::unique_ptr<Operator> detector_;
  std::int64_t alignment_ = 1;
};

}  // namespace cudadsp
