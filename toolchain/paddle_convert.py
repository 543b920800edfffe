"""Convert a raw Paddle model to a .nb. This runs in the helper environment, on Python 3.7 and later.

The paddlelite wheel aborts its process on any error, which is why droidbench never imports it.
"""

import argparse
import sys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="the graph's file; without --params, the model's folder")
    parser.add_argument("--params")
    parser.add_argument("--places", required=True, choices=["arm", "opencl", "x86", "x86_opencl"])
    parser.add_argument("--fp16", action="store_true")
    parser.add_argument("--out", required=True, help="the converter appends .nb")
    arguments = parser.parse_args()

    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    from paddlelite.lite import Opt

    opt = Opt()
    if arguments.params:
        opt.set_model_file(arguments.model)
        opt.set_param_file(arguments.params)
    else:
        opt.set_model_dir(arguments.model)
    if arguments.fp16:
        opt.enable_fp16()  # has no effect once the places are set
    opt.set_valid_places(arguments.places)
    opt.set_optimize_out(arguments.out)
    opt.run()


if __name__ == "__main__":
    main()
