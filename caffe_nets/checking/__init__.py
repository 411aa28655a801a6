"""The data check: what a data set holds and what is wrong with it, found with the readers that training uses."""

from caffe_nets.checking.check import check_data, quick_remarks
from caffe_nets.checking.report import Report

__all__ = ["Report", "check_data", "quick_remarks"]
