// Each property, in each mode, either changes what comes out or says that it does not.
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "tests/support/harness.h"

namespace cudadsp::test::idle_settings_test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kRate = 8000;
const std::string kAudio = audioCaps(kRate, 2);
const std::string kIq = iqCaps(kRate);
const std::string kSpectra =
    "application/x-spectrum,format=CF32LE,fft-size=6,hop=6,bins=4,rate=8000,channels=2,"
    "window=rectangular,center=false";
const std::string kIqSpectra =
    "application/x-spectrum,format=CF32LE,fft-size=4,hop=4,bins=4,rate=8000,channels=1";
const std::string kPassesAudio = "audio/x-raw";
const std::string kPicture = "video/x-raw,width=240,height=120,framerate=25/1";

struct Mode {
  std::string settings;
  std::string input;
  std::string output = "ANY";
};

struct Plan {
  // For each property, a value that no mode has. FILE stands for a file of four numbers.
  std::map<std::string, std::string> values;
  std::vector<Mode> modes;
};

std::map<std::string, std::string> withFraming(std::map<std::string, std::string> values) {
  values.insert({{"fft-size", "512"},
                 {"hop", "100"},
                 {"window", "blackman"},
                 {"kaiser-beta", "3"},
                 {"window-length", "5"},
                 {"window-location", "FILE"},
                 {"center", "false"},
                 {"pad-mode", "zeros"},
                 {"window-symmetric", "true"},
                 {"detrend", "constant"}});
  return values;
}

const std::map<std::string, Plan> kPlans{
    {"cudasosfilter",
     {{{"type", "highshelf"},
       {"design", "bessel"},
       {"order", "3"},
       {"cutoff", "700"},
       {"cutoff-high", "3000"},
       {"ripple", "2"},
       {"attenuation", "30"},
       {"q", "3"},
       {"gain", "5"},
       {"sos", "1,0,1,1,0,0"},
       {"location", "FILE"},
       {"eq", "Preamp:-3dB"},
       {"start", "steady"},
       {"zero-phase", "true"},
       {"padding", "settling"},
       {"output-format", "s8"},
       {"bypass-channels", "1"},
       {"tune", "true"}},
      {{"type=lowpass cutoff=500", kAudio},
       {"type=highpass cutoff=500 design=chebyshev1", kAudio},
       {"type=bandpass cutoff=500 cutoff-high=900 design=chebyshev2", kAudio},
       {"type=bandstop cutoff=500 cutoff-high=900 design=elliptic zero-phase=true", kAudio},
       {"type=notch cutoff=500", kAudio},
       {"type=peak cutoff=500 gain=2", kAudio},
       {"type=lowshelf cutoff=500 gain=2", kAudio},
       {"sos=1,1,0,1,0.5,0", kAudio}}}},
    {"cudafirfilter",
     {{{"taps", "1,2"},
       {"location", "FILE"},
       {"type", "highpass"},
       {"cutoff", "700"},
       {"cutoff-high", "1500"},
       {"transition", "300"},
       {"attenuation", "90"},
       {"frequency-offset", "100"},
       {"interpolation", "3"},
       {"decimation", "4"},
       {"delays", "1.5"},
       {"bypass-channels", "0"},
       {"output-format", "s8"}},
      {{"", kAudio},
       {"decimation=2", kIq},
       {"taps=1,1,1 decimation=2", kAudio},
       {"type=lowpass cutoff=500", kAudio},
       {"type=bandstop cutoff=500 cutoff-high=900", kIq}}}},
    {"cudachannelmix",
     {{{"select", "1,0"},
       {"matrix", "1,2"},
       {"location", "FILE"},
       {"bypass-channels", "0"},
       {"output-format", "s8"}},
      {{"", kAudio}, {"select=0,0", kIq}, {"matrix=3,1", kAudio}, {"matrix=3,1", kSpectra}}}},
    {"cudareference",
     {{{"mode", "mean"}, {"groups", "1-3"}, {"bypass-channels", "0"}, {"output-format", "s8"}},
      {{"", audioCaps(kRate, 4)}}}},
    {"cudaresample",
     {{{"rate", "5000"},
       {"quality", "medium"},
       {"pad-mode", "edge"},
       {"bypass-channels", "0"},
       {"output-format", "s8"}},
      {{"rate=6000", kAudio}, {"rate=9000.5", kIq}}}},
    {"cudastft",
     {withFraming({{"output", "psd"},
                   {"average", "0"},
                   {"average-mode", "max"},
                   {"shift", "true"},
                   {"post-messages", "true"},
                   {"interval", "150000000"},
                   {"multi-channel", "true"},
                   {"message-magnitude", "false"},
                   {"message-phase", "true"},
                   {"threshold", "-10"},
                   {"bands", "21"}}),
      {{"", kAudio},
       {"center=false window=kaiser", kIq},
       {"output=power average=3 window-location=FILE", kAudio},
       {"post-messages=true fft-size=64", kAudio},
       {"post-messages=true message-magnitude=false message-phase=true", kAudio},
       {"bands=17 post-messages=true", kAudio, kPassesAudio},
       {"post-messages=false", kAudio, kPassesAudio}}}},
    {"cudamelspectrogram",
     {withFraming({{"bands", "9"},
                   {"min-frequency", "100"},
                   {"max-frequency", "3000"},
                   {"mel-scale", "htk"},
                   {"mel-norm", "none"},
                   {"output", "db"},
                   {"preset", "kaldi"},
                   {"model-rate", "16000"},
                   {"window-align", "start"},
                   {"snip-edges", "false"},
                   {"exact-pad", "true"},
                   {"input-scale", "3"},
                   {"preemphasis", "0.9"},
                   {"preemphasis-scope", "frame"},
                   {"mel-input", "magnitude"},
                   {"power-offset", "1"},
                   {"log-floor", "100"},
                   {"log-offset", "1"},
                   {"mfcc", "4"},
                   {"lifter", "7"},
                   {"use-energy", "true"}}),
      {{"", kAudio},
       {"snip-edges=false window=rectangular preemphasis=0.5 mel-input=magnitude", kAudio},
       {"center=false exact-pad=true hop=250 mfcc=3 output=ln", kAudio},
       {"center=false window=kaiser", kAudio},
       {"window-location=FILE", kAudio}}}},
    {"cudafft",
     {{{"size", "8"},
       {"inverse", "true"},
       {"norm", "ortho"},
       {"onesided", "false"},
       {"shift", "true"},
       {"shape", "4x8"},
       {"axes", "-2"},
       {"max-bins", "2"}},
      {{"", kAudio},
       {"shape=4x4", kAudio},
       {"inverse=true", kSpectra},
       {"inverse=true", kIqSpectra}}}},
    {"cudachannelizer",
     {{{"channels", "4"},
       {"oversample", "2"},
       {"taps-per-channel", "5"},
       {"taps", "1,2"},
       {"location", "FILE"}},
      {{"", kIq}, {"taps=1,1,1", kIq}}}},
    {"cudademod",
     {{{"mode", "iq"},
       {"deviation", "1000"},
       {"deemphasis", "300"},
       {"squelch", "20"},
       {"agc", "true"},
       {"output-format", "s8"}},
      {{"mode=fm", kIq}, {"mode=am", kIq}}}},
    {"cudaistft", {{{"output-format", "s8"}}, {{"", kSpectra}}}},
    {"cudaspectrummask", {{{"gains", "4,3,2,1"}, {"location", "FILE"}}, {{"", kSpectra}}}},
    {"cudatuner",
     {{{"frequencies", "77"}, {"bandwidth", "300"}, {"rate", "900"}},
      {{"frequencies=5 bandwidth=400", kIq}}}},
    {"cudawaterfall",
     {{{"mode", "whole"},
       {"orientation", "horizontal"},
       {"frequency-scale", "log"},
       {"colormap", "gray"},
       {"min-db", "-17"},
       {"max-db", "23"},
       {"channel", "1"},
       {"scroll-step", "2"},
       {"min-frequency", "100"},
       {"max-frequency", "200"},
       {"trace", "true"},
       {"axes", "false"},
       {"title", "words"}},
      {{"", kSpectra, kPicture}, {"mode=whole axes=false", kSpectra, kPicture}}}},
};

