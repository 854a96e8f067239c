"""The step from version 1 of the warehouse to version 2, a part for each subject."""
