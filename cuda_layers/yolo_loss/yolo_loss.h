// The loss of one YOLO head, with its assignment of boxes to anchors and its ignore mask.
#ifndef CAFFE_NETS_YOLO_LOSS_H_
#define CAFFE_NETS_YOLO_LOSS_H_

#include "../common.h"
#include "../dual.h"

namespace caffe_nets {

// An item is one anchor in one cell. It searches its image's boxes for those that are its own, so no two
// items write to the same place. caffe_nets/kernels/yolo_loss.py mirrors this layout.
struct YoloArguments {
  const float* head;           // images x (anchors of this head) x (x, y, w, h, object, classes) x rows x columns
  const float* labels;         // images x boxes x label_size: class (-1 ends the list), difficult, x1, y1, x2, y2
  const float* anchors;        // width and height of every head's anchors, in pixels like the boxes
  const float* mask;           // which of them this head has
  const float* class_weights;  // per class
  float* losses;               // per item
  float* gradient;             // per value of the head, of the summed loss
  Index items, rows, columns, classes, boxes, label_size, anchor_count, mask_count;
  int region, iou_box_loss, rescore, warm_up;
  float stride, ignore_threshold, object_scale, noobject_scale, coord_scale, class_scale;
};

template <typename T>
struct Box {
  T x, y, w, h;  // centre and size
};

template <typename T> HOST_DEVICE T smaller(T a, T b) { return b < a ? b : a; }
template <typename T> HOST_DEVICE T larger(T a, T b) { return a < b ? b : a; }

// Intersection over union; if `generalised`, less the share of the boxes' hull that neither covers.
template <typename T>
HOST_DEVICE T overlap(const Box<T>& a, const Box<float>& b, bool generalised = false) {
  const T left = a.x - a.w * 0.5f, right = a.x + a.w * 0.5f, top = a.y - a.h * 0.5f, bottom = a.y + a.h * 0.5f;
  const T width = smaller<T>(right, b.x + b.w / 2) - larger<T>(left, b.x - b.w / 2);
  const T height = smaller<T>(bottom, b.y + b.h / 2) - larger<T>(top, b.y - b.h / 2);
  const T shared = larger<T>(width, 0.f) * larger<T>(height, 0.f);
  const T both = a.w * a.h + b.w * b.h - shared;
  if (!generalised) return shared / both;
  const T hull = (a.w + b.w - width) * (a.h + b.h - height);
  return shared / both - (hull - both) / hull;
}

HOST_DEVICE Index best_anchor(const YoloArguments& a, const Box<float>& box) {
  Index best = 0;
  float most = 0.f;
  for (Index k = 0; k < a.anchor_count; ++k) {
    const float fit = overlap(Box<float>{box.x, box.y, a.anchors[2 * k], a.anchors[2 * k + 1]}, box);
    if (fit > most) most = fit, best = k;
  }
  return best;
}

// One item's values, and the terms that add to its loss and gradient.
struct YoloItem {
  const float* values;
  float* gradient;
  Index step;
  float loss;

  HOST_DEVICE float at(Index k) const { return values[k * step]; }

  HOST_DEVICE void add(Index k, float term, float slope) {
    loss += term;
    gradient[k * step] += slope;
  }

  HOST_DEVICE void squared_error(Index k, float target, float weight) {
    const float error = at(k) - target;
    add(k, weight * error * error / 2, weight * error);
  }

  // On sigmoid(value): YOLOv2's region loss takes the squared error, and YOLOv3 the cross-entropy.
  HOST_DEVICE void probability(Index k, float target, float weight, bool squared) {
    const Probability s = sigmoid(at(k));
    const float error = s.p - target;
    if (squared) {
      add(k, weight * error * error / 2, weight * error * s.p * s.q);
    } else {
      add(k, -weight * (target * s.log_p + (1.f - target) * s.log_q), weight * error);
    }
  }

  HOST_DEVICE void softmax(Index first, Index count, Index label, float weight) {
    float peak = at(first), sum = 0.f;
    for (Index c = 1; c < count; ++c) peak = fmaxf(peak, at(first + c));
    for (Index c = 0; c < count; ++c) sum += expf(at(first + c) - peak);
    for (Index c = 0; c < count; ++c) add(first + c, 0.f, weight * expf(at(first + c) - peak) / sum);
    add(first + label, weight * (peak - at(first + label) + logf(sum)), -weight);
  }

