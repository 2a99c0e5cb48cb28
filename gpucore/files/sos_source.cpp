#include "gpucore/design/sos_source.h"

#include "gpucore/files/equalizer_text.h"
#include "gpucore/files/sections.h"

namespace cudadsp {
namespace {

using files::kMaxFilterBytes;

auto sectionsIn(const files::Document& document) {
  return [sos = files::readSections(document)](double /*rate*/) { return sos; };
}

}  // namespace

SosSource::SosSource(const files::Equalizer& equalizer)
    : design_([equalizer](double rate) { return equalizer.at(rate); }),
      warning_([equalizer](double rate) { return equalizer.warningAt(rate); }) {}

SosSource SosSource::fromDesign(const IirDesign& design) {
  design.validate();
  return SosSource([design](double rate) { return designIir(design, rate); });
}

SosSource SosSource::fromSosText(std::string_view text) {
  return SosSource(sectionsIn(files::Document::ofSetting("sos", text, kMaxFilterBytes)));
}

SosSource SosSource::fromEqText(std::string_view text) {
  return SosSource(files::readEqualizer(files::Document::ofSetting("eq", text, kMaxFilterBytes)));
}

SosSource SosSource::fromFile(const std::string& path) {
  const auto document = files::Document::ofFile(path, kMaxFilterBytes);
  return files::isEqualizer(document) ? SosSource(files::readEqualizer(document))
                                      : SosSource(sectionsIn(document));
}

}  // namespace cudadsp
