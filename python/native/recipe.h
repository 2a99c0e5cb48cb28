#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "gpucore/operators/operator.h"

namespace cudadsp::python {

// Signals from their start to their end, and what only some operators take with them.
struct WholeSignals {
  Input input;
  Output output;
  std::vector<std::int64_t> lengths;  // of each channel, if they differ
  const double* initialState = nullptr;
  double* finalState = nullptr;
};

// Processes the input, and drains behind it.
void processAndDrain(Operator& op, const WholeSignals& signals);

// Settings, from which an operator is made for each device and format that they meet.
struct Recipe {
  StreamFormat input;  // an array supplies the type and the channels
  std::function<std::unique_ptr<Operator>(Queue&, const StreamFormat&)> make;
  void (*runWhole)(Operator&, const WholeSignals&) = processAndDrain;
  // Names the settings in the cache of operators.
  std::uint64_t number = ++made;

  static inline std::atomic<std::uint64_t> made = 0;
};

}  // namespace cudadsp::python
