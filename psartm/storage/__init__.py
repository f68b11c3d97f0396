"""What a training leaves on disk. docs/formats.md describes each file."""
