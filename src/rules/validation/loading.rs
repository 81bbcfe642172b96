//! What keeps well-formed code from loading or running on the users' GPUs.

use crate::model::Rule;
use crate::validate::code;

pub static INVALID_BOUNDS: Rule = Rule {
    code: code::INVALID_BOUNDS,
    name: "invalid-launch-bounds",
    summary: "A kernel's launch bounds are zero or contradict one another.",
    help: "Keep one of the two directives, and give it positive numbers.",
    explanation: "\
ptxas refuses `.maxntid` with `.reqntid`, `.reqnctapercluster` with `.maxclusterrank`, a bound of 0,
and launch bounds on anything but a kernel. `.reqntid` already implies the maximum:

```ptx
.entry k() .maxntid 256 .reqntid 128
```

becomes

```ptx
.entry k() .reqntid 128
```",
};

pub static IMPOSSIBLE_BOUNDS: Rule = Rule {
    code: code::IMPOSSIBLE_BOUNDS,
    name: "impossible-launch-bounds",
    summary: "No GPU can meet a kernel's launch bounds.",
    help: "Lower the bounds to what the target holds.",
    explanation: "\
ptxas accepts these bounds, so this is a warning. But a kernel that requires over 1,024 threads
never launches, and ptxas ignores a request for more resident blocks than the GPU holds, and with it
the limit on registers that the request was meant to set.

sm_86 holds 1,536 threads, so there

```cuda
__launch_bounds__(1024, 2)
```

becomes

```cuda
__launch_bounds__(512, 3)
```

Bounds that suit one GPU often do not suit another: choose them by `__CUDA_ARCH__`.",
};

pub static MISSING_RETURN: Rule = Rule {
    code: code::MISSING_RETURN,
    name: "missing-return",
    summary: "A function with a result can run past its last instruction.",
    help: "End every path with `ret`, after storing the result.",
    explanation: "\
ptxas accepts this and returns at the closing brace, so it is a warning. The path has usually not
stored the result either, and the caller then reads whatever the register held.

```ptx
@%p1 bra SKIP;
st.param.b32 [result], %r1;
ret;
SKIP:
```

becomes

```ptx
selp.b32 %r2, 0, %r1, %p1;
st.param.b32 [result], %r2;
ret;
```",
};

pub static HEADER: Rule = Rule {
    code: code::HEADER,
    name: "invalid-header",
    summary: "A module's `.version`, `.target` and `.address_size` do not go together.",
    help: "Raise `.version` to one that knows the target.",
    explanation: "\
Each target came with a PTX version, and an older `.version` cannot name it. This happens when a
build lowers the version to suit an old driver. CUDA 12 and later have only 64-bit addresses.

```ptx
.version 7.0
.target sm_90
```

becomes

```ptx
.version 7.8
.target sm_90
```

A version or a target newer than ptxlint knows is a note, never an error.",
};

pub static UNAVAILABLE: Rule = Rule {
    code: code::UNAVAILABLE,
    name: "unavailable-feature",
    summary: "Code uses more than the module's `.target` and `.version` provide.",
    help: "Raise the target or the version, or keep the feature out of this build with `__CUDA_ARCH__`.",
    explanation: "\
Compilers do not read inline assembly, so a build that stops at PTX succeeds, and the driver then
refuses the whole module on the user's machine. The message names the feature and what provides it.

A plain target such as `sm_80` provides its features to all later ones. Those of `sm_90a` belong to
that target alone, and those of `sm_100f` to the `f` and `a` targets of its family.

```cuda
asm(\"redux.sync.add.s32 %0, %1, -1;\" : \"=r\"(sum) : \"r\"(x));
```

becomes

```cuda
#if __CUDA_ARCH__ >= 800
asm(\"redux.sync.add.s32 %0, %1, -1;\" : \"=r\"(sum) : \"r\"(x));
#else
sum = sum_by_shuffles(x);
#endif
```",
};

pub static UNRESOLVED: Rule = Rule {
    code: code::UNRESOLVED,
    name: "unresolved-extern",
    summary: "Code uses an extern that neither the module nor the CUDA runtime defines.",
    help: "Link the definition in, or list the name under `allow-externs` if it is linked later.",
    explanation: "\
The driver cannot load such a module by itself. Common causes are a `__nv_` function when libdevice
was not linked, and a panic handler from Rust's `core`.

PTX does not always show whether a linker will see it, so this is a warning, and is silent for a
build known to be relocatable. To make it an error in every build, say which externs are expected:

```toml
[policy]
allow-externs = [\"plugin_\"]    # or [] for none
```",
};

pub static PROMISE: Rule = Rule {
    code: code::PROMISE,
    name: "broken-promise",
    summary: "A kernel or module needs a newer GPU or driver than the policy promises.",
    help: "Build for the promised target and version too, or change the promise.",
    explanation: "\
```toml
[policy]
oldest-gpu = \"sm_70\"
newest-ptx = \"8.4\"
```

Every kernel must have at least one build that runs on `oldest-gpu`; further builds for newer GPUs
are welcome. No module may declare a `.version` above `newest-ptx`, because a driver refuses PTX
newer than itself, whatever is in it. Compilers write their own newest version, so a toolkit upgrade
is the usual cause.

Accept the finding for a kernel that is launched only on newer GPUs.",
};

pub static FORBIDDEN: Rule = Rule {
    code: code::FORBIDDEN,
    name: "forbidden-feature",
    summary: "Code uses a feature or an extern that the policy forbids.",
    help: "Do without it, or change the policy.",
    explanation: "\
```toml
[policy]
deny-features = [\"%clock64\", \"atom.f64\", \"brkpt\"]
allow-features = [\"cp.async\", \"ldmatrix\", \"mma\", \"shfl\"]
allow-externs = [\"plugin_\"]
```

`atom.f64` matches every `atom` with that modifier, and `.f64` every instruction with it. With
`allow-features`, whatever needs more than sm_50 must be listed. With `allow-externs`, every extern
that code uses must start with one of the prefixes, or be the CUDA runtime's own.",
};
