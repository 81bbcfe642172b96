"""What to ask ptxas about besides instructions, under the names that src/validate looks up."""


def kernel(directives: str = "", body: str = "", parameters: str = "") -> str:
    return f".entry k({parameters}) {directives} {{ {body} ret; }}"


FUNCTION = ".func f() { ret; }\n"

MODULES = {
    ".abi_preserve": ".func f() .abi_preserve 8 { ret; }",
    ".abi_preserve_control": ".func f() .abi_preserve_control 8 { ret; }",
    ".alias": FUNCTION + ".func g();\n.alias g, f;",
    ".b128": kernel(body=".reg .b128 r;"),
    ".blocksareclusters": kernel(".blocksareclusters .reqntid 32 .reqnctapercluster 2"),
    ".branchtargets": kernel(body="l: ret; t: .branchtargets l;"),
    ".callprototype": kernel(body="t: .callprototype _ ();"),
    ".calltargets": FUNCTION + kernel(body="t: .calltargets f;"),
    ".common": ".common .global .b32 v;",
    ".explicitcluster": kernel(".explicitcluster"),
    ".f16x2": kernel(body=".reg .f16x2 r;"),
    ".managed": ".global .attribute(.managed) .b32 v;",
    ".maxclusterrank": kernel(".maxclusterrank 2"),
    ".maxnreg": kernel(".maxnreg 32"),
    ".maxntid": kernel(".maxntid 32"),
    ".minnctapersm": kernel(".maxntid 32 .minnctapersm 1"),
    ".noreturn": ".func f() .noreturn { trap; }",
    ".ptr": kernel(parameters=".param .u64 .ptr .global .align 4 p"),
    ".reqnctapercluster": kernel(".reqnctapercluster 2"),
    ".reqntid": kernel(".reqntid 32"),
    ".weak": ".weak " + FUNCTION,
    "enable_smem_spilling": kernel(body='.pragma "enable_smem_spilling";'),
    "frequency": kernel(body='.pragma "frequency 2";'),
    "generic()": ".global .b32 v;\n.global .u64 p = generic(v);",
    "inlined_at": '.file 1 "a"\n'
    + kernel(body=".loc 1 1 1\n.loc 1 2 1, function_name n, inlined_at 1 1 1\n")
    + "\n.section .debug_str { n: .b8 0 }",
    "kernel-address": kernel() + "\n.entry j() { .reg .b64 p; mov.u64 p, k; ret; }",
    "large-parameters": kernel(parameters=".param .b8 p[5000]"),
    "mask()": ".global .b32 v;\n.global .u8 p[1] = {0xff(v)};",
    "section-difference": kernel() + "\n.section .debug_info { a: .b8 0\nb: .b32 b-a }",
    "unsized-parameter": ".func f(.param .b8 p[]) { ret; }",
    "used_bytes_mask": kernel(
        body='.reg .b32 r; .reg .b64 p; .pragma "used_bytes_mask 0xf"; ld.global.b32 r, [p];'
    ),
}

SPECIAL_REGISTERS = [
    *"""
    %tid.x %ntid.x %ctaid.x %nctaid.x %clusterid.x %nclusterid.x %cluster_ctaid.x %cluster_nctaid.x
    %laneid %warpid %nwarpid %smid %nsmid %gridid %is_explicit_cluster %cluster_ctarank
    %cluster_nctarank %lanemask_eq %lanemask_le %lanemask_lt %lanemask_ge %lanemask_gt
    %clock %clock_hi %clock64 %globaltimer %globaltimer_lo %globaltimer_hi %total_smem_size
    %aggr_smem_size %dynamic_smem_size %current_graph_exec %reserved_smem_offset_begin
    %reserved_smem_offset_end %reserved_smem_offset_cap %reserved_smem_offset_0
    %reserved_smem_offset_1
    """.split(),  # noqa: SIM905
    *(f"%pm{index}{suffix}" for suffix in ("", "_64") for index in range(8)),
    *(f"%envreg{index}" for index in range(32)),
]
