#include "gpucore/design/sos_source.h"

#include "gpucore/files/equalizer_text.h"
#include "gpucore/files/sections.h"

namespace cudadsp {

using files::kMaxFilterBytes;

SosSource::SosSource(const std::vector<Sos>& filters)
    : design_([set = SosSet(filters, {})](const StreamFormat& format) {
        set.requireChannels(format.channels);
        return set;
      }),
      plain_(filters.size() == 1) {}

SosSource::SosSource(const files::Equalizer& equalizer)
    : design_([equalizer](const StreamFormat& format) { return equalizer.filtersFor(format); }),
      warning_([equalizer](const StreamFormat& format) { return equalizer.warningFor(format); }),
      plain_(equalizer.isPlain()) {}

SosSource SosSource::fromDesign(const IirDesign& design) {
  design.validate();
  SosSource source;
  source.design_ = [design](const StreamFormat& format) {
    return SosSet::shared(designIir(design, format.rate));
  };
  return source;
}

SosSource SosSource::fromSosText(std::string_view text) {
  return SosSource(files::readSections(files::Document::ofSetting("sos", text, kMaxFilterBytes)));
}

SosSource SosSource::fromEqText(std::string_view text) {
  return SosSource(files::readEqualizer(files::Document::ofSetting("eq", text, kMaxFilterBytes)));
}

SosSource SosSource::fromFile(const std::string& path) {
  const auto document = files::Document::ofFile(path, kMaxFilterBytes);
  return files::isEqualizer(document) ? SosSource(files::readEqualizer(document))
                                      : SosSource(files::readSections(document));
}

SosSet SosSource::filtersFor(const StreamFormat& format) const {
  return design_ ? design_(format) : SosSet::shared({});
}

std::string SosSource::warningFor(const StreamFormat& format) const {
  return warning_ ? warning_(format) : "";
}

Sos SosSource::at(double rate) const {
  if (!plain_) throw SettingError("these filters depend on the channels: use filtersFor");
  return filtersFor({.rate = rate}).of(0);
}

}  // namespace cudadsp
