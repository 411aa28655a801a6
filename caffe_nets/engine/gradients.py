"""Adding one batch's gradients to a net's: eagerly, or through a compiled step once that is worth its cost."""

import time
from collections import Counter
from collections.abc import Hashable
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from caffe_nets.engine.net import Net
from caffe_nets.engine.plan import Pass, Plan, Sources
from caffe_nets.log import log
from caffe_nets.proto import pb

if TYPE_CHECKING:
    from caffe_nets.engine.tracing import TracedStep

_SECONDS_TO_COMPILE = 0.7  # per step of the plan; a guess, as is the next
_SHARE_SAVED = 0.3
_WARM_UP = 8  # passes that are not timed
# Memory beyond the plan, in passes. The compiler reorders work, and a CUDA graph's memory is not lent to eager passes.
_ROOM_FOR_ONE_FORM, _ROOM_FOR_MORE = 0.3, 1.3
_MOST_FORMS = 16  # of one net's step, for batches of several sizes


class Gradients:
    def __init__(self, net: Net, plan: Plan, when: int, spare_passes: float) -> None:
        """`spare_passes` is the memory beyond the plan's peak, in training passes."""
        self.spare_passes = spare_passes
        on_gpu = net.context.device.type == "cuda" and when == pb.SolverParameter.AUTO
        self.net, self.plan, self.always = net, plan, when == pb.SolverParameter.ALWAYS
        pure = all(node.is_source or node.layer.pure for node in plan.graph.nodes)
        self.may_compile = (self.always or on_gpu) and pure
        self.compiled: dict[Hashable, TracedStep] = {}
        self._seen: Counter[Hashable] = Counter()
        self._seconds = 0.0

    def add(self, loss_scale: Tensor | float, passes_left: int) -> Pass:
        started, context = time.perf_counter(), self.net.context
        context.loss_scale = loss_scale
        try:
            sources = self.plan.read_sources() if self.may_compile else None
            result = sources and self._through_compiled(sources, passes_left)
            if not result:
                with torch.enable_grad():
                    result = self.net.run_plan(self.plan, sources)
                    if (objective := result.objective).requires_grad:
                        objective.backward(torch.ones_like(objective) * loss_scale)
        finally:
            context.loss_scale = 1
        if self._seen.total() > _WARM_UP and not self.compiled:
            self._seconds += (time.perf_counter() - started - self._seconds) / (self._seen.total() - _WARM_UP)
        return result

    def _form(self, sources: Sources) -> Hashable:
        """All that a trace takes as fixed."""
        return (
            tuple((top.shape, top.stride()) for tops in sources.values() for top in tops),
            tuple((layer.mode, len(layer.carried)) for layer in self.plan.graph.layers if layer.stateful),
            tuple(parameter.tensor.data_ptr() for parameter in self.net.parameters),
            self.net.context.seed,
        )

    def _pays(self, form: Hashable, passes_left: int) -> bool:
        """A program that steps with no end in sight is taken to go on for as long again."""
        passes = max(passes_left * self._seen[form] / self._seen.total(), self._seen[form])
        cost = _SECONDS_TO_COMPILE * len(self.plan.steps)
        return self.always or (self._seen[form] > 2 * _WARM_UP and passes * self._seconds * _SHARE_SAVED > cost)

    def _through_compiled(self, sources: Sources, passes_left: int) -> Pass | None:
        graph, form = self.plan.graph, self._form(sources)
        self._seen[form] += 1
        room = _ROOM_FOR_ONE_FORM if len(self._seen) == 1 else _ROOM_FOR_MORE
        if len(self._seen) > _MOST_FORMS or (self.spare_passes < room and not self.always):
            self._stop_compiling()
            return None
        steered = (name for name, weight in graph.loss_weights.items() if weight or name in graph.outputs)
        if any(graph.context.blobs[name].written_diff() is not None for name in steered):
            return None
        if form not in self.compiled and not (self._seen[form] > 1 and self._pays(form, passes_left)):
            return None
        try:
            if form not in self.compiled:
                self.compiled[form] = self._compile(sources)
            torch.compiler.cudagraph_mark_step_begin()
            outputs = self.compiled[form].evaluate(sources)
        except Exception as error:  # from a layer that cannot be traced, the compiler or its tools; nothing has changed
            reason = (str(error).strip().splitlines() or [""])[0][:200]
            log.warning(f"The step runs uncompiled, because of {type(error).__name__}: {reason}")
            self._stop_compiling()
            return None
        self.net.forget_last_pass()
        return self.compiled[form].commit(sources, outputs)

    def _stop_compiling(self) -> None:
        if self.compiled:
            torch.compiler.reset()  # which frees the CUDA graphs
        self.may_compile, self.compiled = False, {}

    def _compile(self, sources: Sources) -> "TracedStep":
        from caffe_nets.engine.tracing import TracedStep

        log.info("Compiling the training step. A later run of the same net finds it in the cache.")
        step, on_gpu = TracedStep(self.plan, sources), self.net.context.device.type == "cuda"
        for weight in step.weights:
            torch._dynamo.mark_static_address(weight)
        if on_gpu:
            torch.cuda.empty_cache()
        step.function = torch.compile(
            step.graph, fullgraph=True, dynamic=False, mode="reduce-overhead" if on_gpu else None
        )
        return step
