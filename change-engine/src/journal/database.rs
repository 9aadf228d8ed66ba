//! One way to run SQL on SQLite and on PostgreSQL.

use std::{borrow::Cow, fmt::Display};

use rusqlite::{params_from_iter, types::Value};
use sqlx::{
    AssertSqlSafe, Executor, PgConnection, Postgres, Row as _,
    postgres::{PgArguments, PgRow},
    query::Query,
};

use crate::problem::{Problem, Result};

#[derive(Clone)]
pub enum Parameter {
    Text(String),
    Integer(i64),
    Bytes(Vec<u8>),
}

impl<T: AsRef<str> + ?Sized> From<&T> for Parameter {
    fn from(text: &T) -> Self {
        // PostgreSQL takes no NUL in a text. Stored JSON has it escaped, so only a filter can.
        Self::Text(text.as_ref().replace('\0', "\u{fffd}"))
    }
}

impl From<i64> for Parameter {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<u32> for Parameter {
    fn from(number: u32) -> Self {
        Self::Integer(number.into())
    }
}

/// SQL that both databases take. Every value but a number goes in as a parameter.
#[derive(Clone)]
pub struct Statement {
    pub text: Cow<'static, str>,
    pub parameters: Vec<Parameter>,
}

macro_rules! sql {
    ($text:expr $(, $parameter:expr)* $(,)?) => {
        $crate::journal::database::Statement {
            text: $text.into(),
            parameters: vec![$($parameter.into()),*],
        }
    };
}
pub(super) use sql;

impl Statement {
    pub fn push(&mut self, text: &str) {
        self.text.to_mut().push_str(text);
    }

    /// Adds a parameter, and gives its placeholder.
    pub fn bind(&mut self, parameter: impl Into<Parameter>) -> String {
        self.parameters.push(parameter.into());
        format!("${}", self.parameters.len())
    }

    pub fn and(&mut self, test: &str, parameter: impl Into<Parameter>) {
        let placeholder = self.bind(parameter);
        self.push(&format!(" AND {test} {placeholder}"));
    }

    /// Gives the test that the path in `column` is `path` or lies below it, in a form for an index.
    pub fn within(&mut self, column: &str, path: &cms_client::RepoPath) -> String {
        // The character 0 is the one that follows the slash.
        let [key, first, end] = ["", "/", "0"].map(|end| self.bind(&(path.key() + end)));
        format!(
            "({column} >= {key} AND {column} < {end} AND ({column} = {key} OR {column} >= {first}))"
        )
    }

    fn for_postgres(&self) -> Query<'_, Postgres, PgArguments> {
        let query = sqlx::query(AssertSqlSafe(self.text.as_ref()));
        self.parameters.iter().fold(query, |query, parameter| match parameter {
            Parameter::Text(text) => query.bind(text.as_str()),
            Parameter::Integer(number) => query.bind(*number),
            Parameter::Bytes(bytes) => query.bind(bytes.as_slice()),
        })
    }

    /// SQLite numbers `$2` by where it first stands, and `?2` by its digits.
    fn for_sqlite(&self) -> (String, impl rusqlite::Params) {
        let parameters = self.parameters.iter().map(|parameter| match parameter {
            Parameter::Text(text) => text as &dyn rusqlite::ToSql,
            Parameter::Integer(number) => number,
            Parameter::Bytes(bytes) => bytes,
        });
        (self.text.replace('$', "?"), params_from_iter(parameters))
    }
}

pub struct Row(Vec<Value>);

impl Row {
    pub fn text(&self, column: usize) -> Result<&str> {
        self.column(column).as_str().map_err(unavailable)
    }

    pub fn string(&self, column: usize) -> Result<String> {
        self.text(column).map(str::to_owned)
    }

    pub fn bytes(&self, column: usize) -> Result<&[u8]> {
        self.column(column).as_blob().map_err(unavailable)
    }

    pub fn integer<T: TryFrom<i64>>(&self, column: usize) -> Result<T> {
        let number = self.column(column).as_i64().map_err(unavailable)?;
        T::try_from(number).map_err(|_| unavailable("a stored number is out of range"))
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_str(self.text(column)?).map_err(unavailable)
    }

    /// A variant of an enum, by its name.
    pub fn word<T: serde::de::DeserializeOwned>(&self, column: usize) -> Result<T> {
        T::deserialize(serde::de::value::StrDeserializer::new(self.text(column)?))
            .map_err(unavailable::<serde::de::value::Error>)
    }

    fn column(&self, column: usize) -> rusqlite::types::ValueRef<'_> {
        (&self.0[column]).into()
    }

    fn of_postgres(row: &PgRow) -> Result<Self> {
        let value = |at: usize| {
            let text = row.try_get(at).map(Value::Text);
            let other = |_| row.try_get(at).map(Value::Integer);
            text.or_else(other).or_else(|_| row.try_get(at).map(Value::Blob))
        };
        Ok(Self((0..row.len()).map(value).collect::<Result<_, _>>()?))
    }
}

/// With SQLite its methods block the thread, so call them within `Location::run`.
pub enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(PgConnection),
}

impl Connection {
    /// Runs statements that have no parameters.
    pub async fn script(&mut self, text: &'static str) -> Result<()> {
        match self {
            Self::Sqlite(connection) => Ok(connection.execute_batch(text)?),
            Self::Postgres(connection) => Ok(connection.execute(text).await.map(drop)?),
        }
    }

    /// Whether it touched a row.
    pub async fn execute(&mut self, statement: &Statement) -> Result<bool> {
        match self {
            Self::Sqlite(connection) => {
                let (text, parameters) = statement.for_sqlite();
                Ok(connection.prepare_cached(&text)?.execute(parameters)? > 0)
            }
            Self::Postgres(connection) => {
                Ok(statement.for_postgres().execute(connection).await?.rows_affected() > 0)
            }
        }
    }

    /// No column may be null.
    pub async fn query(&mut self, statement: &Statement) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(connection) => {
                let (text, parameters) = statement.for_sqlite();
                let mut select = connection.prepare_cached(&text)?;
                let columns = 0..select.column_count();
                let read = |row: &rusqlite::Row| columns.clone().map(|at| row.get(at)).collect();
                let rows = select.query_map(parameters, read)?.map(|values| values.map(Row));
                Ok(rows.collect::<Result<_, _>>()?)
            }
            Self::Postgres(connection) => {
                let rows = statement.for_postgres().fetch_all(connection).await?;
                rows.iter().map(Row::of_postgres).collect()
            }
        }
    }
}

impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        unavailable(error)
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        unavailable(error)
    }
}

/// The cause goes to the log alone, since it can name hosts and files.
pub fn unavailable<Cause: Display>(cause: Cause) -> Problem {
    logged(&cause)
}

fn logged(cause: &dyn Display) -> Problem {
    tracing::error!(%cause, "the journal failed");
    Problem::journal_unavailable(
        "The journal cannot be used, and no write is sent without it. Check data_dir or \
         journal.url; the bridge's log has the cause.",
    )
}
