import pytest
import torch

from caffe_nets.kernels.nearest_box import find_nearest_box


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_it_matches_a_minimum_over_every_box(device):
    for seed in range(30):
        torch.manual_seed(seed)
        images, boxes, rows, columns = torch.randint(1, 40, (4,)).tolist()
        # Integer costs give ties, which the first box wins.
        column_costs = torch.randint(12, (images, columns, boxes)).float().mT
        row_costs = torch.randint(12, (images, boxes, rows)).float()
        present = torch.rand(images, boxes) < torch.rand(images, 1) - 0.2
        costs = (column_costs[:, :, None] + row_costs[..., None]).masked_fill(~present[..., None, None], 10)
        expected_costs, expected_owners = costs.clamp(max=10).min(1)
        actual_costs, actual_owners = find_nearest_box(*(x.to(device) for x in (column_costs, row_costs, present)), 10)
        assert torch.equal(actual_costs.cpu(), expected_costs)
        assert torch.equal(actual_owners.cpu(), expected_owners)
