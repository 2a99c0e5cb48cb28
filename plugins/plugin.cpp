#include <gst/gst.h>

#include "plugins/common/messages.h"
#include "plugins/elements/elements.h"
#include "plugins/elements/sources/sources.h"

namespace cudadsp::gst {
namespace {

// Touches no CUDA: a plugin that once fails to load stays blacklisted.
gboolean initPlugin(GstPlugin* plugin) {
  initLogging();
  bool registered = true;
  registered &= registerElement(plugin, channelizerElement());
  registered &= registerElement(plugin, demodElement());
  registered &= registerElement(plugin, fftElement());
  registered &= registerElement(plugin, firFilterElement());
  registered &= registerElement(plugin, istftElement());
  registered &= registerElement(plugin, melSpectrogramElement());
  registered &= registerElement(plugin, sosFilterElement());
  registered &= registerElement(plugin, spectrumMaskElement());
  registered &= registerElement(plugin, stftElement());
  registered &= registerElement(plugin, waterfallElement());
  registered &= registerRawIqParse(plugin);
  registered &= registerSigmfSource(plugin);
  return registered ? TRUE : FALSE;
}

}  // namespace
}  // namespace cudadsp::gst

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudadsp,
                  "Filters and transforms for audio, IQ and sensor streams, on CUDA or the CPU",
                  cudadsp::gst::initPlugin, VERSION, "MIT/X11", PACKAGE, PACKAGE)
