"""The stages that ask a language model."""
