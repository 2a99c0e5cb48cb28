// Overlap-save convolution, as both backends see it.
//
// A segment is a stretch of one channel that goes through one transform of N complex points. The
// transform takes remainders modulo z^N - i, not z^N - 1. So a real segment can be 2N samples long,
// with its second half as the imaginary parts, and no two channels ever share a transform.
//
// A position is a place in the signal at `up` times its rate, where zeros lie between the samples.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/convolution/marks.h"
#include "kernels/fir/signal.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::convolution {

// The roots of z^N - i lie this many bins above those of z^N - 1.
inline constexpr double kBinShift = 0.75;

// A transform of rows x rowPoints points. The order of a spectrum's bins goes with its shape.
struct Shape {
  int rows = 1;  // more than one on a card, where the points do not fit a block
  int rowPoints = 0;

  bool operator==(const Shape&) const = default;
  [[nodiscard]] CUDADSP_HOST_DEVICE int points() const { return rows * rowPoints; }
};

// Segments of every channel. Item i is segment i / channels of channel i % channels.
struct Source {
  fir::Signal signal;  // with `up` above 1: values that are tuned, and no earlier frames
  std::int64_t start = 0;
  int hop = 0;
  int length = 0;  // the positions that are read; the rest of a segment is zero
  int up = 1;
};

// What becomes of each segment's spectrum. Every pointer may be null.
struct Spectra {
  void* kept = nullptr;  // a ring, [slot][channel][bin], in which the segments take the next slots
  int firstSlot = 0;
  int slots = 1;
  const void* responses = nullptr;  // [set][bin]. Without them nothing comes out
  bool ownResponses = false;        // whether each channel has a set
  const void* addends = nullptr;    // [channel][bin], added to the products
};

// Output m lies at position `first + m down`, and comes from the last `hop` positions of a segment.
struct Sink {
  SampleView values;
  std::int64_t first = 0;
  std::int64_t outputs = 0;
  int down = 1;
  Tally* tally = nullptr;  // counts what an integer type clips

  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t last() const {
    return first + (outputs - 1) * down;
  }
};

struct Pass {
  static constexpr const char* kAction = "convolve";
  Precision precision = Precision::Single;
  Shape shape;
  int segments = 0;
  Source source;
  Marks marks;
  Spectra spectra;
  Sink sink;
  const void* twiddles = nullptr;  // on the CPU: from twiddlesOnCpu
  void* scratch = nullptr;         // for a shape of several rows: room for scratchItems spectra
  int scratchItems = 0;

  [[nodiscard]] std::int64_t items() const {
    return std::int64_t{segments} * source.signal.channels;
  }
};

// Adds up, for each channel, spectra[newestSlot - age] times responses[age], from the oldest age
// down to the youngest. Those are the parts that earlier blocks have in a block's output.
struct PastSum {
  static constexpr const char* kAction = "add up a filter's partitions";
  Precision precision = Precision::Single;
  int points = 0;
  int channels = 0;
  const void* spectra = nullptr;  // the ring
  int newestSlot = 0;
  int slots = 0;
  const void* responses = nullptr;  // [age][set][bin]
  int sets = 1;
  int oldest = 0;
  int youngest = 0;
  void* sums = nullptr;  // [channel][bin]
  bool begun = false;    // whether they hold the older ages already

  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t spectrumAt(int age, int channel) const {
    const int slot = newestSlot - age + (age > newestSlot ? slots : 0);
    return (std::int64_t{slot} * channels + channel) * points;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t responseAt(int age, int channel) const {
    return (std::int64_t{age} * sets + (sets > 1 ? channel : 0)) * points;
  }
};

// Makes NaN of each output that a marked sample reaches. If the signal has a tally, it also counts
// the non-finite samples up to the last output's newest one.
struct Spoiling {
  static constexpr const char* kAction = "pass non-finite samples on";
  fir::Signal signal;
  Marks marks;
  Sink sink;
  int tapCount = 0;
  int up = 1;
};

// A shape that a backend has, and roughly how long a pass takes with it, in nanoseconds.
struct Offer {
  Shape shape;
  double perPass = 0;
  double perPoint = 0;
};

struct Offers {
  std::vector<Offer> shapes;
  double perSum = 0;      // of a PastSum
  double perProduct = 0;  // in it
};

Offers offersOnCpu(Precision precision);
std::vector<double> twiddlesOnCpu(Shape shape);
// Where a thread may begin and end: at items that are multiples of this.
int itemsAtOnceOnCpu(const Pass& pass);
// Returns the numbers that it clipped.
std::uint64_t runOnCpu(const Pass& pass, std::int64_t firstItem, std::int64_t endItem);
// Copies `count` bins of a kept spectrum, from bin `first` on and round the circle, as Complex
// values. Bin k lies kBinShift above its usual place.
void readBinsOnCpu(const void* spectrum, int points, Precision precision, int first, int count,
                   void* bins);
void runOnCpu(const PastSum& sum, int firstChannel, int endChannel);
std::uint64_t runOnCpu(const Spoiling& spoiling);

#if CUDADSP_WITH_CUDA
// `neighbours` is how many channels lie side by side in memory.
Offers offersOn(const Stream& stream, fir::ValueType type, int neighbours);
template <class Real>
cudaError_t launchSegments(const Stream& stream, const Pass& pass);
// For one IQ channel in float: if the card has such a shape, a pass can instead keep each segment's
// bins in order, from slot 0 on. Bin k lies kBinShift above its usual place.
std::optional<Shape> orderedShapeOn(const Stream& stream, int points);
cudaError_t launchOrderedSpectra(const Stream& stream, const Pass& pass);
cudaError_t launchPastSum(const Stream& stream, const PastSum& sum);
cudaError_t launchPass(const Stream& stream, const Spoiling& spoiling);
#endif

}  // namespace cudadsp::kernels::convolution
