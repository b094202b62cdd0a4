"""Estimate events as Plotly figures, each defined once for files, notebooks and pages."""
