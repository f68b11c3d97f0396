"""Searching a collection by its words and topics together: for documents, and for experts."""
