#include "plugins/elements/sos/tuner.h"

#include <utility>

#include "plugins/elements/sos/properties.h"

namespace cudadsp::gst {

void SosTuner::start(const Settings& given) {
  const std::scoped_lock lock(mutex_);
  // Another thread may have set a property since the caller copied them.
  const bool outdated =
      whileStopped_ && lastCoefficientChange(*whileStopped_) > lastCoefficientChange(given);
  const Settings& settings = outdated ? *whileStopped_ : given;
  requireOneSource(settings, settled_);
  latest_ = std::make_shared<const Request>(
      Request{lastCoefficientChange(settings), latestSource(settings)});
  tried_ = latest_;
  started_ = true;
}

void SosTuner::stop() {
  const std::scoped_lock lock(mutex_);
  started_ = false;
  // The source that ran still counts, so that setting another one now is a clash.
  if (running_ && running_->change > 0) settled_ = running_->change - 1;
  cascade_ = nullptr;
  running_ = nullptr;
}

void SosTuner::request(const Settings& settings) {
  if (const std::scoped_lock lock(mutex_); !started_) {
    whileStopped_ = settings;
    return;
  }
  auto request = std::make_shared<Request>(Request{lastCoefficientChange(settings)});
  try {
    prepare(*request, request->source.emplace(latestSource(settings)));
  } catch (const Error&) {
    request->fault = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  if (request->change > latest_->change) latest_ = std::move(request);
}

void SosTuner::prepare(Request& request, const SosSource& source) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const CascadeSet> earlier = cascade_;
  request.format = format_;
  lock.unlock();
  if (!earlier) return;
  const SosTuning& tuning =
      request.tuning.emplace(source.filtersFor(request.format), earlier, request.format);
  lock.lock();
  if (cascade_ == earlier) cascade_ = tuning.cascade;
}

// A source that could be read may still suit another stream than the one that it was refused on.
SosSet SosTuner::filtersOf(const Request& request, const StreamFormat& format) {
  if (!request.source) std::rethrow_exception(request.fault);
  return request.source->filtersFor(format);
}

std::unique_ptr<SosFilter> SosTuner::makeFilter(Queue& queue, const StreamFormat& input,
                                                const SosSettings& settings,
                                                std::uint64_t lastChange) {
  const auto make = [&](const RequestPtr& request) {
    auto filter = std::make_unique<SosFilter>(queue, input, filtersOf(*request, input), settings);
    running_ = request;
    const std::scoped_lock lock(mutex_);
    cascade_ = filter->cascade();
    format_ = input;
    return filter;
  };
  const RequestPtr newest = latest();
  const RequestPtr request = newest->change > lastChange ? tried_ : newest;
  try {
    return make(request);
  } catch (const DeviceError&) {
    throw;
  } catch (const Error&) {
    if (!running_ || running_ == request) throw;
    return make(running_);  // `apply` tells of the refusal, or has already
  }
}

bool SosTuner::apply(SosFilter& filter) {
  const RequestPtr request = latest();
  if (std::exchange(tried_, request) == request) return false;
  const StreamFormat& format = filter.inputFormat();
  const bool prepared = shapeOf(request->format) == shapeOf(format);
  if (prepared && request->fault) std::rethrow_exception(request->fault);
  if (prepared && request->tuning && request->tuning->cascade->goal == filter.cascade()->goal) {
    filter.retune(*request->tuning);
  } else {
    filter.retune(filtersOf(*request, format));
  }
  running_ = request;
  return true;
}

std::optional<std::string> SosTuner::takeWarning(const StreamFormat& format) {
  if (!running_ || !running_->source) return std::nullopt;
  if (warnedOf_.first == running_ && warnedOf_.second == shapeOf(format)) return std::nullopt;
  warnedOf_ = {running_, shapeOf(format)};
  std::string warning = running_->source->warningFor(format);
  return warning.empty() ? std::nullopt : std::optional(std::move(warning));
}

SosTuner::RequestPtr SosTuner::latest() {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

}  // namespace cudadsp::gst
