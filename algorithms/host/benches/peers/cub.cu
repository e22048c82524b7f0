// CUB's reduce, scan and histogram, called as its manual shows, behind a C interface.
// With `scratch` null, each only reports how many bytes of it are needed.

#include <cstdint>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

extern "C" int reduce_f32(void *scratch, size_t *bytes, const float *input, float *output, int len,
                          cudaStream_t stream) {
  return cub::DeviceReduce::Sum(scratch, *bytes, input, output, len, stream);
}

extern "C" int scan_u32(void *scratch, size_t *bytes, const uint32_t *input, uint32_t *output,
                        int len, cudaStream_t stream) {
  return cub::DeviceScan::InclusiveSum(scratch, *bytes, input, output, len, stream);
}

extern "C" int histogram_u8(void *scratch, size_t *bytes, const uint8_t *input, uint32_t *counts,
                            int len, cudaStream_t stream) {
  return cub::DeviceHistogram::HistogramEven(scratch, *bytes, input, counts, 257, 0, 256, len,
                                             stream);
}
