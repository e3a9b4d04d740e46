"""Makes this package from its sources, which reach the bridge and each Dask worker as text."""

import hashlib
import json
import sys
from types import ModuleType


def load(sources: dict[str, str], names: list[str]) -> ModuleType:
    """Run the modules `names` in order, once in each process, and return the last."""
    # Drivers of different versions may share a worker.
    package = "rdd_dask_" + hashlib.sha256(json.dumps(sources, sort_keys=True).encode()).hexdigest()[:12]
    sys.modules.setdefault(package, ModuleType(package))
    for name in names:
        module = ModuleType(f"{package}.{name}")
        module.__package__ = package
        if sys.modules.setdefault(module.__name__, module) is module:
            exec(compile(sources[name], f"rdd_dask/{name}.py", "exec"), vars(module))  # noqa: S102
    return sys.modules[module.__name__]


if __name__ == "__main__":
    # The files in the driver's folder must not hide Python's modules.
    sys.path[:] = [folder for folder in sys.path if folder]
    settings = json.loads(sys.stdin.buffer.readline())
    try:
        bridge = load(settings["sources"], ["streams", "bridge"])
    except ImportError as error:
        sys.exit(f"{error}; install Dask with `{sys.executable} -m pip install distributed`")
    bridge.main(settings)
