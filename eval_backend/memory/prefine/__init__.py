"""PRefine (Yoon, Kim and Kim, arXiv 2604.17886): a user's preference as a hypothesis that each session tests."""
