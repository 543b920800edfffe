"""llama.cpp, which is run through its own llama-bench."""
