#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <vector>

#include "gpucore/operators/sos/cuda_stage.h"
#include "gpucore/operators/sos/cuda_tuning.h"
#include "gpucore/operators/sos/engine.h"
#include "gpucore/runtime/cuda/launch.h"
#include "gpucore/runtime/device_memory.h"
#include "kernels/sos/launch.h"
#include "kernels/sos/serial_pass.h"
#include "kernels/sos/short_pass.h"

namespace cudadsp::cuda {
namespace {

using namespace kernels::sos;

class Engine final : public SosEngine {
 public:
  Engine(Queue& queue, const SosEngineSpec& spec)
      : queue_(queue),
        lanes_(spec.lanes),
        sections_(spec.cascades.sections),
        filterCount_(static_cast<int>(spec.cascades.cascades.size())),
        filters_(spec.filters),
        bypassed_(spec.bypassed),
        precision_(spec.cascades.precision),
        innerPrecision_(spec.cascades.innerPrecision),
        tunes_(spec.tune),
        choice_(spec.shape),
        coefficients_(queue),
        betweenGroups_(queue),
        segmentStates_(queue),
        segmentHeld_(queue),
        searchNotes_(queue),
        nonFiniteMark_(queue, sizeof mark_) {
    queue.clear(nonFiniteMark_.data(), sizeof mark_);
    std::vector<Section> all;
    for (const Cascade& cascade : spec.cascades.cascades) {
      std::ranges::copy(spec.cascades.paddedSections(cascade), std::back_inserter(all));
    }
    coefficients_.assign(all);
    for (int first = 0; first < sections_; first += kStageSections) {
      memoryFrames_ =
          std::max(memoryFrames_, stages_.emplace_back(spec.cascades, first).memoryFrames());
    }
    if (filterCount_ == 1 && stages_.size() == 1 && spec.cascades.cascades.front().runsUnbroken) {
      std::ranges::transform(all, serialSections_.emplace().begin(), &Section::as<float>);
    }
  }

  void run(const SosPass& whole) override {
    if (isShort(streamOf(queue_), whole.frames, lanes_, sections_)) {
      runShort(whole);
    } else if (const std::optional<SerialPass> serial = asSerial(whole)) {
      launch(queue_, "filter", launchSerialPass, *serial);
    } else {
      runAs(tunes_ ? tunedChoice(whole) : choice_, whole, queue_.tally());
    }
    if (whole.original.data != nullptr) ++mark_;
  }

 private:
  using Stages = std::span<const Stage>;

  struct Tables {
    DeviceMemory onDevice;
    std::vector<std::byte> onHost;  // if all lanes share them
    std::size_t stageBytes = 0;
  };

  void runShort(const SosPass& pass) {
    launch(queue_, "filter", launchShortPass,
           ShortPass{.input = pass.input,
                     .output = pass.output,
                     .original = pass.original,
                     .frames = static_cast<int>(pass.frames),
                     .lanes = lanes_,
                     .sections = sections_,
                     .startsAtRest = pass.startsAtRest,
                     .countsNonFinite = pass.countsNonFinite,
                     .coefficients = coefficients_.as<Section>(),
                     .filters = filters_,
                     .state = pass.state,
                     .held = pass.held,
                     .bypassed = bypassed_,
                     .tally = queue_.tally(),
                     .nonFiniteMark = nonFiniteMark_.as<std::uint64_t>(),
                     .mark = mark_});
  }

  [[nodiscard]] std::optional<SerialPass> asSerial(const SosPass& pass) const {
    const SampleView& ofStream = pass.original.data != nullptr ? pass.original : pass.input;
    if (!serialSections_ || isFloat(ofStream.type)) return std::nullopt;
    const SerialPass serial{.input = pass.input,
                            .output = pass.output,
                            .frames = pass.frames,
                            .memoryFrames = memoryFrames_,
                            .lanes = lanes_,
                            .sections = sections_,
                            .coefficients = *serialSections_,
                            .startsAtRest = pass.startsAtRest,
                            .state = pass.state,
                            .held = pass.held,
                            .bypassed = bypassed_,
                            .tally = queue_.tally()};
    return suitsSerialPass(streamOf(queue_), serial) ? std::optional(serial) : std::nullopt;
  }

