"""Convert a raw Paddle model to a .nb, with the flags of Paddle Lite's `opt`.

This runs in the helper environment, on Python 3.7 and later. The paddlelite wheel aborts its process on any error,
which is why droidbench never imports it.
"""

import argparse
import sys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model_file")
    parser.add_argument("--param_file")
    parser.add_argument("--model_dir", help="in place of those two, for a model with a file for each weight")
    parser.add_argument("--valid_targets", required=True, choices=["arm", "opencl", "x86", "x86_opencl"])
    parser.add_argument("--enable_fp16", choices=["true", "false"])
    parser.add_argument("--optimize_out", required=True, help="the converter appends .nb")
    arguments = parser.parse_args()

    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    from paddlelite.lite import Opt

    opt = Opt()
    if arguments.model_dir:
        opt.set_model_dir(arguments.model_dir)
    else:
        opt.set_model_file(arguments.model_file)
        opt.set_param_file(arguments.param_file)
    if arguments.enable_fp16 == "true":
        opt.enable_fp16()  # has no effect once the places are set
    opt.set_valid_places(arguments.valid_targets)
    opt.set_optimize_out(arguments.optimize_out)
    opt.run()


if __name__ == "__main__":
    main()
