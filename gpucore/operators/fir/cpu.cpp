#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/operators/fir/engine.h"
#include "gpucore/operators/samples/samples.h"
#include "kernels/fir/launches.h"

namespace cudadsp::cpu {
namespace {

using namespace fir;

std::vector<double> tapsByPhase(const Filter& filter) {
  const std::size_t longest = filter.longestPhase();
  const int parts = filter.numbersPerTap();
  std::vector<double> table(filter.up * longest * parts * filter.tapSets);
  for (int row = 0; row < parts * filter.tapSets; ++row) {
    const std::span<const double> taps = filter.tapsOf(row / parts);
    for (int tap = 0; tap < filter.tapCount(); ++tap) {
      table[(row * filter.up + tap % filter.up + 1) * longest - 1 - tap / filter.up] =
          taps[tap * parts + row % parts];
    }
  }
  return table;
}

class DirectEngine final : public SumEngine {
 public:
  DirectEngine(Queue& queue, const Filter& filter)
      : SumEngine(queue, filter, tapsByPhase(filter)), line_(queue) {}

 private:
  void compute(const DirectSum& sum) override {
    line_.reserve(sum.signal.frames * realBytes(sum.type.precision));
    sumDirectlyOnCpu(sum, line_.data());
  }

  DeviceMemory line_;
};

class BankEngine final : public SumEngine {
 public:
  BankEngine(Queue& queue, const Filter& filter)
      : SumEngine(queue, filter, foldTaps(filter)),
        fft_(cpu::makeRowFft(queue, {FftKind::Forward, filter.type.precision, filter.down})) {}

 private:
  void compute(const Fold& fold) override {
    const int rowBytes = fold.type.bytes() * fold.down;
    for (std::int64_t row = 0; row < fold.outputs; ++row) {
      foldRowOnCpu(fold, row);
      std::byte* points = static_cast<std::byte*>(fold.output) + row * rowBytes;
      fft_->run(points, points, 1);
    }
  }

  std::unique_ptr<RowFft> fft_;
};

}  // namespace

// Unlike the card, the CPU is fastest with one plain pass after another.
void takeIn(Queue& queue, const Intake& intake) {
  const Signal& signal = intake.signal;
  const SampleView& samples = signal.samples;
  countNonFinite(queue, {samples.from(intake.firstCounted).data, samples.type, samples.complex,
                         (signal.frames - intake.firstCounted) * signal.channels});
  convertSamples(
      queue, {samples.from(intake.first).data, samples.type, intake.target, intake.type.stored(),
              (signal.frames - intake.first) * samples.frameStride});
  if (signal.mixer.active()) mixOnCpu(intake);
}

std::unique_ptr<Engine> makeDirectEngine(Queue& queue, const Filter& filter) {
  return std::make_unique<DirectEngine>(queue, filter);
}

std::unique_ptr<Engine> makeBankEngine(Queue& queue, const Filter& filter) {
  return std::make_unique<BankEngine>(queue, filter);
}

}  // namespace cudadsp::cpu
