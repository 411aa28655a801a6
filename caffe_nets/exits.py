"""How a program ends when something goes wrong."""

import io
import os
import re
import sys
from collections.abc import Callable

from caffe_nets.errors import UserError

_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|Insufficient memory|bad_alloc")


def reporting_errors(command: Callable[[], None]) -> None:
    """A user's mistake becomes one message and a non-zero exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a character of a result
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command()
    except UserError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:  # the reader of our output has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        # NumPy, OpenCV and PyTorch's two allocators each report this in their own way.
        if not isinstance(error, MemoryError) and not _OUT_OF_MEMORY.search(str(error)):
            raise
        sys.exit("Error: out of memory. Use a smaller batch or image size; a solver's iter_size can make up the batch.")
    except KeyboardInterrupt:
        sys.exit(130)
