"""`python -m hipgen`, for an environment whose scripts are not on PATH."""

import os
import sys

from ._program import program

os.execv(program(), ["hipgen", *sys.argv[1:]])
