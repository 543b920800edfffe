"""Stand-ins for the stock benchmark programs, which cannot run in tests. They measure nothing.

Each is a script for the phone's shell that takes its program's arguments, refuses or ignores what the program does,
and prints its format. Times are made up from the arguments: 12 ms over the number of threads, and 2 ms on a GPU.

These variables, given with --env, steer them:
  SCRIPTED_CALLS   a file to which each call appends its arguments
  SCRIPTED_FAULT   something that the real program is known to do; each script lists its own
  SCRIPTED_LOGCAT  a file that stands for Android's log
"""

from pathlib import Path


def script(program):
    """The stand-in for a program, by its name for --program."""
    return Path(__file__).with_name(f"{program}.sh")
