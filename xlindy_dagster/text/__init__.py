"""What words mean: totals, periods, numbers, missing marks, units and slugs."""
