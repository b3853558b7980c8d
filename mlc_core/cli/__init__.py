"""The command line, and how it ends."""

import os
import sys
from collections.abc import Sequence

from mlc_core.cli.arguments import make_parser
from mlc_core.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    try:
        return args.run(args)
    except BrokenPipeError:  # as in `mlc-core predict ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, OSError) as error:
        print(f"mlc-core: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mlc-core: interrupted", file=sys.stderr)
        return 130
