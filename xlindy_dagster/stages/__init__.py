"""The stages of the pipeline. Each is named after the asset and the table that it fills."""
