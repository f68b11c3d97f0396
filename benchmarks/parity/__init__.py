"""A check that BigARTM and psartm compute the same model from the same batches."""
