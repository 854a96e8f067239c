"""The learned detector."""
