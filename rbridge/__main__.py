"""Run an R script with the deconvstats functions loaded."""

import argparse
import os
import sys
from pathlib import Path

import rbridge

_STATEMENTS = """function(path) {
  lapply(parse(path, keep.source = FALSE), function(code) bquote(.Internal(withVisible(.(code)))))
}"""


def run(script: Path, arguments: list[str]) -> int:
    if not script.is_file():
        sys.exit(f"There is no R script at {script}.")
    try:
        with rbridge.needing_r():
            from rpy2 import rinterface
            from rpy2.rinterface_lib import callbacks, embedded

            embedded.set_initoptions(("rpy2", "--quiet", "--no-save", "--args", *arguments))
            rinterface.initr(interactive=False)
    except ImportError as error:
        sys.exit(str(error))
    rbridge.load()
    # As under Rscript: messages go to stderr unadorned, and quit() ends the process.
    callbacks.consolewrite_warnerror = sys.stderr.write
    close_plots = rinterface.evalr("grDevices::graphics.off")
    callbacks.cleanup = lambda save, status, last: (close_plots(), os._exit(status))
    rinterface.evalr("options(warn = 1)")
    show = rinterface.evalr("function(result) if (result$visible) print(result$value)")
    try:
        for statement in rinterface.evalr(_STATEMENTS)(str(script)):
            # source() or eval() would add a frame, and make `sys.nframe() == 0` false.
            show(rinterface.baseenv["("].rcall([(None, statement)], rinterface.globalenv))
    except embedded.RRuntimeError:
        return 1  # R has printed the message.
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m rbridge", description=__doc__)
    parser.add_argument("script", type=Path, help="an R script to run through rpy2")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for commandArgs()")
    given = parser.parse_args()
    return run(given.script, given.arguments)


if __name__ == "__main__":
    sys.exit(main())
