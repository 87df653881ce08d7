"""Coverage-guided fuzzing of the block decoder and the type-name parser."""
