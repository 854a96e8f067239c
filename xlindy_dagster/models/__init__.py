"""The shipped model, and the code that runs its parts on NumPy alone."""
