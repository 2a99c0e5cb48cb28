#pragma once

#include <pango/pangocairo.h>

#include <memory>
#include <span>
#include <string>

#include "gpucore/operators/waterfall/colormap.h"

namespace cudadsp::waterfall {

// Draws rectangles and single lines of plain text on a picture of its own, with Cairo and Pango.
class Pen {
 public:
  // Where a text goes, and which point of its box lies there: 0 is the left or top, 1 the other
  // end.
  struct Anchor {
    int x;
    int y;
    double across;
    double down;
    bool upright = true;  // or else it reads upwards
  };

  Pen(int width, int height, int fontPixels);

  // Replaces what is there, alpha included.
  void fill(const Rectangle& area, Pixel colour);
  void write(const std::string& text, const Anchor& anchor, Pixel colour);
  // Shortens a text that is wider than `room`.
  void writeWithin(int room, const std::string& text, const Anchor& anchor, Pixel colour);
  [[nodiscard]] int widthOf(const std::string& text);

  [[nodiscard]] std::span<const Pixel> pixels();

 private:
  struct Release {
    void operator()(cairo_surface_t* surface) const { cairo_surface_destroy(surface); }
    void operator()(cairo_t* cairo) const { cairo_destroy(cairo); }
    void operator()(cairo_font_options_t* options) const { cairo_font_options_destroy(options); }
    void operator()(PangoFontDescription* font) const { pango_font_description_free(font); }
    void operator()(void* object) const { g_object_unref(object); }
  };
  template <class T>
  using Owned = std::unique_ptr<T, Release>;

  void setColour(Pixel colour);
  PangoRectangle layOut(const std::string& text);

  Owned<cairo_surface_t> surface_;
  Owned<cairo_t> cairo_;
  int fontPixels_;
  Owned<PangoLayout> layout_;  // null where no font is installed, and Cairo's own stands in
};

}  // namespace cudadsp::waterfall
