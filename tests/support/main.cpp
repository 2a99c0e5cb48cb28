#include <gst/gst.h>
#include <gtest/gtest.h>
#include <sanitizer/lsan_interface.h>

// The programs link the plugin, so they test this build's whatever is installed.
extern "C" void gst_plugin_cudadsp_register();  // NOLINT(readability-identifier-naming)

#ifdef __SANITIZE_ADDRESS__
// GLib loses memory that it takes while it is loaded, and GStreamer while it updates its registry.
[[gnu::section(".preinit_array"), gnu::used]] static void (*const kIgnoreLeaks)() = __lsan_disable;
#endif

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // At the end it warns, and so aborts, if any GStreamer object is left.
  g_setenv("GST_TRACERS", "leaks", FALSE);
  gst_init(nullptr, nullptr);
#ifdef __SANITIZE_ADDRESS__
  __lsan_enable();
#endif
  gst_plugin_cudadsp_register();
  g_log_set_always_fatal(static_cast<GLogLevelFlags>(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING));
  const int status = RUN_ALL_TESTS();
  gst_deinit();
  return status;
}
