#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "gpucore/operators/operator.h"
#include "gpucore/operators/slot_edges.h"
#include "gpucore/runtime/device_memory.h"

namespace cudadsp {

// Keeps the corrections that slots need at frames of an operator's output, and applies them all in
// one pass when those frames are made.
class SlotMender {
 public:
  explicit SlotMender(int slots) : slots_(slots) {}

  // For a run whose frame 0 is that frame of the output.
  void scale(int slot, std::int64_t start, const SlotEdges::Gains& gains);
  void rotateFrom(int slot, std::int64_t frame, double turns);
  void silence(int slot, std::int64_t frame, std::int64_t frames);
  // Keeps the slot's part of these dense frames, for the output from `frame` on.
  void replace(Queue& queue, int slot, std::int64_t frame, const StreamFormat& format,
               const std::byte* data, std::int64_t frames);
  void forgetFrom(int slot, std::int64_t frame);

  // `output` holds the frames from `first` on.
  void apply(Queue& queue, const StreamFormat& format, const Output& output, std::int64_t first);

 private:
  struct Correction {
    std::int64_t first = 0;
    std::int64_t end = 0;
    std::vector<double> gains;
    double turns = 0;
    bool silences = false;
  };

  struct Replacement {
    int slot;
    std::int64_t first;
    std::int64_t end;
    DeviceMemory frames;
  };

  void applyReplacements(Queue& queue, const StreamFormat& format, const Output& output,
                         std::int64_t first);

  int slots_;
  std::vector<Replacement> replacements_;
  std::multimap<int, Correction> corrections_;  // by slot, where none overlap
};

}  // namespace cudadsp
