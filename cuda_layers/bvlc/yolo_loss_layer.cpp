#include <algorithm>

#include "kernel_loss.h"
#include "options.h"

namespace caffe_nets {

// Bottoms: one head, and DetectionData's labels.
class YoloLossLayer : public KernelLoss {
 public:
  explicit YoloLossLayer(const caffe::LayerParameter& param)
      : KernelLoss(param, caffe::LossParameter::BATCH_SIZE), options_(Options(param)["yolo_loss_param"]) {
    const std::vector<float> anchors = options_.numbers("anchor"), mask = options_["head"].numbers("mask");
    a_.anchor_count = anchors.size() / 2, a_.mask_count = mask.size(), a_.stride = options_["head"].number("stride");
    REQUIRE(a_.anchor_count && anchors.size() % 2 == 0 && *std::min_element(anchors.begin(), anchors.end()) > 0)
        << "anchor needs pairs of a width and a height above 0.";
    REQUIRE(a_.stride && a_.mask_count && *std::max_element(mask.begin(), mask.end()) < a_.anchor_count)
        << "a head needs a stride and a mask of anchors.";
    Fill(anchors, anchors_), Fill(mask, mask_);
    a_.region = options_.number("form"), a_.iou_box_loss = options_.number("box_loss");
    a_.rescore = options_.number("rescore"), a_.ignore_threshold = options_.number("ignore_threshold");
    a_.object_scale = options_.number("object_scale"), a_.noobject_scale = options_.number("noobject_scale");
    a_.coord_scale = options_.number("coord_scale"), a_.class_scale = options_.number("class_scale");
    warm_up_left_ = phase_ == caffe::TRAIN ? options_.number("warmup_batches") : 0;
  }

  const char* type() const override { return "YoloLoss"; }

 protected:
  int CheckAndCountItems(const Blobs& bottom) override {
    const Blob &head = *bottom[0], &labels = *bottom[1];
    REQUIRE(head.num_axes() == 4 && head.shape(1) % a_.mask_count == 0 && head.shape(1) / a_.mask_count > 5)
        << "a head of " << head.shape_string() << " is not " << a_.mask_count << " anchors x (5 + classes).";
    REQUIRE(labels.num_axes() == 3 && labels.shape(0) == head.shape(0) && labels.shape(2) >= 7)
        << "needs DetectionData's labels for " << head.shape(0) << " images, not " << labels.shape_string() << ".";
    a_.classes = head.shape(1) / a_.mask_count - 5, a_.rows = head.shape(2), a_.columns = head.shape(3);
    a_.boxes = labels.shape(1), a_.label_size = labels.shape(2);
    if (class_weights_.count() != a_.classes) {
      const std::vector<float> weights = options_.numbers("class_weight");
      Fill(weights.empty() ? std::vector<float>(a_.classes, 1) : weights, class_weights_);
      REQUIRE(class_weights_.count() == a_.classes) << "give one class_weight per class (" << a_.classes << "), or none.";
    }
    return a_.items = head.count() / (5 + a_.classes);
  }

  void Run(const Blobs& bottom) override {
    a_.head = readable(*bottom[0]), a_.labels = readable(*bottom[1]);
    a_.anchors = readable(anchors_), a_.mask = readable(mask_), a_.class_weights = readable(class_weights_);
    a_.losses = writable(losses_), a_.gradient = writable(gradient_);
    a_.warm_up = warm_up_left_-- > 0;
    RUN_LOSS(yolo_loss, a_);
  }

  float FullCount(const Blobs& bottom) override { return bottom[0]->count(); }

  float ValidCount(const Blobs& bottom) override {
    int boxes = 0;
    for (int at = 0; at < bottom[1]->count(); at += a_.label_size) boxes += bottom[1]->cpu_data()[at] >= 0;
    return boxes;
  }

 private:
  static void Fill(const std::vector<float>& values, Blob& blob) {
    blob.Reshape(std::vector<int>(1, values.size()));
    std::copy(values.begin(), values.end(), blob.mutable_cpu_data());
  }

  const Options options_;
  YoloArguments a_ = {};
  Index warm_up_left_;
  Blob anchors_, mask_, class_weights_;
};

static caffe::LayerRegisterer<float> registration("YoloLoss", create<YoloLossLayer>);

}  // namespace caffe_nets
