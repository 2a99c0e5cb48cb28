// The fuzzer's checks, on the damage that files most often suffer.
#include "tests/fuzz/parsers.h"

#include <gtest/gtest.h>

#include "tests/support/signals.h"

namespace cudadsp::test::parsers_test {
namespace {

TEST(Parsers, ReadTheirExamples) {
  for (const Parser& parser : parsers()) {
    for (const std::string& example : parser.examples) {
      EXPECT_EQ(errorOf([&] { parser.read(example); }), "") << parser.name;
    }
  }
}

TEST(Parsers, RefuseACutExampleOrReadSomethingValid) {
  for (const Parser& parser : parsers()) {
    if (parser.name == "caps") continue;  // GStreamer itself complains of cut caps
    for (const std::string& example : parser.examples) {
      for (std::size_t at = 0; at < example.size(); ++at) {
        for (const std::string& cut : {example.substr(0, at), std::string(example).erase(at, 1)}) {
          EXPECT_NO_THROW(errorOf([&] { parser.read(cut); })) << cut;
        }
      }
    }
  }
}

}  // namespace
}  // namespace cudadsp::test::parsers_test
