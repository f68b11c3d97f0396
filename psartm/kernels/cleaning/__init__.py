"""Finding the parts of raw texts that are not language, in time linear in their length.

The texts are the content of `Strings`, in which the byte END follows each. No rule reads beyond
that byte, in either direction. The first text has one before it too, at the index -1.
"""
