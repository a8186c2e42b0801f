"""What runs models: benchmarks, engines and the worker."""
