// Always in float64, where one plain recursion over the whole stream is accurate enough.
#include <algorithm>
#include <cmath>
#include <vector>

#include "gpucore/operators/sos/cpu_recursion.h"
#include "gpucore/operators/sos/engine.h"
#include "gpucore/runtime/tally.h"

namespace cudadsp::cpu {
namespace {

// A tile stays in the first-level cache.
constexpr int kTileNumbers = 2048;
constexpr int kWidestTile = 32;
// Each group of lanes takes this many frames before the next group does, so that what the groups
// share of the input and the output is still cached.
constexpr std::int64_t kRoundFrames = 256;

struct Area {
  std::int64_t firstFrame;
  int firstLane;
};

// Calls visit(number in the tile, number in the view) for each of a tile's.
template <class Stored, class Visit>
void forEachNumber(const SosTile& tile, const SampleView& view, const Area& area, Visit visit) {
  // Along the rows in runs of a fixed length, which the compiler turns into vector instructions.
  constexpr int kRun = SosTile::kLanesPerVector;
  const int inRuns = view.isTimeMajor() ? tile.lanes / kRun * kRun : 0;
  const std::int64_t pitch = tile.pitch;
  const auto columnOf = [&](int lane) {
    return reinterpret_cast<Stored*>(view.data) +
           view.indexOf(area.firstFrame, area.firstLane + lane);
  };
  const auto visitRun = [&](double* inTile, Stored* inView) {
#pragma GCC unroll 8
    for (int i = 0; i < kRun; ++i) visit(inTile[i], inView[i]);
  };
  if (view.isTimeMajor() && tile.lanes == pitch && view.frameStride == pitch) {
    // Without gaps on either side, it is all one row.
    const int count = tile.frames * tile.pitch;
    Stored* inView = columnOf(0);
    int done = 0;
    for (; done + kRun <= count; done += kRun) visitRun(tile.samples + done, inView + done);
    for (; done < count; ++done) visit(tile.samples[done], inView[done]);
    return;
  }
  for (std::int64_t frame = 0; inRuns > 0 && frame < tile.frames; ++frame) {
    for (int lane = 0; lane < inRuns; lane += kRun) {
      visitRun(tile.samples + frame * pitch + lane, columnOf(0) + frame * view.frameStride + lane);
    }
  }
  for (int lane = inRuns; lane < tile.lanes; ++lane) {
    Stored* column = columnOf(lane);
    for (std::int64_t frame = 0; frame < tile.frames; ++frame) {
      visit(tile.samples[frame * pitch + lane], column[frame * view.frameStride]);
    }
  }
}

void load(const SosTile& tile, const SampleView& view, const Area& area) {
  visitStored(view.type, [&]<class Stored>(Stored) {
    forEachNumber<const Stored>(
        tile, view, area, [](double& number, Stored stored) { number = toReal<double>(stored); });
  });
}

// Returns how many numbers were clipped.
unsigned store(const SosTile& tile, const SampleView& view, const Area& area) {
  unsigned count = 0;
  visitStored(view.type, [&]<class Stored>(Stored) {
    forEachNumber<Stored>(tile, view, area, [&](double number, Stored& stored) {
      bool clipped = false;
      stored = fromReal<Stored>(number, clipped);
      count += clipped ? 1 : 0;
    });
  });
  return count;
}

// Where `view` has a non-finite sample, writes value(frame, lane), in the order of time. Returns
// how many there were.
template <class Value>
unsigned replaceNonFinite(const SosTile& tile, const SampleView& view, const Area& area,
                          Value value) {
  unsigned numbers = 0;
  for (int frame = 0; frame < tile.frames; ++frame) {
    for (int lane = 0; lane < tile.lanes; ++lane) {
      if (kernels::sos::isFinite(view, area.firstFrame + frame, area.firstLane + lane)) continue;
      tile.samples[frame * tile.pitch + lane] = value(frame, lane);
      ++numbers;
    }
  }
  return numbers / view.lanesPerChannel();
}

unsigned holdLastFinite(const SosTile& tile, const SosPass& pass, const Area& area) {
  return replaceNonFinite(tile, pass.input, area, [&](int frame, int lane) {
    if (frame > 0) return tile.samples[(frame - 1) * tile.pitch + lane];
    return pass.held != nullptr ? pass.held[area.firstLane + lane] : 0;
  });
}

void restoreNonFinite(const SosTile& tile, const SampleView& original, const Area& area) {
  replaceNonFinite(tile, original, area, [&](int frame, int lane) {
    return original.at(area.firstFrame + frame, area.firstLane + lane);
  });
}

template <class Job>
void runJob(const Job& job) {
  if constexpr (SearchJob<Job>) {
    const FiniteSearch& search = job.search;
    for (int lane = search.firstLane; lane < search.firstLane + search.lanes; ++lane) {
      if (job.wants(lane))
        job(lane, kernels::sos::firstFinite(search.input, lane, 0, search.frames));
    }
  } else {
    for (std::int64_t item = 0; item < job.items(); ++item) job(item);
  }
}

int pitchFor(int lanes) {
  constexpr int kStep = SosTile::kLanesPerVector;
  if (lanes <= SosTile::kNarrowPitch) return SosTile::kNarrowPitch;
  return std::min(kWidestTile, (lanes + kStep - 1) / kStep * kStep);
}

class Engine final : public SosEngine {
 public:
  Engine(Queue& queue, const SosEngineSpec& spec)
      : queue_(queue),
        sections_(spec.cascade.sections),
        lanes_(spec.lanes),
        bypassed_(spec.bypassed),
        pitch_(pitchFor(lanes_)),
        samples_(kTileNumbers),
        state_(2 * sections_.size() * pitch_) {}

