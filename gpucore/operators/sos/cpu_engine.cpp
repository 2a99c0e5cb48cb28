// Always in float64, where one plain recursion over the whole stream is accurate enough.
#include <algorithm>
#include <array>
#include <vector>

#include "gpucore/operators/sos/engine.h"
#include "gpucore/runtime/tally.h"
#include "kernels/sos/tile_cpu.h"

namespace cudadsp::cpu {
namespace {

using kernels::sos::CpuTile;

// A tile stays in the first-level cache.
constexpr int kTileNumbers = 2048;
constexpr int kWidestTile = 32;
// The lanes of one tile take this many frames before the next lanes do, so that what they
// share of the input and the output is still cached.
constexpr std::int64_t kRoundFrames = 256;

int pitchFor(int lanes) {
  constexpr int kStep = CpuTile::kLanesPerVector;
  if (lanes <= CpuTile::kNarrowPitch) return CpuTile::kNarrowPitch;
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
        state_(2 * sections_.size() * pitch_) {}

  void run(const SosPass& pass) override {
    for (std::int64_t round = 0; round < pass.frames; round += kRoundFrames) {
      const std::int64_t end = std::min(round + kRoundFrames, pass.frames);
      for (int lane = 0; lane < lanes_; lane += pitch_) runLanes(pass, lane, round, end);
    }
    if (pass.original.data != nullptr) sawNonFinite_ = false;
  }

 private:
  void runLanes(const SosPass& pass, int firstLane, std::int64_t firstFrame, std::int64_t end) {
    CpuTile tile{.samples = samples_.data(),
                 .state = state_.data(),
                 .frames = 0,
                 .lanes = std::min(pitch_, lanes_ - firstLane),
                 .pitch = pitch_,
                 .firstFrame = firstFrame,
                 .firstLane = firstLane};
    // Lanes that only fill a vector stay at zero, where they cannot slow it.
    if (tile.lanes < pitch_ && lanes_ > pitch_) {
      samples_.fill(0);
      std::fill(state_.begin(), state_.end(), 0);
    }
    loadState(tile, pass.state + tile.firstLane);
    for (; tile.firstFrame < end; tile.firstFrame += tile.frames) {
      tile.frames =
          static_cast<int>(std::min<std::int64_t>(kTileNumbers / pitch_, end - tile.firstFrame));
      runTile(pass, tile);
    }
    storeState(tile, pass.state + tile.firstLane);
  }

  void runTile(const SosPass& pass, const CpuTile& tile) {
    loadTile(tile, pass.input);
    if (isFloat(pass.input.type) && !isAllFinite(tile)) {
      sawNonFinite_ = true;
      const unsigned count = holdLastFinite(tile, pass.input, pass.held);
      if (pass.countsNonFinite) addToTally(queue_.tally()->nonFinite, count);
    }
    if (pass.held != nullptr) {
      const double* lastFrame = tile.samples + std::ptrdiff_t{tile.frames - 1} * pitch_;
      std::copy_n(lastFrame, tile.lanes, pass.held + tile.firstLane);
    }
    filterTile(sections_, tile);
    if (bypassed_ != nullptr) reloadBypassed(tile, pass.input);
    if (sawNonFinite_ && pass.original.data != nullptr) {
      restoreNonFinite(tile, pass.original);
    }
    if (const unsigned count = storeTile(tile, pass.output))
      addToTally(queue_.tally()->clipped, count);
  }

  void reloadBypassed(const CpuTile& tile, const SampleView& input) const {
    for (int lane = 0; lane < tile.lanes; ++lane) {
      if (bypassed_[input.channelOf(tile.firstLane + lane)] == 0) continue;
      CpuTile column = tile;
      column.samples += lane;
      column.firstLane += lane;
      column.lanes = 1;
      loadTile(column, input);
    }
  }

  void loadState(const CpuTile& tile, const double* state) const {
    for (std::size_t i = 0; i < 2 * sections_.size(); ++i) {
      std::copy_n(state + i * lanes_, tile.lanes, tile.state + i * pitch_);
    }
  }

  void storeState(const CpuTile& tile, double* state) const {
    for (std::size_t i = 0; i < 2 * sections_.size(); i += 2) {
      for (int lane = 0; lane < tile.lanes; ++lane) {
        const double s0 = tile.state[i * pitch_ + lane];
        const double s1 = tile.state[(i + 1) * pitch_ + lane];
        const bool keep = kernels::sos::isWorthKeeping(s0, s1);
        state[i * lanes_ + lane] = keep ? s0 : 0;
        state[(i + 1) * lanes_ + lane] = keep ? s1 : 0;
      }
    }
  }

  // Aligned, so that no vector straddles two cache lines.
  alignas(sizeof(double) * CpuTile::kLanesPerVector) std::array<double, kTileNumbers> samples_{};
  Queue& queue_;
  std::vector<Section> sections_;
  int lanes_;
  const std::uint8_t* bypassed_;
  int pitch_;
  std::vector<double> state_;
  bool sawNonFinite_ = false;
};

}  // namespace

std::unique_ptr<SosEngine> makeSosEngine(Queue& queue, const SosEngineSpec& spec) {
  return std::make_unique<Engine>(queue, spec);
}

}  // namespace cudadsp::cpu
