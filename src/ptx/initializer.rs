//! What stands after the `=` of a variable.

use super::lexer::Kind;
use super::{Declaration, Module, Value, operands};

#[derive(Debug, Default)]
pub struct Initializer<'a> {
    /// Whether it is in braces.
    pub is_list: bool,
    pub values: u64,
    /// Whether a value is one plain number of this sort.
    pub has_integers: bool,
    pub has_floats: bool,
    /// Whether it picks a byte out of a value, as `0xff(name)` does.
    pub has_mask: bool,
    pub names: Vec<&'a str>,
}

impl Module {
    pub fn initializer(&self, declaration: &Declaration) -> Initializer<'_> {
        let mut lexer = self.lexer(declaration.initializer.clone().unwrap_or(0..0));
        let is_list = lexer.peek().kind == Kind::Punct(b'{');
        let mut found = Initializer {
            is_list,
            values: 1,
            ..Initializer::default()
        };
        let (mut tokens, mut last_number) = (0, None);
        loop {
            let token = lexer.next();
            match token.kind {
                Kind::Punct(b'{' | b'}' | b'-') => continue,
                Kind::Punct(b',') | Kind::End => {
                    match last_number.take().filter(|_| tokens == 1) {
                        Some(Value::Integer(_)) => found.has_integers = true,
                        Some(Value::Float { .. }) => found.has_floats = true,
                        _ => {}
                    }
                    if token.kind == Kind::End {
                        return found;
                    }
                    (tokens, found.values) = (0, found.values + 1);
                    continue;
                }
                Kind::Number => last_number = Some(operands::number(lexer.text(token), false)),
                Kind::Word => found.names.push(lexer.text(token)),
                Kind::Punct(b'(') => found.has_mask |= tokens == 1 && last_number.is_some(),
                _ => {}
            }
            tokens += 1;
        }
    }
}
