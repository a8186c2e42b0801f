"""Engines take batches of chat requests and know no benchmark."""
