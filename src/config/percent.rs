//! A percentage as people write it: `"25%"` or `25`.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
pub struct Percent(pub f64);

/// Such as `"25%"` or `25`.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a percentage, such as \"25%\"")]
enum Written {
    Number(f64),
    Text(String),
}

impl TryFrom<Written> for Percent {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let value = match written {
            Written::Number(value) if value > 0.0 && value < 1.0 => {
                return Err(format!(
                    "{value} is ambiguous: write \"{value}%\" or \"{}%\"",
                    (value * 100.0).round()
                ));
            }
            Written::Number(value) => Some(value),
            Written::Text(text) => text.trim().trim_end_matches('%').trim_end().parse().ok(),
        };
        let value = value.filter(|value: &f64| value.is_finite() && *value >= 0.0);
        value
            .map(Self)
            .ok_or_else(|| "expected a percentage, such as \"25%\"".into())
    }
}
