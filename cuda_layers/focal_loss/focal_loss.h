// The focal loss, -w (1 - p)^gamma ln p, where p is the probability given to the right answer.
#ifndef CAFFE_NETS_FOCAL_LOSS_H_
#define CAFFE_NETS_FOCAL_LOSS_H_

#include "../common.h"

namespace caffe_nets {

enum FocalForm { FOCAL_HEATMAP = 0, FOCAL_SIGMOID = 1, FOCAL_SOFTMAX = 2 };

// An item is one logit, or for FOCAL_SOFTMAX one position of (outer, classes, inner) logits.
// Items write their own outputs and the caller sums them, so results never depend on thread order.
// caffe_nets/kernels/focal_loss.py mirrors this layout.
struct FocalArguments {
  const float* logits;
  const float* targets;  // per item
  const float* weights;  // per item, or null
  float* losses;         // per item
  float* counts;         // per item: its share of the normaliser
  float* gradient;       // per logit, of the summed loss
  Index items, classes, inner;
  int form, has_ignore_label, ignore_label;
  float gamma, beta, positive_weight, negative_weight;
};

struct FocalTerm {
  float loss;
  float slope;  // by the log-odds of the right answer
};

HOST_DEVICE FocalTerm focal_term(Probability right, float gamma, float weight) {
  const float factor = weight * power(right.q, gamma);
  return {-factor * right.log_p, factor * (gamma * right.p * right.log_p - right.q)};
}

// Counts positives.
HOST_DEVICE void focal_sigmoid_item(const FocalArguments& a, Index i, float weight) {
  const float target = a.targets[i];
  const bool positive = target == 1.f;
  const bool valid = a.form == FOCAL_HEATMAP ? target >= 0.f && target <= 1.f : positive || target == 0.f;
  const Probability present = sigmoid(a.logits[i]);
  const float balance = positive ? a.positive_weight : a.negative_weight * power(1.f - target, a.beta);
  const FocalTerm term = focal_term(positive ? present : present.complement(), a.gamma, weight * balance);
  a.losses[i] = valid ? term.loss : nanf("");
  a.gradient[i] = positive ? term.slope : -term.slope;
  a.counts[i] = positive ? weight : 0.f;
}

// Counts every position. `first` is the offset of the position's first class.
HOST_DEVICE void focal_softmax_item(const FocalArguments& a, Index i, Index first, float weight) {
  const float* logits = a.logits + first;
  float* gradient = a.gradient + first;
  if (!(a.targets[i] >= 0.f && a.targets[i] < a.classes)) {
    a.losses[i] = nanf("");
    return;
  }
  const Index label = static_cast<Index>(a.targets[i]);
  a.counts[i] = weight;
  if (a.classes == 1) return;

  // The right class against the log-sum-exp of the others is a sigmoid problem.
  float peak = logits[label == 0 ? a.inner : 0];
  for (Index c = 0; c < a.classes; ++c) {
    if (c != label) peak = fmaxf(peak, logits[c * a.inner]);
  }
  float others = 0.f;
  for (Index c = 0; c < a.classes; ++c) {
    if (c != label) others += gradient[c * a.inner] = expf(logits[c * a.inner] - peak);
  }
  const Probability right = sigmoid(logits[label * a.inner] - peak - logf(others));
  const FocalTerm term = focal_term(right, a.gamma, weight * (label ? a.positive_weight : a.negative_weight));
  for (Index c = 0; c < a.classes; ++c) gradient[c * a.inner] *= -term.slope / others;
  gradient[label * a.inner] = term.slope;
  a.losses[i] = term.loss;
}

// A target outside its range gives a NaN loss, since a kernel cannot raise an error.
HOST_DEVICE void focal_item(const FocalArguments& a, Index i) {
  const bool softmax = a.form == FOCAL_SOFTMAX;
  const Index first = softmax ? i / a.inner * a.classes * a.inner + i % a.inner : i;
  a.losses[i] = a.counts[i] = 0.f;
  for (Index c = 0; c < a.classes; ++c) a.gradient[first + c * a.inner] = 0.f;
  if (a.has_ignore_label && a.targets[i] == a.ignore_label) return;
  const float weight = a.weights ? a.weights[i] : 1.f;
  if (softmax) {
    focal_softmax_item(a, i, first, weight);
  } else {
    focal_sigmoid_item(a, i, weight);
  }
}

}  // namespace caffe_nets

#endif
