"""An environment for each framework on the comparison page."""

import subprocess
from pathlib import Path

from attrs import frozen

PROJECT = Path(__file__).parents[3]
TORCH = "torch==2.13.0"


@frozen
class Environment:
    adapter: str
    package: str
    # With `imports`, the package comes without its own dependencies: most of those serve a GPU cluster.
    imports: str | None = None
    torch: bool = False
    python: str | None = "3.11"  # The version that its rows were measured on. None is the one that runs this tool.
    from_checkout: bool = False  # The framework is not on PyPI, and `package` is what it needs from there.

    @property
    def label(self):
        if self.from_checkout:
            return self.adapter
        return f"{self.adapter}-{self.package.split()[0].partition('==')[2]}"


ENVIRONMENTS = [
    Environment("agentcore", "agentcore-rl-toolkit==0.2.0", imports=""),
    Environment(
        "agentlightning",
        "agentlightning==1.0.2 verl==0.8.0",
        imports="fastapi httpx-retries omegaconf pandas pillow ray structlog tensordict transformers",
        torch=True,
    ),
    Environment(
        "areal",
        "areal==1.0.4",
        imports="aiofiles aiohttp colorlog einops fastapi flask httpx hydra-core lark numba openai orjson pillow ray "
        "requests tenacity torchdata transformers>=5,<=5.3.0 uvicorn uvloop",
        torch=True,
    ),
    Environment("nemo-gym", "nemo-gym==0.7.0", imports="omegaconf orjson pydantic", python=None),
    Environment("openenv", "openenv==0.10.0", python=None),
    Environment("openpipe-art", "openpipe-art==0.5.23 transformers==5.2.0", torch=True, python="3.12"),
    Environment(
        "skyrl",
        "skyrl==0.5.0",
        imports="aiohttp cloudpathlib datasets jaxtyping loguru omegaconf orjson pillow pybase64 pydantic ray "
        "skyrl-gym torchdata transformers>=5.6.1,<=5.16.1",
        torch=True,
        python="3.12",
    ),
    Environment("tinker-cookbook", "tinker-cookbook==0.8.1", torch=True),
    Environment("trl", "trl==1.16.0", torch=True),
    Environment("trl", "trl==1.21.0", torch=True),
    # It allows any later renderers, and does not import with 0.5.0.
    Environment("verifiers", "verifiers==0.4.0 renderers==0.1.12"),
    Environment(
        "verl",
        "verl==0.10.0",
        imports="cachetools codetiming datasets fastapi hydra-core peft pillow ray tensordict==0.10.0 torchdata "
        "TransferQueue transformers==5.18.0 uvicorn",
        torch=True,
    ),
]
CHECKOUTS = [
    # Without SGLang: miles does not import with the release that pip picks for Python 3.11.
    Environment("miles", "transformers==5.18.0 fastapi httpx pillow pybase64 ray", torch=True, from_checkout=True),
    Environment(
        "rllm",
        "verl==0.8.0",
        imports="cachetools codetiming datasets fastapi httpx hydra-core openai pillow ray tensordict==0.10.0 "
        "torchdata transformers==5.18.0 uvicorn",
        torch=True,
        from_checkout=True,
    ),
]


def build(environment, folder, python):
    """Make the environment in `folder`, or bring it up to date, and return its interpreter."""
    interpreter = folder / "bin" / "python"
    if not interpreter.exists():
        # A torch that `python` already has is used, so that a CPU build need be installed only once.
        shared = ["--system-site-packages"] if environment.torch else []
        subprocess.run([python, "-m", "venv", *shared, folder], check=True)
    install = [interpreter, "-m", "pip", "install", "--quiet", "--no-compile", "--no-warn-conflicts"]
    wanted = environment.package if environment.imports is None else environment.imports
    torch = [TORCH] if environment.torch else []
    subprocess.run([*install, "--editable", PROJECT, *torch, *wanted.split()], check=True)
    if environment.imports is not None:
        subprocess.run([*install, "--no-deps", "--ignore-requires-python", *environment.package.split()], check=True)
    return interpreter
