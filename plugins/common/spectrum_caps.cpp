#include "plugins/common/spectrum_caps.h"

#include <array>

#include "gpucore/format/whole_run.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {
namespace {

constexpr std::array kSignalNames{"real", "iq"};

WindowSpec readWindow(const CapsFields& fields) {
  const WindowSpec defaults;
  return {.kind = fields.choice("window", kWindowNames, defaults.kind),
          .length = fields.integer("window-length", defaults.length),
          .kaiserBeta = fields.number("kaiser-beta", defaults.kaiserBeta),
          .values = fields.doubles("window-values"),
          .symmetric = fields.flag("window-symmetric", defaults.symmetric)};
}

void writeWindow(GstStructure* structure, const WindowSpec& window) {
  if (!window.values.empty()) {
    const Owned<GstBuffer> values(
        gst_buffer_new_memdup(window.values.data(), window.values.size() * sizeof(double)));
    gst_structure_set(structure, "window-values", GST_TYPE_BUFFER, values.get(), nullptr);
    return;
  }
  gst_structure_set(structure, "window", G_TYPE_STRING, nameIn(kWindowNames, window.kind), nullptr);
  if (window.length != 0) {
    gst_structure_set(structure, "window-length", G_TYPE_INT, window.length, nullptr);
  }
  if (window.symmetric) {
    gst_structure_set(structure, "window-symmetric", G_TYPE_BOOLEAN, TRUE, nullptr);
  }
  if (window.kind == WindowKind::Kaiser) {
    gst_structure_set(structure, "kaiser-beta", G_TYPE_DOUBLE, window.kaiserBeta, nullptr);
  }
}

std::optional<MelAxis> readMelAxis(const CapsFields& fields) {
  if (!fields.has("mel-scale")) return std::nullopt;
  const MelAxis defaults;
  return MelAxis{.minFrequency = fields.number("min-frequency", defaults.minFrequency),
                 .maxFrequency = fields.number("max-frequency", defaults.maxFrequency),
                 .scale = fields.choice("mel-scale", kMelScaleNames, defaults.scale),
                 .norm = fields.choice("mel-norm", kMelNormNames, defaults.norm)};
}

void writeMelAxis(GstStructure* structure, const MelAxis& mel) {
  gst_structure_set(structure,                                                      //
                    "mel-scale", G_TYPE_STRING, nameIn(kMelScaleNames, mel.scale),  //
                    "mel-norm", G_TYPE_STRING, nameIn(kMelNormNames, mel.norm),     //
                    "min-frequency", G_TYPE_DOUBLE, mel.minFrequency,               //
                    "max-frequency", G_TYPE_DOUBLE, mel.maxFrequency, nullptr);
}

void writeIntegers(GstStructure* structure, const char* field, const std::vector<int>& numbers,
                   char separator) {
  std::string text;
  for (const int number : numbers) text += concat(separator, number);
  if (!text.empty()) gst_structure_set(structure, field, G_TYPE_STRING, &text[1], nullptr);
}

}  // namespace

SpectrumFormat readSpectrumFields(const CapsFields& fields, bool complex) {
  SpectrumFormat spectrum;
  spectrum.bins = fields.integer("bins");
  spectrum.fftSize = fields.integer("fft-size");
  spectrum.hop = fields.integer("hop");
  spectrum.mel = readMelAxis(fields);
  // Left unsaid, the signal is whichever kind the producers give that many bins by default.
  const bool twoSided = !spectrum.mel && spectrum.bins == spectrum.fftSize && spectrum.bins > 2;
  spectrum.iqSignal = fields.choice("signal", kSignalNames, twoSided);
  const SpectrumOutput realOutput =
      spectrum.mel ? SpectrumOutput::Power : SpectrumOutput::Magnitude;
  spectrum.output =
      fields.choice("output", kSpectrumOutputNames, complex ? SpectrumOutput::Complex : realOutput);
  if (complex != (spectrum.output == SpectrumOutput::Complex)) {
    throw fields.error("output", complex ? "needs the format F32LE or F64LE"
                                         : "needs the format CF32LE or CF64LE");
  }
  spectrum.shift = fields.flag("shift", spectrum.shift);
  spectrum.window = readWindow(fields);
  spectrum.center = fields.flag("center", spectrum.center);
  spectrum.norm = fields.choice("norm", kFftNormNames, spectrum.norm);
  spectrum.shape = fields.integers("shape", 'x');
  spectrum.axes = fields.integers("axes", ',');
  spectrum.average = fields.integer("average", spectrum.average);
  if (spectrum.average == 0) spectrum.average = kWholeRun;
  return spectrum;
}

void writeSpectrumFields(GstStructure* structure, const SpectrumFormat& spectrum) {
  const int average = spectrum.average == kWholeRun ? 0 : spectrum.average;
  gst_structure_set(structure,                                                               //
                    "bins", G_TYPE_INT, spectrum.bins,                                       //
                    "fft-size", G_TYPE_INT, spectrum.fftSize,                                //
                    "hop", G_TYPE_INT, spectrum.hop,                                         //
                    "signal", G_TYPE_STRING, nameIn(kSignalNames, spectrum.iqSignal),        //
                    "output", G_TYPE_STRING, nameIn(kSpectrumOutputNames, spectrum.output),  //
                    "shift", G_TYPE_BOOLEAN, static_cast<gboolean>(spectrum.shift),          //
                    "center", G_TYPE_BOOLEAN, static_cast<gboolean>(spectrum.center),        //
                    "norm", G_TYPE_STRING, nameIn(kFftNormNames, spectrum.norm),             //
                    "average", G_TYPE_INT, average, nullptr);
  writeWindow(structure, spectrum.window);
  writeIntegers(structure, "shape", spectrum.shape, 'x');
  writeIntegers(structure, "axes", spectrum.axes, ',');
  if (spectrum.mel) writeMelAxis(structure, *spectrum.mel);
}

}  // namespace cudadsp::gst
