//! Paths that read the same as the stored one, and are typed differently.

use cms_client::{Error, ErrorKind, Locator, RepoPath};
use formats::text::look_alikes;

use super::Scope;

impl Scope {
    /// Reads an item, also if its accents are stored in another Unicode form. Where both forms
    /// exist, each finds its own item. Every "not found" reads the same, whatever its cause.
    pub(super) async fn in_any_form<T, Read: Future<Output = Result<T, Error>>>(
        &self,
        item: &Locator,
        read: impl Fn(Locator) -> Read,
    ) -> Result<T, Error> {
        let is_missing = |error: &Error| error.kind == ErrorKind::NotFound;
        match read(item.clone()).await {
            Err(error) if is_missing(&error) => {}
            answer => return answer,
        }
        let read_again = async {
            let Locator::Path(path) = item else { return Err(Error::no_item(item)) };
            let Some(stored) = self.first_of(path.other_forms()).await? else {
                return Err(self.missing(item).await);
            };
            let answer = read(stored.into()).await;
            answer.map_err(|error| if is_missing(&error) { Error::no_item(item) } else { error })
        };
        Box::pin(read_again).await
    }

    /// Says that there is no such item, and offers one whose name only looks the same.
    pub(crate) async fn missing(&self, item: &Locator) -> Error {
        let mut error = Error::no_item(item);
        let Locator::Path(path) = item else { return error };
        let others = look_alikes(path.name()).iter().map(|name| path.with_name(name)).collect();
        if let Ok(Some(near)) = self.first_of(others).await {
            error.detail = format!(
                "There is no item {path}, but there is {near}, whose name has another kind of \
                 space: {:?}. Copy that path.",
                near.name()
            );
        }
        error
    }

    /// The first of these paths that has an item. With none to try, it makes no request.
    async fn first_of(&self, mut paths: Vec<RepoPath>) -> Result<Option<RepoPath>, Error> {
        paths.retain(|path| self.contains(path));
        if paths.is_empty() {
            return Ok(None);
        }
        let found = self.cms.locate_many(&Vec::from_iter(paths.iter().map(Locator::from))).await?;
        Ok(paths.into_iter().find(|path| found.iter().any(|item| item.path == *path)))
    }
}
