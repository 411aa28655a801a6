// Compares the kernels with the CPU loops on random problems. Without a GPU it exits with 77, a skip for ctest.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <random>
#include <vector>

#include "losses.h"

using caffe_nets::Index;

namespace {

std::mt19937 generator(1);

float uniform(float low, float high) { return std::uniform_real_distribution<float>(low, high)(generator); }

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::printf("CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

// In memory that both sides can reach, and that lasts as long as the program.
float* random_values(Index count, float low = 0, float high = 1) {
  float* values;
  check(cudaMallocManaged(&values, count * sizeof(float)));
  std::generate(values, values + count, [&] { return uniform(low, high); });
  return values;
}

float* given(std::initializer_list<float> listed) {
  float* values = random_values(listed.size());
  std::copy(listed.begin(), listed.end(), values);
  return values;
}

// The losses and the gradient lie one after the other, `count` values in all.
template <typename Arguments>
bool agree(const char* name, int form, const Arguments& a, Index count, void (*cpu)(const Arguments*),
           void (*gpu)(const Arguments*)) {
  cpu(&a);
  const std::vector<float> expected(a.losses, a.losses + count);
  std::fill(a.losses, a.losses + count, NAN);
  gpu(&a);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  Index wrong = 0;
  for (Index i = 0; i < count; ++i) wrong += !(fabsf(a.losses[i] - expected[i]) <= 1e-4f * (1 + fabsf(expected[i])));
  std::printf("%s, form %d: %lld of %lld values differ\n", name, form, wrong, count);
  return !wrong;
}

bool focal_agrees(int form) {
  caffe_nets::FocalArguments a = {};
  const bool softmax = form == caffe_nets::FOCAL_SOFTMAX;
  a.form = form, a.items = 3 * 1001, a.classes = softmax ? 5 : 1, a.inner = softmax ? 1001 : 1;
  a.gamma = 1.5f, a.beta = 4, a.positive_weight = 0.25f, a.negative_weight = 0.75f;
  a.has_ignore_label = 1, a.ignore_label = -1;
  a.logits = random_values(a.items * a.classes, -12, 12), a.weights = random_values(a.items);
  float* targets = random_values(a.items, -1, softmax ? 4.9f : 1.9f);
  for (Index i = 0; i < a.items; ++i) {
    if (form != caffe_nets::FOCAL_HEATMAP || targets[i] < 0 || targets[i] > 1) targets[i] = floorf(targets[i]);
  }
  const Index count = a.items * (2 + a.classes);
  a.targets = targets, a.losses = random_values(count), a.counts = a.losses + a.items, a.gradient = a.counts + a.items;
  return agree("FocalLoss", form, a, count, focal_loss_cpu, focal_loss_gpu);
}

bool yolo_agrees(int form) {
  caffe_nets::YoloArguments a = {};
  const Index images = 3;
  a.rows = 9, a.columns = 13, a.classes = 3, a.boxes = 12, a.label_size = 7, a.anchor_count = 3, a.mask_count = 2;
  a.region = a.rescore = a.warm_up = form == 1, a.iou_box_loss = form == 2;
  a.stride = 16, a.ignore_threshold = 0.5f, a.object_scale = 2, a.noobject_scale = a.coord_scale = a.class_scale = 1;
  a.items = images * a.mask_count * a.rows * a.columns;
  a.head = random_values(a.items * (5 + a.classes), -2, 2);
  a.anchors = given({12, 16, 30, 24, 50, 70}), a.mask = given({1, 2}), a.class_weights = given({1, 0.5f, 2});
  float* labels = random_values(images * a.boxes * a.label_size, 0, 80);
  for (Index b = 0; b < images * a.boxes; ++b) {
    float* row = labels + b * a.label_size;
    row[0] = b % a.boxes < 5 * (b / a.boxes) ? b % a.classes : -1, row[1] = b % 7 == 0;
    row[4] += row[2] + 4, row[5] += row[3] + 4;
  }
  const Index count = a.items * (6 + a.classes);
  a.labels = labels, a.losses = random_values(count), a.gradient = a.losses + a.items;
  return agree("YoloLoss", form, a, count, yolo_loss_cpu, yolo_loss_gpu);
}

}  // namespace

int main() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || !devices) {
    std::printf("There is no GPU.\n");
    return 77;
  }
  int failures = 0;
  for (int form = 0; form < 3; ++form) failures += !focal_agrees(form) + !yolo_agrees(form);
  return failures != 0;
}
