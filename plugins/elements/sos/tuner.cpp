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
  const std::shared_ptr<const Cascade> earlier = cascade_;
  request.rate = rate_;
  lock.unlock();
  if (!earlier) return;
  const SosTuning& tuning = request.tuning.emplace(source.at(request.rate), earlier);
  lock.lock();
  if (cascade_ == earlier) cascade_ = tuning.cascade;
}

// A source that could be read may still suit another rate than the one that it was refused at.
Sos SosTuner::sectionsOf(const Request& request, double rate) {
  if (!request.source) std::rethrow_exception(request.fault);
  return request.source->at(rate);
}

std::unique_ptr<SosFilter> SosTuner::makeFilter(Queue& queue, const StreamFormat& input,
                                                const SosSettings& settings) {
  const auto make = [&](const RequestPtr& request) {
    auto filter =
        std::make_unique<SosFilter>(queue, input, sectionsOf(*request, input.rate), settings);
    running_ = request;
    const std::scoped_lock lock(mutex_);
    cascade_ = filter->cascade();
    rate_ = input.rate;
    return filter;
  };
  const RequestPtr request = latest();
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
  const double rate = filter.inputFormat().rate;
  if (request->rate == rate && request->fault) std::rethrow_exception(request->fault);
  if (request->rate == rate && request->tuning &&
      request->tuning->cascade->goal == filter.cascade()->goal) {
    filter.retune(*request->tuning);
  } else {
    filter.retune(sectionsOf(*request, rate));
  }
  running_ = request;
  return true;
}

std::optional<std::string> SosTuner::takeWarning(double rate) {
  if (!running_ || !running_->source) return std::nullopt;
  if (warnedOf_.first == running_ && warnedOf_.second == rate) return std::nullopt;
  warnedOf_ = {running_, rate};
  std::string warning = running_->source->warningAt(rate);
  return warning.empty() ? std::nullopt : std::optional(std::move(warning));
}

SosTuner::RequestPtr SosTuner::latest() {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

}  // namespace cudadsp::gst
