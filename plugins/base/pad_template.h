#pragma once

#include <gst/gst.h>

#include "plugins/common/handles.h"

namespace cudadsp::gst {

inline void addPadTemplate(GstElementClass* elementClass, const char* name,
                           GstPadDirection direction, const Owned<GstCaps>& caps) {
  GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template(
      elementClass, gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps.get()));
}

}  // namespace cudadsp::gst
