"""Mem0 and LangMem, run in this process with the model under test doing their extraction."""