// These choose where and when the work is done, and must not change its result.
const std::set<std::string> kOfEveryElement{"name", "parent", "backend", "cuda-device-id",
                                            "min-block"};

struct Outcome {
  Signal numbers;
  std::string capsAndMessages;
  std::string warnings;
  std::string errors;

  [[nodiscard]] bool equals(const Outcome& other) const {
    return numbers == other.numbers && capsAndMessages == other.capsAndMessages;
  }
};

Outcome outcomeOf(const std::string& factory, const Mode& mode, const std::string& more) {
  const TemporaryFile file("0.25\n0.5\n1\n0.75\n");
  std::string settings = concat(mode.settings, " ", more);
  while (settings.find("FILE") != std::string::npos) {
    settings.replace(settings.find("FILE"), 4, file.path());
  }
  Harness harness(concat(factory, " ", settings, " ! capsfilter caps=", mode.output), "cpu",
                  mode.input);
  const bool ran = harness.push(noise(4800)) == GST_FLOW_OK;
  harness.endStream();
  Outcome outcome{.warnings = harness.warnings(), .errors = harness.errors()};
  if (!ran || !outcome.errors.empty()) return outcome;
  outcome.numbers = harness.pull();
  outcome.capsAndMessages = gst::toString(gst::makeCaps(harness.outputFormat()).get());
  for (const auto& message : harness.messages(GST_MESSAGE_ELEMENT)) {
    // Without the fields of bytes, which print as addresses.
    const Owned<GstStructure> fields(gst_structure_copy(gst_message_get_structure(message.get())));
    gst_structure_remove_fields(fields.get(), "magnitude-bytes", "phase-bytes", nullptr);
    outcome.capsAndMessages += Owned<gchar>(gst_structure_to_string(fields.get())).get();
  }
  return outcome;
}

