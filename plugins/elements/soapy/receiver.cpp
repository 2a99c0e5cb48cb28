#include "plugins/elements/soapy/receiver.h"

#include <SoapySDR/Errors.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Modules.hpp>
#include <SoapySDR/Version.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "gpucore/unwinding/rebind.h"

namespace cudadsp::soapy {
namespace {

// Short, so that a stop or a change of settings is not kept waiting.
constexpr long kWaitMicroseconds = 50'000;
// Some drivers stamp by the host's clock, so less than this is no proof of a loss.
constexpr std::int64_t kLeastUnreportedLossNanoseconds = 1'000'000;

// Returns call(), and puts `what` before the text of whatever the driver throws.
template <class Failure, class Call>
auto asking(std::string_view what, Call call) {
  try {
    return call();
  } catch (const std::exception& error) {
    throw Failure(what, ": ", error.what());
  } catch (...) {
    throw Failure(what, ": the driver gives no reason");
  }
}

// A device that names no range takes anything.
void requireWithin(const SoapySDR::RangeList& ranges, double value) {
  std::string text;
  for (const SoapySDR::Range& range : ranges) {
    if (value >= range.minimum() && value <= range.maximum()) return;
    text += concat(text.empty() ? "" : ", ", range.minimum());
    if (range.maximum() > range.minimum()) text += concat(" to ", range.maximum());
  }
  if (!ranges.empty()) throw Error("the receiver takes ", text);
}

SoapySDR::Device* open(const std::string& arguments) {
  // To look for the built-in driver has SoapySDR load the others, but runs none of them.
  SoapySDR::Device::enumerate("driver=null");
  std::vector<std::string> libraries = SoapySDR::listModules();
  libraries.emplace_back("libSoapySDR.so." SOAPY_SDR_ABI_VERSION);
  unwinding::rebind(libraries);
  return SoapySDR::Device::make(arguments);
}

void release(SoapySDR::Device* device) {
  try {
    SoapySDR::Device::unmake(device);
  } catch (...) {  // NOLINT(bugprone-empty-catch): it may be unplugged by now
  }
}

}  // namespace

Receiver::Receiver(const std::string& arguments, int channel)
    : device_(asking<DeviceError>(concat("device=", arguments, ": no such receiver can be opened"),
                                  [&] { return open(arguments); }),
              release),
      channel_(static_cast<std::size_t>(channel)) {
  asking<SettingError>(concat("channel=", channel), [&] {
    const std::size_t count = device_->getNumChannels(SOAPY_SDR_RX);
    if (channel_ >= count) throw Error("the receiver has ", count, ", counted from 0");
  });
  asking<DeviceError>("the receiver does not tell its format", [&] { chooseFormat(); });
}

void Receiver::chooseFormat() {
  static constexpr auto kFormats =
      std::to_array<std::pair<std::string_view, SampleType>>({{SOAPY_SDR_CF32, SampleType::F32},
                                                              {SOAPY_SDR_CF64, SampleType::F64},
                                                              {SOAPY_SDR_CS16, SampleType::S16},
                                                              {SOAPY_SDR_CS8, SampleType::S8},
                                                              {SOAPY_SDR_CU8, SampleType::RtlU8}});
  double fullScale = 0;
  const std::string native = device_->getNativeStreamFormat(SOAPY_SDR_RX, channel_, fullScale);
  const auto* found =
      std::ranges::find(kFormats, native, &std::pair<std::string_view, SampleType>::first);
  // Every driver converts to floats.
  if (found == kFormats.end()) found = kFormats.begin();
  formatName_ = found->first;
  type_ = found->second;
  if (type_ == SampleType::S16 && fullScale >= 1 && fullScale < 32768) {
    spareBits_ = 15 - static_cast<int>(std::ceil(std::log2(fullScale)));
  }
}

void Receiver::setRate(double rate) {
  asking<SettingError>(concat("sample-rate=", rate),
                       [&] { device_->setSampleRate(SOAPY_SDR_RX, channel_, rate); });
}

void Receiver::setFrequency(double frequency) {
  asking<SettingError>(concat("center-frequency=", frequency), [&] {
    requireWithin(device_->getFrequencyRange(SOAPY_SDR_RX, channel_), frequency);
    device_->setFrequency(SOAPY_SDR_RX, channel_, frequency);
  });
}

void Receiver::setGain(std::optional<double> decibels) {
  asking<SettingError>(decibels ? concat("gain=", *decibels) : "automatic gain", [&] {
    const SoapySDR::Range range = device_->getGainRange(SOAPY_SDR_RX, channel_);
    if (decibels && range.maximum() > range.minimum()) requireWithin({range}, *decibels);
    if (device_->hasGainMode(SOAPY_SDR_RX, channel_)) {
      device_->setGainMode(SOAPY_SDR_RX, channel_, !decibels);
    }
    if (decibels) device_->setGain(SOAPY_SDR_RX, channel_, *decibels);
  });
}

void Receiver::setAntenna(const std::string& name) {
  asking<SettingError>(concat("antenna=", name), [&] {
    const std::vector<std::string> names = device_->listAntennas(SOAPY_SDR_RX, channel_);
    if (!names.empty() && std::ranges::find(names, name) == names.end()) {
      std::string text;
      for (const std::string& each : names) text += concat(text.empty() ? "" : ", ", each);
      throw Error("the receiver has ", text);
    }
    device_->setAntenna(SOAPY_SDR_RX, channel_, name);
  });
}

StreamFormat Receiver::format() const {
  const StreamFormat format = asking<DeviceError>("the receiver does not tell its tuning", [&] {
    return StreamFormat{.kind = StreamKind::Iq,
                        .type = type_,
                        .rate = device_->getSampleRate(SOAPY_SDR_RX, channel_),
                        .centerFrequency = device_->getFrequency(SOAPY_SDR_RX, channel_)};
  });
  if (!(format.rate > 0)) throw SettingError("sample-rate: must be set for this receiver");
  format.validate();
  return format;
}

std::size_t Receiver::frameBytes() const {
  return 2 * static_cast<std::size_t>(sampleBytes(type_));
}

void Receiver::openStream() {
  rate_ = format().rate;
  const auto close = [this](SoapySDR::Stream* stream) {
    try {
      if (active_) device_->deactivateStream(stream);
      device_->closeStream(stream);
    } catch (...) {  // NOLINT(bugprone-empty-catch): as in release
    }
  };
  asking<DeviceError>("the receiver cannot stream", [&] {
    stream_ = {device_->setupStream(SOAPY_SDR_RX, formatName_, {channel_}), close};
    transferFrames_ = static_cast<std::int64_t>(device_->getStreamMTU(stream_.get()));
  });
}

void Receiver::restart() {
  asking<DeviceError>("the receiver cannot start", [&] {
    if (std::exchange(active_, false)) device_->deactivateStream(stream_.get());
    if (const int code = device_->activateStream(stream_.get()); code != 0) {
      throw Error(SoapySDR::errToStr(code));
    }
    active_ = true;
  });
  loss_.reset();
  afterLoss_.clear();
  nextTime_.reset();
}

void Receiver::noteTime(std::int64_t nanoseconds) {
  const std::int64_t ahead = nanoseconds - nextTime_.value_or(nanoseconds);
  const std::int64_t frames = std::llround(static_cast<double>(ahead) * 1e-9 * rate_);
  if (frames > 0 && (loss_ || ahead >= kLeastUnreportedLossNanoseconds)) loss_ = Loss{frames};
  nextTime_ = nanoseconds;
}

// Returns the frames that it read, which follow `loss_` if it set that.
std::int64_t Receiver::readOnce(std::span<std::byte> bytes) {
  const std::array<void*, 1> targets{bytes.data()};
  int flags = 0;
  long long time = 0;
  int result = 0;
  try {
    result = asking<DeviceError>("the receiver has failed", [&] {
      return device_->readStream(stream_.get(), targets.data(), bytes.size() / frameBytes(), flags,
                                 time, kWaitMicroseconds);
    });
  } catch (const DeviceError& error) {
    failure_ = error.what();
  }
  if (result == SOAPY_SDR_OVERFLOW || result == SOAPY_SDR_CORRUPTION) {
    loss_ = Loss{};
  } else if (result < 0 && result != SOAPY_SDR_TIMEOUT) {
    failure_ = concat("the receiver has failed, or was unplugged: ", SoapySDR::errToStr(result));
  }
  if (result <= 0) return 0;
  if ((flags & SOAPY_SDR_HAS_TIME) != 0) noteTime(time);
  if (nextTime_) *nextTime_ += std::llround(result * 1e9 / rate_);
  raiseToFullScale(bytes.first(static_cast<std::size_t>(result) * frameBytes()));
  return result;
}

// Samples of 12 or 14 bits in the low end of 16 would read too quiet in dBFS.
void Receiver::raiseToFullScale(std::span<std::byte> bytes) const {
  if (spareBits_ == 0) return;
  const int factor = 1 << spareBits_;
  for (std::int16_t& number :
       std::span(reinterpret_cast<std::int16_t*>(bytes.data()), bytes.size() / 2)) {
    number = static_cast<std::int16_t>(std::clamp(number * factor, -32768, 32767));
  }
}

Receiver::Block Receiver::read(std::span<std::byte> bytes) {
  Block block;
  std::size_t filled = afterLoss_.size();
  if (filled > 0) {
    std::copy_n(afterLoss_.begin(), filled, bytes.begin());
    afterLoss_.clear();
    block.lossBefore = std::exchange(loss_, std::nullopt);
  }
  while (filled < bytes.size() && failure_.empty()) {
    const std::span rest = bytes.subspan(filled);
    const std::span fresh = rest.first(static_cast<std::size_t>(readOnce(rest)) * frameBytes());
    if (fresh.empty()) break;
    if (loss_ && filled > 0) {
      afterLoss_.assign(fresh.begin(), fresh.end());
      break;
    }
    if (loss_) block.lossBefore = std::exchange(loss_, std::nullopt);
    filled += fresh.size();
  }
  if (filled == 0 && !failure_.empty()) throw DeviceError(failure_);
  block.frames = static_cast<std::int64_t>(filled / frameBytes());
  return block;
}

}  // namespace cudadsp::soapy
