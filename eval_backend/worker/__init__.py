"""The worker claims requests, and runs each in a child process."""
