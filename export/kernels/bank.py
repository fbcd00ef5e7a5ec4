"""One hop of the Hopf bank on the M4. templates/bank.c.j2 has the same steps in portable C."""

from contextlib import nullcontext

from hopfkit.export.assembler import Routine, Value
from hopfkit.reservoir.bank import (
    BLOCK,
    CODES,
    ENERGY_SHIFT,
    HOP_SAMPLES,
    INNER_TAP,
    LEVEL_SHIFT,
    OUTER_TAP,
    TIERS,
)

# Byte offsets in an oscillator's record, in the bank's state, and in its tables.
TAPS, COS, SIN, RE, IM, LEVEL, TURN_COS, TURN_SIN, GAIN, RECORD = 0, 16, 20, 24, 28, 32, 36, 40, 44, 48
RECORDS = 4 * TIERS
FEATURES = 8 * (CODES >> LEVEL_SHIFT)
BLOCK_BYTES = 2 * BLOCK
FOLD_BLOCKS, STEP_BLOCKS = 5, 10  # A turn of each loop, which then fits the instruction cache.


def _fold_block(code: Routine, words: list[Value], folded: Value, at: int) -> None:
    """`words` is the pair of samples before a block, then the block's four pairs."""
    slopes = []
    for k in range(4):
        crossed = code.value("pkhbt {}, {}, {}", words[k + 1], words[k])
        if k < 2:
            slopes.append(code.value("qsub16 {}, {}, {}", words[k + 1], code.value("ror {}, {}, #16", crossed)))
        else:  # The block's second half is wanted backwards.
            slopes.append(code.value("qsub16 {}, {}, {}", code.value("ror {}, {}, #16", words[k + 1]), crossed))
    for index, verb in enumerate(("shadd16", "shadd16", "shsub16", "shsub16")):
        pair = code.value(f"{verb} {{}}, {{}}, {{}}", slopes[index % 2], slopes[3 - index % 2])
        code.store(pair, folded, at + 4 * index)


def _halve_block(code: Routine, words: list[Value], taps: Value, half: Value, slower: Value, at: int) -> None:
    for k in (0, 2):
        sums = [code.value("smlad {}, {}, {}, {}", words[n], taps, half) for n in (k, k + 1)]
        for total, word in zip(sums, words[k + 1 :], strict=False):
            code.do("smladx {0}, {1}, {2}, {0}", total, word, taps, writes=1)
        code.store(code.value("pkhtb {}, {}, {}, asr #16", sums[1], sums[0]), slower, at + 2 * k)


def _prepare(code: Routine, tier: int, signal: Value, state_slot: int, folded_at: int, slower_at: int) -> None:
    """Fold a tier's samples for its oscillators, and halve their rate for the next tier."""
    blocks, halving = (HOP_SAMPLES >> tier) // BLOCK, tier < TIERS - 1
    last = code.load(code.restore(state_slot), 4 * tier)
    folded = code.plus(code.stack, folded_at)
    end_slot = code.save(code.plus(signal, blocks * BLOCK_BYTES))
    if halving:
        slower, half = code.plus(code.stack, slower_at), code.constant(1 << 15)
        taps = code.constant(OUTER_TAP | INNER_TAP << 16)
    with code.repeat_while("ne"):
        words = [last]
        for block in range(FOLD_BLOCKS):
            words = [words[-1], *(code.load(signal, block * BLOCK_BYTES + 4 * k) for k in range(4))]
            if halving:
                _halve_block(code, words, taps, half, slower, block * BLOCK)
            _fold_block(code, words, folded, block * BLOCK_BYTES)
        code.do("mov {}, {}", last, words[-1], writes=1)
        end = code.restore(end_slot)
        for pointer, step in [(signal, BLOCK_BYTES), (folded, BLOCK_BYTES)] + ([(slower, BLOCK)] if halving else []):
            code.move_to(pointer, FOLD_BLOCKS * step)
        code.do("cmp {}, {}", signal, end)
    code.store(last, code.restore(state_slot), 4 * tier)


