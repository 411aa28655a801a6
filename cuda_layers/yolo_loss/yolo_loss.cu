#include "yolo_loss.h"

// One thread per item.
extern "C" __global__ void yolo_loss_kernel(const caffe_nets::YoloArguments a) {
  const caffe_nets::Index i = static_cast<caffe_nets::Index>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < a.items) caffe_nets::yolo_item(a, i);
}
