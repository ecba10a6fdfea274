"""Where the `cogc` command and `python -m cogc` start."""

import sys


def main() -> None:
    # A hook runs on every prompt and tool call, so it does not wait for the command line's imports.
    if sys.argv[1:] == ["hook", "claude-code"] and not sys.stdin.isatty():
        from cogc.integrations.claude_code.hooks import run

        run()
    else:
        from cogc import cli

        cli.main(prog_name="cogc")


if __name__ == "__main__":
    main()