def _step(code: Routine, constants: list[Value], z: list[Value], folded: Value, at: int) -> None:
    """Turn and shrink z, then add one block's drive."""
    (*taps, cos, sin), (re, im) = constants, z
    carried = code.value("smmul {}, {}, {}", re, sin)
    code.do("smmul {0}, {0}, {1}", re, cos, writes=1)
    code.do("smmls {0}, {1}, {2}, {0}", re, im, sin, writes=1)
    code.do("smmla {0}, {0}, {1}, {2}", im, cos, carried, writes=1)
    for pair, tap in enumerate(taps):
        code.do("smlad {0}, {1}, {2}, {0}", z[pair // 2], code.load(folded, at + 4 * pair), tap, writes=1)


def _hop(
    code: Routine, constants: list[Value], z: list[Value], folded_at: int, blocks: int, end_slot: int
) -> list[Value]:
    """Advance z over a hop, and return the low and high words of its summed |z|²."""
    looping = blocks > STEP_BLOCKS
    folded, at = (code.plus(code.stack, folded_at), 0) if looping else (code.stack, folded_at)
    energy = [code.constant(0) if looping else Value() for _ in range(2)]
    with code.repeat_while("ne") if looping else nullcontext():
        for block in range(min(blocks, STEP_BLOCKS)):
            _step(code, constants, z, folded, at + block * BLOCK_BYTES)
            for part in z:
                verb = "smlal" if looping or block or part is z[1] else "smull"
                code.do(f"{verb} {{0}}, {{1}}, {{2}}, {{2}}", *energy, part, writes=2)
        if looping:
            code.move_to(folded, STEP_BLOCKS * BLOCK_BYTES)
            code.do("cmp {}, {}", folded, code.restore(end_slot))
    return energy


def _finish(code: Routine, record: Value, z: list[Value], energy: list[Value], tables: Value) -> Value:
    """Store an oscillator's state with the next hop's nonlinear factors, and return its feature."""
    gain, level, cos, sin = (code.load(record, offset) for offset in (GAIN, LEVEL, COS, SIN))
    code.store(z[0], record, RE)
    code.store(z[1], record, IM)
    low, high = energy
    code.do(f"usat {{0}}, #{ENERGY_SHIFT}, {{0}}; lsl {{0}}, {{0}}, #{32 - ENERGY_SHIFT}", high, writes=1)
    code.do(f"orr {{0}}, {{0}}, {{1}}, lsr #{ENERGY_SHIFT}", high, low, writes=1)
    code.do("umull {0}, {1}, {1}, {2}; add {1}, {1}, #1", low, high, gain, writes=2)
    zeros = code.value("clz {}, {}", high)
    code.do("lsl {0}, {0}, {1}; lsr {0}, {0}, #27; sub {0}, {0}, {1}, lsl #4", high, zeros, writes=1)
    code.do(f"add {{0}}, {{0}}, #{30 * 16}", high, writes=1)
    code.do("add {0}, {0}, {1}; lsr {0}, {0}, #1", level, high, writes=1)
    code.store(level, record, LEVEL)
    code.do(f"lsr {{0}}, {{0}}, #{LEVEL_SHIFT}; add {{0}}, {{1}}, {{0}}, lsl #3", level, tables, writes=1)
    code.do("add {0}, {0}, {1}", high, tables, writes=1)
    decay, gain, feature = code.load(level, 0), code.load(level, 4), code.load(high, FEATURES, "ldrb")
    for factor, offset in ((cos, TURN_COS), (sin, TURN_SIN)):
        code.store(code.value("mul {}, {}, {}", factor, decay), record, offset)
    code.store(gain, record, GAIN)
    return feature


def bank_routine(tiers: list[int]) -> str:
    """Assembly for routine(samples, frame, state, tables), given each oscillator's tier."""
    code = Routine()
    signal, frame, state, tables = code.arguments
    frame_slot, state_slot, tables_slot = code.save(frame), code.save(state), code.save(tables)
    folded_at, slower_at = code.reserve(2 * HOP_SAMPLES), code.reserve(HOP_SAMPLES)
    for tier in range(TIERS):
        # Each tier's slower signal overwrites its own, from behind.
        _prepare(code, tier, code.plus(code.stack, slower_at) if tier else signal, state_slot, folded_at, slower_at)
        if tier not in tiers:
            continue
        blocks, first = (HOP_SAMPLES >> tier) // BLOCK, tiers.index(tier)
        record = code.plus(code.restore(state_slot), RECORDS + first * RECORD)
        out = code.plus(code.restore(frame_slot), first)
        record_slot, out_slot = code.save(record), code.save(out)
        end_slot = code.save(code.plus(out, tiers.count(tier)))
        inner_end_slot = code.save(code.plus(code.stack, folded_at + blocks * BLOCK_BYTES))
        with code.repeat_while("ne"):
            record = code.restore(record_slot)
            constants = [code.load(record, offset) for offset in (*range(TAPS, COS, 4), TURN_COS, TURN_SIN)]
            z = [code.load(record, RE), code.load(record, IM)]
            for value in (*constants, *z):
                value.prefers_low = False
            energy = _hop(code, constants, z, folded_at, blocks, inner_end_slot)
            record, tables, out, end = map(code.restore, (record_slot, tables_slot, out_slot, end_slot))
            code.do("strb {1}, [{0}], #1", out, _finish(code, record, z, energy, tables), writes=1)
            code.save(code.plus(record, RECORD), record_slot)
            code.save(out, out_slot)
            code.do("cmp {}, {}", out, end)
    return code.assemble()
