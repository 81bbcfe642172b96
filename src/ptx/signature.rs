//! What stands between a function's first word and its body.

use super::declaration::{expect, parse_parameter, size, skip_arguments};
use super::lexer::{Kind, Lexer};
use super::{Declaration, Fault};
use crate::model::Bounds;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature<'a> {
    pub returns: Vec<Declaration<'a>>,
    pub parameters: Vec<Declaration<'a>>,
    /// Those after the parameters, such as `.maxntid` and `.noreturn`.
    pub directives: Vec<Directive<'a>>,
    /// The syntax error at which reading stopped.
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive<'a> {
    /// With its dot.
    pub name: &'a str,
    pub offset: u32,
    pub values: Vec<u64>,
}

impl<'a> Signature<'a> {
    /// Reads a function's head or a `.callprototype`, and stops before `;` or `{`.
    pub(super) fn parse(lexer: &mut Lexer<'a>) -> Self {
        let mut signature = Self::default();
        signature.fault = signature.read(lexer).err();
        signature
    }

    fn read(&mut self, lexer: &mut Lexer<'a>) -> Result<(), Fault> {
        while let Some(token) = lexer.take(Kind::Directive) {
            if lexer.text(token) == ".attribute" && lexer.eat(b'(') {
                skip_arguments(lexer);
            }
        }
        parameter_list(lexer, &mut self.returns)?;
        lexer.take(Kind::Word);
        parameter_list(lexer, &mut self.parameters)?;
        while let Some(token) = lexer.take(Kind::Directive) {
            let name = lexer.text(token);
            let mut values = Vec::new();
            loop {
                values.extend(size(lexer));
                lexer.take(Kind::String);
                if !lexer.eat(b',') {
                    break;
                }
            }
            if name == ".pragma" {
                lexer.eat(b';');
            }
            self.directives.push(Directive {
                name,
                offset: token.start,
                values,
            });
        }
        match lexer.peek() {
            next if matches!(next.kind, Kind::End | Kind::Punct(b';' | b'{')) => Ok(()),
            next => Err(Fault {
                offset: next.start,
                message: "expected a directive or the function's body",
            }),
        }
    }

    /// The last directive of this name, which is the one that ptxas obeys.
    pub fn directive(&self, name: &str) -> Option<&Directive<'a>> {
        self.directives
            .iter()
            .rfind(|directive| directive.name == name)
    }

    pub fn bounds(&self) -> Bounds {
        let product = |name| {
            let values = self.directive(name)?.values.iter();
            let product = values.copied().reduce(u64::saturating_mul)?;
            (product > 0).then(|| u32::try_from(product).unwrap_or(u32::MAX))
        };
        Bounds {
            max_threads: product(".maxntid"),
            required_threads: product(".reqntid"),
            min_blocks: product(".minnctapersm"),
            max_registers: product(".maxnreg"),
        }
    }

    pub fn parameter_bytes(&self) -> u64 {
        let parameters = self.parameters.iter();
        parameters.fold(0, |end, parameter| parameter.place_after(end))
    }
}

fn parameter_list<'a>(lexer: &mut Lexer<'a>, out: &mut Vec<Declaration<'a>>) -> Result<(), Fault> {
    if !lexer.eat(b'(') || lexer.eat(b')') {
        return Ok(());
    }
    loop {
        out.push(parse_parameter(lexer)?);
        if !lexer.eat(b',') {
            return expect(lexer, b')', "expected `,` or `)` after a parameter");
        }
    }
}
