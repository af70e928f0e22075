"""Equations only: tensors in, tensors out."""