  void runAs(const SosShapeChoice& choice, const SosPass& whole, Tally* tally) {
    StageGroup group{.input = whole.input,
                     .frames = whole.frames,
                     .lanes = lanes_,
                     .precision = precision_,
                     .filterCount = filterCount_,
                     .filters = filters_,
                     .startsAtRest = whole.startsAtRest,
                     .state = whole.state,
                     .bypassed = bypassed_,
                     .tally = tally,
                     .countsNonFinite = whole.countsNonFinite,
                     .nonFiniteMark = nonFiniteMark_.as<std::uint64_t>(),
                     .mark = mark_,
                     .held = whole.held};
    for (Stages rest = stages_; !rest.empty();) {
      const std::size_t count = planLargestGroup(group, rest, whole, choice);
      const Tables& tables = tablesFor(group.shape.parts);
      const std::size_t offset = (stages_.size() - rest.size()) * tables.stageBytes;
      group.tables = tables.onDevice.data() + offset;
      if (count < rest.size()) {
        group.output = scratchView(betweenGroups_, whole.input, lanes_, whole.frames,
                                   floatType(innerPrecision_));
      } else {
        group.original = whole.original;
      }
      if (group.shape.segments > 1) provideForWarmUp(group);
      launch(queue_, "filter", launchGroup, group,
             tables.onHost.data() + (filterCount_ == 1 ? offset : 0));
      rest = rest.subspan(count);
      group.input = group.output;
      group.state += std::int64_t{2} * group.sections * lanes_;
      group.held = nullptr;
      group.countsNonFinite = false;
    }
  }

  void provideForWarmUp(StageGroup& group) {
    const Shape& shape = group.shape;
    segmentStates_.reserve(sizeof(double) * 2 * group.sections * lanes_ * shape.segments);
    group.segmentStates = segmentStates_.as<double>();
    if (group.held == nullptr) return;
    segmentHeld_.reserve(sizeof(double) * lanes_ * shape.segments);
    group.segmentHeld = segmentHeld_.as<double>();
    const std::size_t noteBytes =
        sizeof searchMark_ * shape.segments * divideUp(lanes_, shape.width) * shape.threads;
    if (noteBytes > searchNotes_.capacity()) {
      searchNotes_.reserve(noteBytes);
      queue_.clear(searchNotes_.data(), searchNotes_.capacity());
    }
    group.searchNotes = searchNotes_.as<std::uint64_t>();
    group.searchMark = ++searchMark_;
  }

  // Fills in what depends on how many of the stages the group takes, and returns that count.
  std::size_t planLargestGroup(StageGroup& group, Stages stages, const SosPass& whole,
                               const SosShapeChoice& choice) const {
    // A tile of floats would round the signal between stages.
    const int most = innerPrecision_ == Precision::Double ? 1 : mostStages(precision_);
    for (std::size_t count = std::min<std::size_t>(stages.size(), most);; --count) {
      group.output = whole.output;
      if (count < stages.size()) group.output.type = floatType(innerPrecision_);
      group.sections = 0;
      group.unitGains = 0;
      group.firstMemoryFrames = stages.front().memoryFrames();
      group.laterMemoryFrames = -group.firstMemoryFrames;
      for (const Stage& stage : stages.first(count)) {
        group.unitGains |= (stage.hasUnitGains() ? 1U : 0U) << group.stages();
        group.sections += stage.sections();
        group.laterMemoryFrames += stage.memoryFrames();
      }
      chooseShape(streamOf(queue_), group, innerPrecision_, choice);
      if (count == 1 || suitsSeveralStages(group)) return count;
    }
  }

