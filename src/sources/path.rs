//! Paths below a tree's root, which have forward slashes.

const EXTENSIONS: [&str; 28] = [
    "c", "c++", "cc", "cl", "cpp", "cu", "cuf", "cuh", "cuinl", "cxx", "d", "f", "f90", "h", "h++",
    "hh", "hip", "hpp", "hxx", "inc", "inl", "ipp", "jl", "mojo", "py", "rs", "tpp", "zig",
];
const SHADER_EXTENSIONS: [&str; 17] = [
    "comp", "frag", "geom", "glsl", "hlsl", "mesh", "rahit", "rcall", "rchit", "rgen", "rint",
    "rmiss", "slang", "task", "tesc", "tese", "vert",
];

/// Whether the file at this path in a tree may be quoted. A stranger's module can name any file,
/// and checkouts hold credentials, in `.git/config` for one.
pub fn is_source(relative: &str) -> bool {
    let extension = relative.rsplit_once('.').map_or("", |(_, end)| end);
    let is_hidden = relative.split('/').any(|part| part.starts_with('.'));
    let mut known = EXTENSIONS.iter().chain(&SHADER_EXTENSIONS);
    !is_hidden && known.any(|e| e.eq_ignore_ascii_case(extension))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The name up to its first dot: `gemm` for `gemm.cu` and for `gemm.sm_80.ptx`.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

/// How many folders of `file` also lead to `module`, wherever in its path.
pub fn closeness(file: &str, module: &str) -> usize {
    let folders = file.rsplit('/').skip(1);
    let leads_to_module = |folder: &&str| module.split('/').any(|part| part == *folder);
    folders.filter(leads_to_module).count()
}
