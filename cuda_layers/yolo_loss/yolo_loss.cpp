#include "yolo_loss.h"

extern "C" void yolo_loss_cpu(const caffe_nets::YoloArguments* arguments) {
  const caffe_nets::YoloArguments a = *arguments;  // a copy, which the outputs cannot alias
  for (caffe_nets::Index i = 0; i < a.items; ++i) caffe_nets::yolo_item(a, i);
}
