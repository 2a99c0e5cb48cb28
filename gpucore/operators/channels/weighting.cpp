// A matrix, laid out for the kernel that runs it.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <utility>

#include "gpucore/operators/channels/blend.h"
#include "gpucore/operators/channels/run_frames.h"
#include "gpucore/operators/samples/samples.h"
#include "kernels/channels/mix.h"
#include "kernels/channels/spectrum_mix.h"

namespace cudadsp::channels {
namespace {

using kernels::channels::Frames;
using kernels::channels::Mix;
using kernels::channels::suitsTensorCores;

std::complex<double> weightAt(const Matrix& matrix, std::size_t index) {
  return {matrix.values[index], matrix.imaginary.empty() ? 0 : matrix.imaginary[index]};
}

// Rounding errors come out with the matrix's gain, whereas the signal may cancel. So a large gain
// needs doubles, and a smaller one does if it rejects what all channels share, such as an offset.
// A plain sum's error grows with its length, whereas the tensor cores add up short ones.
Precision precisionOf(const Matrix& matrix, SampleType input, bool onTensorCores = false) {
  constexpr std::size_t kLongestFloatSum = 2048;
  constexpr double kLargestGain = 32;
  constexpr double kLargestGainThatRejects = 2;
  constexpr double kRejection = 30;
  if (input == SampleType::F64 || matrix.columns > kLongestFloatSum) return Precision::Double;
  const std::size_t outputs = matrix.rows() / matrix.planes;
  const auto inputs = static_cast<double>(matrix.columns);
  const double largestGain = onTensorCores ? kLargestGain : kLargestGain / std::sqrt(inputs + 2);
  for (std::size_t plane = 0, index = 0; plane < matrix.planes; ++plane) {
    double power = 0;
    double commonPower = 0;
    for (std::size_t row = 0; row < outputs; ++row) {
      std::complex<double> common;
      for (std::size_t column = 0; column < matrix.columns; ++column, ++index) {
        common += weightAt(matrix, index);
        power += std::norm(weightAt(matrix, index));
      }
      commonPower += std::norm(common);
    }
    const bool rejects = std::sqrt(commonPower) * kRejection < std::sqrt(power);
    const double gain = std::sqrt(power / inputs);
    if (gain > largestGain || (rejects && gain > kLargestGainThatRejects)) return Precision::Double;
  }
  return Precision::Single;
}

class Weighting : public Blend {
 public:
  explicit Weighting(const Matrix& matrix)
      : inputs_(static_cast<int>(matrix.columns)), used_(matrix.values.size() / matrix.planes) {
    for (std::size_t i = 0; i < matrix.values.size(); ++i) {
      if (weightAt(matrix, i) != 0.0) used_[i % used_.size()] = true;
    }
  }

  [[nodiscard]] bool feeds(int input, int output) const final {
    return used_[output * inputs_ + input];
  }
  [[nodiscard]] Range<int> inputsOf(int output) const final {
    Range<int> range{0, inputs_ - 1};
    while (range.lowest < inputs_ && !feeds(range.lowest, output)) ++range.lowest;
    while (range.highest >= 0 && !feeds(range.highest, output)) --range.highest;
    return range;
  }

