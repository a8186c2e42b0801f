"""What people see: statistics, queries, pages, the API and the command line."""
