// One channel of a SoapySDR device, as a stream of samples with the losses between them.
#pragma once

#include <SoapySDR/Device.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpucore/format/stream_format.h"

namespace cudadsp::soapy {

// One thread uses it at a time, since few drivers allow more. What a driver refuses or throws
// becomes a SettingError or a DeviceError.
class Receiver {
 public:
  struct Loss {
    std::optional<std::int64_t> frames;  // known if the device stamps its samples
  };
  struct Block {
    std::int64_t frames = 0;
    std::optional<Loss> lossBefore;
  };

  Receiver(const std::string& arguments, int channel);

  void setRate(double rate);
  void setFrequency(double frequency);
  // Nothing turns the device's automatic gain on, if it has one.
  void setGain(std::optional<double> decibels);
  void setAntenna(const std::string& name);
  // With the rate and the frequency that the device says it has.
  [[nodiscard]] StreamFormat format() const;

  // After the rate is set.
  void openStream();
  // How many frames the driver hands over at once.
  [[nodiscard]] std::int64_t transferFrames() const { return transferFrames_; }
  // Drops whatever has piled up since the last read.
  void restart();
  // Fills `bytes`, which has one size in all calls, with samples that follow on. It stops short at
  // a loss, or when none come for a moment, and may then have read none. Samples before a failure
  // are returned before it is thrown.
  Block read(std::span<std::byte> bytes);

 private:
  [[nodiscard]] std::size_t frameBytes() const;
  void chooseFormat();
  std::int64_t readOnce(std::span<std::byte> bytes);
  void noteTime(std::int64_t nanoseconds);
  void raiseToFullScale(std::span<std::byte> bytes) const;

  std::unique_ptr<SoapySDR::Device, void (*)(SoapySDR::Device*)> device_;
  std::unique_ptr<SoapySDR::Stream, std::function<void(SoapySDR::Stream*)>> stream_;
  std::size_t channel_;
  std::string formatName_;
  SampleType type_ = SampleType::F32;
  int spareBits_ = 0;  // above the samples of a 16-bit format
  double rate_ = 0;
  std::int64_t transferFrames_ = 0;
  bool active_ = false;

  std::optional<Loss> loss_;              // before the next frame that is returned
  std::vector<std::byte> afterLoss_;      // read already, but not part of the last block
  std::optional<std::int64_t> nextTime_;  // on the device's clock, in nanoseconds
  std::string failure_;
};

}  // namespace cudadsp::soapy
