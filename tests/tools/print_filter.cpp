// Prints what the design code makes, so that SciPy can judge it with no pipeline in between.
//
//   print-filter filter FILE RATE   the file's sections, a line each
//   print-filter list FILE          the file's numbers, a line each
//   print-filter designs            for each line of input, the sections or "error: ..."
//
// A line of input is: rate type family order cutoff cutoff-high ripple attenuation q gain.
#include <algorithm>
#include <clocale>
#include <iostream>
#include <string>
#include <vector>

#include "gpucore/design/sos_source.h"
#include "gpucore/files/numbers.h"

namespace cudadsp {
namespace {

template <class Enum, class Names>
Enum named(const Names& names, const std::string& name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

void printDesigns() {
  double rate = 0;
  std::string type;
  std::string family;
  IirDesign design;
  while (std::cin >> rate >> type >> family >> design.order >> design.cutoff >> design.cutoffHigh >>
         design.ripple >> design.attenuation >> design.q >> design.gain) {
    design.type = named<FilterType>(kFilterTypeNames, type);
    design.family = named<IirFamily>(kIirFamilyNames, family);
    try {
      std::cout << formatSos(designIir(design, rate)) << '\n';
    } catch (const Error& error) {
      std::cout << "error: " << error.what() << '\n';
    }
  }
}

void run(const std::vector<std::string>& words) {
  if (words.size() == 3 && words[0] == "filter") {
    const double rate = parseNumberList("RATE", words[2]).front();
    const SosSource source = SosSource::fromFile(words[1]);
    for (const Biquad& section : source.at(rate)) std::cout << formatSos({section}) << '\n';
    if (!source.warningAt(rate).empty()) std::cerr << source.warningAt(rate) << '\n';
  } else if (words.size() == 2 && words[0] == "list") {
    for (const double value : readNumberList(words[1])) std::cout << formatNumber(value) << '\n';
  } else if (words.size() == 1 && words[0] == "designs") {
    printDesigns();
  } else {
    throw Error("usage: print-filter filter FILE RATE | list FILE | designs");
  }
}

}  // namespace
}  // namespace cudadsp

int main(int argc, char** argv) {
  // As gst-launch and most applications do.
  std::setlocale(LC_ALL, "");  // NOLINT(concurrency-mt-unsafe): there is one thread
  try {
    cudadsp::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
