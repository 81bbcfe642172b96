//! Analyses and validates a module's functions, parsing each once and only when it is needed.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Result, anyhow};
use foldhash::HashMap;
use rayon::prelude::*;

use super::Exactness;
use super::side::Opened;
use crate::analysis::{self, Detail, Summary};
use crate::model::{Code, Problem};
use crate::ptx::{self, ItemId, ItemKind, Module};
use crate::validate::{self, Checked, Validator};

pub struct Inspector<'a> {
    opened: &'a Opened<'a>,
    module: &'a Module,
    validator: Validator<'a>,
    /// Kernels share these. A kernel's own result is not kept.
    functions: HashMap<ItemId, OnceLock<Result<Inspected, ptx::Error>>>,
    unknown: Mutex<BTreeSet<String>>,
}

struct Inspected {
    summary: Summary,
    checked: Checked,
    calls: bool,
}

impl<'a> Inspector<'a> {
    pub fn new(opened: &'a Opened) -> Option<Self> {
        let module = opened.module.as_ref()?;
        let functions = module
            .definitions()
            .filter(|&id| module.item(id).kind == ItemKind::Function);
        let policy = &opened.side.request.gate().policy;
        let validator = Validator::new(module, policy, opened.facts.is_for_linking);
        Some(Self {
            opened,
            module,
            functions: functions.map(|id| (id, OnceLock::new())).collect(),
            unknown: Mutex::new(validator.unknown().into_iter().collect()),
            validator,
        })
    }

    /// A kernel's facts, and the problems in its own body.
    pub fn kernel(&self, id: ItemId) -> Result<(Code, Vec<Problem>)> {
        let own = self.inspect(id).map_err(|error| self.in_file(&error))?;
        let mut reached: HashMap<ItemId, &Inspected> = HashMap::default();
        if own.calls && !self.functions.is_empty() {
            for other in self.module.reach(id).items {
                reached.extend(self.function(other)?.map(|inspected| (other, inspected)));
            }
        }
        let summary = |other| {
            if other == id {
                Some(&own.summary)
            } else {
                reached.get(&other).map(|found| &found.summary)
            }
        };
        let mut code = analysis::code(self.module, id, &summary);
        let mut callees: Vec<_> = reached.iter().collect();
        callees.sort_unstable_by_key(|(id, _)| **id);
        let all = std::iter::once(&own).chain(callees.into_iter().map(|(_, inspected)| *inspected));
        code.requirements = validate::combine(all.map(|inspected| &inspected.checked.requirements));
        Ok((code, own.checked.problems))
    }

    /// The problems outside the kernels' bodies.
    pub fn module_problems(&self) -> Result<Vec<Problem>> {
        let functions: Vec<_> = self
            .functions
            .par_iter()
            .map(|(&id, _)| self.function(id))
            .collect::<Result<_>>()?;
        let mut problems = self.validator.module();
        problems.extend(
            functions
                .into_iter()
                .flatten()
                .flat_map(|inspected| inspected.checked.problems.clone()),
        );
        problems.sort_by_key(|problem| problem.site.line);
        Ok(problems)
    }

    /// The instructions and directives that the validator met and does not know.
    pub fn into_unknown(self) -> BTreeSet<String> {
        self.unknown
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn function(&self, id: ItemId) -> Result<Option<&Inspected>> {
        let inspected = self
            .functions
            .get(&id)
            .map(|cell| cell.get_or_init(|| self.inspect(id)).as_ref());
        inspected.transpose().map_err(|error| self.in_file(error))
    }

    fn inspect(&self, id: ItemId) -> Result<Inspected, ptx::Error> {
        let body = self.module.body(id)?;
        let mut checked = self.validator.function(&body);
        if !checked.unknown.is_empty() {
            self.unknown
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(checked.unknown.drain(..));
        }
        let calls = body.opcodes.iter().any(|opcode| opcode.starts_with("call"));
        Ok(Inspected {
            summary: Summary::of(self.module, &body, self.detail()),
            checked,
            calls,
        })
    }

    fn detail(&self) -> Detail {
        let Opened { side, unit, .. } = self.opened;
        let has_figures = side.log.is_some() || unit.cubin.is_some();
        match (&side.request.baseline, side.request.exactness) {
            (Some(_), _) => Detail::Comparison,
            (None, Exactness::Estimate) if !has_figures => Detail::EstimatedLint,
            (None, _) => Detail::Lint,
        }
    }

    fn in_file(&self, error: &ptx::Error) -> anyhow::Error {
        anyhow!("{}, {error}", self.opened.facts.file)
    }
}
