#include "kernels/convolution/segments.cuh"

template cudaError_t cudadsp::kernels::convolution::launchSegments<double>(const Stream&,
                                                                           const Pass&);
