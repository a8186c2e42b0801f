"""The Gradio app: its shell, its routes and its API."""
