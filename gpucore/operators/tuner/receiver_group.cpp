#include "gpucore/operators/tuner/receiver_group.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "gpucore/operators/fir/convolution_passes.h"
#include "gpucore/operators/fir/oscillator.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/tuner/response.h"
#include "gpucore/runtime/for_each.h"

namespace cudadsp::tuner {
namespace {

using namespace kernels::tuner;

// Bounds the stencils.
constexpr int kMostOutputsAtOnce = 1 << 20;

int reachFor(const Band& band, const std::vector<Member>& members) {
  const double narrowest = std::ranges::min(members, {}, &Member::bandwidth).bandwidth;
  return static_cast<int>(std::ceil(reachOf(band.precision) * band.rate / narrowest)) + 1;
}

double stepOf(const Band& band) {
  return static_cast<double>(band.ratio.down) / static_cast<double>(band.ratio.up);
}

}  // namespace

int ReceiverGroup::sizeFor(const Band& band, double bandwidth) {
  const double most =
      std::min<double>(kMostOccupancy * kPoints * band.rate / bandwidth, kLargestSize);
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(most)));
}

// The segments then overlap by half.
double ReceiverGroup::leastBandwidth(const Band& band, int size) {
  return 4 * reachOf(band.precision) * band.rate / size;
}

ReceiverGroup::ReceiverGroup(Queue& queue, const Band& band, int size, std::vector<Member> members)
    : queue_(queue),
      band_(band),
      size_(size),
      reach_(reachFor(band, members)),
      hop_((size - 2 * reach_) / 16 * 16),
      outputsPerSegment_(
          static_cast<int>(std::min<double>((hop_ - 1) / stepOf(band), kMostOutputsAtOnce))),
      members_(std::move(members)),
      offsets_(members_.size()),
      equalizer_(equalizerFor(band.precision, size)),
      marks_(queue, 1, 2 * reach_),
      twiddles_(fir::makeTwiddles(queue, {1, size}, band.precision)),
      receiverTable_(queue),
      responses_(queue, members_.size() * kPoints * realBytes(band.precision)),
      scratch_(queue),
      spectra_(queue),
      stencils_(queue) {
  for (const Member& member : members_)
    receivers_.push_back({.halfWidth = -1, .channel = member.channel});
  if (queue.device().backend() == Backend::Cpu) shape_ = {1, size};
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda && band.precision == Precision::Single) {
    shape_ = kernels::convolution::orderedShapeOn(cuda::streamOf(queue), size);
  }
#endif
  if (!shape_) fft_ = makeRowFft(queue, {FftKind::Forward, band.precision, size});
}

void ReceiverGroup::tune(const std::vector<std::optional<double>>& offsets, std::int64_t frame) {
  const auto changes = [&](std::size_t i) {
    return i < members_.size() && offsets[members_[i].channel] != offsets_[i];
  };
  constexpr std::size_t kMostAtOnce = 1024;  // which bounds the weights on the host
  constexpr std::int64_t kLeastForAWorker = 16;
  const std::size_t rowBytes = std::size_t{kPoints} * realBytes(band_.precision);
  for (std::size_t first = 0; first < members_.size();) {
    std::size_t count = 0;
    while (count < kMostAtOnce && changes(first + count)) ++count;
    if (count > 0) {
      std::vector<double> weights(count * kPoints);
      parallelFor(count, kLeastForAWorker, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
          tuneMember(first + i, offsets[members_[first + i].channel], frame,
                     std::span(weights).subspan(i * kPoints, kPoints));
        }
      });
      queue_.copy(responses_.data() + first * rowBytes,
                  uploadAs(queue_, weights, band_.precision).data(), count * rowBytes);
    }
    first += std::max<std::size_t>(count, 1);
  }
  receiverTable_.assign(receivers_);
}

void ReceiverGroup::tuneMember(std::size_t index, std::optional<double> offset, std::int64_t frame,
                               std::span<double> weights) {
  offsets_[index] = offset;
  Receiver& receiver = receivers_[index];
  fir::Oscillator oscillator;
  oscillator.setFrequency(-offset.value_or(0), band_.rate);
  const std::uint64_t step = oscillator.mixer().step;
  receiver.mixer = {receiver.mixer.phase + (receiver.mixer.step - step) * frame, step};
  const double place =
      offset.value_or(0) / band_.rate * size_ - (shape_ ? kernels::convolution::kBinShift : 0);
  receiver.bin = static_cast<int>(std::lround(place));
  receiver.residue = place - receiver.bin;
  receiver.halfWidth = offset ? weighBins(members_[index].bandwidth / band_.rate * size_,
                                          receiver.residue, band_.precision, equalizer_, weights)
                              : -1;
}

void ReceiverGroup::reset() {
  marks_.reset();
  bool retuned = false;
  for (Receiver& receiver : receivers_) retuned |= std::exchange(receiver.mixer.phase, 0) != 0;
  if (retuned) receiverTable_.assign(receivers_);
}

