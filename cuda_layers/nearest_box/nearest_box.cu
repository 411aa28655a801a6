#include "nearest_box.h"

// One thread per item.
extern "C" __global__ void nearest_box_kernel(const caffe_nets::NearestBoxArguments a) {
  const caffe_nets::Index i = static_cast<caffe_nets::Index>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < a.items) caffe_nets::nearest_box_item(a, i);
}