 private:
  int inputs_;
  std::vector<bool> used_;  // [output][input]
};

// The input and the output lanes of each row that has a single weight of 1.
std::vector<NumberPair<int>> copiesIn(const Matrix& matrix, int lanes) {
  std::vector<NumberPair<int>> copies;
  for (int output = 0; std::cmp_less(output, matrix.rows()); ++output) {
    std::vector<int> inputs;
    for (int input = 0; std::cmp_less(input, matrix.columns) && inputs.size() < 2; ++input) {
      if (weightAt(matrix, output * matrix.columns + input) != 0.0) inputs.push_back(input);
    }
    if (inputs.size() != 1 || weightAt(matrix, output * matrix.columns + inputs[0]) != 1.0)
      continue;
    for (int lane = 0; lane < lanes; ++lane) {
      copies.push_back({inputs[0] * lanes + lane, output * lanes + lane});
    }
  }
  return copies;
}

// The tensor cores err by 1e-7 of what an output would be if nothing cancelled. Up to a gain of 8
// the accuracy promise allows that much for any input.
float leastShareOf(const std::vector<double>& weights, const Mix& mix) {
  constexpr double kHarmlessGain = 8;
  constexpr double kLeastLeft = 0.03;
  const double power = std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
  if (std::sqrt(power / mix.inputs) <= kHarmlessGain) return 0;
  return static_cast<float>(kLeastLeft * std::sqrt(power / mix.outputs));
}

// 0 where the tensor cores would not take such a matrix.
std::size_t fragmentRoom([[maybe_unused]] Queue& queue, [[maybe_unused]] const Mix& mix) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) return fragmentBytes(cuda::streamOf(queue), mix);
#endif
  return 0;
}

// For IQ, each weight becomes a real 2 x 2 matrix on I and Q.
class SignalWeighting final : public Weighting {
 public:
  SignalWeighting(Queue& queue, const StreamFormat& input, const Matrix& matrix)
      : Weighting(matrix),
        queue_(queue),
        weights_(queue),
        fragments_(queue),
        copies_(queue),
        floatInput_(queue),
        floatOutput_(queue) {
    const int lanes = input.isComplex() ? 2 : 1;
    mix_ = {.inputs = lanes * input.channels,
            .outputs = lanes * static_cast<int>(matrix.rows()),
            .complex = input.isComplex()};
    const bool onTensorCores = fragmentRoom(queue, mix_) > 0 && !keepsFromTensorCores(input.type);
    mix_.precision = precisionOf(matrix, input.type, onTensorCores);
    const bool onCpu = queue.device().backend() == Backend::Cpu;
    std::vector<double> weights(matrix.values.size() * lanes * lanes);
    for (int output = 0; output < mix_.outputs; ++output) {
      for (int lane = 0; lane < mix_.inputs; ++lane) {
        const auto weight = weightAt(matrix, output / lanes * matrix.columns + lane / lanes);
        const int turn = output % lanes - lane % lanes;
        const double real = turn == 0 ? weight.real() : turn * weight.imag();
        weights[onCpu ? output * mix_.inputs + lane : lane * mix_.outputs + output] = real;
        mix_.largestWeight = std::max(mix_.largestWeight, static_cast<float>(std::abs(real)));
      }
    }
    weights_ = uploadAs(queue, weights, mix_.precision);
    mix_.leastShare = leastShareOf(weights, mix_);
    mix_.weights = weights_.data();
    const std::vector<NumberPair<int>> copies = copiesIn(matrix, lanes);
    copies_.assign(copies);
    copyCount_ = static_cast<int>(copies.size());
#if CUDADSP_WITH_CUDA
    if (const std::size_t bytes = fragmentRoom(queue, mix_)) {
      fragments_.reserve(bytes);
      mix_.fragments = fragments_.data();
      cuda::launch(queue, "prepare a matrix", kernels::channels::launchFragments, mix_);
    }
#endif
  }

  void run(const Frames& frames, bool countsNonFinite) override {
    Mix mix = mix_;
    mix.frames = frames;
    mix.countsNonFinite = countsNonFinite;
    multiply(mix);
    // The tensor cores keep 22 bits of a sample, and a float 24.
    const bool losesBits = mix.fragments != nullptr ? sampleBytes(frames.outputType) > 2
                                                    : frames.outputType == SampleType::S32;
    if (!losesBits) return;
    forEachInRows(queue_, frames.count, copyCount_,
                  kernels::channels::RestoreCopies{mix, copies_.as<NumberPair<int>>()});
  }

 private:
  // With many outputs, the tensor cores are worth a pass to floats, and one back.
  [[nodiscard]] bool keepsFromTensorCores(SampleType type) const {
    constexpr int kManyOutputs = 32;
    return mix_.outputs < kManyOutputs && !suitsTensorCores(type);
  }

