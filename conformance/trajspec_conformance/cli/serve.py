from typing import Annotated

from typer import Argument, Exit

from trajspec_conformance.cli.options import IMPL_HELP, Module, Source


def serve(impl: Annotated[str, Argument(help=IMPL_HELP)], source: Source = None, module: Module = None) -> None:
    """Run a Python adapter as a program that speaks the stdio protocol."""
    from trajspec_conformance.wire import worker

    raise Exit(worker.serve(impl, source, module))
