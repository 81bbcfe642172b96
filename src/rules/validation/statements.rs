//! Statements that ptxas refuses on any GPU.

use crate::model::Rule;
use crate::validate::code;

pub static SYNTAX: Rule = Rule {
    code: code::SYNTAX,
    name: "syntax-error",
    summary: "A statement is not PTX.",
    help: "Correct the statement; in compiler output, look at the inline assembly that it came from.",
    explanation: "\
ptxas stops at the first syntax error, and so does the driver when it loads the module. Compilers
copy inline assembly into the PTX without reading it, so that is the usual source.

```ptx
ld.global.f32 %f1, [%rd1-4]
```

becomes

```ptx
ld.global.f32 %f1, [%rd1+-4];
```

ptxlint reads on from the next `;`, so other errors in the function may follow from this one.",
};

pub static UNDECLARED: Rule = Rule {
    code: code::UNDECLARED,
    name: "undeclared-name",
    summary: "A register, variable or function is used without being declared.",
    help: "Declare it before its first use, in a scope that encloses the use.",
    explanation: "\
Every name but a label must be declared before it is used, and a declaration inside braces ends
with them. `%r<4>` declares `%r0` to `%r3`. A function that is declared without `.extern` must also
be defined.

```ptx
.reg .b32 %r<4>;
mov.u32 %r4, 0;
```

becomes

```ptx
.reg .b32 %r<5>;
mov.u32 %r4, 0;
```

In inline assembly, `%%tid.x` is the special register and `%0` an operand.",
};

pub static DUPLICATE: Rule = Rule {
    code: code::DUPLICATE,
    name: "duplicate-name",
    summary: "A name is declared twice, or two declarations of it disagree.",
    help: "Rename one of them, or put inline assembly that declares names in braces.",
    explanation: "\
A scope can declare a register, label, variable or parameter once. A function can be declared
several times before its definition, with the same signature each time.

Inline assembly that declares a name breaks as soon as it is inlined twice into one function.
Braces give each copy its own scope:

```cuda
asm(\".reg .pred p; setp.eq.u32 p, %0, 0; @p trap;\" :: \"r\"(x));
```

becomes

```cuda
asm(\"{ .reg .pred p; setp.eq.u32 p, %0, 0; @p trap; }\" :: \"r\"(x));
```",
};

pub static BRANCH: Rule = Rule {
    code: code::BRANCH,
    name: "bad-branch-target",
    summary: "A branch or a branch table names something that is not a label in scope.",
    help: "Define the label in the same scope as the branch, or in one around it.",
    explanation: "\
`bra` takes a label of its own function, and cannot jump into braces. `brx.idx` takes a
`.branchtargets` list, which must come before it and hold only labels.

```ptx
bra DONE;
{ DONE: ret; }
```

becomes

```ptx
bra DONE;
DONE: ret;
```",
};

pub static GUARD: Rule = Rule {
    code: code::GUARD,
    name: "bad-guard",
    summary: "A guard is not a predicate, or guards what cannot be guarded.",
    help: "Compute a `.pred` register with `setp`, and guard with that.",
    explanation: "\
What follows `@` must be a `.pred` register. CUDA has no constraint letter for predicates, so inline
assembly must make its own.

```ptx
@%r1 st.global.f32 [%rd1], %f1;
```

becomes

```ptx
setp.ne.u32 %p1, %r1, 0;
@%p1 st.global.f32 [%rd1], %f1;
```

The `st.param` and `ld.param` that belong to a call cannot have a guard; guard the `call` itself.",
};

pub static DESTINATION: Rule = Rule {
    code: code::DESTINATION,
    name: "unwritable-destination",
    summary: "An instruction writes to something that cannot be written.",
    help: "Write to a register, or to memory through `st`.",
    explanation: "\
Results go to registers. Constants, special registers, variables and a function's input parameters
cannot take one. In inline assembly, the cause is often an output listed among the inputs, or
operands in the wrong order.

```ptx
mov.u32 %tid.x, %r1;
```

becomes

```ptx
mov.u32 %r1, %tid.x;
```",
};

