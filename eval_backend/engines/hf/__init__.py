"""The `transformers` engine. Its entry point is `engine.TransformersEngine`."""
