#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "gpucore/design/iir_design.h"
#include "gpucore/design/sos.h"

namespace cudadsp {
namespace files {
struct Equalizer;
}

// A filter as the user gave it, read and checked as far as that can be done without a sample rate.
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

  // Valid sections, without touching any file. Throws a SettingError if the rate does not suit.
  [[nodiscard]] Sos at(double rate) const { return design_ ? design_(rate) : Sos{}; }
  // What users should know about the filter at a rate that suits it, or nothing.
  [[nodiscard]] std::string warningAt(double rate) const { return warning_ ? warning_(rate) : ""; }

 private:
  using Design = std::function<Sos(double rate)>;
  explicit SosSource(Design design) : design_(std::move(design)) {}
  explicit SosSource(const files::Equalizer& equalizer);

  Design design_;
  std::function<std::string(double rate)> warning_;
};

}  // namespace cudadsp
