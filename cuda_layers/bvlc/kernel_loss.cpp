#include "kernel_loss.h"

#include <algorithm>
#include <numeric>

namespace caffe_nets {

using caffe::LossParameter;

KernelLoss::KernelLoss(const caffe::LayerParameter& param, LossParameter::NormalizationMode usual)
    : caffe::LossLayer<float>(param), normalization_(usual) {
  const LossParameter& options = param.loss_param();
  if (options.has_normalization()) {
    normalization_ = options.normalization();
  } else if (options.has_normalize()) {
    normalization_ = options.normalize() ? LossParameter::VALID : LossParameter::BATCH_SIZE;
  }
}

void KernelLoss::Reshape(const Blobs& bottom, const Blobs& top) {
  losses_.Reshape(std::vector<int>(1, CheckAndCountItems(bottom)));
  gradient_.ReshapeLike(*bottom[0]);
  top[0]->Reshape(std::vector<int>());
}

float KernelLoss::Sum(const Blob& per_item) {
#ifndef CPU_ONLY
  if (on_gpu()) return SumOnGpu(per_item);
#endif
  return std::accumulate(per_item.cpu_data(), per_item.cpu_data() + per_item.count(), 0.0);
}

void KernelLoss::Evaluate(const Blobs& bottom, const Blobs& top) {
  Run(bottom);
  const float total = Sum(losses_);
  REQUIRE(total == total) << "the loss is NaN. Either a label is out of range, or the net has diverged: lower base_lr.";
  switch (normalization_) {
    case LossParameter::FULL: divisor_ = FullCount(bottom); break;
    case LossParameter::VALID: divisor_ = ValidCount(bottom); break;
    case LossParameter::BATCH_SIZE: divisor_ = bottom[0]->shape(0); break;
    default: divisor_ = 1;
  }
  divisor_ = std::max(divisor_, 1.f);
  top[0]->mutable_cpu_data()[0] = total / divisor_;
}

void KernelLoss::Backward_cpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) {
  if (propagate_down[0]) {
    const float slope = top[0]->cpu_diff()[0] / divisor_;
    caffe::caffe_cpu_scale(gradient_.count(), slope, gradient_.cpu_data(), bottom[0]->mutable_cpu_diff());
  }
  for (size_t i = 1; i < bottom.size(); ++i) {
    if (propagate_down[i]) caffe::caffe_set(bottom[i]->count(), 0.f, bottom[i]->mutable_cpu_diff());
  }
}

}  // namespace caffe_nets
