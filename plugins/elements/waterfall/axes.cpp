#include "plugins/elements/waterfall/axes.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "gpucore/runtime/exit_gate.h"
#include "kernels/waterfall/trace.h"
#include "plugins/elements/waterfall/pen.h"
#include "plugins/elements/waterfall/rulers.h"

namespace cudadsp::waterfall {
namespace {

constexpr Pixel kBackground = 0xff14161c;
constexpr Pixel kLines = 0xff6b7280;
constexpr Pixel kNumbers = 0xffd5d9e0;
constexpr Pixel kNotes = 0xff9aa3b2;
constexpr Pixel kBright = 0xffffffff;
constexpr Pixel kGrid = 0x30ffffff;
constexpr Pixel kShade = 0xb0000000;

constexpr int kSmallestFont = 10;
// In multiples of the font's size.
constexpr int kLeastWidth = 24;
constexpr int kLeastHeight = 12;

int fontPixelsFor(const VideoFormat& video) {
  const auto byArea = static_cast<int>(std::sqrt(1.0 * video.width * video.height) / 80) + 3;
  return std::min(
      {std::max(byArea, kSmallestFont), video.width / kLeastWidth, video.height / kLeastHeight});
}

std::string describe(const StreamFormat& input, int channel) {
  const SpectrumFormat& spectrum = input.spectrum;
  std::string size = spectrum.shape.empty() ? concat(spectrum.fftSize) : "";
  for (const int length : spectrum.shape) size += concat(size.empty() ? "" : "×", length);
  std::string text =
      concat(spectrum.iqSignal ? "IQ, " : "", frequencyText(input.rate, "S/s"), ", FFT ", size);
  if (spectrum.mel) text += concat(", ", spectrum.bins, " mel bands");
  if (input.channels > 1) text += concat(", channel ", channel, " of 0–", input.channels - 1);
  return text;
}

class Axes final : public Labels {
 public:
  Axes(const StreamFormat& input, const WaterfallSettings& settings, std::string title)
      : picture_{0, 0, settings.video.width, settings.video.height},
        font_(fontPixelsFor(settings.video)),
        stroke_(std::max(font_ / 14, 1)),
        horizontal_(settings.orientation == Orientation::Horizontal),
        title_(std::move(title)),
        description_(describe(input, settings.channel)),
        room_(placePlot(horizontal_ && input.spectrum.iqSignal)),
        plot_(settings.panelsIn(room_).plot),
        trace_(settings.panelsIn(room_).trace),
        bar_{room_.x + room_.width + ems(1.2), plot_.y, ems(1), plot_.height},
        pen_(picture_.width, picture_.height, font_) {}

  [[nodiscard]] Rectangle plot() const override { return room_; }

  std::span<const Pixel> draw(const FrequencyAxis& axis, const Legend& legend) override {
    const ExitGatePass pass;
    pen_.fill(picture_, kBackground);
    outline(room_);
    pen_.fill(room_, 0);
    drawHeading();

    const Room across = [&](const std::string& text) {
      return static_cast<double>(std::max(pen_.widthOf(text), ems(2)) + ems(2.2)) / plot_.width;
    };
    const Room down = [&](const std::string& /*text*/) {
      return std::min(static_cast<double>(ems(3)) / plot_.height, 0.3);
    };
    const double start = legend.startSeconds;
    const double end = legend.endSeconds;
    const Ruler frequencies = frequencyRuler(axis, legend.tunings, horizontal_ ? down : across);
    drawBelow(horizontal_ ? timeRuler(start, end, across) : frequencies);
    drawLeft(horizontal_ ? frequencies : timeRuler(end, start, down));
    if (trace_.width > 0) drawTraceScales(frequencies, legend);
    drawBar(levelRuler(legend.levels, legend.levelUnit, down), legend.colormap);
    if (legend.tunings.size() > 1) drawTunings(legend);
    return pen_.pixels();
  }

 private:
  [[nodiscard]] int ems(double count) const { return static_cast<int>(std::lround(count * font_)); }
  [[nodiscard]] int lengthOf(const Tick& tick) const { return ems(tick.text.empty() ? 0.3 : 0.5); }
  // The pixel that holds a place, out of `pixels`.
  static int pixelAt(double place, int pixels) {
    return std::clamp(static_cast<int>(place * pixels + 1e-6), 0, pixels - 1);
  }
  [[nodiscard]] int heightOf(const Tick& tick) const {
    return plot_.y + plot_.height - 1 - pixelAt(tick.place, plot_.height);
  }