void ReceiverGroup::run(const Step& step) {
  const kernels::fir::Signal& signal = step.signal;
  marks_.reserve(signal.earlierFrames + signal.frames + reach_);
  const Marks marks = marks_.marksFor(step.origin, signal.frames);
  const int pointBytes = 2 * realBytes(band_.precision);
  const std::int64_t pointsAtOnce = queue_.device().backend() == Backend::Cpu ? 1 << 22 : 1 << 27;
  const std::int64_t atOnce = std::min<std::int64_t>(
      std::max<std::int64_t>(pointsAtOnce / size_, 1) * outputsPerSegment_, kMostOutputsAtOnce);
  for (std::int64_t done = 0; done < step.outputs; done += atOnce) {
    const std::int64_t anchor = band_.frameOf(step.firstOutput + done);
    const __int128_t rest = __int128_t{step.firstOutput + done} * band_.ratio.down % band_.ratio.up;
    const Schedule schedule{static_cast<double>(rest) / static_cast<double>(band_.ratio.up),
                            stepOf(band_),
                            static_cast<int>(std::min(atOnce, step.outputs - done)),
                            hop_,
                            reach_,
                            size_};
    const int segments = schedule.segmentOf(schedule.outputs - 1) + 1;
    transform({signal, anchor - reach_ - step.origin, hop_, size_}, marks, segments);
    visitReal(band_.precision, [&]<class Real>(Real) {
      stencils_.reserve(schedule.outputs * sizeof(Stencil<Real>));
      forEach(queue_, schedule.outputs, MakeStencil<Real>{schedule, stencils_.as<Stencil<Real>>()});
    });
    const Reception reception{
        schedule,
        band_.precision,
        segments,
        anchor - reach_,
        spectra_.data(),
        receiverTable_.as<Receiver>(),
        responses_.data(),
        stencils_.data(),
        static_cast<std::byte*>(step.output) + done * band_.channels * pointBytes,
        static_cast<int>(members_.size()),
        band_.channels};
    receive(reception);
    const bool last = done + atOnce >= step.outputs;
    runPass(queue_, Spoiling{reception, signal, marks, anchor - step.origin,
                             last ? step.countedFrames : 0});
  }
}

void ReceiverGroup::transform(const kernels::convolution::Source& source, const Marks& marks,
                              int segments) {
  const std::int64_t points = std::int64_t{segments} * size_;
  spectra_.reserve(points * 2 * realBytes(band_.precision));
  if (!shape_) {
    visitReal(band_.precision, [&]<class Real>(Real) {
      forEach(queue_, points,
              GatherSegments<Real>{source, marks, std::countr_zero(static_cast<unsigned>(size_)),
                                   spectra_.as<Complex<Real>>()});
    });
    return fft_->run(spectra_.data(), spectra_.data(), segments);
  }
  kernels::convolution::Pass pass{.precision = band_.precision,
                                  .shape = *shape_,
                                  .segments = segments,
                                  .source = source,
                                  .marks = marks,
                                  .spectra = {.kept = spectra_.data(), .slots = segments},
                                  .twiddles = twiddles_.data()};
#if CUDADSP_WITH_CUDA
  if (queue_.device().backend() == Backend::Cuda) {
    scratch_.reserve(points * sizeof(Complex<float>));
    pass.scratch = scratch_.data();
    return cuda::launch(queue_, "transform the band", kernels::convolution::launchOrderedSpectra,
                        pass);
  }
#endif
  fir::runSegments(queue_, pass, scratch_);
}

void ReceiverGroup::receive(const Reception& reception) {
#if CUDADSP_WITH_CUDA
  if (queue_.device().backend() == Backend::Cuda) {
    return cuda::launch(queue_, Reception::kAction, launchReception, reception);
  }
#endif
  constexpr std::int64_t kRowsAtOnce = 16;
  const std::int64_t rows = std::int64_t{reception.segments} * reception.receiverCount;
  const std::size_t rowBytes = std::size_t{2} * kPoints * realBytes(band_.precision);
  parallelFor((rows - 1) / kRowsAtOnce + 1, kLeastNumbersForAWorker / (2 * kPoints * kRowsAtOnce),
              [&](std::int64_t firstBatch, std::int64_t endBatch) {
                const auto inverse =
                    makeRowFft(queue_, {FftKind::Backward, band_.precision, kPoints});
                std::vector<std::byte> points(kRowsAtOnce * rowBytes);
                for (std::int64_t first = firstBatch * kRowsAtOnce; first < endBatch * kRowsAtOnce;
                     first += kRowsAtOnce) {
                  const std::int64_t count = std::min(kRowsAtOnce, rows - first);
                  const auto forEachRow = [&](auto pass) {
                    for (std::int64_t i = 0; i < count; ++i) {
                      pass(reception, (first + i) / reception.receiverCount,
                           (first + i) % reception.receiverCount, &points[i * rowBytes]);
                    }
                  };
                  forEachRow(spreadOnCpu);
                  inverse->run(points.data(), points.data(), count);
                  forEachRow(interpolateOnCpu);
                }
              });
}

}  // namespace cudadsp::tuner
