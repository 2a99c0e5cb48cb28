#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>

#include "gpucore/design/sos_source.h"
#include "tests/support/signals.h"

namespace cudadsp::test::equalizer_text_test {
namespace {

using testing::HasSubstr;

double decibelsAt(const Sos& sos, double hertz, double rate = 48000) {
  return 20 * std::log10(static_cast<double>(std::abs(frequencyResponse(sos, hertz / rate))));
}

Sos load(const std::string& contents) {
  return SosSource::fromFile(TemporaryFile(contents).path()).at(48000);
}

StreamFormat streamOf(int channels, std::optional<std::uint64_t> mask = {}) {
  return {.channels = channels, .rate = 48000, .channelMask = mask};
}

Sos band(const std::string& text) { return SosSource::fromEqText("Filter: ON " + text).at(48000); }

TEST(EqualizerText, AnAutoEqFileHasItsResponse) {
  const auto path = dataFile("autoeq-HD650.txt");
  if (!path) GTEST_SKIP() << "autoeq-HD650.txt is not in CUDADSP_TEST_DATA";
  const Sos sos = SosSource::fromFile(*path).at(48000);
  for (const auto& [hertz, level] : std::map<double, double>{
           {20, -0.0302}, {100, -5.6067}, {1000, -6.6396}, {3000, -7.1604}, {10000, -3.0408}}) {
    EXPECT_NEAR(decibelsAt(sos, hertz), level, 5e-5);
  }
}

TEST(EqualizerText, AMiniDspFileHasItsResponse) {
  const auto path = dataFile("minidsp-biquads.txt");
  if (!path) GTEST_SKIP() << "minidsp-biquads.txt is not in CUDADSP_TEST_DATA";
  const Sos sos = SosSource::fromFile(*path).at(96000);
  EXPECT_NEAR(decibelsAt(sos, 50, 96000), -0.2077, 5e-5);
  EXPECT_NEAR(decibelsAt(sos, 100, 96000), -6.6491, 5e-5);
  EXPECT_NEAR(decibelsAt(sos, 1000, 96000), -1.7672, 5e-5);
  EXPECT_NEAR(decibelsAt(sos, 10000, 96000), -12.18, 5e-3);
}

TEST(EqualizerText, ShelvesWithoutCGiveACornerOnceTheyHaveAWidth) {
  EXPECT_NEAR(decibelsAt(band("LSC Fc 105 Hz Gain 6.4 dB Q 0.70"), 105), 3.200, 5e-4);
  EXPECT_NEAR(decibelsAt(band("LS Fc 105 Hz Gain 6.4 dB Q 0.70"), 105), 4.285, 5e-4);
  EXPECT_NEAR(decibelsAt(band("HS 6dB Fc 2000 Hz Gain -8 dB"), 2000 / std::pow(10, 0.2)), -4, 1e-9);
  EXPECT_EQ(band("LS Fc 105 Hz Gain 6 dB"), band("LSC Fc 105 Hz Gain 6 dB"));
  EXPECT_NEAR(decibelsAt(band("HSC Fc 900 Hz Gain 6 dB"), 500),
              decibelsAt(band("HSC 10.8 dB Fc 900 Hz Gain 6 dB"), 500), 1e-12);
  EXPECT_NEAR(decibelsAt(band("LSC 12dB Fc 900 Hz Gain 6 dB"), 500),
              decibelsAt(band("LSC Fc 900 Hz Gain 6 dB Q 0.70710678118655"), 500), 1e-12);
}

TEST(EqualizerText, EachTypeHasItsShapeAndDefaultWidth) {
  EXPECT_NEAR(decibelsAt(band("LP Fc 1000 Hz"), 1000), -3.0103, 1e-4);
  EXPECT_NEAR(decibelsAt(band("LPQ Fc 1000 Hz Q 10"), 1000), 20, 1e-9);
  EXPECT_NEAR(decibelsAt(band("LPQ Fc 1000 Hz Q 10"), 0), 0, 1e-9);
  EXPECT_NEAR(decibelsAt(band("HP Fc 1000 Hz"), 24000), 0, 1e-9);
  EXPECT_EQ(band("HP Fc 1000 Hz"), band("HPQ Fc 1000 Hz"));
  EXPECT_NEAR(decibelsAt(band("BP Fc 1000 Hz Q 5"), 1000), 0, 1e-9);
  EXPECT_LT(decibelsAt(band("NO Fc 1000 Hz"), 1000), -200);
  EXPECT_EQ(band("NO Fc 1000 Hz"), band("NO Fc 1000 Hz Q 30"));
  const Sos allpass = band("AP Fc 1200 Hz Q 2");
  EXPECT_NEAR(decibelsAt(allpass, 700), 0, 1e-9);
  EXPECT_NEAR(static_cast<double>(frequencyResponse(allpass, 0.025L).real()), -1, 1e-9);
  // A peak has half its gain at the edges of its bandwidth.
  EXPECT_NEAR(decibelsAt(band("PEQ Fc 100 Hz Gain 8 dB BW Oct 2"), 200), 4, 1e-3);
}

TEST(EqualizerText, ALeadingZeroGroupsNoThousands) {
  EXPECT_EQ(band("HP Fc 0.500 Hz"), band("HP Fc 0.5 Hz"));
}

TEST(EqualizerText, SpellingsOfOneBandAgree) {
  const Sos expected = band("PK Fc 8000 Hz Gain -3.5 dB Q 0.707");
  for (const char* text : {
           "PK Fc 8.000 Hz Gain -3,5 dB Q 0,707",
           "PEQ\tFc 8,000.0 Hz  Gain -3.500 dB  Q 0.707 # bright",
           "pk fc 8\u00A0000 hz gain \u22123.5db q .707",
           "PK Q 0.707 Gain -3.5 Fc 8kHz",
           "Modal Fc 8000,00 Hz Gain -3.5 dB Q 0.707 T60 target 300 ms",
       }) {
    EXPECT_EQ(band(text), expected) << text;
  }
}

TEST(EqualizerText, RewNotesAndIdleFiltersAreSkipped) {
  EXPECT_EQ(load("Filter Settings file\r\n\r\nRoom EQ V5.31\r\nDated: 8 Jan 2025 11:32:39\r\n"
                 "Notes:50% of the sofa\r\nEqualiser: Generic\r\nL 1\r\nChannel: all\r\n"
                 "Filter  1: OFF PK Fc 50 Hz Gain 3 dB Q 1\r\n"
                 "Filter  2: ON  PK Fc 63,5 Hz Gain -5 dB Q 4\r\nFilter  3: ON  None\r\n"),
            band("PK Fc 63.5 Hz Gain -5 dB Q 4"));
}

TEST(EqualizerText, PreampsAddInDecibels) {
  EXPECT_NEAR(decibelsAt(load("Preamp: -6 dB\nPreamp: +1,5 dB"), 440), -4.5, 1e-12);
  const auto source = SosSource::fromEqText("Preamp: -2 dB; Filter: ON PK Fc 440 Gain 5 Q 1");
  EXPECT_NEAR(decibelsAt(source.at(8000), 440, 8000), 3, 1e-9);
}

TEST(EqualizerText, FirstOrderBandsFallBySixDecibelsAnOctave) {
  EXPECT_NEAR(decibelsAt(band("LP1 Fc 10 Hz"), 10), -3.0103, 1e-4);
  EXPECT_NEAR(decibelsAt(band("LP1 Fc 10 Hz"), 100), -20.043, 1e-3);
  EXPECT_NEAR(decibelsAt(band("HP1 Fc 100 Hz"), 10), -20.043, 1e-3);
  EXPECT_NEAR(decibelsAt(band("HP1 Fc 100 Hz"), 24000), 0, 1e-9);
}

TEST(EqualizerText, IirCoefficientsOfAnyOrderKeepTheirResponse) {
  EXPECT_EQ(band("IIR Order 2 Coefficients 2 4 2 2 -3 1.5"), Sos({{1, 2, 1, -1.5, 0.75}}));
  EXPECT_EQ(band("IIR Order 1 Coefficients 0 1 1 -0.5"), Sos({{0, 1, 0, -0.5, 0}}));
  const std::vector<std::pair<Signal, Signal>> filters{
      {{1, 5, 10, 10, 5, 1}, {2, -1, 0.5, 0.25, 0.1, 0.05}},
      {{0.1, 0.8, 2.8, 5.6, 7, 5.6, 2.8, 0.8, 0.1}, {1, 0, 0, 0, 0, 0, 0, 0, 0.5}},
      {{0, 0, 1, 0.5}, {1, -1.5, 0.75, -0.125}},
      {{1, 0, 0, 0, 0, 0, 0, 0, -1}, {1, 0, 0, 0, 0, 0, 0, 0, -0.9}},
      {{1, -2, 3, 0, 0}, {1, 0, 0, 0, 0}}};
  for (const auto& [b, a] : filters) {
    std::string text = concat("IIR Order ", b.size() - 1, " Coefficients");
    for (const Signal& part : {b, a}) {
      for (const double value : part) text += concat(" ", value);
    }
    for (const double frequency : {0.0, 0.01, 0.2, 0.45}) {
      const auto sum = [frequency](const Signal& part) {
        std::complex<double> total;
        for (int i = 0; i < std::ssize(part); ++i) {
          total += part[i] * std::polar(1.0, -2 * std::numbers::pi * frequency * i);
        }
        return total;
      };
      const std::complex<double> got(frequencyResponse(band(text), frequency));
      EXPECT_LT(std::abs(got - sum(b) / sum(a)), 1e-12) << text;
    }
  }
}

TEST(EqualizerText, ABandFromNyquistOnBecomesItsGainAtDc) {
  const auto source = SosSource::fromEqText(
      "Filter 1: ON PK Fc 8000 Gain 5 Q 1; Filter 2: ON LSC Fc 9000 Gain 20; Filter 3: ON LP Fc "
      "9e3;"
      "Filter 4: ON HSC Fc 9000 Gain 7; Filter 5: ON NO Fc 9000; Filter 6: ON AP Fc 9000 Q 1");
  EXPECT_EQ(source.at(16000), Sos({{}, {.b0 = 10}, {}, {}, {}, {}}));
  EXPECT_THAT(source.warningAt(16000),
              HasSubstr("Gain 20\" is not below the Nyquist frequency, 8000 Hz, and becomes a gain "
                        "of 10"));
  EXPECT_THAT(source.warningAt(16000), HasSubstr("Filter 6"));
  EXPECT_EQ(source.warningAt(48000), "");
}

class EqualizerFolder : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(root_ / "config" / "more"); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void save(const std::string& name, const std::string& text) const {
    std::ofstream(root_ / name) << text;
  }
  [[nodiscard]] Sos loadConfig(const std::string& text) const {
    save("config/config.txt", text);
    return SosSource::fromFile(root_ / "config/config.txt").at(48000);
  }

