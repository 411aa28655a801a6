#include "kernel_loss.h"

namespace caffe_nets {

float KernelLoss::SumOnGpu(const Blob& per_item) {
  if (ones_.count() != per_item.count()) {
    ones_.ReshapeLike(per_item);
    caffe::caffe_gpu_set(ones_.count(), 1.f, ones_.mutable_gpu_data());
  }
  float sum = 0;
  caffe::caffe_gpu_dot(per_item.count(), per_item.gpu_data(), ones_.gpu_data(), &sum);
  return sum;
}

void KernelLoss::Forward_gpu(const Blobs& bottom, const Blobs& top) {
  Evaluate(bottom, top);
  CUDA_POST_KERNEL_CHECK;
}

void KernelLoss::Backward_gpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) {
  if (propagate_down[0]) {
    const float slope = top[0]->cpu_diff()[0] / divisor_;
    caffe::caffe_gpu_scale(gradient_.count(), slope, gradient_.gpu_data(), bottom[0]->mutable_gpu_diff());
  }
  for (size_t i = 1; i < bottom.size(); ++i) {
    if (propagate_down[i]) caffe::caffe_gpu_set(bottom[i]->count(), 0.f, bottom[i]->mutable_gpu_diff());
  }
}

}  // namespace caffe_nets
