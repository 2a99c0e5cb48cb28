// The GObject glue that every element of the plugin shares.
#pragma once

#include <gst/gst.h>

#include <functional>
#include <span>
#include <string>
#include <type_traits>

#include "plugins/base/property.h"
#include "plugins/common/handles.h"
#include "plugins/common/messages.h"

namespace cudadsp::gst {

inline void addPadTemplate(GstElementClass* elementClass, const char* name,
                           GstPadDirection direction, const Owned<GstCaps>& caps) {
  GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template(
      elementClass, gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps.get()));
}

// For GObject's `constructed`. GStreamer names a new element after its type, as cudadspstft0, but
// people look for the name of its factory, cudastft0.
inline void nameAfterFactory(GObject* object) {
  const GstElementFactory* factory = gst_element_get_factory(GST_ELEMENT_CAST(object));
  const std::string name = GST_OBJECT_NAME(object);
  const std::size_t number = name.find_last_not_of("0123456789") + 1;
  const std::string typeName = "Gst" + name.substr(0, number);
  if (factory == nullptr || number == name.size() ||
      g_ascii_strcasecmp(typeName.c_str(), G_OBJECT_TYPE_NAME(object)) != 0) {
    return;
  }
  gst_object_set_name(GST_OBJECT_CAST(object),
                      concat(GST_OBJECT_NAME(factory), name.substr(number)).c_str());
}

// Each instance owns a Body, which has a SharedState `shared`. If it has `settingChanged(name)` it
// hears of changes, and if it has `getOwnProperty(value)` it has one more than those listed.
template <class Body, class Parent, class ParentClass>
class ElementType {
 public:
  struct Spec {
    const char* factoryName;
    std::string typeName;
    GType parent;
    std::span<const Property> properties;
    std::function<void(ParentClass*)> initClass;
    std::function<Body*(Parent*, ParentClass*)> create;
  };

  static Body& of(void* object) { return *static_cast<Instance*>(object)->body; }
  static ParentClass& parentClass() { return *parent_; }

  // Makes a method of the Body fit for the parent class to call. A bool becomes a gboolean.
  template <auto Method, class... Arguments>
  static auto call(Parent* owner, Arguments... arguments) {
    const auto body = [&] { return (of(owner).*Method)(arguments...); };
    if constexpr (std::is_same_v<decltype(body()), GstFlowReturn>) {
      return guarded(GST_ELEMENT_CAST(owner), GST_FLOW_ERROR, body);
    } else {
      return gboolean{guarded(GST_ELEMENT_CAST(owner), false, body)};
    }
  }

  static bool add(GstPlugin* plugin, Spec spec) {
    const auto* kept = new Spec(std::move(spec));  // a type lives as long as the process
    const GTypeInfo info{.class_size = sizeof(Class),
                         .class_init = initClass,
                         .class_data = kept,
                         .instance_size = sizeof(Instance),
                         .instance_init = initInstance};
    const GType type =
        g_type_register_static(kept->parent, kept->typeName.c_str(), &info, GTypeFlags{});
    return gst_element_register(plugin, kept->factoryName, GST_RANK_NONE, type) != FALSE;
  }

 private:
  struct Instance : Parent {
    Body* body;
  };
  struct Class : ParentClass {
    const Spec* spec;
  };

  static std::span<const Property> propertiesOf(GObject* object) {
    return reinterpret_cast<Class*>(G_OBJECT_GET_CLASS(object))->spec->properties;
  }

  static void setProperty(GObject* object, guint id, const GValue* value, GParamSpec* spec) {
    guarded(GST_ELEMENT_CAST(object), false, [&] {
      Body& body = of(object);
      const Change change = changeOf(propertiesOf(object)[id - 1]);
      if (!body.shared.setProperty(id, value, change)) return true;
      if (change == Change::AtStart) warnIfStarted(GST_ELEMENT_CAST(object), spec->name);
      if constexpr (requires { body.settingChanged(spec->name); }) body.settingChanged(spec->name);
      return true;
    });
  }

  static void getProperty(GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
    guarded(GST_ELEMENT_CAST(object), false, [&] {
      const Body& body = of(object);
      if (id <= propertiesOf(object).size()) {
        body.shared.getProperty(id, value);
      } else if constexpr (requires { body.getOwnProperty(value); }) {
        body.getOwnProperty(value);
      }
      return true;
    });
  }

  static void initClass(gpointer untyped, gpointer data) {
    auto* ownClass = static_cast<Class*>(untyped);
    ownClass->spec = static_cast<const Spec*>(data);
    parent_ = static_cast<ParentClass*>(g_type_class_peek_parent(untyped));
    auto* objectClass = static_cast<GObjectClass*>(untyped);
    objectClass->set_property = setProperty;
    objectClass->get_property = getProperty;
    objectClass->constructed = [](GObject* object) {
      G_OBJECT_CLASS(parent_)->constructed(object);
      nameAfterFactory(object);
    };
    objectClass->finalize = [](GObject* object) {
      delete &of(object);
      G_OBJECT_CLASS(parent_)->finalize(object);
    };
    installProperties(objectClass, ownClass->spec->properties);
    ownClass->spec->initClass(ownClass);
  }

  static void initInstance(GTypeInstance* untyped, gpointer untypedClass) {
    auto* instance = reinterpret_cast<Instance*>(untyped);
    auto* ownClass = static_cast<Class*>(untypedClass);
    instance->body = ownClass->spec->create(instance, ownClass);
  }

  static inline ParentClass* parent_ = nullptr;
};

}  // namespace cudadsp::gst