  const TemporaryFile name_{""};
  const std::filesystem::path root_ = name_.path() + ".d";
};

TEST_F(EqualizerFolder, AnIncludedFileStandsInItsPlace) {
  save("config/more/Set #2 \u2013 bass.txt", "Notes\r\nPreamp: -2 dB\r\nInclude: last.txt\r\n");
  save("config/more/last.txt", "Filter: ON LP Fc 900 Hz");
  save("config/empty.txt", "# nothing yet\n");
  EXPECT_EQ(loadConfig("Filter: ON HP Fc 20 Hz\r\nInclude: more\\Set #2 \u2013 bass.txt\r\n"
                       "Include: empty.txt\r\nPreamp: -1 dB\r\n"),
            load("Preamp: -3 dB\nFilter: ON HP Fc 20 Hz\nFilter: ON LP Fc 900 Hz"));
  EXPECT_EQ(loadConfig("Include: more/last.txt"), band("LP Fc 900 Hz"));
}

TEST_F(EqualizerFolder, NoIncludeLeavesTheFolderOrGoesOnForEver) {
  save("outside.txt", "Preamp: -2 dB");
  save("config/more/bad.txt", "Preamp: 0 dB\nFilter: ON XX");
  std::filesystem::create_symlink(root_ / "outside.txt", root_ / "config/link.txt");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"../outside.txt", "lies outside"},
      {"link.txt", "lies outside"},
      {root_ / "outside.txt", "lies outside"},
      {"C:\\eq.txt", "lies outside"},
      {"config.txt", "8 deep"},
      {"absent.txt", "line 1: \"absent.txt\" cannot be read"},
      {"more/bad.txt", "bad.txt: line 2"}};
  for (const auto& entry : cases) {
    EXPECT_THAT(errorOf([&] { (void)loadConfig("Include: " + entry.first); }),
                HasSubstr(entry.second));
  }
  EXPECT_THAT(errorOf([] { SosSource::fromEqText("Include: eq.txt"); }), HasSubstr("only a file"));
}

