"""Running nets and solvers on PyTorch. The engine reads prototxts, and knows nothing of builders."""
