// Shared by every loss. It must compile under g++, nvcc and NVRTC, which has no standard headers.
#ifndef CAFFE_NETS_COMMON_H_
#define CAFFE_NETS_COMMON_H_

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ inline
#else
#define HOST_DEVICE inline
#endif

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

namespace caffe_nets {

typedef long long Index;

// x^p for x >= 0. The usual exponents avoid powf, which would be most of a loss's time.
HOST_DEVICE float power(float x, float p) {
  if (p == 2.f) return x * x;
  if (p == 4.f) return (x * x) * (x * x);
  return powf(x, p);
}

// A probability with its complement and both logarithms, each exact where the other rounds to 1.
struct Probability {
  float p, q, log_p, log_q;

  HOST_DEVICE Probability complement() const { return {q, p, log_q, log_p}; }
};

HOST_DEVICE Probability sigmoid(float logit) {
  const float e = expf(-fabsf(logit));
  const float larger = 1.f / (1.f + e);
  const float log_larger = -log1pf(e);
  const Probability of_magnitude = {larger, e * larger, log_larger, log_larger - fabsf(logit)};
  return logit >= 0.f ? of_magnitude : of_magnitude.complement();
}

}  // namespace caffe_nets

#endif