std::set<std::string> ownWritableProperties(const char* factory) {
  const Owned<GstElement> element(
      GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make(factory, nullptr))));
  guint count = 0;
  const std::unique_ptr<GParamSpec*[], decltype(&g_free)> specs(
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element.get()), &count), g_free);
  std::set<std::string> names;
  for (guint i = 0; i < count; ++i) {
    const bool writable = (specs[i]->flags & G_PARAM_WRITABLE) != 0;
    if (writable && !kOfEveryElement.contains(specs[i]->name)) names.insert(specs[i]->name);
  }
  return names;
}

TEST(IdleSettings, EveryPropertyOfEveryElementIsTriedHere) {
  const std::unique_ptr<GList, decltype(&gst_plugin_feature_list_free)> features(
      gst_registry_get_feature_list_by_plugin(gst_registry_get(), "cudadsp"),
      gst_plugin_feature_list_free);
  std::map<std::string, std::set<std::string>> offered;
  for (const GList* feature = features.get(); feature != nullptr; feature = feature->next) {
    const std::string name = GST_OBJECT_NAME(feature->data);
    // The pair that batches has no modes, and its own tests try each of its properties.
    if (name.starts_with("cuda") && !name.ends_with("batch"))
      offered[name] = ownWritableProperties(name.c_str());
  }
  std::map<std::string, std::set<std::string>> tried;
  for (const auto& [factory, plan] : kPlans) {
    std::set<std::string>& names = tried[factory];
    for (const auto& [name, value] : plan.values) names.insert(name);
  }
  EXPECT_EQ(tried, offered);
}

TEST(IdleSettings, APropertyWarnsExactlyWhereItChangesNothing) {
  for (const auto& [factory, plan] : kPlans) {
    for (const Mode& mode : plan.modes) {
      SCOPED_TRACE(concat(factory, " ", mode.settings, " on ", mode.input));
      const Outcome plain = outcomeOf(factory, mode, "");
      ASSERT_THAT(plain.errors + plain.warnings, IsEmpty());
      ASSERT_FALSE(plain.numbers.empty());
      ASSERT_TRUE(plain.equals(outcomeOf(factory, mode, "")));
      for (const auto& [name, value] : plan.values) {
        const std::string setting = concat(name, "=", value);
        if (concat(" ", mode.settings).find(concat(" ", setting)) != std::string::npos) continue;
        const Outcome outcome = outcomeOf(factory, mode, setting);
        if (!outcome.errors.empty()) continue;  // refused, which is not silent either
        const std::string warning = concat("\n", name, " has no effect ");
        const bool warned = concat("\n", outcome.warnings).find(warning) != std::string::npos;
        EXPECT_EQ(warned, outcome.equals(plain)) << setting << "\n" << outcome.warnings;
      }
    }
  }
}

TEST(IdleSettings, SoDoThoseThatOnlyAnUnusualInputOrOrderLeavesIdle) {
  const auto warningsOf = [](const std::string& factory, const Mode& mode) {
    return outcomeOf(factory, mode, "").warnings;
  };
  EXPECT_THAT(warningsOf("cudastft", {"bands=9 fft-size=64", kAudio}), HasSubstr("bands has no"));
  EXPECT_THAT(warningsOf("cudastft", {"fft-size=64 bands=9", kAudio}), HasSubstr("fft-size has"));
  EXPECT_THAT(warningsOf("cudafft", {"onesided=true", kIq}), HasSubstr("onesided has no effect"));
  EXPECT_THAT(warningsOf("cudawaterfall", {"title=x", kSpectra, "video/x-raw,width=64"}),
              HasSubstr("title has no effect on a picture that is too small"));
}

TEST(IdleSettings, ADefaultWarnsOnlyIfItAsksForSomething) {
  const Mode notch{"type=notch cutoff=50", kAudio};
  EXPECT_THAT(outcomeOf("cudasosfilter", notch, "gain=0 tune=false").warnings, IsEmpty());
  EXPECT_EQ(outcomeOf("cudasosfilter", notch, "order=4").warnings,
            "order has no effect with type=notch\n");
}

TEST(IdleSettings, OneThatIsSetWhilePlayingWarnsOnce) {
  Harness harness("cudasosfilter type=lowpass cutoff=500", "cpu", kAudio);
  harness.push(noise(200));
  EXPECT_THAT(harness.warnings(), IsEmpty());
  for (const char* gain : {"1", "2", "3"}) {
    harness.set("cudasosfilter", "gain", gain);
    harness.push(noise(200));
  }
  EXPECT_EQ(harness.warnings(), "gain has no effect with type=lowpass\n");
  harness.set("cudasosfilter", "padding", "settling");
  harness.push(noise(200));
  EXPECT_EQ(harness.warnings(), "padding has no effect without zero-phase=true\n");
}

}  // namespace
}  // namespace cudadsp::test::idle_settings_test
