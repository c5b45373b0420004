"""Compiles a kernel for this processor, and keeps the machine code in a cache on disk."""

import contextlib
import ctypes
import hashlib
import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
from platformdirs import user_cache_path

from circuits.engine.kernel import Function, Kernel
from circuits.engine.values import I32

# Inlining the kernels gains 4%, but makes the time to compile grow with their number squared.
ATTRIBUTES = 'attributes #0 = { alignstack=64 noinline nounwind "min-legal-vector-width"="512" }'
FLUSH_SUBNORMALS = 0x8040  # the flush-to-zero and denormals-are-zero bits of x86's MXCSR


@dataclass(frozen=True)
class Processor:
    name: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def lanes(self) -> int:
        """How many elements one pass of a loop handles: one register of float32, two of float64."""
        return 16 if self.has("avx512f") else 8


def processor() -> Processor:
    return _host()


@cache
def _host() -> Processor:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = ""
    with contextlib.suppress(RuntimeError):  # LLVM cannot list them on every ARM system
        features = llvm.get_host_cpu_features().flatten()
    return Processor(llvm.get_host_cpu_name(), features)


def cache_folder() -> Path:
    return Path(os.environ.get("NUTRISPIKE_CACHE") or user_cache_path("nutrispike")) / "engine"


@contextlib.contextmanager
def subnormals_flushed(kernel: Kernel) -> Iterator[None]:
    """Decaying variables end up subnormal, which x86 processors compute with very slowly."""
    if not processor().has("sse2"):
        yield
        return
    mode = kernel.cell(kernel.constant(0, I32))
    kernel.call("llvm.x86.sse.stmxcsr", "void", 1, mode.address)
    kernel.call(
        "llvm.x86.sse.ldmxcsr", "void", 1, kernel.cell(mode.get() | FLUSH_SUBNORMALS).address
    )
    yield
    kernel.call("llvm.x86.sse.ldmxcsr", "void", 1, mode.address)


class Executable:
    """A kernel, loaded and bound to its table."""

    def __init__(self, function: Function) -> None:
        source = "\n".join([*sorted(function.definitions.values()), ATTRIBUTES])
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(_machine_code(source)))
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
        self._entry = signature(self._engine.get_function_address(function.name))
        self._function = function
        self._table = ctypes.c_void_p(function.table.ctypes.data)

    def __call__(self) -> None:
        self._entry(self._table)


def _target_machine() -> llvm.TargetMachine:
    host = processor()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=host.name, features=host.features, opt=2, codemodel="jitdefault", jit=True
    )


def _machine_code(source: str) -> bytes:
    """A cached file starts with a digest of its name and code, so damage is seen and mended."""
    identity = f"{llvmlite.__version__} {llvm.get_process_triple()} {processor()} {source}"
    path = cache_folder() / hashlib.sha256(identity.encode()).hexdigest()

    def sealed(code: bytes) -> bytes:
        return hashlib.sha256(path.name.encode() + code).digest() + code

    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored == sealed(code := stored[hashlib.sha256().digest_size :]):
            return code
    code = _compile(source)
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    # A cache that cannot be written costs only the time to compile again.
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.write_bytes(sealed(code))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return code


def _compile(source: str) -> bytes:
    machine = _target_machine()
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    # The kernels are vectorised as written, and their loops are too short to gain by unrolling.
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = False
    options.loop_unrolling = options.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)
