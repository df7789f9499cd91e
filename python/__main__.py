"""What `cumatrix run` does inside a cell's interpreter. It needs only the standard library."""

import importlib
import sys

COMMANDS = {
    "inventory": "inventory",
    "bytecode": "bytecode",
    "check": "supervisor",
    "watch": "watch",
    "trial": "trial",
    "import": "trial_import",
    "work": "worker",
    "default-stream": "default_stream",
}

if __name__ == "__main__":
    # Only the module asked for is loaded, so that a Python too old for the rest can still name itself.
    importlib.import_module("cumatrix_probe." + COMMANDS[sys.argv[1]]).main(*sys.argv[2:])
