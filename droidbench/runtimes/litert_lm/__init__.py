"""LiteRT-LM, the engine for .litertlm models."""
