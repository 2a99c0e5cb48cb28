// What a filter does where a stream starts or ends, or its coefficients change. Each job is a
// number of independent items, so both backends run this same code.
#pragma once

#include <cstdint>

#include "kernels/sos/finite.h"
#include "kernels/sos/lattice.h"

namespace cudadsp::kernels::sos {

CUDADSP_HOST_DEVICE void storeAt(const SampleView& view, std::int64_t frame, int lane, double value,
                                 Tally& counts) {
  visitStored(view.type, [&](auto stored) {
    using Stored = decltype(stored);
    bool clipped = false;
    reinterpret_cast<Stored*>(view.data)[view.indexOf(frame, lane)] =
        fromReal<Stored>(value, clipped);
    counts.clipped += clipped ? 1 : 0;
  });
}

// Where a job looks for the first finite sample of each lane that it `wants`. The job is then
// called with the lane and that frame, which is `frames` if there is none.
struct FiniteSearch {
  SampleView input;
  std::int64_t frames = 0;
  int lanes = 0;
  int firstLane = 0;
};

template <class Job>
void searchOnCpu(const Job& job) {
  const FiniteSearch& search = job.search;
  for (int lane = search.firstLane; lane < search.firstLane + search.lanes; ++lane) {
    if (job.wants(lane)) job(lane, firstFinite(search.input, lane, 0, search.frames));
  }
}

// The states that a constant input of 1 leads to.
struct SteadyStates {
  int count = 0;
  const double* values = nullptr;  // [filter][state]
  LaneTable filters;

  [[nodiscard]] CUDADSP_HOST_DEVICE const double* of(int lane) const {
    return values + std::int64_t{filters.of(lane)} * count;
  }
};

// Starts channels as if their first finite sample had always been there. One that has none yet
// waits at rest for a later job. With no frames to search, a channel starts from rest for good.
struct ChannelStart {
  FiniteSearch search;
  bool onlyWaiting = false;
  int lanes = 0;
  SteadyStates steady;
  double* state = nullptr;  // [state][lane]
  double* held = nullptr;
  std::uint8_t* waiting = nullptr;

  [[nodiscard]] CUDADSP_HOST_DEVICE bool wants(int lane) const {
    return !onlyWaiting || waiting[lane] != 0;
  }

  CUDADSP_HOST_DEVICE void operator()(int lane, std::int64_t frame) const {
    const bool found = frame < search.frames;
    const double level = found ? search.input.at(frame, lane) : 0;
    const double* unit = steady.of(lane);
    for (std::int64_t i = 0; i < steady.count; ++i) state[i * lanes + lane] = unit[i] * level;
    held[lane] = level;
    waiting[lane] = !found && search.frames > 0 ? 1 : 0;
  }
};

// Copies each lane's first finite sample.
struct FirstFinite {
  FiniteSearch search;
  const double* otherwise = nullptr;
  double* result = nullptr;

  [[nodiscard]] static CUDADSP_HOST_DEVICE bool wants(int /*lane*/) { return true; }

  CUDADSP_HOST_DEVICE void operator()(int lane, std::int64_t frame) const {
    result[lane] = frame < search.frames ? search.input.at(frame, lane) : otherwise[lane];
  }
};

// Sets the state to what a constant at the input's level leads to. If there is an earlier filter,
// what its state holds beyond that level is mapped over. An item is a lane.
struct StateStart {
  static constexpr const char* kAction = "start a filter";
  SampleView input;
  int frames = 1;                // over which the level is measured
  const double* held = nullptr;  // each lane's last finite sample before them; zero if not given
  int lanes = 0;
  SteadyStates steady;
  double* state = nullptr;  // [state][lane]

  SteadyStates earlierSteady;
  const double* earlierState = nullptr;
  const double* maps = nullptr;  // [map][state][earlier state]
  LaneTable mapOfLane;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& /*counts*/) const {
    const auto lane = static_cast<int>(item);
    double sample = held != nullptr ? held[lane] : 0;
    double sum = 0;
    double weights = 0;
    for (int t = 0; t < frames; ++t) {
      const double weight = (t + 1.0) * (frames - t);  // tapered, so that tones hardly count
      if (isFinite(input, t, lane)) sample = input.at(t, lane);
      sum += weight * sample;
      weights += weight;
    }
    const double level = sum / weights;
    const std::int64_t firstRow = std::int64_t{mapOfLane.of(lane)} * steady.count;
    for (std::int64_t i = 0; i < steady.count; ++i) {
      double value = steady.of(lane)[i] * level;
      for (std::int64_t j = 0; j < earlierSteady.count; ++j) {
        value += maps[(firstRow + i) * earlierSteady.count + j] *
                 (earlierState[j * lanes + lane] - earlierSteady.of(lane)[j] * level);
      }
      state[i * lanes + lane] = value;
    }
  }
};

// Continues a signal beyond its edge, mirrored in the edge's sample. An item is one lane of one
// frame.
struct OddExtension {
  static constexpr const char* kAction = "pad a signal";
  SampleView signal;  // the frames next to the edge's own, earliest first
  SampleView mirror;  // where each of those goes
  std::int64_t frames = 0;
  int lanes = 0;
  // For each lane, as the filter takes them: the sample before `signal`, and the edge's.
  const double* held = nullptr;
  const double* edge = nullptr;

  // A finite sample also writes for the non-finite ones after it, so that none has to look back.
  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& counts) const {
    const std::int64_t first = item / lanes;
    const auto lane = static_cast<int>(item % lanes);
    const bool finite = isFinite(signal, first, lane);
    if (!finite && first > 0) return;
    const double value = 2 * edge[lane] - (finite ? signal.at(first, lane) : held[lane]);
    const std::int64_t end = firstFinite(signal, lane, first + 1, frames);
    for (std::int64_t frame = first; frame < end; ++frame) {
      storeAt(mirror, frame, lane, value, counts);
    }
  }
};

// Where filters differ in their padding, all run through the longest. A lane's signal then stays
// level beyond its own, which is how a steady start takes it. An item is one lane of one frame.
struct LevelBeyondPadding {
  static constexpr const char* kAction = "pad a signal";
  SampleView padding;  // from the signal's edge outwards
  int lanes = 0;
  const std::int64_t* lengths = nullptr;  // for each filter, and at least 1
  LaneTable filters;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& counts) const {
    const std::int64_t frame = item / lanes;
    const auto lane = static_cast<int>(item % lanes);
    const std::int64_t last = lengths[filters.of(lane)] - 1;
    if (frame > last) storeAt(padding, frame, lane, padding.at(last, lane), counts);
  }
};

// Blends two signals, as a part of a longer fade. An item is one lane of one frame.
struct Crossfade {
  static constexpr const char* kAction = "fade a filter in";
  SampleView fading;
  SampleView rising;
  SampleView output;
  int lanes = 0;
  std::int64_t position = 0;  // of the first frame in the fade; negative before it
  std::int64_t length = 0;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& counts) const {
    const std::int64_t frame = item / lanes;
    const auto lane = static_cast<int>(item % lanes);
    const std::int64_t done = position + frame + 1;
    const double x = done < 0 ? 0 : static_cast<double>(done) / static_cast<double>(length);
    const double before = fading.at(frame, lane);
    const double after = rising.at(frame, lane);
    const bool blends = std::isfinite(before) && before != after;
    storeAt(output, frame, lane, blends ? before + x * x * (3 - 2 * x) * (after - before) : after,
            counts);
  }
};

}  // namespace cudadsp::kernels::sos
