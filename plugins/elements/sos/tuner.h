#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "gpucore/design/sos_source.h"
#include "gpucore/operators/sos_filter.h"
#include "plugins/base/settings.h"

namespace cudadsp::gst {

// Takes coefficients from the properties to a filter. Reading, designing and planning happen on the
// thread that sets a property, so that the streaming thread only picks up the result.
class SosTuner {
 public:
  // Throws if the settings are wrong at any rate.
  void start(const Settings& given);
  void stop();

  // From any thread, after a coefficient property was set.
  void request(const Settings& settings);

  // With the latest coefficients or, if those are refused, with the ones that ran before. Those
  // that were set after `lastChange` wait for `apply`.
  std::unique_ptr<SosFilter> makeFilter(Queue& queue, const StreamFormat& input,
                                        const SosSettings& settings, std::uint64_t lastChange);
  // Returns whether there was a request to apply. If it throws, the filter is as it was.
  bool apply(SosFilter& filter);
  // What users should know about the coefficients that run on such a stream, once.
  std::optional<std::string> takeWarning(const StreamFormat& format);

 private:
  // What of a stream's format decides its filters: the rate, the channels and their positions.
  using Shape = std::tuple<double, int, std::optional<std::uint64_t>>;
  static Shape shapeOf(const StreamFormat& format) {
    return {format.rate, format.channels, format.channelMask};
  }

  struct Request {
    std::uint64_t change = 0;
    std::optional<SosSource> source;
    StreamFormat format;  // of the filter that was running, if one was
    std::optional<SosTuning> tuning;
    std::exception_ptr fault;  // why there is no source, or no tuning
  };
  using RequestPtr = std::shared_ptr<const Request>;

  [[nodiscard]] static SosSet filtersOf(const Request& request, const StreamFormat& format);
  void prepare(Request& request, const SosSource& source);
  RequestPtr latest();

  std::mutex mutex_;
  bool started_ = false;
  std::optional<Settings> whileStopped_;
  RequestPtr latest_;
  // What the next tuning will most likely replace, and on which stream.
  std::shared_ptr<const CascadeSet> cascade_;
  StreamFormat format_;

  // The streaming thread's own.
  RequestPtr tried_;
  RequestPtr running_;
  std::pair<RequestPtr, Shape> warnedOf_;
  // Sources up to this change have had their turn, and do not clash at the next start.
  std::uint64_t settled_ = 0;
};

}  // namespace cudadsp::gst
