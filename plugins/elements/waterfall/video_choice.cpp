#include "plugins/elements/waterfall/video_choice.h"

#include <algorithm>

#include "plugins/common/caps.h"

namespace cudadsp::gst {
namespace {

constexpr int kUsualWidth = 1280;
constexpr int kUsualHeight = 720;
constexpr double kUsualFrameRate = 25;

// A side that is left open keeps the usual proportions.
void fixateSize(GstStructure* video) {
  const auto inProportionTo = [&](const char* field, int usualOfThat, int usual) {
    int given = usualOfThat;
    gst_structure_get_int(video, field, &given);
    return gst_util_uint64_scale_int_round(std::min(given, 1 << 20), usual, usualOfThat);
  };
  gst_structure_fixate_field_nearest_int(
      video, "width", static_cast<int>(inProportionTo("height", kUsualHeight, kUsualWidth)));
  gst_structure_fixate_field_nearest_int(
      video, "height", static_cast<int>(inProportionTo("width", kUsualWidth, kUsualHeight)));
}

}  // namespace

VideoFormat chooseVideo(const GstCaps* downstream, const StreamFormat& input,
                        waterfall::Mode mode) {
  Owned<GstCaps> caps(gst_caps_copy_nth(downstream, 0));
  GstStructure* video = gst_caps_get_structure(caps.get(), 0);
  fixateSize(video);

  int numerator = 0;
  int denominator = 1;
  if (mode == waterfall::Mode::Scroll) {
    // Rows that come faster than spectra would only repeat them.
    const double spectra = input.rate / static_cast<double>(input.samplesPerFrame());
    gst_util_double_to_fraction(std::clamp(spectra, 1e-6, kUsualFrameRate), &numerator,
                                &denominator);
  }
  gst_structure_fixate_field_nearest_fraction(video, "framerate", numerator, denominator);
  if (gst_structure_has_field(video, "pixel-aspect-ratio") != FALSE) {
    gst_structure_fixate_field_nearest_fraction(video, "pixel-aspect-ratio", 1, 1);
  }
  gst_structure_fixate(video);
  return parseCaps(caps.get()).stream.video;
}

}  // namespace cudadsp::gst
