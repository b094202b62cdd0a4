"""The engine for programs and notebooks: models that take arrays, and the estimates that they give."""
