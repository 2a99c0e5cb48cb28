#include "plugins/base/error_drain.h"

#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "plugins/base/neighbours.h"
#include "plugins/common/handles.h"
#include "plugins/common/messages.h"

namespace cudadsp::gst {
namespace {

// A sink may take nothing, and the error must get out all the same.
constexpr std::chrono::milliseconds kStep{100};
constexpr int kMostSteps = 100;
constexpr int kMostPausedSteps = 10;

GQuark wantsDrain() { return g_quark_from_static_string("cudadsp-wants-drain"); }

// Until an element has caps to give, it is the card that it waits for.
bool isHeldByPause(GstElement* element) {
  const Owned<GstPad> output(gst_element_get_static_pad(element, "src"));
  GstState state = GST_STATE_NULL;
  gst_element_get_state(element, &state, nullptr, 0);
  return state != GST_STATE_PLAYING && gst_pad_has_current_caps(output.get()) != FALSE;
}

void drain(GstElement* element, GstPad* sinkPad) {
  std::packaged_task<void()> task([pad = Owned<GstPad>(GST_PAD(gst_object_ref(sinkPad)))] {
    gst_pad_query(pad.get(), Owned<GstQuery>(gst_query_new_drain()).get());
  });
  const std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();  // it ends when the pipeline stops, at the latest
  for (int steps = 0, paused = 0; steps < kMostSteps && paused < kMostPausedSteps; ++steps) {
    if (done.wait_for(kStep) == std::future_status::ready) return;
    if (isHeldByPause(element)) ++paused;
  }
}

gboolean drainBeyond(GstElement* failed, GstPad* srcPad, gpointer /*data*/) {
  walkFrom(srcPad, [&](GstElement* element, GstPad* input) {
    if (g_object_get_qdata(G_OBJECT(input), wantsDrain()) == nullptr) return true;
    try {
      drain(element, input);
    } catch (const std::exception& error) {
      GST_WARNING_OBJECT(failed, "cannot drain: %s", error.what());
    }
    return false;  // the query goes on by itself
  });
  return TRUE;
}

// Stands in for the bin's own handler, which does nothing but call handle_message.
GstBusSyncReply onChildMessage(GstBus* /*bus*/, GstMessage* message, gpointer bin) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR && GST_IS_ELEMENT(message->src)) {
    gst_element_foreach_src_pad(GST_ELEMENT(message->src), drainBeyond, nullptr);
  }
  GST_BIN_GET_CLASS(bin)->handle_message(GST_BIN(bin), message);
  return GST_BUS_DROP;
}

}  // namespace

// The pipeline's own bus would be too late, since its sync handler is the application's.
void drainBeforeUpstreamErrors(GstPad* sinkPad) {
  const Owned<GstElement> pipeline = pipelineOf(GST_PAD_PARENT(sinkPad));
  if (!GST_IS_BIN(pipeline.get())) return;
  g_object_set_qdata(G_OBJECT(sinkPad), wantsDrain(), sinkPad);
  gst_bus_set_sync_handler(GST_BIN(pipeline.get())->child_bus, onChildMessage, pipeline.get(),
                           nullptr);
}

}  // namespace cudadsp::gst
