"""What a model learns from labelled documents after its topics: above all, their classifier."""