  void multiply(Mix mix) {
    constexpr int kProductsPerNumber = 16;  // that take the CPU as long as moving one does
    const Frames given = mix.frames;
    const auto staysAs = [&](SampleType type) {
      return mix.fragments == nullptr || suitsTensorCores(type) || keepsFromTensorCores(type);
    };
    const std::int64_t frames = given.count;
    if (!staysAs(given.inputType)) {
      floatInput_.reserve(frames * mix.inputs * sizeof(float));
      mix.frames.input = floatInput_.data();
      mix.frames.inputType = SampleType::F32;
      convertSamples(queue_, {given.input, given.inputType, floatInput_.data(), SampleType::F32,
                              frames * mix.inputs});
    }
    if (!staysAs(given.outputType)) {
      floatOutput_.reserve(frames * mix.outputs * sizeof(float));
      mix.frames.output = floatOutput_.data();
      mix.frames.outputType = SampleType::F32;
    }
    // A worker should get whole blocks of frames, however large the matrix.
    const int cost = mix.inputs + mix.outputs + mix.inputs * mix.outputs / kProductsPerNumber;
    runFrames(queue_, mix, std::min<std::int64_t>(cost, kLeastNumbersForAWorker / 256));
    if (staysAs(given.outputType)) return;
    convertSamples(queue_, {floatOutput_.data(), SampleType::F32, given.output, given.outputType,
                            frames * mix.outputs});
  }

  Queue& queue_;
  DeviceMemory weights_;
  DeviceMemory fragments_;
  DeviceMemory copies_;
  int copyCount_ = 0;
  DeviceMemory floatInput_;
  DeviceMemory floatOutput_;
  Mix mix_;
};

class SpectrumWeighting final : public Weighting {
 public:
  SpectrumWeighting(Queue& queue, const StreamFormat& input, const Matrix& matrix)
      : Weighting(matrix),
        queue_(queue),
        precision_(precisionOf(matrix, input.type)),
        inputs_(input.channels),
        outputs_(static_cast<int>(matrix.rows() / matrix.planes)),
        bins_(input.spectrum.bins),
        planes_(static_cast<int>(matrix.planes)),
        weights_(uploadAs(queue, planesLast(matrix), precision_)) {}

  void run(const Frames& frames, bool countsNonFinite) override {
    const auto runAs = [&]<class Real, class Sum>(Real, Sum) {
      const kernels::channels::SpectrumMix<Real, Sum> job{
          frames,         weights_.as<NumberPair<Sum>>(), inputs_, outputs_, bins_, planes_,
          countsNonFinite};
      forEachInRows(queue_, job.rows(), bins_, job);
    };
    if (precision_ == Precision::Single) return runAs(float{}, float{});
    visitReal(precisionFor(frames.inputType), [&](auto real) { runAs(real, double{}); });
  }

 private:
  static std::vector<double> planesLast(const Matrix& matrix) {
    const std::size_t planeSize = matrix.values.size() / matrix.planes;
    std::vector<double> numbers(2 * matrix.values.size());
    for (std::size_t i = 0; i < matrix.values.size(); ++i) {
      const std::size_t place = i % planeSize * matrix.planes + i / planeSize;
      numbers[2 * place] = weightAt(matrix, i).real();
      numbers[2 * place + 1] = weightAt(matrix, i).imag();
    }
    return numbers;
  }

  Queue& queue_;
  Precision precision_;
  int inputs_;
  int outputs_;
  int bins_;
  int planes_;
  DeviceMemory weights_;
};

}  // namespace

std::unique_ptr<Blend> makeWeighting(Queue& queue, const StreamFormat& input,
                                     const Matrix& matrix) {
  if (input.isSignal()) return std::make_unique<SignalWeighting>(queue, input, matrix);
  return std::make_unique<SpectrumWeighting>(queue, input, matrix);
}

}  // namespace cudadsp::channels
