#include "gpucore/operators/waterfall/scrolling.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gpucore/format/whole_run.h"

namespace cudadsp::waterfall {
namespace {

// All the pictures that one spectrum lasts for are made at once.
constexpr double kMostBytesFromOneSpectrum = 1 << 30;
constexpr double kMostPicturesFromOneSpectrum = 1 << 16;
constexpr double kMostSpectraInOnePicture = 1LL << 40;

RowClock clockOf(const StreamFormat& input, const WaterfallSettings& settings) {
  const VideoFormat& video = settings.video;
  if (video.framesPerSecondNumerator <= 0) {
    throw FormatError("framerate=0/1: mode=scroll needs a frame rate; a still needs mode=whole");
  }
  if (input.spectrum.average == kWholeRun) {
    throw FormatError("average=0: one spectrum for the whole run cannot scroll; set mode=whole");
  }
  const double frames = input.rate * video.framesPerSecondDenominator;
  const double pictures =
      static_cast<double>(input.samplesPerFrame()) * video.framesPerSecondNumerator;
  const double most =
      std::min(kMostBytesFromOneSpectrum / sizeof(Pixel) / video.width / video.height,
               kMostPicturesFromOneSpectrum);
  if (pictures / frames > most) {
    throw FormatError("framerate=", video.framesPerSecondNumerator, "/",
                      video.framesPerSecondDenominator, ": each spectrum would last for ",
                      std::ceil(pictures / frames), " pictures, and the limit at this size is ",
                      std::floor(most), "; lower the frame rate");
  }
  if (frames / pictures > kMostSpectraInOnePicture) {
    throw FormatError("framerate=", video.framesPerSecondNumerator, "/",
                      video.framesPerSecondDenominator, ": each picture would take more than ",
                      kMostSpectraInOnePicture, " spectra; raise the frame rate");
  }
  return {frames, pictures * settings.scrollStep};
}

}  // namespace

ScrollingWaterfall::ScrollingWaterfall(Queue& queue, const StreamFormat& input,
                                       const WaterfallSettings& settings,
                                       std::unique_ptr<Labels> labels)
    : Waterfall(queue, input, settings, std::move(labels)),
      step_(settings.scrollStep),
      rowsPerSecond_(static_cast<double>(step_) * settings.video.framesPerSecondNumerator /
                     settings.video.framesPerSecondDenominator),
      clock_(clockOf(input, settings)),
      ring_(queue, (canvas().lines() + step_ - 1) / step_ * step_, canvas().cellMap().cells()) {
  if (step_ > canvas().lines()) {
    throw SettingError("scroll-step=", step_, ": must be no more than the plot's ",
                       canvas().lines(), " pixels, or some rows would never show");
  }
}

std::int64_t ScrollingWaterfall::rowsComplete(std::int64_t frames) const {
  auto rows = static_cast<std::int64_t>(static_cast<double>(frames) * clock_.rows / clock_.frames);
  // The clock has the last word on rounding.
  while (clock_.firstFrame(rows) > frames) --rows;
  while (clock_.firstFrame(rows + 1) <= frames) ++rows;
  return rows;
}

std::int64_t ScrollingWaterfall::rowsBegun(std::int64_t frames) const {
  const std::int64_t complete = rowsComplete(frames);
  return clock_.firstFrame(complete) < frames ? complete + 1 : complete;
}

std::int64_t ScrollingWaterfall::picturesBegun(std::int64_t frames) const {
  const std::int64_t pictures = (rowsBegun(frames) + step_ - 1) / step_;
  const auto step = static_cast<double>(inputFormat().samplesPerFrame());
  const double filled = samplesIn(frames) / step;
  if (filled >= static_cast<double>(frames)) return pictures;
  // A partial average ends early, but not before the picture in which it starts.
  const auto needed = static_cast<std::int64_t>(
      std::ceil(samplesIn(frames) * clock_.rows / (step * step_ * clock_.frames)));
  return std::min(pictures, std::max(needed, rowsComplete(frames - 1) / step_ + 1));
}

std::int64_t ScrollingWaterfall::outputFrames(std::int64_t inputFrames) const {
  const std::int64_t frames = framesIn() + inputFrames;
  const std::int64_t complete = std::min(rowsComplete(frames) / step_, picturesBegun(frames));
  return std::max<std::int64_t>(complete - framesOut(), 0);
}

std::int64_t ScrollingWaterfall::latency() const { return clock_.firstFrame(step_); }

// From the oldest of them with a `step` of 1, and from the newest with -1.
GridView ScrollingWaterfall::newestRows(int count, int step) const {
  return ring_.view(ringEnd_ - (step > 0 ? count : 1), count, step);
}

void ScrollingWaterfall::onProcess(const Input& input, const Output& output) {
  const std::int64_t end = picturesBegun(framesIn() + input.frames);
  for (std::int64_t i = 0; framesOut() + i < end; ++i) {
    addRows(input, framesOut() + i);
    if (i < output.frames && framesOut() + i >= firstWanted_) {
      paint(static_cast<std::byte*>(output.data) + i * outputFormat().frameBytes());
    }
  }
  rowsAwaited_ = static_cast<int>(
      std::max<std::int64_t>(end * step_ - rowsBegun(framesIn() + input.frames), 0));
}

void ScrollingWaterfall::addRows(const Input& input, std::int64_t picture) {
  if (std::exchange(tracedFrequency_, centerFrequency()) != centerFrequency()) {
    linesTraced_ = 0;
    canvas().forgetPeaks();
  }
  if (picture == picturesBegun_) {
    ++picturesBegun_;
    ringEnd_ = ringEnd_ % ring_.rows() + step_;
    ring_.clear(ringEnd_ - step_, step_);
    linesDrawn_ = std::min(linesDrawn_ + step_, canvas().lines());
    linesTraced_ = std::min(linesTraced_ + step_, canvas().lines());
  }
  canvas().addPeaks(input, framesIn(), clock_, picture * step_, step_, ring_.row(ringEnd_ - step_));
}

void ScrollingWaterfall::paint(void* pixels) {
  const int lines = canvas().lines();
  Legend legend{.endSeconds = -lines / rowsPerSecond_, .tunings = {{0, centerFrequency()}}};
  if (canvas().isHorizontal()) std::swap(legend.startSeconds, legend.endSeconds);
  canvas().trace(newestRows(linesTraced_, -1), step_);
  canvas().paint(newestRows(lines, canvas().isHorizontal() ? 1 : -1), newestRows(linesDrawn_, 1),
                 std::move(legend), pixels);
}

bool ScrollingWaterfall::copyRows(const Waterfall& previous, const CellSpan* cellSpans) {
  const auto* old = dynamic_cast<const ScrollingWaterfall*>(&previous);
  if (old == nullptr || old->linesDrawn_ == 0 || old->rowsPerSecond_ != rowsPerSecond_)
    return false;
  linesDrawn_ = std::min(old->linesDrawn_ - old->rowsAwaited_, canvas().lines());
  linesTraced_ = std::clamp(old->linesTraced_ - old->rowsAwaited_, 0, linesDrawn_);
  tracedFrequency_ = old->tracedFrequency_;
  GridView rows = old->newestRows(linesDrawn_ + old->rowsAwaited_, 1);
  rows.rows = linesDrawn_;
  ring_.rescale(rows, linesDrawn_, ring_.rows() - linesDrawn_, linesDrawn_, cellSpans);
  return true;
}

void ScrollingWaterfall::endRun() {
  picturesBegun_ = 0;
  firstWanted_ = 0;
}

void ScrollingWaterfall::erase() {
  ring_.clear(0, ring_.rows());
  linesDrawn_ = 0;
  linesTraced_ = 0;
}

}  // namespace cudadsp::waterfall