  // The warm-up of the later stages does nearly all the work of a walk, so it must be much the
  // shorter.
  [[nodiscard]] bool suitsSeveralStages(const StageGroup& group) const {
    const Shape& shape = group.shape;
    // Wide tiles of lanes that differ have no room for the tables of several stages.
    const bool fits = shape.sharedBytes() <= streamOf(queue_).sharedBytesPerBlock &&
                      (filterCount_ == 1 || shape.width <= kWarp / 4);
    if (!fits || (shape.parts == 1 && group.frames > shape.tileFrames)) return false;
    return shape.segments == 1 || 2 * group.laterMemoryFrames <= shape.segmentFrames;
  }

  const Tables& tablesFor(int parts) {
    if (const auto known = tables_.find(parts); known != tables_.end()) return known->second;
    return visitReal(precision_, [&]<class Real>(Real) {
      std::vector<StageTables<Real>> all;
      for (const Stage& stage : stages_) stage.appendTables(all, parts * kPartFrames);
      const auto bytes = std::as_bytes(std::span(all).first(filterCount_ == 1 ? all.size() : 0));
      Tables tables{{queue_, all}, {bytes.begin(), bytes.end()}, filterCount_ * sizeof all.front()};
      return std::cref(tables_.emplace(parts, std::move(tables)).first->second);
    });
  }

  SosShapeChoice tunedChoice(const SosPass& whole) {
    const auto bitsOf = [](std::int64_t count) {
      return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
    };
    const SizeClass sizeClass{&queue_.device(),         precision_,       sections_,
                              filterCount_ > 1,         lanes_,           bitsOf(whole.frames),
                              bitsOf(memoryFrames_),    whole.input.type, whole.output.type,
                              whole.input.isTimeMajor()};
    if (sizeClass == tunedClass_) return choice_;
    choice_ = rememberedChoice(sizeClass, [&] { return timeChoices(whole); });
    tunedClass_ = sizeClass;
    return choice_;
  }

  // On the pass's own input, and with stand-ins for all that it would change.
  SosShapeChoice timeChoices(const SosPass& whole) {
    const std::size_t stateBytes = sizeof(double) * 2 * sections_ * lanes_;
    const DeviceMemory state(queue_, stateBytes);
    const DeviceMemory tally(queue_, sizeof(Tally));
    DeviceMemory output(queue_);
    queue_.clear(state.data(), stateBytes);
    queue_.clear(tally.data(), sizeof(Tally));
    const SosPass trial{
        .input = whole.input,
        .output = scratchView(output, whole.output, lanes_, whole.frames, whole.output.type),
        .frames = whole.frames,
        .state = state.as<double>()};
    return fastestChoice(
        queue_, [&](const SosShapeChoice& choice) { runAs(choice, trial, tally.as<Tally>()); });
  }

  Queue& queue_;
  int lanes_;
  int sections_;
  int filterCount_;
  LaneTable filters_;
  const std::uint8_t* bypassed_;
  Precision precision_;
  Precision innerPrecision_;
  bool tunes_;
  SosShapeChoice choice_;
  std::optional<SizeClass> tunedClass_;
  std::vector<Stage> stages_;
  std::int64_t memoryFrames_ = 0;  // the longest of any stage
  DeviceMemory coefficients_;      // for a short pass
  std::map<int, Tables> tables_;   // for each count of parts in a chunk that has come up
  std::optional<SerialSections> serialSections_;  // if the filter suits a serial pass
  DeviceMemory betweenGroups_;
  DeviceMemory segmentStates_;
  DeviceMemory segmentHeld_;
  DeviceMemory searchNotes_;
  std::uint64_t searchMark_ = 0;
  DeviceMemory nonFiniteMark_;
  std::uint64_t mark_ = 1;  // a new one for each piece of the stream, so that none needs clearing
};

}  // namespace

std::unique_ptr<SosEngine> makeSosEngine(Queue& queue, const SosEngineSpec& spec) {
  return std::make_unique<Engine>(queue, spec);
}

}  // namespace cudadsp::cuda
