#include "plugins/elements/waterfall/pen.h"

#include <cmath>
#include <numbers>

#include "gpucore/error.h"
#include "plugins/common/handles.h"

namespace cudadsp::waterfall {
namespace {

// Cairo's own font has no other letters.
std::string inAscii(const std::string& text) {
  return gst::Owned<gchar>(g_str_to_ascii(text.c_str(), "C")).get();
}

}  // namespace

Pen::Pen(int width, int height, int fontPixels)
    : surface_(cairo_image_surface_create(CAIRO_FORMAT_ARGB32, width, height)),
      cairo_(cairo_create(surface_.get())),
      fontPixels_(fontPixels) {
  if (const cairo_status_t status = cairo_status(cairo_.get()); status != CAIRO_STATUS_SUCCESS) {
    throw Error("Cairo cannot draw the labels: ", cairo_status_to_string(status));
  }
  // The default font map belongs to one thread, and streaming threads come and go.
  const Owned<PangoFontMap> fonts(pango_cairo_font_map_new());
  const Owned<PangoContext> context(pango_font_map_create_context(fonts.get()));
  // A picture cannot know the order of the subpixels that will show it.
  const Owned<cairo_font_options_t> options(cairo_font_options_create());
  cairo_font_options_set_antialias(options.get(), CAIRO_ANTIALIAS_GRAY);
  pango_cairo_context_set_font_options(context.get(), options.get());

  layout_.reset(pango_layout_new(context.get()));
  const Owned<PangoFontDescription> font(pango_font_description_from_string("Sans"));
  pango_font_description_set_absolute_size(font.get(), fontPixels * PANGO_SCALE);
  if (!Owned<PangoFont>(pango_context_load_font(context.get(), font.get()))) {
    layout_.reset();
    cairo_select_font_face(cairo_.get(), "@cairo:", CAIRO_FONT_SLANT_NORMAL,
                           CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cairo_.get(), fontPixels);
    return;
  }
  pango_layout_set_font_description(layout_.get(), font.get());
  pango_layout_set_single_paragraph_mode(layout_.get(), TRUE);
  pango_layout_set_auto_dir(layout_.get(), FALSE);
  pango_layout_set_ellipsize(layout_.get(), PANGO_ELLIPSIZE_MIDDLE);
}

void Pen::setColour(Pixel colour) {
  const auto part = [colour](int shift) { return (colour >> shift & 0xffU) / 255.0; };
  cairo_set_source_rgba(cairo_.get(), part(16), part(8), part(0), part(24));
}

void Pen::fill(const Rectangle& area, Pixel colour) {
  setColour(colour);
  cairo_set_operator(cairo_.get(), CAIRO_OPERATOR_SOURCE);
  cairo_rectangle(cairo_.get(), area.x, area.y, area.width, area.height);
  cairo_fill(cairo_.get());
}

PangoRectangle Pen::layOut(const std::string& text) {
  if (!layout_) {
    cairo_text_extents_t extents;
    cairo_text_extents(cairo_.get(), inAscii(text).c_str(), &extents);
    return {.width = static_cast<int>(std::ceil(extents.x_advance)), .height = fontPixels_};
  }
  pango_layout_set_text(layout_.get(), text.c_str(), -1);
  PangoRectangle box{};
  pango_layout_get_pixel_extents(layout_.get(), nullptr, &box);
  return box;
}

int Pen::widthOf(const std::string& text) { return layOut(text).width; }

void Pen::write(const std::string& text, const Anchor& anchor, Pixel colour) {
  const PangoRectangle box = layOut(text);
  cairo_t* cairo = cairo_.get();
  setColour(colour);
  cairo_set_operator(cairo, CAIRO_OPERATOR_OVER);
  cairo_translate(cairo, anchor.x, anchor.y);
  if (!anchor.upright) cairo_rotate(cairo, -std::numbers::pi / 2);
  cairo_move_to(cairo, -std::round(anchor.across * box.width),
                -std::round(anchor.down * box.height));
  if (layout_) {
    pango_cairo_show_layout(cairo, layout_.get());
  } else {
    cairo_rel_move_to(cairo, 0, std::round(0.8 * box.height));  // down to the baseline
    cairo_show_text(cairo, inAscii(text).c_str());
  }
  cairo_new_path(cairo);
  cairo_identity_matrix(cairo);
}

void Pen::writeWithin(int room, const std::string& text, const Anchor& anchor, Pixel colour) {
  if (!layout_) {
    std::string start = inAscii(text);
    while (!start.empty() && widthOf(start) > room) start.resize(start.size() * 7 / 8);
    write(start, anchor, colour);
    return;
  }
  pango_layout_set_width(layout_.get(), room * PANGO_SCALE);
  write(text, anchor, colour);
  pango_layout_set_width(layout_.get(), -1);
}

std::span<const Pixel> Pen::pixels() {
  cairo_surface_t* surface = surface_.get();
  cairo_surface_flush(surface);
  return {reinterpret_cast<const Pixel*>(cairo_image_surface_get_data(surface)),
          static_cast<std::size_t>(cairo_image_surface_get_width(surface)) *
              cairo_image_surface_get_height(surface)};
}

}  // namespace cudadsp::waterfall
