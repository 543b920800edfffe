"""Build Paddle Lite from its source."""
