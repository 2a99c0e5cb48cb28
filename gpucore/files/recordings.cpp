#include "gpucore/files/recordings.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "gpucore/files/archive_file.h"
#include "gpucore/files/iq_wav.h"
#include "gpucore/files/scan.h"

namespace cudadsp {
namespace {

std::string_view withoutFolder(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string namesOf(const std::vector<std::string>& stems) {
  constexpr std::size_t kMostShown = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(stems.size(), kMostShown); ++i) {
    text += concat(i > 0 ? ", " : "", files::excerpt(stems[i]));
  }
  return stems.size() > kMostShown ? concat(text, " and ", stems.size() - kMostShown, " more")
                                   : text;
}

SigmfRecording openArchived(const std::string& path, const std::string& name,
                            std::optional<double> rate) {
  // Of two members with one name the later counts, as when tar unpacks them.
  std::map<std::string, ArchiveMember> members;
  for (const ArchiveMember& member : listArchive(path)) members[member.name] = member;

  std::vector<std::string> all;
  std::vector<std::string> chosen;
  for (const auto& [file, member] : members) {
    // macOS adds a file of attributes beside each.
    if (!file.ends_with(kSigmfMetaSuffix) || withoutFolder(file).starts_with("._")) continue;
    const std::string& stem = all.emplace_back(sigmfStemOf(file));
    if (name.empty() || concat("/", stem).ends_with(concat("/", sigmfStemOf(name)))) {
      chosen.push_back(stem);
    }
  }
  if (all.empty()) throw FileError(path, ": holds no .sigmf-meta file");
  if (chosen.size() != 1) {
    throw FileError(path, ": set the property recording to one of those that it holds: ",
                    namesOf(chosen.empty() ? all : chosen));
  }
  return readSigmf(chosen.front(), rate, [&](const std::string& file) {
    const auto found = members.find(file);
    if (found == members.end()) throw FileError(path, ": holds no ", files::excerpt(file));
    return openMember(path, found->second);
  });
}

}  // namespace

SigmfRecording openRecording(const std::string& location, const std::string& name,
                             std::optional<double> rate) {
  const std::string stem = sigmfStemOf(location);
  std::error_code ignored;
  const bool isAFile = std::filesystem::is_regular_file(location, ignored);
  const bool isAPair =
      stem != location || std::filesystem::exists(concat(stem, kSigmfMetaSuffix), ignored);
  if (!isAPair && namesAnArchive(location)) return openArchived(location, name, rate);
  if (!name.empty()) {
    throw SettingError("recording=", name, ": picks from an archive, which ", location, " is not");
  }
  if (isAPair) return readSigmf(stem, rate, openFile);
  if (!isAFile) {
    throw FileError(location, ": there is no such file, and no ", location, kSigmfMetaSuffix);
  }
  if (isWavFile(location)) return readIqWav(location, rate);
  throw FileError(location, ": is not a .sigmf-meta file, a .sigmf archive or a WAV file; read ",
                  "bare samples with rawiqparse");
}

}  // namespace cudadsp
