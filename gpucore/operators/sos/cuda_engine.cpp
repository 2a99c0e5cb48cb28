#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <vector>

#include "gpucore/operators/sos/cuda_stage.h"
#include "gpucore/operators/sos/cuda_tuning.h"
#include "gpucore/operators/sos/engine.h"
#include "gpucore/runtime/cuda/launch.h"
#include "gpucore/runtime/device_memory.h"
#include "kernels/sos/launch.h"

namespace cudadsp::cuda {
namespace {

using namespace kernels::sos;

template <class Real>
class Engine final : public SosEngine {
 public:
  Engine(Queue& queue, const SosEngineSpec& spec)
      : queue_(queue),
        lanes_(spec.lanes),
        sections_(static_cast<int>(spec.cascade.sections.size())),
        bypassed_(spec.bypassed),
        precision_(spec.cascade.precision),
        innerType_(floatType(spec.cascade.innerPrecision)),
        tunes_(spec.tune),
        choice_(spec.shape),
        tables_(queue),
        betweenGroups_(queue),
        segmentStates_(queue),
        segmentHeld_(queue),
        searchNotes_(queue),
        nonFiniteMark_(queue, sizeof mark_) {
    queue.clear(nonFiniteMark_.data(), sizeof mark_);
    for (std::span<const Section> rest = spec.cascade.sections; !rest.empty();) {
      const auto count = std::min<std::size_t>(rest.size(), kStageSections);
      stages_.emplace_back(rest.first(count), spec.cascade.negligible);
      memoryFrames_ = std::max(memoryFrames_, stages_.back().memoryFrames());
      rest = rest.subspan(count);
    }
    uploadTables();
  }

  void run(const SosPass& whole) override {
    runAs(tunes_ ? tunedChoice(whole) : choice_, whole, queue_.tally());
    if (whole.original.data != nullptr) ++mark_;
  }

 private:
  using Stages = std::span<Stage<Real>>;
  static constexpr std::array kPartCounts{1, kDoubleParts, kFloatParts};

  void runAs(const SosShapeChoice& choice, const SosPass& whole, Tally* tally) {
    StageGroup group{.input = whole.input,
                     .frames = whole.frames,
                     .lanes = lanes_,
                     .state = whole.state,
                     .bypassed = bypassed_,
                     .tally = tally,
                     .countsNonFinite = whole.countsNonFinite,
                     .nonFiniteMark = nonFiniteMark_.as<std::uint64_t>(),
                     .mark = mark_,
                     .held = whole.held};
    for (Stages rest = stages_; !rest.empty();) {
      const std::size_t count = planLargestGroup(group, rest, whole, choice);
      group.tables = tablesOf(rest.front(), group.shape.parts);
      if (count < rest.size()) {
        group.output = scratchView(betweenGroups_, whole.input, lanes_, whole.frames, innerType_);
      } else {
        group.original = whole.original;
      }
      if (group.shape.segments > 1) provideForWarmUp(group);
      GroupTables<Real> rounded{};
      std::ranges::transform(rest.first(count), rounded.stages, &Stage<Real>::rounded);
      launch(queue_, "filter", launchGroup<Real>, group, rounded,
             rest.front().segmentPowers(group));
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
    for (std::size_t count = std::min<std::size_t>(stages.size(), GroupTables<Real>::kMostStages);;
         --count) {
      group.output = whole.output;
      if (count < stages.size()) group.output.type = innerType_;
      group.sections = 0;
      group.memoryFrames = 0;
      for (const Stage<Real>& stage : stages.first(count)) {
        group.sections += stage.sections();
        group.memoryFrames += stage.memoryFrames();
      }
      chooseShape(streamOf(queue_), group, precision_, choice);
      if (count == 1 || suitsSeveralStages(group)) return count;
    }
  }

  // The warm-up of several stages does nearly all the work of a walk, so it must be much the
  // shorter.
  [[nodiscard]] bool suitsSeveralStages(const StageGroup& group) const {
    const Shape& shape = group.shape;
    const bool fits = group.sharedBytes() <= streamOf(queue_).sharedBytesPerBlock;
    if (!fits || (shape.parts == 1 && group.frames > shape.tileFrames())) return false;
    return shape.segments == 1 || 3 * group.memoryFrames <= shape.segmentFrames;
  }

  void uploadTables() {
    std::vector<ExactTables> tables;
    for (const int parts : kPartCounts) {
      for (const Stage<Real>& stage : stages_) tables.push_back(stage.exact(parts * kPartFrames));
    }
    tables_.assign(tables);
  }

  [[nodiscard]] const ExactTables* tablesOf(const Stage<Real>& stage, int parts) const {
    const auto set = std::ranges::find(kPartCounts, parts) - kPartCounts.begin();
    return tables_.as<ExactTables>() + set * std::ssize(stages_) + (&stage - stages_.data());
  }

  SosShapeChoice tunedChoice(const SosPass& whole) {
    const auto bitsOf = [](std::int64_t count) {
      return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
    };
    const SizeClass sizeClass{&queue_.device(), precision_,           sections_,
                              lanes_,           bitsOf(whole.frames), bitsOf(memoryFrames_),
                              whole.input.type, whole.output.type,    whole.input.isTimeMajor()};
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
  const std::uint8_t* bypassed_;
  Precision precision_;
  SampleType innerType_;
  bool tunes_;
  SosShapeChoice choice_;
  std::optional<SizeClass> tunedClass_;
  std::vector<Stage<Real>> stages_;
  std::int64_t memoryFrames_ = 0;  // the longest of any stage
  DeviceMemory tables_;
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
  if (spec.cascade.precision == Precision::Single)
    return std::make_unique<Engine<float>>(queue, spec);
  return std::make_unique<Engine<double>>(queue, spec);
}

}  // namespace cudadsp::cuda
