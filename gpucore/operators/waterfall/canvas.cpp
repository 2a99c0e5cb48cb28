#include "gpucore/operators/waterfall/canvas.h"

#include <array>
#include <utility>

#include "gpucore/runtime/for_each.h"
#include "kernels/waterfall/launches.h"
#include "kernels/waterfall/painting_cpu.h"

namespace cudadsp::waterfall {
namespace {

float sharePerLevel(int whole, DbSpan span) {
  return static_cast<float>(whole / std::max((span.highest - span.lowest) * kLevelsPerDb, 1.0));
}

}  // namespace

PeakGrid::PeakGrid(Queue& queue, int rows, int cells)
    : queue_(&queue), rows_(rows), cells_(cells), memory_(queue, sizeof(Level) * rows * cells) {
  clear(0, rows);
}

Level* PeakGrid::row(std::int64_t index) const { return memory_.as<Level>() + index * cells_; }

GridView PeakGrid::view(int firstRow, int rows, int step) const {
  return {row(0), rows_, cells_, firstRow, step, rows};
}

void PeakGrid::clear(int firstRow, int rows) {
  queue_->clear(row(firstRow), sizeof(Level) * rows * cells_);
}

void PeakGrid::rescale(const GridView& source, std::int64_t extent, int firstRow, int rows,
                       const CellSpan* cellSpans) {
  forEachInRows<std::int64_t>(*queue_, rows, cells_,
                              Rescaling{source, extent, cellSpans, row(firstRow), rows});
}

Canvas::Canvas(Queue& queue, const StreamFormat& input, const WaterfallSettings& settings,
               std::unique_ptr<Labels> labels)
    : queue_(queue),
      input_(input),
      video_(settings.video),
      channel_(settings.channel),
      horizontal_(settings.orientation == Orientation::Horizontal),
      labels_(std::move(labels)),
      panels_(settings.panelsIn(labels_ ? labels_->plot()
                                        : Rectangle{0, 0, video_.width, video_.height})),
      axis_(settings.axisFor(input).value_or(FrequencyAxis(input, settings.frequencyScale))),
      cellMap_(axis_, horizontal_ ? panels_.plot.height : panels_.plot.width),
      unit_(levelUnitOf(input, axis_)),
      binEntries_(queue, cellMap_.binEntries(axis_, input.spectrum.bins)),
      cellPlaces_(queue, cellMap_.cellPlaces()),
      palette_(queue),
      histogram_(queue, kHistogramSize * sizeof(unsigned)),
      overlay_(queue, labels_ ? sizeof(Pixel) * video_.width * video_.height : 0),
      curves_(queue, 3, cellMap_.cells()) {
  setColours(settings.colours);
}

bool Canvas::showsTheSameAs(const Canvas& other) const {
  return &queue_ == &other.queue_ && axis_ == other.axis_ && channel_ == other.channel_ &&
         std::string_view(unit_.name) == other.unit_.name;
}

void Canvas::setColours(const Colours& colours) {
  colours.limits.validate();
  palette_.assign(makePalette(colours.colormap));
  if (colours.limits != colours_.limits) forgetLevels();
  colours_ = colours;
}

void Canvas::addPeaks(const Input& input, std::int64_t firstFrame, const RowClock& clock,
                      std::int64_t firstRow, int rows, Level* levels) {
  if (rows <= 0) return;
  const std::size_t channelBytes = input_.frameBytes() / input_.channels;
  const PeakSearch search{
      .spectra = viewOf(static_cast<const std::byte*>(input.data) + channel_ * channelBytes,
                        input.type, input_),
      .bins = input_.spectrum.bins,
      .firstFrame = firstFrame,
      .frames = input.frames,
      .entries = binEntries_.as<BinEntry>(),
      .scale = unit_.scale,
      .clock = clock,
      .firstRow = firstRow,
      .rows = rows,
      .cells = cellMap_.cells(),
      .levels = levels,
  };
  runPass(queue_, search, queue_.tally());
}

DbSpan Canvas::levelsFor(const GridView& measured) {
  const DbLimits& limits = colours_.limits;
  if (limits.lowest && limits.highest) return {*limits.lowest, *limits.highest};

  std::array<unsigned, kHistogramSize> histogram{};
  queue_.clear(histogram_.data(), sizeof histogram);
  runPass(queue_, LevelCount{measured, histogram_.as<unsigned>()});
  queue_.download(histogram.data(), histogram_.data(), sizeof histogram);
  return chooseLevels(histogram, unit_.silenceDb, limits,
                      legend_ ? std::optional(legend_->levels) : std::nullopt);
}

void Canvas::paint(const GridView& rows, const GridView& measured, Legend legend, void* pixels) {
  const DbSpan levels = levelsFor(measured);
  legend.levels = levels;
  legend.traceLevels = traceLevelsFor(levels, colours_.limits);
  legend.levelUnit = unit_.name;
  legend.colormap = colours_.colormap;
  if (labels_ && legend != legend_) {
    const std::span<const Pixel> overlay = labels_->draw(axis_, legend);
    queue_.upload(overlay_.data(), overlay.data(), overlay.size_bytes());
  }
  legend_ = std::move(legend);

  const Painting job{
      .view = rows,
      .cellPlaces = cellPlaces_.as<unsigned>(),
      .plot = panels_.plot,
      .horizontal = horizontal_,
      .lowest = levelOfDb(levels.lowest),
      .coloursPerLevel = sharePerLevel(kPaletteSize, levels),
      .palette = palette_.as<Pixel>(),
      .overlay = labels_ ? overlay_.as<Pixel>() : nullptr,
      .pixels = static_cast<Pixel*>(pixels),
      .redFirst =
          video_.pixelFormat == PixelFormat::Rgbx || video_.pixelFormat == PixelFormat::Rgba,
  };
  if (queue_.device().backend() == Backend::Cpu) {
    parallelFor(video_.height, kLeastNumbersForAWorker / video_.width + 1,
                [&](auto first, auto end) {
                  paintOnCpu(job, video_.width, static_cast<int>(first), static_cast<int>(end));
                });
  } else {
    forEachInRows(queue_, video_.height, video_.width, job);
  }
  paintTrace(job, legend_->traceLevels);
}

void Canvas::trace(const GridView& rows, int presentRows) {
  if (panels_.trace.width == 0 || panels_.trace.height == 0 || rows.rows <= 0) return;
  forEach(queue_, rows.cells, Tracing{rows, presentRows, curves()});
}

void Canvas::paintTrace(const Painting& plot, DbSpan levels) {
  const Rectangle& panel = panels_.trace;
  if (panel.width == 0 || panel.height == 0) return;
  const TracePainting job{
      .curves = curves(),
      .cellPlaces = plot.cellPlaces,
      .panel = panel,
      .pictureWidth = video_.width,
      .horizontal = horizontal_,
      .lowest = levelOfDb(levels.lowest),
      .pixelsPerLevel = sharePerLevel(horizontal_ ? panel.width : panel.height, levels),
      .overlay = plot.overlay,
      .pixels = plot.pixels,
      .redFirst = plot.redFirst,
  };
  forEachInRows(queue_, panel.height, panel.width, job);
}

}  // namespace cudadsp::waterfall
