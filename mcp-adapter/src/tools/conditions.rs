//! The argument `where`.

use cms_client::{
    Comparison, Condition, ContentType, FieldDef, FieldKind, Link, Locator, Query, Value, Version,
    field,
    tasks::{READS_AT_ONCE, side_by_side},
};
use jiff::SignedDuration;

use super::{listing::definitions, prelude::*};
use crate::{
    Scope,
    values::{self, Target},
};

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Where {
    /// Its name.
    field: String,
    /// On a list, eq means includes.
    op: Op,
    /// A date with no time is that whole day.
    #[schemars(length(max = 500))]
    value: Option<String>,
    /// For in.
    #[schemars(length(max = 100), inner(length(max = 500)))]
    values: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Op {
    Eq,
    Ne,
    Lt,
    Lte,
    Gt,
    Gte,
    Contains,
    StartsWith,
    In,
    IsEmpty,
    NotEmpty,
}

impl Where {
    pub async fn add_to(
        &self,
        query: &mut Query,
        scope: &Scope,
        of_type: Option<&ContentType>,
    ) -> Result<()> {
        let fields = definitions(scope, of_type, &self.field).await?;
        let FieldDef { name, kind, .. } = &fields[0];
        let op = match self.op {
            Op::Eq | Op::In => Comparison::Eq,
            Op::Ne => Comparison::Ne,
            Op::Lt => Comparison::Lt,
            Op::Lte => Comparison::Lte,
            Op::Gt => Comparison::Gt,
            Op::Gte => Comparison::Gte,
            Op::Contains => Comparison::Contains,
            Op::StartsWith => Comparison::StartsWith,
            Op::IsEmpty => Comparison::IsEmpty,
            Op::NotEmpty => Comparison::NotEmpty,
        };
        let values = self.values.as_deref().unwrap_or_default();
        let takes = |what| Err(Problem::invalid_arguments(what));
        match (self.op, &self.value, values) {
            (Op::IsEmpty | Op::NotEmpty, None, []) => {
                let (field, kind) = match name.as_str() {
                    field::BYTES => (field::SIZE.to_owned(), FieldKind::Number),
                    _ => (name.clone(), *kind),
                };
                Condition::check(&field, kind, op)?;
                query.conditions.push(Condition { field, kind, op, value: Value::Unset });
            }
            (Op::IsEmpty | Op::NotEmpty, ..) => {
                return takes("is_empty and not_empty take no value.");
            }
            (Op::In, None, [_, ..]) => {
                // Any value that can be read can be compared whole.
                Condition::check(name, *kind, Comparison::NotEmpty)?;
                let each = values.iter().map(|value| alternatives(scope, &fields, op, value));
                query.alternatives.push(side_by_side(READS_AT_ONCE, each).await?.concat());
            }
            (Op::In, ..) => return takes("in takes values, a list of at least one, and no value."),
            (_, Some(value), []) => {
                Condition::check(name, *kind, op)?;
                match <[_; 1]>::try_from(alternatives(scope, &fields, op, value).await?) {
                    Ok(only) => query.conditions.extend(only),
                    Err(several) => query.alternatives.push(several),
                }
            }
            (_, None, []) => {
                return takes("value is missing or empty. For no value, use is_empty.");
            }
            _ => return takes("Only in takes values. Give one value, or use in."),
        }
        Ok(())
    }
}

/// Conditions of which one holds when the field compares so with `input`.
async fn alternatives(
    scope: &Scope,
    fields: &[FieldDef],
    op: Comparison,
    input: &str,
) -> Result<Vec<Condition>> {
    use Comparison::{Eq, Gt, Gte, IsEmpty, Lt, Lte, Ne, SameDay};
    let FieldDef { name, kind, .. } = &fields[0];
    if name == field::VERSION {
        return Ok(vec![version_condition(op, input)?]);
    }
    let sent = serde_json::Value::from(input);
    let value = if *kind == FieldKind::Reference {
        Value::Links(vec![target(scope, &sent, &fields[0]).await?])
    } else {
        // Types can give one choice field different options.
        let parsed = fields.iter().find_map(|field| values::parse(&sent, field).ok());
        parsed.map_or_else(|| values::parse(&sent, &fields[0]), Ok)?
    };
    let tests = match value {
        Value::Unset => {
            return Err(Problem::invalid_arguments(
                "That is no value. To find items that have none, use is_empty.",
            ));
        }
        Value::Date(start) if values::is_day(input) => {
            let end = Value::Date(start + SignedDuration::from_hours(24));
            match op {
                Eq => vec![(SameDay, value)],
                Ne => vec![(Lt, value), (Gte, end), (IsEmpty, Value::Unset)],
                Lte => vec![(Lt, end)],
                Gt => vec![(Gte, end)],
                _ => vec![(op, value)],
            }
        }
        _ => vec![(op, value)],
    };
    let condition = |(op, value)| Condition { field: name.clone(), kind: *kind, op, value };
    Ok(tests.into_iter().map(condition).collect())
}

/// An item shows 1.0 where the CMS has V1.0.A.
fn version_condition(op: Comparison, input: &str) -> Result<Condition> {
    if op != Comparison::Eq {
        return Err(Problem::unsupported(
            "Version takes only eq and in. For drafts and the like, use state.",
        ));
    }
    Ok(Condition {
        field: field::VERSION.to_owned(),
        kind: FieldKind::ShortText,
        op: Comparison::StartsWith,
        value: Value::text(format!("V{}.", input.parse::<Version>()?)),
    })
}

async fn target(scope: &Scope, sent: &serde_json::Value, field: &FieldDef) -> Result<Link> {
    let found = match Target::parse(sent, field)? {
        Target::Item(Locator::Id(id)) => return Ok(Link { id, path: None, is_identity: false }),
        Target::Item(path) => {
            scope.reference_target(&path).await?.map(|found| found.link()).ok_or_else(|| {
                Problem::invalid_arguments(format!("{path} is not an item that you can see."))
            })?
        }
        Target::Named(name, kinds) => {
            scope.identity_named(&name, kinds).await?.ok_or_else(|| Target::unknown(sent, field))?
        }
    };
    Ok(found)
}
