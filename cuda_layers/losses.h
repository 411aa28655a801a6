// The entry points of every loss. Each takes pointers into the memory of its own device.
#ifndef CAFFE_NETS_LOSSES_H_
#define CAFFE_NETS_LOSSES_H_

#include "focal_loss/focal_loss.h"
#include "yolo_loss/yolo_loss.h"

extern "C" {
void focal_loss_cpu(const caffe_nets::FocalArguments* arguments);
void yolo_loss_cpu(const caffe_nets::YoloArguments* arguments);

// These queue a kernel on the default stream.
void focal_loss_gpu(const caffe_nets::FocalArguments* arguments);
void yolo_loss_gpu(const caffe_nets::YoloArguments* arguments);
}

#endif