TEST_F(EqualizerFolder, AnIncludedFileInheritsTheChannelsAndGivesThemBack) {
  save("config/both.txt", "Filter: ON LP Fc 900 Hz\nChannel: R\nFilter: ON HP Fc 20 Hz");
  save("config/config.txt", "Channel: L\r\nInclude: both.txt\r\nFilter: ON NO Fc 50 Hz\r\n");
  const SosSet set = SosSource::fromFile(root_ / "config/config.txt").filtersFor(streamOf(2));
  EXPECT_EQ(set.of(0), load("Filter: ON LP Fc 900 Hz\nFilter: ON NO Fc 50 Hz"));
  EXPECT_EQ(set.of(1), band("HP Fc 20 Hz"));
}

TEST(EqualizerText, LinesApplyToTheChannelsThatAreSelected) {
  const auto source = SosSource::fromEqText(
      "Preamp: -3 dB; Channel: l 3; Preamp: -1 dB; Filter: ON LP Fc 900; Channel: ALL;"
      "Filter: ON HP Fc 20; Channel: R, 3; Delay: 1,01 ms; Delay: 2.5 Samples");
  const SosSet set = source.filtersFor(streamOf(4));
  EXPECT_EQ(set.of(0), load("Preamp: -4 dB\nFilter: ON LP Fc 900\nFilter: ON HP Fc 20"));
  EXPECT_EQ(set.of(1), load("Preamp: -3 dB\nFilter: ON HP Fc 20"));
  EXPECT_EQ(set.indexOf(2), set.indexOf(0));
  EXPECT_EQ(set.indexOf(3), set.indexOf(1));
  for (const auto& [channel, delay] : {std::pair{0, 0}, {1, 48 + 3}, {2, 48 + 3}, {3, 0}}) {
    EXPECT_EQ(set.delayOf(channel), delay);
  }
  EXPECT_EQ(source.warningFor(streamOf(4)), "");
  EXPECT_THAT(errorOf([&] { (void)source.filtersFor(streamOf(2)); }),
              HasSubstr("\"Channel: l 3\" needs 3 channels, and the stream has 2 channels"));
  EXPECT_THAT(errorOf([&] { (void)source.at(48000); }), HasSubstr("depend on the channels"));
}

