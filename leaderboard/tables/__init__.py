"""Tables that are built once, and then drawn on a page, printed, or exported."""
