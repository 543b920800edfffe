"""From a plan and its devices to prepared cases. Nothing here launches a benchmark."""
