"""Vector and bit instructions that Numba does not reach by itself.

They are portable LLVM IR, so the host decides which machine instructions they become. Indices count
elements from the start of a contiguous array, and are checked under `NUMBA_BOUNDSCHECK=1`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

I1, I8, I32, I64, I128 = (ir.IntType(bits) for bits in (1, 8, 32, 64, 128))
LINE_FLOATS = 16  # In one cache line.


class Emitter:
    """An IR builder that knows about arrays and vectors."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def pointer(self, array: Any, index: Any, lanes: int) -> Any:
        if config.BOUNDSCHECK:
            for edge in (index, self.builder.add(index, I64(lanes - 1))):
                cgutils.do_boundscheck(self.context, self.builder, edge, array.nitems)
        vector = ir.VectorType(array.data.type.pointee, lanes)
        return self.builder.bitcast(self.builder.gep(array.data, [index]), vector.as_pointer())

    def load(self, array: Any, index: Any, lanes: int) -> Any:
        return self.builder.load(self.pointer(array, index, lanes), align=1)

    def store(self, array: Any, index: Any, vector: Any) -> None:
        self.builder.store(vector, self.pointer(array, index, vector.type.count), align=1)

    def splat(self, value: Any, lanes: int) -> Any:
        blank = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
        first = self.builder.insert_element(blank, value, I32(0))
        return self.builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(I32, lanes), None))

    def within(self, vector: Any, low: int, high: int) -> Any:
        """Which bytes lie in low..high."""
        shifted = self.builder.sub(vector, self.splat(I8(low), vector.type.count))
        return self.builder.icmp_unsigned("<=", shifted, self.splat(I8(high - low), vector.type.count))

    def bits(self, flags: Any) -> Any:
        """One bit for each lane, the first lane lowest."""
        return self.opaque(self.builder.zext(self.builder.bitcast(flags, ir.IntType(flags.type.count)), I64))

    def opaque(self, word: Any) -> Any:
        """The same 64 bits, through an empty instruction that the optimiser cannot see into.

        It would otherwise move some scalar work into vectors, a lane at a time, which is several times slower.
        """
        return self.builder.asm(ir.FunctionType(I64, [I64]), "", "=r,0", [word], side_effect=False)


def instruction(result: types.Type) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(emitter, *arguments)` into a function that kernels call. Integers arrive as 64 bits."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Buffer)
                else context.cast(builder, value, kind, types.int64 if kind.signed else types.uint64)
                for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
            ]
            value = emit(Emitter(context, builder), *arguments)
            return context.get_dummy_value() if result is types.none else value

        def resolve(_: Any, *arguments: types.Type) -> Any:
            return result(types.StarArgTuple.from_types([types.unliteral(a) for a in arguments])), generate

        resolve.__name__, resolve.__module__, resolve.__doc__ = emit.__name__, emit.__module__, emit.__doc__
        return intrinsic(resolve)

    return decorate


@instruction(types.int64)
def lowest_bit(emit: Emitter, value: Any) -> Any:
    """The position of the lowest set bit, or 64."""
    return emit.builder.cttz(value, I1(0))


@instruction(types.uint64)
def count_bits(emit: Emitter, value: Any) -> Any:
    return emit.builder.ctpop(value)


@instruction(types.uint64)
def mix(emit: Emitter, left: Any, right: Any) -> Any:
    """The two halves of a 128-bit product, XORed."""
    build = emit.builder
    product = build.mul(build.zext(left, I128), build.zext(right, I128))
    return emit.opaque(build.xor(build.trunc(product, I64), build.trunc(build.lshr(product, I128(64)), I64)))


@instruction(types.none)
def prefetch(emit: Emitter, array: Any, index: Any) -> None:
    """Start loading an element into the cache. Any index is safe."""
    address = emit.builder.bitcast(emit.builder.gep(array.data, [index]), I8.as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
    function = cgutils.get_or_insert_function(emit.builder.module, kind, "llvm.prefetch.p0")
    emit.builder.call(function, [address, I32(0), I32(3), I32(1)])


@instruction(types.none)
def copy_16(emit: Emitter, source: Any, start: Any, target: Any, position: Any) -> None:
    emit.store(target, position, emit.load(source, start, 16))


@instruction(types.uint64)
def load_8(emit: Emitter, data: Any, start: Any) -> Any:
    """Eight bytes as a little-endian word."""
    return emit.builder.bitcast(emit.load(data, start, 8), I64)


@instruction(types.uint64)
def lower_32(emit: Emitter, source: Any, start: Any, target: Any, position: Any) -> Any:
    """Copy 32 bytes, lower-casing ASCII letters. Returns a bit for each byte outside ASCII."""
    build, vector = emit.builder, emit.load(source, start, 32)
    lowered = build.or_(vector, emit.splat(I8(32), 32))
    emit.store(target, position, build.select(emit.within(vector, ord("A"), ord("Z")), lowered, vector))
    return emit.bits(emit.within(vector, 128, 255))


@instruction(types.uint64)
def bytes_within_64(emit: Emitter, data: Any, start: Any, low: Any, high: Any) -> Any:
    """A bit for each of 64 bytes that lies in low..high."""
    build = emit.builder
    shifted = build.sub(emit.load(data, start, 64), emit.splat(build.trunc(low, I8), 64))
    return emit.bits(build.icmp_unsigned("<=", shifted, emit.splat(build.trunc(build.sub(high, low), I8), 64)))


@instruction(types.int64)
def append_set_bits(emit: Emitter, bits: Any, base: Any, out: Any, size: Any) -> Any:
    """Write base + the position of each set bit from out[size] on, and return the new size.

    It looks up eight bits at a time and never branches, so it may write eight values past the end.
    """
    build, lanes = emit.builder, ir.VectorType(I32, 8)
    positions = b"".join(bytes(b for b in range(8) if n >> b & 1).ljust(8, b"\0") for n in range(256))
    table = emit.context.insert_unique_const(build.module, "set_bits", cgutils.make_bytearray(positions))
    table = build.bitcast(table, ir.VectorType(I8, 8).as_pointer())
    bases = emit.splat(build.trunc(base, I32), 8)
    for shift in range(0, 64, 8):
        byte = build.and_(build.lshr(bits, I64(shift)), I64(255))
        found = build.zext(build.load(build.gep(table, [byte]), align=1), lanes)
        emit.store(out, size, build.add(found, build.add(bases, emit.splat(I32(shift), 8))))
        size = build.add(size, build.ctpop(byte))
    return size


@instruction(types.uint64)
def equal_8(emit: Emitter, words: Any, start: Any, value: Any) -> Any:
    """A bit for each of eight 32-bit words that equals `value`."""
    wanted = emit.splat(emit.builder.trunc(value, I32), 8)
    return emit.bits(emit.builder.icmp_unsigned("==", emit.load(words, start, 8), wanted))
