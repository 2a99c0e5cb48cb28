#include <cmath>
#include <functional>

#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::spectrum_mask_test {
namespace {

constexpr const char* kMask = "cudaspectrummask";

std::string spectrumCaps(int channels = 1, const std::string& format = "CF32LE") {
  return concat("application/x-spectrum,bins=3,rate=1000,fft-size=4,hop=2,channels=", channels,
                ",format=", format);
}

Signal masked(Signal bins, const Signal& gains) {
  for (std::size_t i = 0; i < bins.size(); ++i) bins[i] *= gains[i / 2 % gains.size()];
  return bins;
}

using Handler = std::function<GBytes*(GstBuffer*)>;

void connect(const Harness& harness, Handler& handler) {
  const auto call = +[](GstElement* /*mask*/, GstSample* sample, Handler* target) {
    return (*target)(gst_sample_get_buffer(sample));
  };
  g_signal_connect(harness.element(kMask), "compute-gains", G_CALLBACK(call), &handler);
}

GBytes* answer(const Signal& gains, SampleType type) {
  const Bytes bytes = encode(gains, type);
  return g_bytes_new(bytes.data(), bytes.size());
}

using Replacer = std::function<GstBuffer*(GstBuffer*)>;

void connect(const Harness& harness, Replacer& replacer) {
  const auto call = +[](GstElement* /*mask*/, GstSample* sample, Replacer* target) {
    return (*target)(gst_sample_get_buffer(sample));
  };
  g_signal_connect(harness.element(kMask), "replace-spectra", G_CALLBACK(call), &replacer);
}

class SpectrumMaskTest : public BackendTest {
 protected:
  const Signal bins = noise(48);
};

TEST_P(SpectrumMaskTest, FixedGainsApplyToEveryFrameInBothPrecisions) {
  for (const char* format : {"CF32LE", "CF64LE"}) {
    const auto run = [&](const std::string& settings) {
      return Harness(kMask + settings, backend(), spectrumCaps(2, format)).runWhole(bins, {1, 2});
    };
    EXPECT_EQ(run(""), bins);
    EXPECT_EQ(run(" gains=\"0.5 0 -2\""), masked(bins, {0.5, 0, -2}));
    const TemporaryFile file("# left, then right\n1\n2\n4\n0\n0.5\n1\n");
    EXPECT_EQ(run(" location=" + file.path()), masked(bins, {1, 2, 4, 0, 0.5, 1}));
    EXPECT_EQ(run(" gains=\"1 2 4; 0 0.5 1\""), masked(bins, {1, 2, 4, 0, 0.5, 1}));
    EXPECT_EQ(run(" gains=\"[[1, 2, 4], [0, 0.5, 1]]\""), masked(bins, {1, 2, 4, 0, 0.5, 1}));
  }
}

TEST_P(SpectrumMaskTest, WhilePlayingTheLastGoodSettingWins) {
  const TemporaryFile file("2 2 4\n");
  Harness harness(concat(kMask, " location=", file.path()), backend(), spectrumCaps());
  const auto next = [&] {
    EXPECT_EQ(harness.push(bins), GST_FLOW_OK);
    return harness.pull();
  };
  EXPECT_EQ(next(), masked(bins, {2, 2, 4}));
  harness.set(kMask, "gains", "1 0 1");
  EXPECT_EQ(next(), masked(bins, {1, 0, 1}));
  harness.set(kMask, "gains", "1 0");
  EXPECT_EQ(next(), masked(bins, {1, 0, 1}));
  EXPECT_NE(harness.warnings().find("has 2 gains"), std::string::npos);
}

TEST_P(SpectrumMaskTest, TheApplicationSeesEachBufferAndItsGainsReplaceTheFixedOnes) {
  Harness harness(concat(kMask, " gains=\"2 2 2\""), backend(), spectrumCaps());
  Signal seen;
  Handler handler = [&](GstBuffer* buffer) -> GBytes* {
    EXPECT_EQ(buffer->pts, buffer->offset * 2 * GST_MSECOND);
    std::ranges::copy(decode(bytesOf(buffer), SampleType::F32), std::back_inserter(seen));
    if (buffer->offset == 0) return answer({1, 0, 0, 0, 1, 0}, SampleType::F32);
    return buffer->offset == 2 ? answer({0, 0, 4, 4, 0, 0}, SampleType::F64) : nullptr;
  };
  connect(harness, handler);
  Signal gains{1, 0, 0, 0, 1, 0, 0, 0, 4, 4, 0, 0};
  gains.resize(24, 2);
  EXPECT_EQ(harness.runWhole(bins, {2}), masked(bins, gains));
  EXPECT_EQ(seen, bins);
}

TEST_P(SpectrumMaskTest, SpectraLeaveTheDeviceOnlyIfTheApplicationReadsThem) {
  for (const bool reads : {false, true}) {
    Harness harness(concat(kMask, " ! cudaistft"), backend(), spectrumCaps());
    Handler handler = [&](GstBuffer* buffer) -> GBytes* {
      if (reads) bytesOf(buffer);
      return nullptr;
    };
    connect(harness, handler);
    harness.runWhole(bins, {2});
    EXPECT_EQ(harness.stat(kMask, "bytes-downloaded"), reads && onCuda() ? 4 * bins.size() : 0);
  }
}

TEST_P(SpectrumMaskTest, BadGainsFromTheApplicationAreAnError) {
  const auto errorFor = [&](const Signal& gains) {
    Harness harness(kMask, backend(), spectrumCaps());
    Handler handler = [&](GstBuffer*) { return answer(gains, SampleType::F32); };
    connect(harness, handler);
    EXPECT_EQ(harness.push(noise(6)), GST_FLOW_ERROR);
    return harness.errors();
  };
  EXPECT_NE(errorFor({1, 1}).find("compute-gains returned 8 bytes"), std::string::npos);
  EXPECT_NE(errorFor({1, NAN, 1}).find("gain 1 is nan"), std::string::npos);
}

TEST_P(SpectrumMaskTest, GainsInRowsMustBeChannelsByBins) {
  EXPECT_NE(errorFrom(concat(kMask, " gains=\"1 2; 3 4; 5 6\""), backend(), spectrumCaps(2))
                .find("has 3 rows of 2 gains, but [channel][bin] needs 2 of 3"),
            std::string::npos);
}

TEST_P(SpectrumMaskTest, SpectraFromTheApplicationTakeThePlaceOfTheStreamsBeforeTheGains) {
  for (const SampleType type : {SampleType::F32, SampleType::F64}) {
    // Both sides of the size at which a buffer is copied to the card.
    for (const std::int64_t frames : {2, 2000}) {
      Harness harness(concat(kMask, " gains=\"1 2 4\""), backend(),
                      spectrumCaps(2, type == SampleType::F32 ? "CF32LE" : "CF64LE"));
      const Signal input = noise(3 * frames * 12);
      Replacer negateLater = [&](GstBuffer* buffer) -> GstBuffer* {
        if (buffer->offset == 0) return nullptr;
        return makeBuffer(encode(masked(decode(bytesOf(buffer), type), {-1}), type)).release();
      };
      connect(harness, negateLater);
      Signal expected = masked(input, {-1, -2, -4});
      for (std::int64_t i = 0; i < frames * 12; ++i) expected[i] = -expected[i];
      EXPECT_EQ(harness.runWhole(input, {frames}), expected);
    }
  }
}

TEST_P(SpectrumMaskTest, SpectraThatComeBackOnTheDeviceStayThere) {
  Harness harness(concat("cudastft fft-size=16 ! ", kMask, " ! cudaistft"), backend(),
                  audioCaps(1000));
  Replacer same = gst_buffer_ref;
  connect(harness, same);
  const Signal signal = noise(203);
  EXPECT_LE(relativeError(harness.runWhole(signal, {50}), signal), 2e-6);
  EXPECT_EQ(harness.stat(kMask, "bytes-downloaded") + harness.stat(kMask, "bytes-uploaded"), 0);
}

TEST_P(SpectrumMaskTest, SpectraOfAnotherShapeAreAnError) {
  Harness harness(kMask, backend(), spectrumCaps());
  Replacer shorter = [](GstBuffer*) { return makeBuffer(Bytes(8)).release(); };
  connect(harness, shorter);
  EXPECT_EQ(harness.push(noise(6)), GST_FLOW_ERROR);
  EXPECT_NE(harness.errors().find("returned 8 bytes: it must return 24"), std::string::npos);
}

TEST_P(SpectrumMaskTest, NonFiniteBinsAreCounted) {
  Harness harness(kMask, backend(), spectrumCaps());
  EXPECT_EQ(harness.push({NAN, NAN, 1, 1, 1, INFINITY}), GST_FLOW_OK);
  EXPECT_EQ(harness.stat(kMask, "non-finite"), 2);
}

TEST_P(SpectrumMaskTest, BadSettingsAndInputAreErrorsThatNameTheCause) {
  for (const auto& [settings, cause] :
       {std::pair{" gains=\"1 2\"", "gains: has 2 gains, but needs one for each of the 3 bins"},
        {" gains=\"1 two 3\"", "two"},
        {" gains=\"1 2j 3\"", "must be real"},
        {" gains=\"1 1e60 3\"", "finite in 32 bits"},
        {" location=/missing/gains.txt", "/missing/gains.txt"},
        {" gains=\"1 2 3\" location=gains.txt", "not both"}}) {
    const std::string error = errorFrom(concat(kMask, settings), backend(), spectrumCaps());
    EXPECT_NE(error.find(cause), std::string::npos) << error;
  }
  EXPECT_NE(errorFrom(kMask, backend(), spectrumCaps(1, "F32LE")).find("must be complex"),
            std::string::npos);
}

CUDADSP_TEST_ON(SpectrumMaskTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::spectrum_mask_test
