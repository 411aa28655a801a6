// The options that Caffe's own schema lacks. They travel as text in python_param.param_str.
#ifndef CAFFE_NETS_BVLC_OPTIONS_H_
#define CAFFE_NETS_BVLC_OPTIONS_H_

#include <google/protobuf/message.h>

#include <memory>
#include <string>
#include <vector>

#include "caffe/proto/caffe.pb.h"

namespace caffe_nets {

// A message of this project's caffe.proto, which is built in, so that names and defaults are the engine's.
class Options {
 public:
  explicit Options(const caffe::LayerParameter& layer);

  Options operator[](const std::string& message) const;
  bool has(const std::string& name) const;
  float number(const std::string& name) const;  // also of a switch or an enum
  std::vector<float> numbers(const std::string& name) const;

 private:
  const google::protobuf::FieldDescriptor* field(const std::string& name) const;

  std::shared_ptr<const google::protobuf::Message> message_;
};

}  // namespace caffe_nets

#endif
