"""The Native format: blocks, serialization kinds, compression frames and files."""
