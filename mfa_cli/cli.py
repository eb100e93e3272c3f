"""The `mfa` command. Nothing numerical is imported until a command needs it."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from mfa_cli import __version__
from mfa_cli.core.errors import InputError, RunError
from mfa_cli.run.streams import forgiving

app = typer.Typer(
    help="How flexible are your models, can your experiment tell them apart, and which one do your data support?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Specs = Annotated[list[Path], typer.Argument(metavar="SPEC...", help="YAML specs.", show_default=False)]


@contextmanager
def _exit_status() -> Iterator[None]:
    """Turn bad input, a failed computation or an interruption into a message and an exit status."""
    before = signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    except (InputError, RunError, MemoryError, KeyboardInterrupt) as error:
        from mfa_cli.run.messages import stopped

        raise typer.Exit(stopped(error)) from None
    finally:
        if signal.getsignal(signal.SIGINT) is _interrupt:
            signal.signal(signal.SIGINT, before)


def _interrupt(*_: object) -> None:
    """Heed the first Ctrl-C only. A second would break off the stopping of the workers, and leave them running."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"mfa {__version__}")
        raise typer.Exit


@app.callback()
def main(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    context.with_resource(redirect_stdout(forgiving(sys.stdout)))
    context.with_resource(redirect_stderr(forgiving(sys.stderr)))
    # The work is many small problems, shared out over processes; threads within BLAS would only contend.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = "1"


@app.command()
def run(
    specs: Specs,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The output folder; with several specs, its parent.", show_default="results/<spec name>"
        ),
    ] = None,
    check: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Recompute, compare with the tables in DIR, and write nothing.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, max=4096, metavar="N", help="Workers.", show_default="all cores"),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**63 - 1, metavar="N", help="In place of the spec's.")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="ANALYSIS", help="Run just this; may be repeated.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Ignore saved work.")] = False,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no figures and no report.html.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings, errors and drift.")] = False,
) -> None:
    """Compute the analyses of specs, print their tables and write the results."""
    with _exit_status():
        from mfa_cli.commands import Request, run_specs

        request = Request(
            out=out,
            check=check,
            jobs=jobs,
            seed=seed,
            only=only or [],
            scheduler=scheduler,
            force=force,
            report=not no_report,
            quiet=quiet,
        )
        if not run_specs(specs, request):
            raise typer.Exit(1)


@app.command()
def validate(specs: Specs) -> None:
    """Report every fault in specs and their data, and the size of each analysis."""
    with _exit_status():
        from mfa_cli.commands import validate_specs

        validate_specs(specs)


@app.command()
def init(
    example: Annotated[str, typer.Argument(help="Which example; `list` shows them all.")] = "detection",
    folder: Annotated[Path, typer.Option("--dir", metavar="DIR", help="Where to write it.")] = Path(),
) -> None:
    """Write a commented spec that runs, with its data."""
    with _exit_status():
        from mfa_cli.examples import listing, write

        if example == "list":
            typer.echo(listing())
            return
        written = write(example, folder)
        typer.echo(f"Wrote {', '.join(map(str, written))}. Next: mfa run {written[0]}")


@app.command()
def models(type: Annotated[str | None, typer.Argument(help="Show this type in full.")] = None) -> None:
    """List the built-in models: parameters, default ranges, conventions and citation."""
    with _exit_status():
        from mfa_cli.commands import list_models

        list_models(type)


@app.command()
def schema() -> None:
    """Print the JSON Schema of a spec, for completion in an editor."""
    import json

    from mfa_cli.spec.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=1))
