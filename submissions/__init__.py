"""What is stored: records, model checks, the queue and the store."""
