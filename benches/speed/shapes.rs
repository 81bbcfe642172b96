//! Made-up inputs of one extreme shape each. A pair is a folder with `base` and `head`.

use std::path::{Path, PathBuf};

use crate::inputs::write;

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

/// The files of one side, from a size and from 0 for the base or 1 for the head.
pub type Shape = fn(usize, usize) -> Vec<String>;

pub fn pair(shape: Shape, size: usize, scratch: &Path) -> PathBuf {
    let pair = tempfile::tempdir_in(scratch).unwrap().keep();
    for (side, folder) in ["base", "head"].into_iter().enumerate() {
        for (number, text) in shape(size, side).into_iter().enumerate() {
            let path = pair.join(folder).join(format!("{number}.ptx"));
            write(&path, &[HEADER, &text].concat());
        }
    }
    pair
}

/// Small kernels that differ from one another and keep their code.
pub fn renamed(size: usize, side: usize) -> Vec<String> {
    let (scope, function) = ("9attention".repeat(16), ["7forward", "9forwarded"][side]);
    let name = |number| format!("_ZN{scope}{function}ILi{number}EEEvPi");
    let kernels = (0..size).map(|number| kernel(&name(number), number, ""));
    vec![kernels.collect()]
}

pub fn huge_kernel(size: usize, side: usize) -> Vec<String> {
    let block = |n| {
        format!(
            ".reg .b32 %v{n};\nL{n}:\nld.global.u32 %v{n}, [%rd1+{}];\nadd.s32 %r1, %r1, %v{n};\n\
             setp.eq.s32 %p1, %r1, 0;\n@%p1 bra L{};\n",
            4 * n,
            n / 2
        )
    };
    vec![kernel("k", side, &String::from_iter((0..size).map(block)))]
}

pub fn deep_calls(size: usize, side: usize) -> Vec<String> {
    let link = |n| format!(".func f{}()\n{{\ncall.uni f{n};\nret;\n}}\n", n + 1);
    let chain = String::from_iter((0..size).map(link));
    let kernel = kernel("k", side, &format!("call.uni f{size};\n"));
    vec![format!(".func f0()\n{{\nret;\n}}\n{chain}{kernel}")]
}

pub fn tiny_files(size: usize, side: usize) -> Vec<String> {
    let file = |number| kernel(&format!("k{number}"), side, "");
    (0..size).map(file).collect()
}

fn kernel(name: &str, value: usize, middle: &str) -> String {
    format!(
        ".visible .entry {name}(.param .u64 out)\n{{\n.reg .pred %p<2>;\n.reg .b32 %r<2>;\n\
         .reg .b64 %rd<2>;\nld.param.u64 %rd1, [out];\nmov.u32 %r1, {value};\n{middle}\
         st.global.u32 [%rd1], %r1;\nret;\n}}\n"
    )
}
