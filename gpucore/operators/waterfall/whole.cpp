#include "gpucore/operators/waterfall/whole.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cudadsp::waterfall {
namespace {

// A line of the picture takes a whole number of rows. With few, the lines that take one more than
// their neighbours would show as stripes in noise.
constexpr int kRowsPerLine = 8;
constexpr std::size_t kMostTunings = 256;
constexpr double kLastHop = 0x1p52;  // the row clock counts in doubles

// At the end of a run.
int paddedHops(const SpectrumFormat& spectrum) {
  return spectrum.center && spectrum.shape.empty() ? spectrum.fftSize / 2 / spectrum.hop + 1 : 0;
}

}  // namespace

WholeWaterfall::WholeWaterfall(Queue& queue, const StreamFormat& input,
                               const WaterfallSettings& settings, std::unique_ptr<Labels> labels)
    : Waterfall(queue, input, settings, std::move(labels)),
      grid_(queue, kRowsPerLine * canvas().lines(), canvas().cellMap().cells()),
      spare_(queue, grid_.rows() / 2, canvas().cellMap().cells()) {}

std::int64_t WholeWaterfall::rowsFor(std::int64_t hops) const {
  return (hops + drawn_.hopsPerRow - 1) / drawn_.hopsPerRow;
}

double WholeWaterfall::secondsPerHop() const {
  return inputFormat().spectrum.hop / inputFormat().rate;
}

double WholeWaterfall::secondsAt(std::int64_t hop) const {
  return drawn_.startSeconds + static_cast<double>(hop) * secondsPerHop();
}

void WholeWaterfall::startRunAt(double seconds) {
  if (drawn_.hops == 0) drawn_.startSeconds = seconds;
  const double hop = std::round((seconds - drawn_.startSeconds) / secondsPerHop());
  // The padding that ends one run may overlap the next. Time that goes further back is appended.
  const bool inOrder = hop >= std::max(static_cast<double>(drawn_.hops) - 2, 0.0);
  nextHop_ = inOrder && hop < kLastHop ? static_cast<std::int64_t>(hop) : drawn_.hops;
}

void WholeWaterfall::makeRoom(std::int64_t hops) {
  const int half = spare_.rows();
  while (rowsFor(hops) > grid_.rows()) {
    spare_.rescale(grid_.view(0, 2 * half), grid_.rows(), 0, half);
    grid_.rescale(spare_.view(0, half), grid_.rows(), 0, 2 * half);
    drawn_.hopsPerRow *= 2;
  }
}

void WholeWaterfall::noteTuning() {
  std::vector<Tuning>& tunings = drawn_.tunings;
  const bool changed = tunings.empty() || tunings.back().frequency != centerFrequency();
  if (changed && tunings.size() <= kMostTunings) {
    tunings.push_back({secondsAt(nextHop_), centerFrequency()});
  }
}

void WholeWaterfall::onProcess(const Input& input, const Output& /*output*/) {
  const int hop = inputFormat().spectrum.hop;
  const std::int64_t hopsPerFrame = (inputFormat().samplesPerFrame() + hop - 1) / hop;
  const double hops =
      std::ceil((samplesIn(framesIn() + input.frames) - samplesIn(framesIn())) / hop);
  if (static_cast<double>(nextHop_) + hops > 2 * kLastHop) {
    throw FormatError("mode=whole: a picture spans up to ", 2 * kLastHop, " hops");
  }
  noteTuning();
  const std::int64_t end = nextHop_ + static_cast<std::int64_t>(hops);
  makeRoom(end);
  // The clock starts with a frame, but a run of averages may start at any hop.
  const std::int64_t origin = nextHop_ % hopsPerFrame;
  const RowClock clock{static_cast<double>(drawn_.hopsPerRow), static_cast<double>(hopsPerFrame)};
  const std::int64_t firstRow = (nextHop_ - origin) / drawn_.hopsPerRow;
  canvas().addPeaks(input, nextHop_ / hopsPerFrame, clock, firstRow,
                    static_cast<int>(rowsFor(end - origin) - firstRow),
                    grid_.row(origin / drawn_.hopsPerRow + firstRow));
  nextHop_ = end;
  drawn_.hops = std::max(drawn_.hops, end);
}

std::int64_t WholeWaterfall::runFrames() const { return drawn_.hops > 0 && !outlastsRun() ? 1 : 0; }

void WholeWaterfall::onDrain(const Output& output) {
  const auto rows = static_cast<int>(rowsFor(drawn_.hops));
  spare_.rescale(grid_.view(0, rows), rows, 0, canvas().lines());
  Legend legend{.startSeconds = secondsAt(0), .endSeconds = secondsAt(rows * drawn_.hopsPerRow)};
  if (drawn_.tunings.size() <= kMostTunings) legend.tunings = drawn_.tunings;
  const GridView lines = spare_.view(0, canvas().lines());
  canvas().trace(grid_.view(rows - 1, rows, -1), 1);
  // Slices that reach into the padding show the splatter of the cut, and so count only for the
  // peak.
  const int unpadded = rows - static_cast<int>(rowsFor(paddedHops(inputFormat().spectrum)));
  if (unpadded < rows && unpadded > 0) canvas().trace(grid_.view(unpadded - 1, unpadded, -1), 1);
  canvas().paint(lines, lines, std::move(legend), output.data);
}

bool WholeWaterfall::copyRows(const Waterfall& previous, const CellSpan* cellSpans) {
  const auto* old = dynamic_cast<const WholeWaterfall*>(&previous);
  if (old == nullptr || old->secondsPerHop() != secondsPerHop()) return false;
  drawn_ = old->drawn_;
  nextHop_ = drawn_.hops;
  while (rowsFor(drawn_.hops) > grid_.rows()) drawn_.hopsPerRow *= 2;
  const std::int64_t extent = grid_.rows() * (drawn_.hopsPerRow / old->drawn_.hopsPerRow);
  grid_.rescale(old->grid_.view(0, old->grid_.rows()), extent, 0, grid_.rows(), cellSpans);
  return true;
}

void WholeWaterfall::erase() {
  grid_.clear(0, grid_.rows());
  drawn_ = {};
  nextHop_ = 0;
}

}  // namespace cudadsp::waterfall
