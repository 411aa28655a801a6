// A value with its slopes by four inputs, so that a box loss is written once and differentiates itself.
#ifndef CAFFE_NETS_DUAL_H_
#define CAFFE_NETS_DUAL_H_

#include "common.h"

namespace caffe_nets {

struct Dual {
  float value;
  float slope[4];

  HOST_DEVICE Dual(float constant) : value(constant), slope{0.f, 0.f, 0.f, 0.f} {}

  // A function of input number `input` alone.
  HOST_DEVICE Dual(float value_, int input, float slope_) : Dual(value_) { slope[input] = slope_; }

  // A function of a and b, given its slopes by them.
  HOST_DEVICE Dual(float value_, const Dual& a, float by_a, const Dual& b, float by_b) : value(value_) {
    for (int i = 0; i < 4; ++i) slope[i] = by_a * a.slope[i] + by_b * b.slope[i];
  }
};

HOST_DEVICE Dual operator+(const Dual& a, const Dual& b) { return {a.value + b.value, a, 1.f, b, 1.f}; }
HOST_DEVICE Dual operator-(const Dual& a, const Dual& b) { return {a.value - b.value, a, 1.f, b, -1.f}; }
HOST_DEVICE Dual operator*(const Dual& a, const Dual& b) { return {a.value * b.value, a, b.value, b, a.value}; }
HOST_DEVICE Dual operator/(const Dual& a, const Dual& b) {
  const float ratio = a.value / b.value;
  return {ratio, a, 1.f / b.value, b, -ratio / b.value};
}
HOST_DEVICE bool operator<(const Dual& a, const Dual& b) { return a.value < b.value; }

}  // namespace caffe_nets

#endif
