// Assigns each cell of a map to the box with the lowest cost, where a cost is a term per column plus a term per row.
#ifndef CAFFE_NETS_NEAREST_BOX_H_
#define CAFFE_NETS_NEAREST_BOX_H_

#include "../common.h"

namespace caffe_nets {

struct NearestBoxArguments {
  const float* column_costs;  // images x boxes x columns
  const float* row_costs;     // images x boxes x rows
  const Index* box_counts;    // per image; the boxes after these are padding, and are not read
  float* costs;               // images x rows x columns
  Index* owners;              // the same shape; of boxes with equal costs, the first
  Index items, boxes, rows, columns;
  float max_cost;  // the cost of a cell for which no box is cheaper, whose owner is 0
};

HOST_DEVICE void nearest_box_item(const NearestBoxArguments& a, Index i) {
  const Index column = i % a.columns;
  const Index row = i / a.columns % a.rows;
  const Index image = i / a.columns / a.rows;
  const float* column_costs = a.column_costs + image * a.boxes * a.columns + column;
  const float* row_costs = a.row_costs + image * a.boxes * a.rows + row;
  float best = a.max_cost;
  Index owner = 0;
  for (Index box = 0; box < a.box_counts[image]; ++box) {
    const float cost = row_costs[box * a.rows] + column_costs[box * a.columns];
    if (cost < best) {
      best = cost;
      owner = box;
    }
  }
  a.costs[i] = best;
  a.owners[i] = owner;
}

}  // namespace caffe_nets

#endif
