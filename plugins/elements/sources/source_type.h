// The GObject type of an element that brings IQ in, and so has no operator and no backend.
#pragma once

#include <gst/gst.h>

#include "plugins/base/default_name.h"
#include "plugins/base/pad_template.h"
#include "plugins/base/property.h"
#include "plugins/common/messages.h"

namespace cudadsp::gst {

// Each instance owns a Source, which is made from its `Parent*` and has a SharedState `shared`, a
// static `properties()` and a static `initClass(ParentClass*)`.
template <class Source, class Parent, class ParentClass>
class SourceType {
 public:
  static Source& of(void* object) { return *static_cast<Instance*>(object)->source; }
  static ParentClass& parentClass() { return *parent_; }

  static bool add(GstPlugin* plugin, const char* name, const char* typeName, GType parent) {
    const GType type =
        g_type_register_static_simple(parent, typeName, sizeof(ParentClass), initClass,
                                      sizeof(Instance), initInstance, GTypeFlags{});
    return gst_element_register(plugin, name, GST_RANK_NONE, type) != FALSE;
  }

 private:
  struct Instance : Parent {
    Source* source;
  };

  static void initClass(gpointer untyped, gpointer /*data*/) {
    parent_ = static_cast<ParentClass*>(g_type_class_peek_parent(untyped));
    auto* objectClass = static_cast<GObjectClass*>(untyped);
    objectClass->set_property = [](GObject* object, guint id, const GValue* value,
                                   GParamSpec* spec) {
      guarded(GST_ELEMENT_CAST(object), false, [&] {
        const Change change = changeOf(Source::properties().at(id - 1));
        if (of(object).shared.setProperty(id, value, change) && change == Change::AtStart) {
          warnIfStarted(GST_ELEMENT_CAST(object), spec->name);
        }
        return true;
      });
    };
    objectClass->get_property = [](GObject* object, guint id, GValue* value, GParamSpec*) {
      of(object).shared.getProperty(id, value);
    };
    objectClass->constructed = [](GObject* object) {
      G_OBJECT_CLASS(parent_)->constructed(object);
      nameAfterFactory(object);
    };
    objectClass->finalize = [](GObject* object) {
      delete &of(object);
      G_OBJECT_CLASS(parent_)->finalize(object);
    };
    installProperties(objectClass, Source::properties());
    Source::initClass(static_cast<ParentClass*>(untyped));
  }

  static void initInstance(GTypeInstance* untyped, gpointer /*untypedClass*/) {
    auto* instance = reinterpret_cast<Instance*>(untyped);
    instance->source = new Source(instance);
  }

  static inline ParentClass* parent_ = nullptr;
};

}  // namespace cudadsp::gst
