#include <gst/gst.h>

#include "plugins/base/element.h"
#include "plugins/common/messages.h"

namespace cudadsp::gst {

// Each is defined in the element's own file.
ElementInfo channelMixElement();
ElementInfo channelizerElement();
ElementInfo demodElement();
ElementInfo fftElement();
ElementInfo firFilterElement();
ElementInfo istftElement();
ElementInfo melSpectrogramElement();
ElementInfo referenceElement();
ElementInfo resampleElement();
ElementInfo sosFilterElement();
ElementInfo spectrumMaskElement();
ElementInfo stftElement();
ElementInfo tunerElement();
ElementInfo waterfallElement();
bool registerBatch(GstPlugin* plugin);
bool registerRawIqParse(GstPlugin* plugin);
bool registerSigmfSink(GstPlugin* plugin);
bool registerSigmfSource(GstPlugin* plugin);
bool registerUnbatch(GstPlugin* plugin);

namespace {

// Touches no CUDA: a plugin that once fails to load stays blacklisted.
gboolean initPlugin(GstPlugin* plugin) {
  initLogging();
  bool registered = registerRawIqParse(plugin) && registerSigmfSource(plugin);
  registered &= registerSigmfSink(plugin);
  registered &= registerBatch(plugin) && registerUnbatch(plugin);
  for (const auto describe :
       {channelMixElement, channelizerElement, demodElement, fftElement, firFilterElement,
        istftElement, melSpectrogramElement, referenceElement, resampleElement, sosFilterElement,
        spectrumMaskElement, stftElement, tunerElement, waterfallElement}) {
    registered &= registerElement(plugin, describe());
  }
  return registered ? TRUE : FALSE;
}

}  // namespace
}  // namespace cudadsp::gst

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudadsp,
                  "Filters and transforms for audio, IQ and sensor streams, on CUDA or the CPU",
                  cudadsp::gst::initPlugin, VERSION, "MIT/X11", PACKAGE, PACKAGE)
