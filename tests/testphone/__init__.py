"""Android phones for tests, behind real adb servers. README.md says what is real and what stands in."""