TEST(EqualizerText, SpeakersAreFoundByTheStreamsPositions) {
  const auto channelOf = [](const std::string& speaker, const StreamFormat& format) {
    const auto source = SosSource::fromEqText("Channel: " + speaker + "; Delay: 1 samples");
    for (int channel = 0; channel < format.channels; ++channel) {
      if (source.filtersFor(format).delayOf(channel) == 1) return channel;
    }
    EXPECT_THAT(source.warningFor(format), HasSubstr("the lines for " + speaker + " have no"));
    return -1;
  };
  EXPECT_EQ(channelOf("C", streamOf(1)), 0);
  EXPECT_EQ(channelOf("R", streamOf(1)), -1);
  EXPECT_EQ(channelOf("SUB", streamOf(2)), -1);
  EXPECT_EQ(channelOf("LFE", streamOf(3, 0xb)), 2);
  EXPECT_EQ(channelOf("SUB", streamOf(6)), 3);
  EXPECT_EQ(channelOf("SR", streamOf(6, 0x3f)), 5);
  EXPECT_EQ(channelOf("RL", streamOf(6, 0xc0f)), 4);
  EXPECT_EQ(channelOf("RR", streamOf(8, 0xc3f)), 5);
  EXPECT_EQ(channelOf("SL", streamOf(8, 0)), 6);
  EXPECT_EQ(channelOf("L", streamOf(384, 0)), -1);
}

