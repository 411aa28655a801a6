#include "nearest_box.h"

extern "C" void nearest_box_cpu(const caffe_nets::NearestBoxArguments* arguments) {
  const caffe_nets::NearestBoxArguments a = *arguments;  // a copy, which the outputs cannot alias
  for (caffe_nets::Index i = 0; i < a.items; ++i) caffe_nets::nearest_box_item(a, i);
}
