"""The `openai` engine, for any OpenAI-compatible server. Its entry point is `engine.OpenAIEngine`."""
