"""Real BigARTM beside psartm, on the same batches of the same corpus."""
