#include "tests/support/signals.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <random>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/device_memory.h"

namespace cudadsp::test {
namespace {

constexpr std::size_t kGuardBytes = 256;
constexpr std::byte kPoison{0xff};

void convertOnCpu(const Conversion& conversion) {
  convertSamples(*cpuDevice().makeQueue({}), conversion);
}

// Gives `write` room for that many frames, and adds what it wrote to `collected`.
void collect(const Operator& op, Queue& queue, std::int64_t frames, Bytes& collected,
             const std::function<std::int64_t(const Output&)>& write) {
  Bytes bytes(static_cast<std::size_t>(frames) * op.outputFormat().frameBytes() + 2 * kGuardBytes,
              kPoison);
  const DeviceMemory memory(queue, bytes);
  EXPECT_EQ(write({memory.data() + kGuardBytes, frames}), frames);
  queue.download(bytes.data(), memory.data(), bytes.size());
  const auto untouched = [](const auto& guard) {
    return std::count(guard, guard + kGuardBytes, kPoison);
  };
  EXPECT_EQ(untouched(bytes.begin()), kGuardBytes) << "a write before the output";
  EXPECT_EQ(untouched(bytes.rbegin()), kGuardBytes) << "a write after the output";
  collected.insert(collected.end(), bytes.begin() + kGuardBytes, bytes.end() - kGuardBytes);
}

}  // namespace

Signal noise(std::int64_t numbers, unsigned seed) {
  std::mt19937 random(seed);
  Signal signal(static_cast<std::size_t>(numbers));
  for (double& number : signal) number = static_cast<double>(random() >> 8 | 1) * 0x1p-23 - 1;
  return signal;
}

Cuts randomCuts(unsigned seed, std::int64_t longest) {
  std::mt19937 random(seed);
  Cuts cuts(37);
  for (std::int64_t& cut : cuts) {
    const double share = static_cast<double>(random()) / std::mt19937::max();
    cut = std::llround(std::pow(static_cast<double>(longest), share));
  }
  return cuts;
}

Bytes encode(const Signal& signal, SampleType type) {
  Bytes bytes(signal.size() * static_cast<std::size_t>(sampleBytes(type)));
  convertOnCpu({signal.data(), SampleType::F64, bytes.data(), type, std::ssize(signal)});
  return bytes;
}

Signal decode(const Bytes& bytes, SampleType type) {
  Signal signal(bytes.size() / static_cast<std::size_t>(sampleBytes(type)));
  convertOnCpu({bytes.data(), type, signal.data(), SampleType::F64, std::ssize(signal)});
  return signal;
}

Signal quantized(const Signal& signal, SampleType type) {
  return decode(encode(signal, type), type);
}

double norm(const Signal& signal) {
  long double sum = 0;
  for (const long double number : signal) sum += number * number;
  return static_cast<double>(std::sqrt(sum));
}

double distance(const Signal& actual, const Signal& expected) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) return kInfinite;
  Signal difference(actual.size());
  std::ranges::transform(actual, expected, difference.begin(), std::minus());
  const double result = norm(difference);
  return std::isnan(result) ? kInfinite : result;
}

double relativeError(const Signal& actual, const Signal& expected) {
  const double error = distance(actual, expected);
  return error == 0 ? 0 : error / norm(expected);
}

double filterTolerance(const Signal& expected, const Signal& input, SampleType type) {
  return type == SampleType::F64 ? 1e-7 * norm(expected) + 1e-9 * norm(input)
                                 : 1e-5 * norm(expected) + 1e-6 * norm(input);
}

double transformTolerance(const Signal& expected, SampleType type) {
  return (type == SampleType::F64 ? 1e-12 : 2e-6) * norm(expected);
}

void forEachPiece(std::int64_t frames, const Cuts& cuts, const PieceVisitor& visit) {
  for (std::int64_t first = 0, index = 0; first < frames; ++index) {
    const std::int64_t left = frames - first;
    const std::int64_t count = cuts.empty() ? left : std::min(left, cuts[index % std::ssize(cuts)]);
    visit(first, count);
    first += count;
  }
}

Signal feed(Operator& op, Queue& queue, const Signal& input, const Cuts& cuts) {
  const StreamFormat& format = op.inputFormat();
  const DeviceMemory stored(queue, encode(input, format.type));
  Bytes collected;
  forEachPiece(std::ssize(input) / format.numbersPerFrame(), cuts, [&](auto first, auto count) {
    const Input piece{stored.data() + first * format.frameBytes(), count, format.type};
    collect(op, queue, op.outputFrames(count), collected,
            [&](const Output& output) { return op.process(piece, output); });
  });
  return decode(collected, op.outputFormat().type);
}

Signal finish(Operator& op, Queue& queue, std::int64_t pieceFrames) {
  Bytes collected;
  while (const std::int64_t frames = std::min(op.drainFrames(), pieceFrames)) {
    collect(op, queue, frames, collected, [&](const Output& output) { return op.drain(output); });
  }
  op.reset();
  return decode(collected, op.outputFormat().type);
}

Signal runWhole(Operator& op, Queue& queue, const Signal& input, const Cuts& cuts) {
  Signal output = feed(op, queue, input, cuts);
  const Signal rest = finish(op, queue);
  output.insert(output.end(), rest.begin(), rest.end());
  return output;
}

std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::optional<std::string> dataFile(const std::string& name) {
  const char* folder = std::getenv("CUDADSP_TEST_DATA");
  if (folder == nullptr) return std::nullopt;
  const auto path = std::filesystem::path(folder) / name;
  return std::filesystem::exists(path) ? std::optional(path.string()) : std::nullopt;
}

TemporaryFile::TemporaryFile(const std::string& contents, const std::string& suffix)
    : path_(testing::TempDir() + "cudadsp-XXXXXX" + suffix) {
  close(mkstemps(path_.data(), static_cast<int>(suffix.size())));
  std::ofstream(path_, std::ios::binary) << contents;
}

TemporaryFile::~TemporaryFile() { unlink(path_.c_str()); }

}  // namespace cudadsp::test
