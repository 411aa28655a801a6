// The kernels as nvcc builds them. The engine launches them itself, through NVRTC.
#include "focal_loss/focal_loss.cu"
#include "losses.h"
#include "yolo_loss/yolo_loss.cu"

namespace {

const int kThreads = 256;

template <typename Arguments>
void launch(void (*kernel)(Arguments), const Arguments& a) {
  if (a.items) kernel<<<static_cast<unsigned>((a.items + kThreads - 1) / kThreads), kThreads>>>(a);
}

}  // namespace

void focal_loss_gpu(const caffe_nets::FocalArguments* arguments) { launch(focal_loss_kernel, *arguments); }
void yolo_loss_gpu(const caffe_nets::YoloArguments* arguments) { launch(yolo_loss_kernel, *arguments); }
