"""The RPC pipeline, which drives the builders, the engine and evaluation."""