pub static OPERANDS: Rule = Rule {
    code: code::OPERANDS,
    name: "operand-mismatch",
    summary: "The operands do not fit the instruction's type.",
    help: "Convert the operand with `cvt`, or change the instruction's type or the constraint letter.",
    explanation: "\
PTX converts nothing by itself. The number of operands, the width of each register, the length of
each vector and the range of some constants all follow from the opcode. A `.b32` register fits any
32-bit type, but `.u32` and `.f32` do not mix. Global and generic addresses have 64 bits.

```ptx
add.s64 %rd2, %rd1, %r1;
```

becomes

```ptx
cvt.s64.s32 %rd3, %r1;
add.s64 %rd2, %rd1, %rd3;
```

In inline assembly, `h`, `r` and `l` are 16-, 32- and 64-bit integers, and `f` and `d` are floats.",
};

pub static MODIFIERS: Rule = Rule {
    code: code::MODIFIERS,
    name: "invalid-modifiers",
    summary: "An instruction has types or modifiers that do not go together.",
    help: "Compare the opcode with the forms in the PTX manual.",
    explanation: "\
Each of the opcode's words exists, but no ptxas takes this combination: a modifier is missing, or
does not apply to the type or the state space.

```ptx
mul.s32 %r1, %r2, %r3;
cvt.f32.f64 %f1, %fd1;
```

becomes

```ptx
mul.lo.s32 %r1, %r2, %r3;
cvt.rn.f32.f64 %f1, %fd1;
```

An opcode with a word that ptxlint does not know is never reported here. It is named in a note.",
};

pub static CALL: Rule = Rule {
    code: code::CALL,
    name: "call-mismatch",
    summary: "A call does not fit its callee's signature.",
    help: "Make the arguments and the result match the callee's in number, size and alignment.",
    explanation: "\
Arguments and results must match the callee's parameters in number, size and alignment, and
integers do not pass for floats. A call through a register needs a `.callprototype` or a
`.calltargets` list, and is checked against that. A kernel cannot be called.

For `.func f(.param .align 8 .b8 pair[16])`,

```ptx
.param .align 4 .b8 a[16];
call f, (a);
```

becomes

```ptx
.param .align 8 .b8 a[16];
call f, (a);
```",
};

pub static STATE_SPACE: Rule = Rule {
    code: code::STATE_SPACE,
    name: "wrong-state-space",
    summary: "A variable or special register is used where its state space does not allow it.",
    help: "Name the variable's own state space in the instruction, and read special registers with `mov`.",
    explanation: "\
A load or store that names a variable must name that variable's state space too. Special registers
can be read only by `mov` and `cvt`. Registers, `.local` and `.param` variables belong inside a
function, and an initial value can hold the address of only a `.global` or `.const` variable.

For `.shared .f32 tile[32]`,

```ptx
ld.global.f32 %f1, [tile];
add.u32 %r1, %tid.x, 1;
```

becomes

```ptx
ld.shared.f32 %f1, [tile];
mov.u32 %r2, %tid.x;
add.u32 %r1, %r2, 1;
```",
};

pub static DECLARATION: Rule = Rule {
    code: code::DECLARATION,
    name: "invalid-declaration",
    summary: "A declaration has an impossible type, size, alignment or initial value.",
    help: "Correct the declaration as the message says.",
    explanation: "\
An alignment is a power of two, and at most 128 for a call's parameters. An array needs a size
unless it is `.extern` or has initial values, and has room for all of them. Predicates live only in
registers, and arrays never do. Types such as `.bf16` exist only in opcodes: declare them as `.b16`.

```ptx
.shared .align 12 .b8 tile[];
```

becomes

```ptx
.extern .shared .align 16 .b8 tile[];
```",
};
