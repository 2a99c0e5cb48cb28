#include "kernels/stft/any_size_kernel.cuh"

namespace cudadsp::kernels::stft {

template cudaError_t launchAnySizeKernel<false>(const Stream&, const Grid&, const AnySizeStft&,
                                                const AnySizeLayout&);

}  // namespace cudadsp::kernels::stft