  // The centre is a fraction of the cell, and the size a multiple of the anchor's.
  HOST_DEVICE void coordinates(float x, float y, float w, float h, float weight, bool squared) {
    probability(0, x, weight, squared);
    probability(1, y, weight, squared);
    squared_error(2, logf(w), weight);
    squared_error(3, logf(h), weight);
  }
};

const float kMaxLogSize = 8.f;  // keeps an untrained head from overflowing
const float kWarmUpWeight = 0.01f;

// A class outside its range gives a NaN loss, since a kernel cannot raise an error.
HOST_DEVICE void yolo_item(const YoloArguments& a, Index i) {
  const Index cells = a.rows * a.columns, column = i % a.columns, row = i % cells / a.columns;
  const Index image = i / cells / a.mask_count, anchor = static_cast<Index>(a.mask[i / cells % a.mask_count]);
  const Index first = i / cells * (5 + a.classes) * cells + i % cells;
  YoloItem item = {a.head + first, a.gradient + first, cells, 0.f};
  for (Index k = 0; k < 5 + a.classes; ++k) item.gradient[k * cells] = 0.f;

  const Probability x = sigmoid(item.at(0)), y = sigmoid(item.at(1));
  const float anchor_w = a.anchors[2 * anchor], anchor_h = a.anchors[2 * anchor + 1];
  const Box<float> guess = {(column + x.p) * a.stride, (row + y.p) * a.stride,
                            anchor_w * expf(fminf(fmaxf(item.at(2), -kMaxLogSize), kMaxLogSize)),
                            anchor_h * expf(fminf(fmaxf(item.at(3), -kMaxLogSize), kMaxLogSize))};

  bool assigned = false, near_a_box = false;
  float own_overlap = 0.f;
  for (Index b = 0; b < a.boxes; ++b) {
    const float* label = a.labels + (image * a.boxes + b) * a.label_size;
    if (label[0] < 0.f) break;
    const Box<float> box = {(label[2] + label[4]) / 2, (label[3] + label[5]) / 2, label[4] - label[2], label[5] - label[3]};
    if (!(box.w > 0.f && box.h > 0.f)) continue;
    const float iou = overlap(guess, box), across = box.x / a.stride, down = box.y / a.stride;
    near_a_box |= iou > a.ignore_threshold;
    const bool here = column == fminf(fmaxf(floorf(across), 0.f), a.columns - 1.f) &&
                      row == fminf(fmaxf(floorf(down), 0.f), a.rows - 1.f);
    if (!here || label[1] != 0.f || best_anchor(a, box) != anchor) continue;
    if (!(label[0] < a.classes)) {
      item.loss = nanf("");
      break;
    }

    // Boxes that share an item each add their own terms.
    assigned = true;
    own_overlap = fmaxf(own_overlap, iou);
    if (a.iou_box_loss) {
      const Box<Dual> moving = {{guess.x, 0, a.stride * x.p * x.q}, {guess.y, 1, a.stride * y.p * y.q},
                                {guess.w, 2, fabsf(item.at(2)) < kMaxLogSize ? guess.w : 0.f},
                                {guess.h, 3, fabsf(item.at(3)) < kMaxLogSize ? guess.h : 0.f}};
      const Dual cost = (1.f - overlap(moving, box, true)) * a.coord_scale;
      for (int k = 0; k < 4; ++k) item.add(k, k ? 0.f : cost.value, cost.slope[k]);
    } else {
      const float smallness = 2.f - box.w * box.h / (cells * a.stride * a.stride);
      item.coordinates(across - column, down - row, box.w / anchor_w, box.h / anchor_h, a.coord_scale * smallness, a.region);
    }
    const Index right = static_cast<Index>(label[0]);
    const float weight = a.class_scale * a.class_weights[right];
    if (a.region) {
      item.softmax(5, a.classes, right, weight);
    } else {
      for (Index c = 0; c < a.classes; ++c) item.probability(5 + c, c == right, weight, false);
    }
  }

  if (assigned) {
    item.probability(4, a.rescore ? own_overlap : 1.f, a.object_scale, a.region);
  } else {
    if (!near_a_box) item.probability(4, 0.f, a.noobject_scale, a.region);
    if (a.warm_up) item.coordinates(0.5f, 0.5f, 1.f, 1.f, kWarmUpWeight, true);
  }
  a.losses[i] = item.loss;
}

}  // namespace caffe_nets

#endif
