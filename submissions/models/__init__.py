"""What can be known of a model without loading it: its ID, its files and its chat template."""
