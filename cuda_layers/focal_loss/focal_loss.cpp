#include "focal_loss.h"

extern "C" void focal_loss_cpu(const caffe_nets::FocalArguments* arguments) {
  const caffe_nets::FocalArguments a = *arguments;  // a copy, which the outputs cannot alias
  for (caffe_nets::Index i = 0; i < a.items; ++i) caffe_nets::focal_item(a, i);
}
