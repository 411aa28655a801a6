#include "kernel_loss.h"
#include "options.h"

namespace caffe_nets {

// Bottoms: logits, targets, and optionally a weight per target.
class FocalLossLayer : public KernelLoss {
 public:
  explicit FocalLossLayer(const caffe::LayerParameter& param) : KernelLoss(param, caffe::LossParameter::VALID) {
    const Options options = Options(param)["focal_loss_param"];
    const float alpha = options.number("alpha");
    a_.form = options.number("form"), a_.gamma = options.number("gamma"), a_.beta = options.number("beta");
    a_.positive_weight = options.has("alpha") ? alpha : 1, a_.negative_weight = 1 - alpha;
    a_.has_ignore_label = param.loss_param().has_ignore_label(), a_.ignore_label = param.loss_param().ignore_label();
    axis_ = options.number("axis");
    REQUIRE(a_.gamma >= 0 && a_.beta >= 0) << "gamma and beta cannot be negative.";
    REQUIRE(alpha >= 0 && alpha <= 1) << "alpha must be from 0 to 1.";
  }

  const char* type() const override { return "FocalLoss"; }
  int ExactNumBottomBlobs() const override { return -1; }
  int MinBottomBlobs() const override { return 2; }
  int MaxBottomBlobs() const override { return 3; }

 protected:
  int CheckAndCountItems(const Blobs& bottom) override {
    const Blob& logits = *bottom[0];
    REQUIRE(logits.count()) << "the logits are empty.";
    const bool softmax = a_.form == FOCAL_SOFTMAX;
    a_.classes = softmax ? logits.shape(axis_) : 1;
    a_.inner = softmax ? logits.count(logits.CanonicalAxisIndex(axis_) + 1) : 1;
    a_.items = logits.count() / a_.classes;
    REQUIRE(bottom[1]->count() == a_.items && bottom.back()->count() == a_.items)
        << "logits of " << logits.shape_string() << " need " << a_.items << " targets, and as many weights or none.";
    counts_.Reshape(std::vector<int>(1, a_.items));
    return a_.items;
  }

  void Run(const Blobs& bottom) override {
    a_.logits = readable(*bottom[0]), a_.targets = readable(*bottom[1]);
    a_.weights = bottom.size() > 2 ? readable(*bottom[2]) : nullptr;
    a_.losses = writable(losses_), a_.counts = writable(counts_), a_.gradient = writable(gradient_);
    RUN_LOSS(focal_loss, a_);
  }

  float FullCount(const Blobs&) override { return a_.items; }
  float ValidCount(const Blobs&) override { return Sum(counts_); }

 private:
  FocalArguments a_ = {};
  int axis_;
  Blob counts_;
};

static caffe::LayerRegisterer<float> registration("FocalLoss", create<FocalLossLayer>);

}  // namespace caffe_nets
