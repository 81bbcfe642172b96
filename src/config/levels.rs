//! The `[rules]` table: each rule's level and thresholds.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use super::percent::Percent;
use super::suggest::unknown_rule;
use crate::model::Rule;
use crate::rules::{self, Thresholds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Blocks by the rule's own gate; for a rule that has none, on every change that it reports.
    Block,
    /// Is reported and never a regression.
    Warn,
    Off,
}

/// A rule's level, or a table of its level and thresholds.
#[derive(JsonSchema)]
#[schemars(untagged)]
pub enum Setting {
    Level(Level),
    Table(Table),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Table {
    level: Option<Level>,
    /// For `occupancy` and `removed-kernel`.
    fall: Option<Percent>,
    /// For `local-memory`, `spills` and `code-growth`.
    growth: Option<Percent>,
    /// For `local-memory` and `spills`.
    growth_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Levels {
    /// By code; `None` for a rule with thresholds only.
    levels: BTreeMap<&'static str, Option<Level>>,
    pub thresholds: Thresholds,
}

impl Levels {
    pub fn of(&self, rule: &Rule) -> Option<Level> {
        self.levels.get(rule.code).copied().flatten()
    }

    pub fn set(&mut self, word: &str, setting: Setting) -> Result<(), String> {
        let rule = rules::find(word).ok_or_else(|| unknown_rule(word))?;
        let name = rule.name;
        let table = match setting {
            Setting::Level(level) => Table {
                level: Some(level),
                ..Table::default()
            },
            Setting::Table(table) => table,
        };
        if self.levels.insert(rule.code, table.level).is_some() {
            return Err(format!(
                "`{name}` is set twice, by its name and by its code; remove one"
            ));
        }
        let has_threshold =
            table.fall.is_some() || table.growth.is_some() || table.growth_bytes.is_some();
        if table.level == Some(Level::Off) && has_threshold {
            return Err(format!(
                "`{name}` is off, so its threshold would do nothing; remove it, or say `level = \"warn\"`"
            ));
        }
        if table.fall.is_some_and(|Percent(fall)| fall > 100.0) {
            return Err(
                "nothing falls by over 100%; to stop blocking, say `level = \"warn\"`".into(),
            );
        }

        let all = &mut self.thresholds;
        let (fall, growth, bytes) = match name {
            "local-memory" => (
                None,
                Some(&mut all.local_memory.percent),
                Some(&mut all.local_memory.amount),
            ),
            "spills" => (
                None,
                Some(&mut all.spills.percent),
                Some(&mut all.spills.amount),
            ),
            "code-growth" => (None, Some(&mut all.code.percent), None),
            "occupancy" => (Some(&mut all.occupancy_fall), None, None),
            "removed-kernel" => (Some(&mut all.kernel_count_fall), None, None),
            _ => (None, None, None),
        };
        let keys = [
            ("level", true),
            ("fall", fall.is_some()),
            ("growth", growth.is_some()),
            ("growth-bytes", bytes.is_some()),
        ];
        let keys: Vec<_> = keys
            .iter()
            .filter(|(_, has)| *has)
            .map(|(key, _)| format!("`{key}`"))
            .collect();
        let fits = assign(fall, table.fall.map(|percent| percent.0))
            && assign(growth, table.growth.map(|percent| percent.0))
            && assign(bytes, table.growth_bytes);
        if fits {
            Ok(())
        } else {
            Err(format!(
                "`{name}` has no such threshold; it takes {}",
                keys.join(", ")
            ))
        }
    }
}

/// False if there is a value and no place for it.
fn assign<T>(place: Option<&mut T>, value: Option<T>) -> bool {
    value.is_none_or(|value| place.map(|place| *place = value).is_some())
}

// An untagged enum would lose the message and the line of an error inside the table.
impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Setting;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("\"block\", \"warn\", \"off\" or a table")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Setting, E> {
                Level::deserialize(text.into_deserializer()).map(Setting::Level)
            }

            fn visit_map<M: de::MapAccess<'de>>(self, map: M) -> Result<Setting, M::Error> {
                Table::deserialize(MapAccessDeserializer::new(map)).map(Setting::Table)
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}
