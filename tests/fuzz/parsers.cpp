#include "tests/fuzz/parsers.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "gpucore/design/sos_source.h"
#include "gpucore/files/numbers.h"
#include "gpucore/files/recordings.h"
#include "gpucore/format/channel_list.h"
#include "plugins/common/caps.h"

namespace cudadsp::test {
namespace {

constexpr std::size_t kRecordingBytes = 960;

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

class Folder {
 public:
  Folder() { std::filesystem::create_directory(path_); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] std::filesystem::path operator/(const char* name) const { return path_ / name; }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / concat("cudadsp-parsers-", getpid());
};

std::string saved(const char* name, std::string_view bytes) {
  static const Folder folder;
  std::ofstream(folder / name, std::ios::binary) << bytes;
  return folder / name;
}

void checkSections(const SosSource& source) {
  const StreamFormat stereo{.channels = 2, .rate = 48000};
  const SosSet set = source.filtersFor(stereo);
  for (const Sos& sos : set.filters()) {
    require(!sos.empty() && std::ssize(sos) <= kMaxSections, "there are too few or many sections");
    for (const Biquad& section : sos) require(faultOf(section).empty(), "a section cannot run");
  }
  require(SosSource::fromSosText(set.format()).filtersFor(stereo).filters() == set.filters(),
          "sections do not read back");
}

void checkList(const std::vector<double>& list) {
  require(!list.empty(), "a list is empty");
  require(std::ranges::all_of(list, [](double x) { return std::isfinite(x); }), "not finite");
}

// Tries every reading, and refuses the bytes only if all do.
template <class... Readings>
void readAny(Readings... readings) {
  std::size_t refusals = 0;
  const auto attempt = [&](auto reading) {
    try {
      reading();
    } catch (const Error&) {
      if (++refusals == sizeof...(readings)) throw;
    }
  };
  (attempt(readings), ...);
}

void readNumbersFile(std::string_view bytes) {
  const std::string path = saved("numbers", bytes);
  readAny([&] { checkSections(SosSource::fromFile(path)); },
          [&] { checkList(readNumberList(path)); }, [&] { checkList(readMatrix(path).values); });
}

void readCoefficients(std::string_view text) {
  readAny([&] { readNumbersFile(text); }, [&] { checkSections(SosSource::fromSosText(text)); },
          [&] { checkList(parseNumberList("taps", text)); },
          [&] { checkList(parseMatrix("taps", text).values); },
          [&] { require(std::ranges::is_sorted(parseChannelList("list", text)), "unsorted"); });
}

void readEqualizer(std::string_view text) {
  readAny([&] { checkSections(SosSource::fromEqText(text)); },
          [&] { checkSections(SosSource::fromFile(saved("equalizer", text))); });
}

void readNpy(std::string_view afterMagic) { readNumbersFile(concat("\x93NUMPY", afterMagic)); }

void readRecording(std::string_view metadata) {
  static const std::string data = saved("it.sigmf-data", std::string(kRecordingBytes, '\0'));
  const SigmfRecording recording =
      openRecording(saved("it.sigmf-meta", metadata), "", std::nullopt);
  std::int64_t next = 0;
  for (const auto& capture : recording.captures) {
    require(capture.firstFrame == next && capture.endFrame > next, "captures do not follow on");
    const std::uint64_t bytes = (capture.endFrame - next) * recording.layout.rawFrameBytes();
    require(capture.firstByte + bytes <= recording.data->size(),
            "a capture lies past the end of its file");
    next = capture.endFrame;
  }
}

void readCaps(std::string_view text) {
  const gst::Owned<GstCaps> caps(gst_caps_from_string(std::string(text).c_str()));
  if (!caps || gst_caps_is_fixed(caps.get()) == FALSE) throw Error("no event carries these caps");
  const StoredFormat format = gst::parseCaps(caps.get());
  require(format.stream.frameBytes() > 0 && format.stream.samplesPerFrame() > 0, "an empty frame");
  const gst::Owned<GstCaps> made = gst::makeCaps(format);
  try {
    const gst::Owned<GstCaps> again = gst::makeCaps(gst::parseCaps(made.get()));
    require(gst_caps_is_equal(made.get(), again.get()) != FALSE, "caps do not read back");
  } catch (const Error& error) {
    throw std::logic_error(concat("our own caps are refused: ", error.what()));
  }
}

template <class Number>
std::string npy(const std::string& fields, const std::vector<Number>& numbers) {
  const std::string header = concat("{", fields, ", }\n");
  return std::string{1, 0, static_cast<char>(header.size()), 0} + header +
         std::string(reinterpret_cast<const char*>(numbers.data()),
                     numbers.size() * sizeof(Number));
}

}  // namespace

std::span<const Parser> parsers() {
  static const std::vector<Parser> all{
      {"coefficients",
       readCoefficients,
       {"[[(1+2j), -.5j], [3, 1e-2 - 4i]]",
        "# order 4\n1 2 1 1 -1.5 0.75\r\n1e-3\t0\t-1e-3\t2\t-1\t.5\n",
        "sos = [1 2 1 1 -1.5 0.75; 1 1 0 1 -0.5 0]; % MATLAB",
        "array([[np.float64(1.), 2, 1, 1, -1.5, 0.75]], dtype=float32)",
        R"({"fs": 48000, "name": "a \"b\"", "sos": [[1, 2, 1, 1, -1.5, 0.75]]})",
        "\xEF\xBB\xBFTitle\n;b0;b1;b2;a0;a1;a2\n0;\"1\";2;1;1;-1,5;0,75\n",
        "SOS Matrix:\n1 2 1 1 -1.5 0.75\n\nScale Values:\n0.0625\n1\n",
        "biquad1,\nb0=1,\nb1=2,\nb2=1,\na1=1.5,\na2=-0.75", ",0\n0,0.5\n1,0.25\n", "0,3-7, 384",
        "; note\nRadix = 16;\nCoefficient_Width = 10;\nCoefData = 010,\n3FE;\n",
        "/* IIR */\nint NL = 3;\nfloat NUM[3] = {1, 2, 1};\nfloat DEN[3] = {1, -1.5f, 0.75f};",
        "* REW\n1 // Peak index\n2\n* Data start\n0.5\n1\n", "restype,fir\nfs,8.\ntaps,0.5,0.25"}},
      {"equalizer",
       readEqualizer,
       {"Notes\nPreamp: -4 dB\nFilter 1: ON LSC Fc 90 Hz Gain 3,5 dB Q 0.7\nFilter 2: OFF None\n",
        "Filter: ON PK Fc 2.400 Hz Gain -2 dB BW Oct 0.5; Filter: ON LS 6dB Fc 1 kHz Gain 2 dB",
        "Channel: all\nDevice: all\nFilter: ON HP Fc 20 Hz\nFilter: ON AP Fc 50 Hz Q 3 # why\n",
        "Filter: ON IIR Order 3 Coefficients 0 3 3 1 2 -1.5 0.75 -0.1\nFilter: ON LP1 Fc 30 kHz"}},
      {"npy",
       readNpy,
       {npy<double>("'descr': '<f8', 'fortran_order': False, 'shape': (1, 6)", {1, 2, 1, 1, 0, 0}),
        npy<float>("'descr': '<f4', 'fortran_order': True, 'shape': (3, 1)", {1, 2, 3}),
        npy<std::int32_t>("'descr': '>i4', 'fortran_order': False, 'shape': (2,)", {1, 2})}},
      {"sigmf",
       readRecording,
       {R"({"global": {"core:datatype": "ci16_le", "core:sample_rate": 1e6, "core:offset": 5,
           "core:num_channels": 2, "core:trailing_bytes": 8, "core:dataset": "it.sigmf-data"},
           "captures": [{"core:sample_start": 5, "core:frequency": 1e8, "core:header_bytes": 16},
                        {"core:sample_start": 20, "core:global_index": 90}],
           "annotations": [{"core:sample_start": 6, "core:sample_count": 900}]})",
        R"({"global": {"core:datatype": "ru8", "core:sample_rate": 8000, "core:sha512": "AB",
           "core:extensions": [{"name": "x", "optional": false}], "core:metadata_only": false}})"}},
      {"caps",
       readCaps,
       {"audio/x-raw,format=S24LE,rate=8,channels=6,layout=interleaved,channel-mask=(bitmask)63",
        "audio/x-raw,format=U8,rate=48000,channels=2,layout=non-interleaved",
        "application/x-iq,format=CU8,rate=2.4e6,channels=8,center-frequency=1e8",
        "application/x-iq,format=CF32LE,rate=8,channels=8,channel-spacing=3e5",
        ("application/x-spectrum,format=CF32LE,channels=1,bins=24,rate=8,fft-size=24,hop=24,"
         "signal=iq,shape=(string)4x6,axes=(string)\"0,1\",norm=ortho,center=false,shift=true"),
        ("application/x-spectrum,format=F64LE,channels=2,bins=2,rate=8,fft-size=2,hop=1,"
         "signal=real,output=psd,average=3,window-values=(buffer)000000000000f03f000000000000f03f"),
        ("application/x-spectrum,format=F32LE,channels=1,bins=80,rate=16000,fft-size=400,hop=160,"
         "output=log10,window=kaiser,kaiser-beta=8.0,window-length=300,mel-scale=htk,"
         "mel-norm=none,min-frequency=20.0,max-frequency=7000.0")}},
  };
  return all;
}

}  // namespace cudadsp::test