  void run(const SosPass& pass) override {
    for (std::int64_t round = 0; round < pass.frames; round += kRoundFrames) {
      const std::int64_t end = std::min(round + kRoundFrames, pass.frames);
      for (int lane = 0; lane < lanes_; lane += pitch_) runGroup(pass, {round, lane}, end);
    }
    if (pass.original.data != nullptr) sawNonFinite_ = false;
  }

 private:
  void runGroup(const SosPass& pass, Area area, std::int64_t end) {
    SosTile tile{samples_.data(), state_.data(), 0, std::min(pitch_, lanes_ - area.firstLane),
                 pitch_};
    // Lanes that only fill a vector stay at zero, where they cannot slow it.
    if (tile.lanes < pitch_ && lanes_ > pitch_) {
      std::fill(samples_.begin(), samples_.end(), 0);
      std::fill(state_.begin(), state_.end(), 0);
    }
    loadState(tile, pass.state + area.firstLane);
    for (; area.firstFrame < end; area.firstFrame += tile.frames) {
      tile.frames =
          static_cast<int>(std::min<std::int64_t>(kTileNumbers / pitch_, end - area.firstFrame));
      runTile(pass, tile, area);
    }
    storeState(tile, pass.state + area.firstLane);
  }

  void runTile(const SosPass& pass, const SosTile& tile, const Area& area) {
    load(tile, pass.input, area);
    if (isFloat(pass.input.type) && !isAllFinite(tile)) {
      sawNonFinite_ = true;
      const unsigned count = holdLastFinite(tile, pass, area);
      if (pass.countsNonFinite) addToTally(queue_.tally()->nonFinite, count);
    }
    if (pass.held != nullptr) {
      const double* lastFrame = tile.samples + std::ptrdiff_t{tile.frames - 1} * pitch_;
      std::copy_n(lastFrame, tile.lanes, pass.held + area.firstLane);
    }
    filterTile(sections_, tile);
    if (bypassed_ != nullptr) reloadBypassed(tile, pass.input, area);
    if (sawNonFinite_ && pass.original.data != nullptr) {
      restoreNonFinite(tile, pass.original, area);
    }
    if (const unsigned count = store(tile, pass.output, area))
      addToTally(queue_.tally()->clipped, count);
  }

  void reloadBypassed(const SosTile& tile, const SampleView& input, const Area& area) const {
    for (int lane = 0; lane < tile.lanes; ++lane) {
      if (bypassed_[input.channelOf(area.firstLane + lane)] == 0) continue;
      load({tile.samples + lane, nullptr, tile.frames, 1, pitch_}, input,
           {area.firstFrame, area.firstLane + lane});
    }
  }

  void loadState(const SosTile& tile, const double* state) const {
    for (std::size_t i = 0; i < 2 * sections_.size(); ++i) {
      std::copy_n(state + i * lanes_, tile.lanes, tile.state + i * pitch_);
    }
  }

  void storeState(const SosTile& tile, double* state) const {
    for (std::size_t i = 0; i < 2 * sections_.size(); i += 2) {
      for (int lane = 0; lane < tile.lanes; ++lane) {
        const double s0 = tile.state[i * pitch_ + lane];
        const double s1 = tile.state[(i + 1) * pitch_ + lane];
        const bool keep = isWorthKeeping(s0, s1);
        state[i * lanes_ + lane] = keep ? s0 : 0;
        state[(i + 1) * lanes_ + lane] = keep ? s1 : 0;
      }
    }
  }

  Queue& queue_;
  std::vector<Section> sections_;
  int lanes_;
  const std::uint8_t* bypassed_;
  int pitch_;
  std::vector<double> samples_;
  std::vector<double> state_;
  bool sawNonFinite_ = false;
};

}  // namespace

std::unique_ptr<SosEngine> makeSosEngine(Queue& queue, const SosEngineSpec& spec) {
  return std::make_unique<Engine>(queue, spec);
}

void runEdgeJob(Queue& /*queue*/, const EdgeJob& job) {
  std::visit([](const auto& chosen) { runJob(chosen); }, job);
}

}  // namespace cudadsp::cpu
