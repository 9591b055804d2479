"""From a catalogue entry to a warm judge."""

from importlib import import_module

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.errors import JudgeError
from ttsjudge.models.base import Judge


def load(spec: JudgeSpec, device: str = "cpu", precision: Precision = "float32") -> Judge:
    """Each kind is a module of this package with a `load(spec, device, precision)` of its own."""
    try:
        module = import_module(f"ttsjudge.models.{spec.kind.replace('-', '_')}")
        return module.load(spec, device, spec.precision(precision))
    except JudgeError:
        raise
    except ImportError as error:
        extra = spec.kind if spec.kind == "paraformer" else "server"
        raise JudgeError(
            f"Judge {spec.name} needs a package that cannot be imported ({error}). Install ttsjudge[{extra}]."
        ) from error
    except Exception as error:
        raise JudgeError(
            f"Judge {spec.name} cannot be loaded from {spec.source}: {error}. Check that the worker can reach these "
            "weights and has the memory for them, or give the judge a local `source` in the judges file."
        ) from error