TEST(EqualizerText, CommandsThatWouldChangeTheResultAreRefused) {
  for (const std::string command : {"GraphicEQ: 20 -1; 40 2", "Copy: L=R", "Convolution: room.wav",
                                    "If: sampleRate == 48000", "Eval: a=1", "Device: Speakers"}) {
    EXPECT_THAT(errorOf([&] { load("A title\n" + command + "\nFilter: ON LP Fc 100 Hz"); }),
                HasSubstr("line 2: \"" + command + "\" would change the result"));
  }
}

TEST(EqualizerText, AFlatGraphicEqAndASecondExportsNotesChangeNothing) {
  const std::string notes = "Filter Settings file\r\n\r\nRoom EQ V5,20\r\nEqualiser: Generic\r\n";
  const std::string filter = "Filter 1: ON PK Fc 100 Hz Gain 3 dB Q 1\r\n";
  const Sos sos = load(notes + filter + notes + filter + "GraphicEQ: 25 0; 40 0.0; 16000 -0");
  EXPECT_NEAR(decibelsAt(sos, 100), 6, 1e-9);
  EXPECT_THAT(errorOf([&] { load(filter + "GraphicEQ: 25 0; 40 0.5"); }), HasSubstr("line 2"));
}

TEST(EqualizerText, AFaultyLineIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"Filter 1: ON XX Fc 100 Hz", "\"XX\" is not one of PK"},
      {"Filter 1: PK Fc 100 Hz Gain 1 dB Q 1", "must be ON or OFF"},
      {"Filter 1: ON PK Fc 100 Hz Gain 1 dB", "needs a Q"},
      {"Filter 1: ON PK Fc 100 Hz Q 1", "needs a Gain"},
      {"Filter 1: ON PK Gain 1 dB Q 1", "needs an Fc"},
      {"Filter 1: ON PK Fc 100 Hz Gain 1 dB Q", "a number is missing"},
      {"Filter 1: ON PK Fc 100 Hz Gain nan dB Q 1", "not a finite"},
      {"Filter 1: ON PK Fc 100 Hz Gain 1 dB Q 0", "must be above 0"},
      {"Filter 1: ON PK Fc 100 Hz Gain 1 dB Q 1 BW Oct 1", "given twice"},
      {"Filter 1: ON LS 96dB Fc 100 Hz Gain 30 dB", "too steep"},
      {"Filter 1: ON HP Fc 24000 Hz", "must be below the Nyquist frequency"},
      {"Filter 1: ON BP Fc 30000 Hz", "must be below the Nyquist frequency"},
      {"Filter 1: ON LP1 Fc 100 Hz Q 2", "takes no width"},
      {"Filter 1: ON IIR Coefficients 1 0 1 0", "needs an Order"},
      {"Filter 1: ON IIR Order 2 Coefficients 1 0 1 0", "needs 6 coefficients"},
      {"Filter 1: ON IIR Order 1 Coefficients 1 0 0 1", "a0 is 0"},
      {"Filter 1: ON IIR Order 3 Coefficients 1 0 0 0 1 0 0 2", "unstable"},
      {"Fitler 1: ON PK Fc 100 Hz Gain 1 dB Q 1", "is not a \"Filter:\""},
      {"Preamp -3 dB", "is not a \"Filter:\""},
      {"Channel: left", "\"left\" is not one of L R C LFE"},
      {"Channel: 0", "a number from 1"},
      {"Channel:", "names no channel"},
      {"Delay: 5", "in ms or samples"},
      {"Delay: 2 m", "in ms or samples"},
      {"Delay: -1 ms", "cannot be negative"},
      {"Preamp: loud", "\"loud\" is not a number"},
  };
  for (const auto& entry : cases) {
    const std::string error = errorOf([&] { load("Preamp: 0 dB\n" + entry.first); });
    EXPECT_THAT(error, HasSubstr("line 2: ")) << entry.first;
    EXPECT_THAT(error, HasSubstr(entry.second));
  }
  EXPECT_THAT(errorOf([] { load("Filter: ON LP Fc 100 Hz\nMute: yes"); }), HasSubstr("line 2"));
  EXPECT_THAT(errorOf([] { SosSource::fromEqText("louder"); }),
              HasSubstr("eq=\"louder\": holds no"));
}

}  // namespace
}  // namespace cudadsp::test::equalizer_text_test
