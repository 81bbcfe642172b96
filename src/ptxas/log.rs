//! Reads what `ptxas -v` prints, from release 11.8 on, also from the middle of a build log.

use crate::model::{Notice, Spills};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Log {
    pub kernels: Vec<Kernel>,
    pub functions: Vec<Function>,
    pub messages: Vec<Message>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    pub name: String,
    pub arch: String,
    /// `None` if its figures never came.
    pub frame: Option<Frame>,
    pub usage: Option<Usage>,
    /// The functions listed after it, as indices into [`Log::functions`].
    pub listed_after: Vec<usize>,
    /// Whether the lines of two parallel runs are mixed so that its figures may be another's.
    pub ambiguous: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Function {
    pub name: String,
    pub frame: Frame,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub stack_bytes: u64,
    pub spills: Spills,
    /// Which run of ptxas printed it, counted from the start of the log.
    pub run: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub registers: u32,
    /// Releases before 12.6 do not print it.
    pub barriers: Option<u32>,
    pub shared_bytes: u64,
    pub cumulative_stack_bytes: Option<u64>,
}

/// An error, a warning or a remark.
#[derive(Debug, PartialEq, Eq)]
pub struct Message {
    pub is_error: bool,
    pub text: String,
    /// The line of the PTX that it is about.
    pub line: Option<u32>,
    /// How many runs had begun. ptxas prints most messages just before its own run begins.
    pub run: usize,
}

pub fn parse(text: &str) -> Log {
    let mut reader = Reader::default();
    for line in text.lines() {
        reader.line(line);
    }
    reader.log
}

#[derive(Default)]
struct Reader {
    log: Log,
    run: usize,
    /// The names whose frame line is still to come. More than one means interleaved runs.
    awaiting_frame: Vec<String>,
    /// The kernels whose `Used` line is still to come.
    awaiting_usage: Vec<usize>,
}

impl Reader {
    fn line(&mut self, line: &str) {
        if line.contains(" bytes stack frame") {
            return self.frame(line);
        }
        let Some((severity, place, text)) = split(line) else {
            return;
        };
        if let Some(rest) = text.strip_prefix("Compiling entry function '") {
            if let Some((name, arch)) = rest.split_once("' for '") {
                self.awaiting_usage.push(self.log.kernels.len());
                let (name, arch) = (name.to_owned(), arch.trim_end_matches('\'').to_owned());
                self.log.kernels.push(Kernel {
                    name,
                    arch,
                    ..Kernel::default()
                });
            }
        } else if let Some(name) = text.strip_prefix("Function properties for ") {
            self.awaiting_frame.push(name.to_owned());
        } else if text.starts_with("Used ") {
            self.usage(text);
        } else if text.contains(" bytes gmem") {
            self.run += 1;
        } else if !text.starts_with("Compile time") && !text.contains("aborted due to errors") {
            self.log.messages.push(Message {
                is_error: matches!(severity, "error" | "fatal"),
                text: text.to_owned(),
                line: place
                    .rsplit_once("line ")
                    .and_then(|(_, line)| line.trim_end_matches([';', ' ']).parse().ok()),
                run: self.run,
            });
        }
    }

    fn frame(&mut self, line: &str) {
        let numbers = [
            "bytes stack frame",
            "bytes spill stores",
            "bytes spill loads",
        ];
        let [Some(stack_bytes), Some(store_bytes), Some(load_bytes)] =
            numbers.map(|unit| number_before(line, unit))
        else {
            return;
        };
        let Some(name) = self.awaiting_frame.pop() else {
            return;
        };
        let frame = Frame {
            stack_bytes,
            spills: Spills {
                store_bytes,
                load_bytes,
            },
            run: self.run,
        };
        let kernels = &mut self.log.kernels;
        let mut awaiting = self.awaiting_usage.iter().rev().take(INTERLEAVED_RUNS);
        match awaiting.find(|&&index| kernels[index].name == name && kernels[index].frame.is_none())
        {
            Some(&index) => kernels[index].frame = Some(frame),
            None => {
                let same_run =
                    |kernel: &&mut Kernel| kernel.frame.is_some_and(|own| own.run == frame.run);
                if let Some(kernel) = kernels.last_mut().filter(same_run) {
                    kernel.listed_after.push(self.log.functions.len());
                }
                self.log.functions.push(Function { name, frame });
            }
        }
    }

    fn usage(&mut self, text: &str) {
        let small = |unit| number_before(text, unit).and_then(|number| u32::try_from(number).ok());
        let (Some(registers), Some(index)) = (small("registers"), self.awaiting_usage.pop()) else {
            return;
        };
        // The line names no kernel. It is surely this one's unless another is as far along.
        let kernels = &mut self.log.kernels;
        for &other in self.awaiting_usage.iter().rev().take(INTERLEAVED_RUNS) {
            if kernels[other].frame.is_some() {
                kernels[other].ambiguous = true;
                kernels[index].ambiguous = true;
            }
        }
        kernels[index].usage = Some(Usage {
            registers,
            barriers: small("barriers"),
            shared_bytes: number_before(text, "bytes smem").unwrap_or(0),
            cumulative_stack_bytes: number_before(text, "bytes cumulative stack size"),
        });
    }
}

/// How many unfinished kernels are looked back over, which keeps a damaged log linear.
const INTERLEAVED_RUNS: usize = 256;

/// Splits `… ptxas k.ptx, line 3; error   : text` into severity, place and text.
fn split(line: &str) -> Option<(&str, &str, &str)> {
    line.rmatch_indices("ptxas").take(8).find_map(|(start, _)| {
        let (head, text) = line[start + "ptxas".len()..].split_once(": ")?;
        let (place, severity) = head.trim_end().rsplit_once(' ')?;
        matches!(severity, "info" | "warning" | "error" | "fatal").then_some((
            severity,
            place,
            text.trim(),
        ))
    })
}

fn number_before(text: &str, unit: &str) -> Option<u64> {
    let before = text[..text.find(unit)?].trim_end();
    before
        .rsplit(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

impl Message {
    /// The functions that it names: in quotes, or after the word `entry`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let quoted = self.text.split('\'').skip(1).step_by(2);
        let after_entry = self.text.split(" entry ").skip(1);
        let bare = after_entry.filter_map(|rest| rest.split([' ', ',']).next());
        quoted.chain(bare.filter(|&word| word != "function"))
    }

    /// Whether it says that something needs more than the architecture has.
    pub fn is_about_resources(&self) -> bool {
        let phrases = [
            "uses too much",
            "parameter size larger than",
            "Register allocation failed",
            "Insufficient registers",
            "with max regcount of",
        ];
        phrases.iter().any(|phrase| self.text.contains(phrase))
    }

    /// Without the name and the line, which change when the kernel does not.
    pub fn anonymous(&self, name: &str) -> String {
        let text = self.text.split(" in line ").next().unwrap_or_default();
        text.replace(&format!(" in the function '{name}'"), "")
            .replace(&format!(" '{name}'"), "")
            .replace(&format!(" entry {name}"), " entry")
    }

    pub fn notice(&self, name: &str) -> Notice {
        Notice {
            text: self.anonymous(name),
            performance_loss: self.text.contains("Performance Loss"),
        }
    }
}
