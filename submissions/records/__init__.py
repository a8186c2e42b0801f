"""The JSON records of a store. Adding a field with a default keeps the format; anything else is a new one."""
