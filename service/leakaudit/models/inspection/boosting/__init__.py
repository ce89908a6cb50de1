"""Gradient boosting: one replay of training, and a reader of each library's fields."""
