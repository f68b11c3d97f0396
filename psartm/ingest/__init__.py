"""From the files that users have to HDF5 minibatches."""
