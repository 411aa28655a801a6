// A loss of cuda_layers/ as a Caffe layer.
#ifndef CAFFE_NETS_BVLC_KERNEL_LOSS_H_
#define CAFFE_NETS_BVLC_KERNEL_LOSS_H_

#include "../losses.h"
#include "caffe/layers/loss_layer.hpp"
#include "plugin.h"

#ifdef CPU_ONLY
#define RUN_LOSS(name, arguments) name##_cpu(&arguments)
#else
#define RUN_LOSS(name, arguments) (on_gpu() ? name##_gpu : name##_cpu)(&arguments)
#endif

namespace caffe_nets {

// The forward pass leaves the gradient too, and the backward pass scales it. Only the first bottom has one.
class KernelLoss : public caffe::LossLayer<float> {
 public:
  KernelLoss(const caffe::LayerParameter& param, caffe::LossParameter::NormalizationMode usual);
  void Reshape(const Blobs& bottom, const Blobs& top) override;
  bool AllowForceBackward(const int bottom_index) const override { return bottom_index == 0; }

 protected:
  virtual int CheckAndCountItems(const Blobs& bottom) = 0;
  virtual void Run(const Blobs& bottom) = 0;  // fills losses_ and gradient_
  virtual float FullCount(const Blobs& bottom) = 0;
  virtual float ValidCount(const Blobs& bottom) = 0;

  // On the device that Caffe is using.
  static bool on_gpu() { return caffe::Caffe::mode() == caffe::Caffe::GPU; }
  static const float* readable(const Blob& blob) { return on_gpu() ? blob.gpu_data() : blob.cpu_data(); }
  static float* writable(Blob& blob) { return on_gpu() ? blob.mutable_gpu_data() : blob.mutable_cpu_data(); }
  float Sum(const Blob& per_item);

  void Forward_cpu(const Blobs& bottom, const Blobs& top) override { Evaluate(bottom, top); }
  void Backward_cpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) override;
#ifndef CPU_ONLY
  void Forward_gpu(const Blobs& bottom, const Blobs& top) override;
  void Backward_gpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) override;
  float SumOnGpu(const Blob& per_item);
  Blob ones_;
#endif

  Blob losses_, gradient_;

 private:
  void Evaluate(const Blobs& bottom, const Blobs& top);

  caffe::LossParameter::NormalizationMode normalization_;
  float divisor_ = 1;
};

}  // namespace caffe_nets

#endif
