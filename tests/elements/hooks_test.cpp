// An element made here shows that the base lets one take its output from downstream.
#include <gmock/gmock.h>

#include "gpucore/operators/fir/fir_filter.h"
#include "plugins/base/element.h"
#include "tests/support/harness.h"

namespace cudadsp::test::hooks_test {
namespace {

using namespace gst;

class RateFollower final : public Element {
 public:
  using Element::Element;

  [[nodiscard]] std::optional<StreamFormat> fixateOutput(const StreamFormat& input,
                                                         const Settings& /*settings*/,
                                                         const GstCaps* downstream) const override {
    int rate = static_cast<int>(input.rate);
    gst_structure_get_int(gst_caps_get_structure(downstream, 0), "rate", &rate);
    return StreamFormat{.rate = static_cast<double>(rate)};
  }

  [[nodiscard]] std::vector<const char*> keptFields(const Settings& /*settings*/) const override {
    return {"format", "channels"};
  }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    return std::make_unique<FirFilter>(
        setup.queue, setup.input,
        FirSettings{.interpolation = static_cast<int>(setup.output.value_or(setup.input).rate),
                    .decimation = static_cast<int>(setup.input.rate)});
  }
};

TEST(Hooks, AnElementCanTakeItsRateFromDownstreamAndFollowAChange) {
  static const bool registered = registerElement(nullptr, {"cudaratefollower",
                                                           "RateFollower",
                                                           "Follower",
                                                           "Filter",
                                                           "For a test",
                                                           {StreamKind::Audio},
                                                           {StreamKind::Audio},
                                                           {},
                                                           createElement<RateFollower>});
  ASSERT_TRUE(registered);
  Harness harness("cudaratefollower ! capsfilter caps=audio/x-raw,rate=4000", "cpu",
                  audioCaps(8000));
  ASSERT_EQ(harness.push(noise(800)), GST_FLOW_OK);
  EXPECT_EQ(harness.outputFormat().stream.rate, 4000);
  const std::size_t heldBack = 400 - harness.pull().size();
  harness.set("capsfilter", "caps", "audio/x-raw,rate=12000");
  EXPECT_EQ(harness.runWhole(noise(800)).size(), 1200 + 3 * heldBack);
  EXPECT_EQ(harness.outputFormat().stream.rate, 12000);
}

}  // namespace
}  // namespace cudadsp::test::hooks_test