  // Radio frequencies make the longest labels.
  [[nodiscard]] Rectangle placePlot(bool longLabels) const {
    const int left = ems(longLabels ? 7.6 : 6.2);
    const int top = ems(2.6);
    return {left, top, picture_.width - left - ems(6.2), picture_.height - top - ems(4)};
  }

  void outline(const Rectangle& area) {
    pen_.fill(
        {area.x - stroke_, area.y - stroke_, area.width + 2 * stroke_, area.height + 2 * stroke_},
        kLines);
  }

  void drawHeading() {
    const int y = room_.y / 2;
    if (!title_.empty()) pen_.writeWithin(room_.width, title_, {room_.x, y, 0, 0.5}, kBright);
    if (pen_.widthOf(title_) + ems(2) + pen_.widthOf(description_) <= room_.width) {
      pen_.write(description_, {room_.x + room_.width, y, 1, 0.5}, kNotes);
    }
  }

  void drawBelow(const Ruler& ruler) {
    const int y = plot_.y + plot_.height;
    for (const Tick& tick : ruler.ticks) {
      const int x = plot_.x + pixelAt(tick.place, plot_.width);
      pen_.fill({x - stroke_ / 2, y, stroke_, lengthOf(tick)}, kLines);
      pen_.write(tick.text, {x, y + ems(1.3), 0.5, 0.5}, kNumbers);
    }
    pen_.writeWithin(picture_.width, ruler.title,
                     {plot_.x + plot_.width / 2, y + ems(2.8), 0.5, 0.5}, kNotes);
  }

  void drawLeft(const Ruler& ruler) {
    const int numbersEnd = plot_.x - ems(0.75);
    int widest = 0;
    for (const Tick& tick : ruler.ticks) {
      const int y = heightOf(tick);
      pen_.fill({plot_.x - lengthOf(tick), y - stroke_ / 2, lengthOf(tick), stroke_}, kLines);
      // It would read as one more of the trace's levels.
      if (plot_.y > room_.y && y - plot_.y < ems(1)) continue;
      pen_.write(tick.text, {numbersEnd, y, 1, 0.5}, kNumbers);
      widest = std::max(widest, pen_.widthOf(tick.text));
    }
    const int x = std::max(numbersEnd - widest - ems(1.4), ems(0.6));
    pen_.writeWithin(plot_.height + 2 * room_.y, ruler.title,
                     {x, plot_.y + plot_.height / 2, 0.5, 0.5, false}, kNotes);
  }

  void drawTraceScales(const Ruler& frequencies, const Legend& legend) {
    const int bottom = trace_.y + trace_.height - 1;
    const auto upright = [&](double place, Pixel colour) {
      const int x = trace_.x + pixelAt(place, trace_.width);
      pen_.fill({x, trace_.y, 1, trace_.height}, colour);
      return x;
    };
    const auto level = [&](double place, Pixel colour) {
      const int y = bottom - pixelAt(place, trace_.height);
      pen_.fill({trace_.x, y, trace_.width, 1}, colour);
      return y;
    };
    for (const Tick& tick : frequencies.ticks) {
      if (!tick.text.empty()) horizontal_ ? level(tick.place, kGrid) : upright(tick.place, kGrid);
    }
    const double share = horizontal_ ? 1.0 * ems(4) / trace_.width : 1.0 * ems(2) / trace_.height;
    const Ruler levels =
        levelRuler(legend.traceLevels, legend.levelUnit, [&](const std::string&) { return share; });
    for (const Tick& tick : levels.ticks) {
      // The first would run into the labels of time.
      if (tick.text.empty() || tick.place < (horizontal_ ? 0.6 : 0.2) * share) continue;
      pen_.write(tick.text,
                 horizontal_ ? Pen::Anchor{upright(tick.place, kGrid), bottom + ems(1.3), 0.5, 0.5}
                             : Pen::Anchor{trace_.x - ems(0.75), level(tick.place, kGrid), 1, 0.5},
                 kNumbers);
    }
    horizontal_ ? upright(0, kLines) : level(0, kLines);
    pen_.write(levels.title,
               horizontal_ ? Pen::Anchor{trace_.x + trace_.width / 2, bottom + ems(2.8), 0.5, 0.5}
                           : Pen::Anchor{trace_.x - ems(4.6), trace_.y + trace_.height / 2, 0.5,
                                         0.5, false},
               kNotes);
    drawKey();
  }

