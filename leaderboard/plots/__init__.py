"""Plotly figures, as plain dictionaries since a page is built at every click. The browser adds its theme."""
