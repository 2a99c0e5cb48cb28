#include <gmock/gmock.h>

#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::mel_spectrogram_test {
namespace {

using testing::HasSubstr;

class MelSpectrogramElement : public BackendTest {};

TEST_P(MelSpectrogramElement, TheCapsCarryTheMelAxis) {
  Harness harness(
      "cudamelspectrogram fft-size=400 hop=160 bands=40 min-frequency=20 "
      "max-frequency=7600 mel-scale=htk mel-norm=none output=db",
      backend(), audioCaps(16000, 2, "S16LE"));
  EXPECT_EQ(harness.runWhole(noise(3200)).size(), 11 * 2 * 40);
  const SpectrumFormat expected{.bins = 40,
                                .fftSize = 400,
                                .hop = 160,
                                .output = SpectrumOutput::Db,
                                .mel = MelAxis{20, 7600, MelScale::Htk, MelNorm::None}};
  EXPECT_EQ(harness.outputFormat().stream.spectrum, expected);
  EXPECT_EQ(harness.warnings(), "");
}

TEST_P(MelSpectrogramElement, EmptyBandsAreNamedInAWarning) {
  Harness harness("cudamelspectrogram fft-size=400 bands=128 mel-scale=htk mel-norm=none",
                  backend(), audioCaps(16000));
  harness.runWhole(noise(1000));
  EXPECT_THAT(harness.warnings(), HasSubstr("bands 0, 3, 6 and 13 "));
}

TEST_P(MelSpectrogramElement, BadSettingsAreErrorsThatNameThem) {
  for (const char* setting :
       {"bands=0", "max-frequency=8001", "min-frequency=9000", "fft-size=0"}) {
    EXPECT_THAT(errorFrom(concat("cudamelspectrogram ", setting), backend(), audioCaps(16000)),
                HasSubstr(setting));
  }
}

std::string valueOf(GstElement* element, const char* name) {
  GValue value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(element), name, &value);
  const Owned<gchar> text(gst_value_serialize(&value));
  g_value_unset(&value);
  return text.get();
}

TEST_P(MelSpectrogramElement, APropertyThatIsSetWinsOverThePresetInAnyOrder) {
  const auto run = [&](const char* settings) {
    Harness harness(concat("cudamelspectrogram ", settings), backend(), audioCaps(16000));
    Signal output = harness.runWhole(noise(1600));
    EXPECT_EQ(harness.warnings(), "");
    return output;
  };
  const Signal expected = run("preset=kaldi bands=40 preemphasis=0 snip-edges=false");
  EXPECT_EQ(expected.size(), 10 * 40);
  EXPECT_EQ(run("snip-edges=false preemphasis=0 bands=40 preset=kaldi"), expected);
  EXPECT_NE(run("preset=kaldi bands=40 snip-edges=false"), expected);
  EXPECT_EQ(run("mfcc=13 preset=kaldi"), run("preset=kaldi bands=23 mfcc=13"));
  EXPECT_EQ(run("preset=whisper"), run("fft-size=400 hop=160 output=log10"));
}

TEST_P(MelSpectrogramElement, APropertyReadsAsTheValueInForce) {
  const Harness harness("cudamelspectrogram hop=100 preset=kaldi", backend(), "");
  GstElement* mel = harness.element("cudamelspectrogram");
  const auto values = [&] {
    return concat(valueOf(mel, "fft-size"), " ", valueOf(mel, "hop"), " ", valueOf(mel, "bands"),
                  " ", valueOf(mel, "window"), " ", valueOf(mel, "output"));
  };
  EXPECT_EQ(values(), "512 100 80 povey ln");
  harness.set("cudamelspectrogram", "mfcc", "13");
  EXPECT_EQ(values(), "512 100 23 povey ln");
  harness.set("cudamelspectrogram", "preset", "none");
  EXPECT_EQ(values(), "1024 100 80 hann db");
}

TEST_P(MelSpectrogramElement, APresetIsNoMoreThanItsProperties) {
  for (const char* preset : {"none", "whisper", "kaldi", "kaldi mfcc=13", "nemo", "hifigan"}) {
    const std::string caps = audioCaps(std::string_view(preset) == "hifigan" ? 22050 : 16000);
    Harness whole(concat("cudamelspectrogram preset=", preset), backend(), caps);
    GstElement* mel = whole.element("cudamelspectrogram");
    guint count = 0;
    const std::unique_ptr<GParamSpec*[], decltype(&g_free)> specs(
        g_object_class_list_properties(G_OBJECT_GET_CLASS(mel), &count), g_free);
    std::string steps = "cudamelspectrogram";
    for (const GParamSpec* spec : std::span(specs.get(), count)) {
      const GType type = G_TYPE_FUNDAMENTAL(spec->value_type);
      const bool plain = type != G_TYPE_STRING && type != G_TYPE_OBJECT && type != G_TYPE_BOXED;
      if (!plain || std::string_view(spec->name) == "preset") continue;
      steps += concat(" ", spec->name, "=", valueOf(mel, spec->name));
    }
    EXPECT_EQ(Harness(steps, backend(), caps).runWhole(noise(2000)), whole.runWhole(noise(2000)));
  }
}

TEST_P(MelSpectrogramElement, APresetAsksUpstreamForItsRateAndRefusesAnother) {
  Harness resampled("audioresample ! cudamelspectrogram preset=kaldi", backend(), audioCaps(48000));
  EXPECT_EQ(resampled.runWhole(noise(4800)).size(), 8 * 80);
  EXPECT_THAT(
      errorFrom("audioconvert ! cudamelspectrogram preset=nemo", backend(), audioCaps(8000)),
      HasSubstr("cudaresample"));
  Harness other("cudamelspectrogram preset=kaldi model-rate=22050", backend(), audioCaps(22050));
  EXPECT_EQ(other.runWhole(noise(400)).size(), 80);
}

CUDADSP_TEST_ON(MelSpectrogramElement, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::mel_spectrogram_test
