//! What users read about the SPIR-V rules.

use crate::model::Rule;

pub const RULES: &[&Rule] = &[
    &MISSING_CAPABILITY,
    &MISSING_EXTENSION,
    &UNKNOWN_FEATURE,
    &FORBIDDEN_FEATURE,
    &REQUIREMENTS,
    &WORKGROUP,
    &INSTRUCTIONS,
];

pub const MISSING_CAPABILITY: Rule = Rule {
    code: "SPV001",
    name: "spirv-missing-capability",
    summary: "A SPIR-V module uses something that none of its capabilities enables.",
    help: "Declare the capability with OpCapability, or avoid what needs it.",
    explanation: "\
Every instruction, type width, storage class, decoration and image format must be enabled by a \
capability that the module declares, or by one that a declared capability implies. Drivers do not \
check: the pipeline may fail to build, crash, or work on the author's GPU alone.

```
OpCapability Shader
OpCapability Float64      ; without this line, the next is invalid
%double = OpTypeFloat 64
```

Compilers declare what they use, so the cause is usually a tool that links, patches or strips \
modules, or hand-written assembly. The finding is a warning if the module declares a capability \
that ptxlint does not know, since that one may be enough.",
};

pub const MISSING_EXTENSION: Rule = Rule {
    code: "SPV002",
    name: "spirv-missing-extension",
    summary: "A SPIR-V module uses something that neither its version nor its extensions provide.",
    help: "Declare the extension with OpExtension, or target a version that has the feature.",
    explanation: "\
A feature that is newer than the module's version needs the extension that introduced it. From \
the version that absorbed the extension, no declaration is needed.

```
; Version: 1.0
OpExtension \"SPV_KHR_storage_buffer_storage_class\"   ; needed before SPIR-V 1.3
%pointer = OpTypePointer StorageBuffer %block
```

A few features were removed again, such as the `BufferBlock` decoration after SPIR-V 1.3. Look \
for a step of the build that rewrites the version, or links modules of different versions.",
};

pub const UNKNOWN_FEATURE: Rule = Rule {
    code: "SPV003",
    name: "spirv-unknown-feature",
    summary: "A SPIR-V module has an extension, capability or opcode that ptxlint does not know.",
    help: "Nothing needs to change; a newer ptxlint may check this too.",
    explanation: "\
ptxlint carries one release of Khronos's grammar. What is newer than that, or private to a \
vendor, is not checked, while the rest of the module is. This is a note and never a regression.",
};

pub const FORBIDDEN_FEATURE: Rule = Rule {
    code: "SPV004",
    name: "spirv-forbidden-feature",
    summary: "A SPIR-V module declares a capability or extension that the policy forbids.",
    help: "Avoid the feature, or change allow-spirv or deny-spirv in ptxlint.toml.",
    explanation: "\
A device that lacks a declared capability or extension refuses the whole module. The policy says \
which ones the project's users can be expected to have.

```toml
[policy]
deny-spirv = [\"Float64\", \"SPV_NV_cooperative_matrix\"]
```

`deny-spirv` also catches a capability that is only implied, as `Int64` is by `Int64Atomics`. \
With `allow-spirv`, everything that a module declares must be on the list.",
};

pub const REQUIREMENTS: Rule = Rule {
    code: "SPV005",
    name: "spirv-requirements",
    summary: "A SPIR-V module needs a capability, extension or version that it did not need before.",
    help: "Remove what needs the new feature, or accept that some devices can no longer load it.",
    explanation: "\
Devices that ran the shader until now refuse it if they lack the new feature, and nothing in the \
build says so. One stray literal is enough:

```glsl
value *= 0.5;     // Shader
value *= 0.5lf;   // Shader and Float64, which most mobile GPUs lack
```

The finding names what uses the feature. A raised version usually comes from a changed \
`--target-env`. An extension that the old version had already absorbed does not count. Accept \
the change if every supported device has the feature, or the program falls back to another shader.",
};

pub const WORKGROUP: Rule = Rule {
    code: "SPV006",
    name: "spirv-workgroup",
    summary: "The workgroup size or workgroup memory of an entry point changed.",
    help: "Check that the host's dispatch sizes, and the devices' limits, still fit.",
    explanation: "\
The host divides its work by the workgroup size, so a change on one side alone leaves work undone \
or done twice. More workgroup memory lets fewer workgroups run at once, and Vulkan guarantees \
only 16,384 bytes.

```glsl
shared float tile[32][32];   // 4,096 B
shared float tile[64][64];   // 16,384 B
```

Memory is the sum of the variables that the entry point reaches, each laid out by the std430 \
rules. Specialisation constants count with their defaults. The change is reported and does not block.",
};

pub const INSTRUCTIONS: Rule = Rule {
    code: "SPV007",
    name: "spirv-instructions",
    summary: "The number of instructions that an entry point reaches changed.",
    help: "If the growth is a surprise, look for a newly unrolled loop or a lost optimiser pass.",
    explanation: "\
Each function that the entry point reaches is counted once, without debug information. Drivers \
optimise SPIR-V again, so the count hints at compile time and code size but does not measure \
speed. The change is reported and does not block.",
};
