// Gets the columns of the any-size kernel's first pass into registers.
#pragma once

#include "kernels/common/prefetch.cuh"
#include "kernels/stft/any_size_tile.cuh"

namespace cudadsp::kernels::stft {

// Asks for input some way ahead, so that whoever reads it will not wait for the memory.
CUDADSP_DEVICE void prefetchAhead(const AnySizeStft& stft, const AnySizeLayout& layout,
                                  const SliceTile& tile) {
  constexpr int kLineBytes = 128;
  const Divisor& lines = layout.prefetchLines;
#pragma unroll 1
  for (int i = threadIdx.x; i < tile.rows * lines.value(); i += stft.plan.threads) {
    const int row = lines.quotient(i);
    const std::byte* line =
        tile.samplesOf(layout, row, 0) + layout.prefetchOffset + lines.remainder(i) * kLineBytes +
        std::uint64_t{layout.prefetchChannelBytes} * unsigned(tile.channelOf(layout, row));
    if (line < layout.prefetchEnd) prefetchToL2(line);
  }
}

// Reads and windows columns, for MixedRadix::firstPass. It leaves the scaling of integers to the
// window.
template <bool Real>
class ColumnReader {
 public:
  CUDADSP_DEVICE ColumnReader(const AnySizeStft& stft, const AnySizeLayout& layout,
                              const SliceTile& tile, bool staged)
      : stft_(stft), layout_(layout), tile_(tile), staged_(staged) {}

  template <int R, class Sample>
  CUDADSP_DEVICE void operator()(const fft::Column& column, Sample* samples) const {
    const SampleType type = stft_.source.type;
    const std::byte* first = tile_.samplesOf(layout_, column.row, column.index);
    if (staged_) {
      readStaged<R>(column, samples);
    } else if constexpr (Real) {
      readReal<R>(first, type, samples);
    } else if (type == SampleType::F32) {
      read<R, float2>(first, samples, [](const float2* sample) { return __ldg(sample); });
    } else if (type == SampleType::S16) {
      read<R, std::uint32_t>(first, samples,
                             [](auto* pair) { return levelsOf<std::int16_t>(__ldg(pair)); });
    } else {
      readBytes<R>(first, samples);
    }
    applyWindow<R>(column, samples);
  }

 private:
  template <class Stored, class Pair>
  static CUDADSP_DEVICE float2 levelsOf(Pair pair) {
    return {static_cast<float>(static_cast<Stored>(pair)),
            static_cast<float>(static_cast<Stored>(pair >> 8 * sizeof(Stored)))};
  }

  template <int R, class Item, class Sample, class Load>
  CUDADSP_DEVICE void read(const std::byte* first, Sample* samples, Load load) const {
    fft::walk<R>(reinterpret_cast<const Item*>(first), layout_.lineSamples,
                 [&](int n, const Item* item) { samples[n] = load(item); });
  }

  template <int R>
  CUDADSP_DEVICE void readReal(const std::byte* first, SampleType type, float* samples) const {
    if (type == SampleType::S16) {
      read<R, std::int16_t>(first, samples,
                            [](auto* level) { return static_cast<float>(__ldg(level)); });
    } else if (type == SampleType::S24) {
      read<R, Int24>(first, samples, [](auto* level) {
        return static_cast<float>(level->high * 65536 + level->middle * 256 + level->low);
      });
    } else {
      read<R, float>(first, samples, [](auto* sample) { return __ldg(sample); });
      if (type == SampleType::F32) return;
      fft::repeat<R>([&](int n) {
        std::int32_t level;
        memcpy(&level, samples + n, sizeof level);
        samples[n] = static_cast<float>(level);
      });
    }
  }

  // Flipping its top bit makes a signed byte of an unsigned one, whose zero is then nearly 0.
  template <int R>
  CUDADSP_DEVICE void readBytes(const std::byte* first, float2* samples) const {
    constexpr auto kZero = static_cast<float>(kZeroLevel<RtlByte> - kFullScale<RtlByte>);
    const unsigned flips = stft_.source.type == SampleType::RtlU8 ? 0x8080 : 0;
    read<R, std::uint16_t>(first, samples,
                           [&](auto* pair) { return levelsOf<std::int8_t>(__ldg(pair) ^ flips); });
    if (flips == 0) return;
    fft::repeat<R>([&](int n) { samples[n] = {samples[n].x - kZero, samples[n].y - kZero}; });
  }

  template <int R, class Sample>
  CUDADSP_DEVICE void readStaged(const fft::Column& column, Sample* samples) const {
    const fft::Spaced home(column.home, stft_.plan.linePitch, column.index);
    fft::repeat<R>([&](int n) {
      if constexpr (!Real) {
        samples[n] = home[n];
      } else if (n % 2 == 0) {
        const float2 pair = home[n / 2];
        samples[n] = pair.x;
        if (n + 1 < R) samples[n + 1] = pair.y;
      }
    });
  }

  template <int R, class Sample>
  CUDADSP_DEVICE void applyWindow(const fft::Column& column, Sample* samples) const {
    const float4* first =
        reinterpret_cast<const float4*>(staged_ ? stft_.window : stft_.levelWindow) + column.index;
    fft::walk<(R + 3) / 4>(first, stft_.plan.columns.value(), [&](int q, const float4* address) {
      const float4 quad = __ldg(address);
      const float gains[] = {quad.x, quad.y, quad.z, quad.w};
      fft::repeat<4>([&](int i) {
        if (4 * q + i >= R) return;
        Sample& sample = samples[4 * q + i];
        if constexpr (Real) {
          sample *= gains[i];
        } else {
          sample = {sample.x * gains[i], sample.y * gains[i]};
        }
      });
    });
  }

  const AnySizeStft& stft_;
  const AnySizeLayout& layout_;
  const SliceTile& tile_;
  bool staged_;
};

}  // namespace cudadsp::kernels::stft
