/* Plays a pipeline to its end, and prints its warnings and its error. */
#include <gst/gst.h>

GST_PLUGIN_STATIC_DECLARE(cudadsp);

int play(const char* description) {
  gst_init(NULL, NULL);
#ifdef STATIC_PLUGIN
  GST_PLUGIN_STATIC_REGISTER(cudadsp);
#endif
  g_autoptr(GstElement) pipeline = gst_parse_launch(description, NULL);
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  GstMessageType type = GST_MESSAGE_WARNING;
  while (type == GST_MESSAGE_WARNING) {
    g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
        bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
    g_autoptr(GError) error = NULL;
    type = GST_MESSAGE_TYPE(message);
    if (type == GST_MESSAGE_WARNING) gst_message_parse_warning(message, &error, NULL);
    if (type == GST_MESSAGE_ERROR) gst_message_parse_error(message, &error, NULL);
    g_print("%s: %s\n", GST_MESSAGE_TYPE_NAME(message), error != NULL ? error->message : "");
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return 0;
}
