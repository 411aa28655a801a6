#include "options.h"

#include <glog/logging.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include "schema.h"

namespace caffe_nets {

namespace pb = google::protobuf;

namespace {

// Its pool is apart from the one that holds Caffe's messages of the same names, and is never freed.
const pb::Message* blank_layer() {
  pb::io::ArrayInputStream text(kSchema, sizeof(kSchema) - 1);
  pb::io::Tokenizer tokens(&text, nullptr);
  pb::FileDescriptorProto file;
  CHECK(pb::compiler::Parser().Parse(&tokens, &file));
  file.set_name("caffe_nets.proto");
  auto* pool = new pb::DescriptorPool;
  CHECK(pool->BuildFile(file));
  return (new pb::DynamicMessageFactory(pool))->GetPrototype(pool->FindMessageTypeByName("caffe.LayerParameter"));
}

}  // namespace

Options::Options(const caffe::LayerParameter& layer) {
  static const pb::Message* blank = blank_layer();
  std::shared_ptr<pb::Message> parsed(blank->New());
  CHECK(pb::TextFormat::ParseFromString(layer.python_param().param_str(), parsed.get()))
      << "Layer '" << layer.name() << "': param_str must hold its options as a prototxt would.";
  message_ = parsed;
}

const pb::FieldDescriptor* Options::field(const std::string& name) const {
  return CHECK_NOTNULL(message_->GetDescriptor()->FindFieldByName(name));
}

Options Options::operator[](const std::string& message) const {
  Options inner = *this;
  inner.message_ = {message_, &message_->GetReflection()->GetMessage(*message_, field(message))};
  return inner;
}

bool Options::has(const std::string& name) const { return message_->GetReflection()->HasField(*message_, field(name)); }

float Options::number(const std::string& name) const {
  const pb::Reflection* reader = message_->GetReflection();
  const pb::FieldDescriptor* which = field(name);
  switch (which->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_BOOL: return reader->GetBool(*message_, which);
    case pb::FieldDescriptor::CPPTYPE_ENUM: return reader->GetEnum(*message_, which)->number();
    case pb::FieldDescriptor::CPPTYPE_INT32: return reader->GetInt32(*message_, which);
    case pb::FieldDescriptor::CPPTYPE_UINT32: return reader->GetUInt32(*message_, which);
    default: return reader->GetFloat(*message_, which);
  }
}

std::vector<float> Options::numbers(const std::string& name) const {
  const pb::Reflection* reader = message_->GetReflection();
  const pb::FieldDescriptor* which = field(name);
  std::vector<float> values;
  for (int i = 0; i < reader->FieldSize(*message_, which); ++i) {
    const bool real = which->cpp_type() == pb::FieldDescriptor::CPPTYPE_FLOAT;
    values.push_back(real ? reader->GetRepeatedFloat(*message_, which, i) : reader->GetRepeatedUInt32(*message_, which, i));
  }
  return values;
}

}  // namespace caffe_nets
