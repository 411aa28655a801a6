#include <algorithm>
#include <cstdlib>

#include "helper.h"
#include "plugin.h"

namespace caffe_nets {

// Any layer of caffe-nets, run by a helper. In python_param, `module` is the Python to start, `layer` the
// layer's type and `param_str` its options. On a GPU, Caffe falls back to these CPU passes by itself.
class BridgeLayer : public caffe::Layer<float> {
 public:
  explicit BridgeLayer(const caffe::LayerParameter& param) : caffe::Layer<float>(param) {}

  ~BridgeLayer() override {
    if (!helper_ || !helper_->is_ours()) return;
    Turn turn(helper_->turn);
    helper_->Call({RELEASE, id_});
  }

  const char* type() const override { return "Bridge"; }

  void LayerSetUp(const Blobs& bottom, const Blobs&) override {
    const char* chosen = getenv("CAFFE_NETS_PYTHON");
    helper_ = Helper::Running(chosen && *chosen ? chosen : layer_param_.python_param().module());
    Turn turn(helper_->turn);
    const Words start = {CREATE, id_, caffe::Caffe::solver_rank(), caffe::Caffe::solver_count()};
    blobs_.clear();
    for (const Shape& shape : ShapesIn(helper_->Call(WithShapes(start, bottom), layer_param_.SerializeAsString()))) {
      blobs_.emplace_back(new Blob(shape));
      learned_.push_back(blobs_.back().get());
    }
    TakeData(learned_);
    param_propagate_down_.assign(blobs_.size(), true);
  }

  void Reshape(const Blobs& bottom, const Blobs& top) override {
    const Words request = WithShapes({RESHAPE, id_}, bottom);
    if (request == last_reshape_) return;
    Turn turn(helper_->turn);
    ReshapeTops(helper_->Call(last_reshape_ = request), top);
  }

 protected:
  // Learned blobs also come back, since a forward pass may keep statistics in them.
  void Forward_cpu(const Blobs& bottom, const Blobs& top) override {
    Turn turn(helper_->turn);
    Give(Joined(bottom, learned_), &Blob::cpu_data);
    ReshapeTops(helper_->Call(WithShapes({FORWARD, id_}, bottom)), top);
    TakeData(Joined(top, learned_));
  }

  void Backward_cpu(const Blobs& top, const std::vector<bool>& propagate_down, const Blobs& bottom) override {
    Words request = {BACKWARD, id_};
    Blobs wanted;
    for (size_t i = 0; i < bottom.size(); ++i) {
      if (propagate_down[i]) request.push_back(i), wanted.push_back(bottom[i]);
    }
    if (wanted.empty() && learned_.empty()) return;
    Turn turn(helper_->turn);
    Give(top, &Blob::cpu_diff);
    helper_->Call(request);
    const float* from = MemoryFor(Joined(wanted, learned_));
    for (Blob* blob : wanted) {
      std::copy_n(from, blob->count(), blob->mutable_cpu_diff());
      from += blob->count();
    }
    for (size_t i = 0; i < learned_.size(); from += learned_[i++]->count()) {
      if (param_propagate_down(i)) caffe::caffe_axpy(learned_[i]->count(), 1.f, from, learned_[i]->mutable_cpu_diff());
    }
  }

 private:
  enum Request { CREATE, RESHAPE, FORWARD, BACKWARD, RELEASE };  // as in caffe_nets/bridge/host.py
  typedef std::lock_guard<std::mutex> Turn;
  typedef std::vector<int> Shape;

  // A shape is its number of axes, then their sizes.
  static Words WithShapes(Words words, const Blobs& blobs) {
    for (const Blob* blob : blobs) {
      words.push_back(blob->num_axes());
      words.insert(words.end(), blob->shape().begin(), blob->shape().end());
    }
    return words;
  }

  static std::vector<Shape> ShapesIn(const Words& words) {
    std::vector<Shape> shapes;
    for (auto at = words.begin(); at != words.end(); at += 1 + *at) shapes.emplace_back(at + 1, at + 1 + *at);
    return shapes;
  }

  static void ReshapeTops(const Words& reply, const Blobs& top) {
    const std::vector<Shape> shapes = ShapesIn(reply);
    for (size_t i = 0; i < top.size(); ++i) top[i]->Reshape(shapes.at(i));
  }

  static Blobs Joined(Blobs first, const Blobs& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  float* MemoryFor(const Blobs& blobs) {
    size_t count = 0;
    for (const Blob* blob : blobs) count += blob->count();
    return helper_->Memory(count);
  }

  // Caffe has no memory for an empty blob, and aborts if asked for it.
  void Give(const Blobs& blobs, const float* (Blob::*values)() const) {
    float* to = MemoryFor(blobs);
    for (const Blob* blob : blobs) {
      if (blob->count()) to = std::copy_n((blob->*values)(), blob->count(), to);
    }
  }

  void TakeData(const Blobs& blobs) {
    const float* from = MemoryFor(blobs);
    for (Blob* blob : blobs) {
      if (blob->count()) std::copy_n(from, blob->count(), blob->mutable_cpu_data());
      from += blob->count();
    }
  }

  const int64_t id_ = reinterpret_cast<intptr_t>(this);
  std::shared_ptr<Helper> helper_;
  Blobs learned_;
  Words last_reshape_;
};

static caffe::LayerRegisterer<float> registration("Bridge", create<BridgeLayer>);

}  // namespace caffe_nets
