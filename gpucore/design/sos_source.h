#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "gpucore/design/iir_design.h"
#include "gpucore/design/sos_set.h"
#include "gpucore/format/stream_format.h"

namespace cudadsp {
namespace files {
struct Equalizer;
}

// A filter as the user gave it, read and checked as far as that can be done without a stream.
// It is immutable, and any thread may use it.
class SosSource {
 public:
  // Passes the signal through.
  SosSource() = default;

  // These throw a SettingError that names the property and the place.
  static SosSource fromDesign(const IirDesign& design);
  static SosSource fromSosText(std::string_view text);
  static SosSource fromEqText(std::string_view text);
  // Reads the file now, whichever format it has. Throws a FileError that names the place.
  static SosSource fromFile(const std::string& path);

  // Valid filters, without touching any file. Throws a SettingError if they do not suit the stream.
  [[nodiscard]] SosSet filtersFor(const StreamFormat& format) const;
  // What users should know about the filters on a stream that suits them, or nothing.
  [[nodiscard]] std::string warningFor(const StreamFormat& format) const;

  // Whether it treats all channels alike and delays none, so that `at` can give it.
  [[nodiscard]] bool isPlain() const { return plain_; }
  [[nodiscard]] Sos at(double rate) const;
  [[nodiscard]] std::string warningAt(double rate) const { return warningFor({.rate = rate}); }

 private:
  explicit SosSource(const std::vector<Sos>& filters);
  explicit SosSource(const files::Equalizer& equalizer);

  std::function<SosSet(const StreamFormat&)> design_;
  std::function<std::string(const StreamFormat&)> warning_;
  bool plain_ = true;
};

}  // namespace cudadsp