  // Beside the trace, or below it where the colour bar takes that place.
  void drawKey() {
    if (horizontal_ ? trace_.width < ems(12) : trace_.height < ems(6.5)) return;
    int x = horizontal_ ? room_.x + room_.width + ems(6) : bar_.x;
    int y = horizontal_ ? room_.y + room_.height + ems(2.8) : trace_.y + ems(0.6);
    for (const auto& [name, colour] :
         {std::pair{"peak", kHoldColour}, {"now", kPresentColour}, {"mean", kMeanColour}}) {
      if (horizontal_) x -= pen_.widthOf(name) + ems(0.7);
      pen_.write(name, {x, y, 0, 0.5}, colour);
      if (!horizontal_) y += ems(1.4);
    }
  }

  void drawBar(const Ruler& ruler, Colormap colormap) {
    outline(bar_);
    const std::vector<Pixel> palette = makePalette(colormap);
    for (int i = 0; i < bar_.height; ++i) {
      pen_.fill({bar_.x, bar_.y + bar_.height - 1 - i, bar_.width, 1},
                palette[pixelAt((i + 0.5) / bar_.height, kPaletteSize)]);
    }
    const int x = bar_.x + bar_.width;
    for (const Tick& tick : ruler.ticks) {
      if (tick.text.empty()) continue;
      pen_.fill({x, heightOf(tick) - stroke_ / 2, ems(0.4), stroke_}, kLines);
      pen_.write(tick.text, {x + ems(0.6), heightOf(tick), 0, 0.5}, kNumbers);
    }
    pen_.write(ruler.title, {bar_.x, bar_.y - room_.y / 2, 0, 0.5}, kNotes);
  }

  // A mark at each change of frequency, with the new one where there is room for it.
  void drawTunings(const Legend& legend) {
    const int lines = horizontal_ ? plot_.width : plot_.height;
    int end = lines;
    for (auto tuning = legend.tunings.rbegin(); tuning != legend.tunings.rend(); ++tuning) {
      const int line = pixelAt(
          (tuning->seconds - legend.startSeconds) / (legend.endSeconds - legend.startSeconds),
          lines);
      const int x = plot_.x + (horizontal_ ? line : 0);
      const int y = plot_.y + (horizontal_ ? 0 : line);
      const std::string text = tuning->frequency ? frequencyText(*tuning->frequency) : "unknown";
      const Rectangle tag{x, y, pen_.widthOf(text) + font_, ems(1.6)};
      if ((horizontal_ ? tag.width : tag.height) <= end - line) {
        pen_.fill(tag, kShade);
        pen_.write(text, {x + tag.width / 2, y + tag.height / 2, 0.5, 0.5}, kBright);
      }
      // Only beside the plot, where it hides no burst.
      pen_.fill(horizontal_ ? Rectangle{x, y - ems(0.6), stroke_, ems(0.6)}
                            : Rectangle{x + plot_.width, y, ems(0.6), stroke_},
                kBright);
      end = line;
    }
  }

  Rectangle picture_;
  int font_;
  int stroke_;
  bool horizontal_;
  std::string title_;
  std::string description_;
  Rectangle room_;  // for the plot and the trace
  Rectangle plot_;
  Rectangle trace_;
  Rectangle bar_;
  Pen pen_;
};

}  // namespace

bool hasRoomForAxes(const VideoFormat& video) { return fontPixelsFor(video) >= kSmallestFont; }

std::unique_ptr<Labels> makeAxes(const StreamFormat& input, const WaterfallSettings& settings,
                                 const std::string& title) {
  if (!hasRoomForAxes(settings.video)) return nullptr;
  static std::once_flag armed;
  std::call_once(armed, closeGateFirstAtExit);
  const ExitGatePass pass;
  return std::make_unique<Axes>(input, settings, title);
}

}  // namespace cudadsp::waterfall
