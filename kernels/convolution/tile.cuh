// Transforms of 32 x Q x 32 points that stay within one block. Each pass writes shared memory where
// it read it, and the inner exchanges stay inside a warp, so there is one barrier each way.
#pragma once

#include "kernels/convolution/geometry.cuh"
#include "kernels/convolution/strand.cuh"

namespace cudadsp::kernels::convolution {

// The most that one instruction moves: two points of float, or one of double.
template <class Real>
using Pack = std::conditional_t<std::is_same_v<Real, float>, float4, double2>;

CUDADSP_DEVICE void unpack(float4 pack, float2* v, int pitch = 1) {
  v[0] = {pack.x, pack.y};
  v[pitch] = {pack.z, pack.w};
}
CUDADSP_DEVICE void unpack(double2 pack, double2* v, int /*pitch*/ = 1) { v[0] = pack; }
CUDADSP_DEVICE float4 packOf(const float2* v, int pitch = 1) {
  return {v[0].x, v[0].y, v[pitch].x, v[pitch].y};
}
CUDADSP_DEVICE double2 packOf(const double2* v, int /*pitch*/ = 1) { return v[0]; }

// What neighbouring threads hold while they hold points in time: whatever is adjacent in memory.
enum class Neighbours : std::uint8_t { Items, Points };

// A block transforms several items, each with a team of threads. While they hold bins, a team's
// threads lie side by side.
template <class Real, int Q>
class Tile {
 public:
  static constexpr int kTeam = kHeld * Q;
  static constexpr int kTeamBits = std::countr_zero(unsigned{kTeam});
  static constexpr int kPoints = kHeld * kTeam;
  static constexpr int kPacked = std::is_same_v<Real, float> ? 2 : 1;
  static constexpr int kPacks = kHeld / kPacked;

  CUDADSP_DEVICE explicit Tile(int itemBits, Neighbours neighbours = Neighbours::Items)
      : itemBits_(itemBits), byItems_(neighbours == Neighbours::Items) {}

  // In time, v[r] is point firstPoint + r kTeam of this item of the block.
  [[nodiscard]] CUDADSP_DEVICE int itemInTime() const {
    return byItems_ ? threadIdx.x & ((1 << itemBits_) - 1) : itemInFrequency();
  }
  [[nodiscard]] CUDADSP_DEVICE int firstPoint() const {
    return byItems_ ? threadIdx.x >> itemBits_ : member();
  }
  [[nodiscard]] CUDADSP_DEVICE Slots<Real> slots() const {
    return {startOf(itemInTime()) + firstPoint() / kHeld * kPitch + firstPoint() % kHeld,
            Q * kPitch};
  }

  // In frequency, pack p of v lies p kTeam after the first pack, in this item's spectrum.
  [[nodiscard]] static CUDADSP_DEVICE int itemInFrequency() { return threadIdx.x / kTeam; }
  [[nodiscard]] static CUDADSP_DEVICE std::int64_t firstPackOf(std::int64_t spectrum) {
    return spectrum * (kPoints / kPacked) + member();
  }

  // Finishes a transform whose first pass had that shift. `midway` is called once.
  template <class Midway>
  CUDADSP_DEVICE void finishForward(Point<Real>* v, Real shift, Midway midway) const {
    const Slots<Real> outer = slots();
    unroll<kHeld>([&]<int K> { outer[K] = v[K]; });
    __syncthreads();
    const int firstBin = member() / Q;
    const Real middleShift = (static_cast<Real>(firstBin) + shift) / kHeld;
    middlePass<0>(middleShift);
    midway();  // before the __syncwarp, or the compiler moves it much later
    __syncwarp();
    const Pack<Real>* own = ownRow();
    unroll<kPacks>([&]<int P> { unpack(own[P], v + P * kPacked); });
    shiftedDft(v, (static_cast<Real>(member() % Q) + middleShift) / Q);
  }

  // Gives neighbouring threads the same bins of neighbouring items. Then v[r] is the bin r kTeam
  // after the one that this returns.
  CUDADSP_DEVICE int regroupBins(Point<Real>* v) const {
    Pack<Real>* own = ownRow();
    unroll<kPacks>([&]<int P> { own[P] = packOf(v + P * kPacked); });
    __syncthreads();
    const int from = threadIdx.x >> itemBits_;
    const auto* row = reinterpret_cast<const Pack<Real>*>(
        startOf(threadIdx.x & ((1 << itemBits_) - 1)) + from * kPitch);
    unroll<kPacks>([&]<int P> { unpack(row[P], v + P * kPacked); });
    return from / Q + from % Q * kHeld;
  }

  // From swapped bins to swapped points. It leaves the shift and the gain to the caller.
  CUDADSP_DEVICE void inverse(Point<Real>* v) const {
    fft::dft<kHeld>(v);
    Pack<Real>* own = ownRow();
    unroll<kPacks>([&]<int P> { own[P] = packOf(v + P * kPacked); });
    __syncwarp();
    middlePass<1>(static_cast<Real>(member() % Q * kPacked) / kHeld);
    __syncthreads();
    const Slots<Real> outer = slots();
    unroll<kHeld>([&]<int K> { v[K] = outer[K]; });
    shiftedDft(v, static_cast<Real>(firstPoint()) / kTeam);
  }

 private:
  static constexpr int kPitch = tileRowPitch(sizeof(Point<Real>));

  [[nodiscard]] static CUDADSP_DEVICE int member() { return threadIdx.x % kTeam; }
  [[nodiscard]] CUDADSP_DEVICE Point<Real>* startOf(int item) const {
    return dynamicShared<Point<Real>>() +
           item * tileItemPitch(kTeam, itemBits_, sizeof(Point<Real>));
  }
  [[nodiscard]] CUDADSP_DEVICE Pack<Real>* ownRow() const {
    return reinterpret_cast<Pack<Real>*>(startOf(itemInFrequency()) + member() * kPitch);
  }

  // Q threads transform the 32 columns of their Q rows in place. The shift is that of a thread's
  // first column, and grows by Slope / 32 from one column to the next.
  template <int Slope>
  CUDADSP_DEVICE void middlePass(Real shift) const {
    if constexpr (Q > 1) {
      constexpr int kRowPacks = kPitch / kPacked;
      const int q = member() % Q;
      Pack<Real>* corner = ownRow() - q * kRowPacks + q;
      const auto pack = [&](int i) -> Pack<Real>& { return corner[i % Q * kRowPacks + i / Q * Q]; };
      Point<Real> v[kHeld];
      unroll<kPacks>([&]<int I> { unpack(pack(I), v + I, kPacks); });
      const Shift<Q, Real> first(shift);
      unroll<kHeld / Q>([&]<int C> {
        constexpr int kColumn = C * Q % kPacks * kPacked + C * Q / kPacks;
        first.template transform<Slope * kColumn>(v + C * Q);
      });
      unroll<kPacks>([&]<int I> { pack(I) = packOf(v + I, kPacks); });
    }
  }

  int itemBits_;
  bool byItems_;
};

}  // namespace cudadsp::kernels::convolution
