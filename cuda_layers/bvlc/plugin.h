// What the plug-in's layers share. They are registered for float nets, which are what Caffe's tools build.
#ifndef CAFFE_NETS_BVLC_PLUGIN_H_
#define CAFFE_NETS_BVLC_PLUGIN_H_

#include <vector>

#include "caffe/layer.hpp"

namespace caffe_nets {

typedef caffe::Blob<float> Blob;
typedef std::vector<Blob*> Blobs;

template <typename Type>
caffe::shared_ptr<caffe::Layer<float>> create(const caffe::LayerParameter& param) {
  return caffe::shared_ptr<caffe::Layer<float>>(new Type(param));
}

}  // namespace caffe_nets

// In a member of a layer: stops Caffe with a message that names the layer, unless the condition holds.
#define REQUIRE(condition) \
  LOG_IF(FATAL, !(condition)) << "Layer '" << this->layer_param_.name() << "' (" << this->type() << "): "

#endif
