// The SoapySDR driver "synthetic". Its device arguments say what it does:
//   format, scale     its own format and full scale; CS16 and 32768 by default
//   band, band_center a file of CF32 that it plays round and round, and tunes within. Without one,
//                     I counts the samples up to 100, and Q is the gain plus the antenna's index
//   overflow, lose    reports an overflow at that sample, and loses so many
//   silent            loses them without a report
//   stamps            gives each read the time of its first sample
//   stall, stall_ms   times out at that sample, for so long or for ever
//   vanish, throws    fails at that sample, by a code or by an exception
//   throws_number     the same, by an exception that is no std::exception
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <numbers>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using SoapySDR::Kwargs;
using SoapySDR::Stream;

constexpr std::int64_t kTransferFrames = 1000;

class SyntheticReceiver final : public SoapySDR::Device {
 public:
  explicit SyntheticReceiver(Kwargs arguments) : arguments_(std::move(arguments)) {
    arguments_.try_emplace("format", SOAPY_SDR_CS16);
    if (!arguments_.contains("band")) return;
    band_.resize(std::filesystem::file_size(arguments_["band"]) / sizeof band_[0]);
    std::ifstream(arguments_["band"], std::ios::binary)
        .read(reinterpret_cast<char*>(band_.data()), std::ssize(band_) * 8);
  }

  std::size_t getNumChannels(int direction) const override {
    return direction == SOAPY_SDR_RX ? 1 : 0;
  }
  std::string getNativeStreamFormat(int, std::size_t, double& fullScale) const override {
    fullScale = number("scale", 32768);
    return arguments_.at("format");
  }

  void setSampleRate(int, std::size_t, double rate) override {
    if (rate > 1e7) throw std::runtime_error("too fast");
    rate_ = std::round(rate / 1000) * 1000;
  }
  double getSampleRate(int, std::size_t) const override { return rate_; }

  using Device::getFrequency, Device::getFrequencyRange, Device::getGainRange, Device::setFrequency,
      Device::setGain;
  void setFrequency(int, std::size_t, double frequency, const Kwargs&) override {
    frequency_ = frequency;
  }
  double getFrequency(int, std::size_t) const override { return frequency_; }
  SoapySDR::RangeList getFrequencyRange(int, std::size_t) const override { return {{1e6, 2e9}}; }

  bool hasGainMode(int, std::size_t) const override { return true; }
  void setGainMode(int, std::size_t, bool automatic) override { gain_ = automatic ? -1 : 0; }
  void setGain(int, std::size_t, double gain) override { gain_ = gain; }
  SoapySDR::Range getGainRange(int, std::size_t) const override { return {0, 50}; }

  std::vector<std::string> listAntennas(int, std::size_t) const override { return {"A", "B"}; }
  void setAntenna(int, std::size_t, const std::string& name) override { antenna_ = name[0] - 'A'; }

  Stream* setupStream(int, const std::string& format, const std::vector<std::size_t>&,
                      const Kwargs&) override {
    format_ = format;
    return reinterpret_cast<Stream*>(this);
  }
  std::size_t getStreamMTU(Stream*) const override { return kTransferFrames; }
  int activateStream(Stream*, int, long long, std::size_t) override {
    start_ = Clock::now() - durationOf(next_);
    return 0;
  }

  int readStream(Stream*, void* const* buffers, std::size_t most, int& flags, long long& time,
                 long microseconds) override {
    if (isAt("vanish")) return SOAPY_SDR_STREAM_ERROR;
    if (isAt("throws")) throw std::runtime_error("the cable is out");
    if (isAt("throws_number")) throw 1;
    if (isAt("stall")) return stall(microseconds);
    if (isAt("overflow")) {
      arguments_.erase("overflow");
      next_ += std::llround(number("lose", 0));
      if (!arguments_.contains("silent")) return SOAPY_SDR_OVERFLOW;
    }
    const std::int64_t frames =
        std::min(static_cast<std::int64_t>(most), kTransferFrames - next_ % kTransferFrames);
    std::this_thread::sleep_until(start_ + durationOf(next_ + frames));
    flags = arguments_.contains("stamps") ? SOAPY_SDR_HAS_TIME : 0;
    time = durationOf(next_).count();
    if (format_ == SOAPY_SDR_CS16) fill<std::int16_t>(buffers[0], frames, 32768);
    if (format_ == SOAPY_SDR_CS8) fill<std::int8_t>(buffers[0], frames, 128);
    if (format_ == SOAPY_SDR_CF32) fill<float>(buffers[0], frames, 1);
    next_ += frames;
    return static_cast<int>(frames);
  }

 private:
  [[nodiscard]] double number(const char* key, double fallback) const {
    return arguments_.contains(key) ? std::stod(arguments_.at(key)) : fallback;
  }
  [[nodiscard]] bool isAt(const char* key) const {
    return static_cast<double>(next_) >= number(key, INFINITY);
  }
  [[nodiscard]] std::chrono::nanoseconds durationOf(std::int64_t frames) const {
    return std::chrono::nanoseconds(std::llround(static_cast<double>(frames) * 1e9 / rate_));
  }

  int stall(long microseconds) {
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
    const Clock::duration waited = Clock::now() - (start_ + durationOf(next_));
    if (std::chrono::duration<double, std::milli>(waited).count() > number("stall_ms", INFINITY)) {
      arguments_.erase("stall");
      start_ += waited;
    }
    return SOAPY_SDR_TIMEOUT;
  }

  template <class Number>
  void fill(void* target, std::int64_t frames, double scale) const {
    const double turn = 2 * std::numbers::pi * (number("band_center", 0) - frequency_) / rate_;
    const std::complex<double> step = std::polar(1.0, turn);
    std::complex<double> phasor = scale * std::polar(1.0, turn * static_cast<double>(next_));
    auto* numbers = static_cast<Number*>(target);
    for (std::int64_t i = 0; i < frames; ++i, phasor *= step) {
      const auto index = static_cast<std::size_t>(next_ + i);
      const std::complex<double> sample =
          band_.empty() ? std::complex(static_cast<double>(index % 100), gain_ + antenna_)
                        : phasor * std::complex<double>(band_[index % band_.size()]);
      numbers[2 * i] = static_cast<Number>(sample.real());
      numbers[2 * i + 1] = static_cast<Number>(sample.imag());
    }
  }

  Kwargs arguments_;
  std::vector<std::complex<float>> band_;
  std::string format_;
  double rate_ = 100e3;
  double frequency_ = 100e6;
  double gain_ = 0;
  int antenna_ = 0;
  std::int64_t next_ = 0;
  Clock::time_point start_;
};

const SoapySDR::Registry kRegistry(
    "synthetic", [](const Kwargs& arguments) { return SoapySDR::KwargsList{arguments}; },
    [](const Kwargs& arguments) -> SoapySDR::Device* { return new SyntheticReceiver(arguments); },
    SOAPY_SDR_ABI_VERSION);

}  // namespace
