//! The media library's files.

use std::time::Duration;

use async_trait::async_trait;
use http::{Method, header::CONTENT_LENGTH};
use url::Url;

use super::{
    WordPress,
    api::WORDPRESS,
    read::{AT_ONCE, Found, PRESENT, Row},
    site::{Depth, Family, Site},
};
use crate::{
    Blob, Download, Edit, Error, ErrorKind, Files, Id, Item, NewItem, RepoPath, Result, Version,
    field, http::without_body, mime_type_of, tasks::side_by_side,
};

/// How long a file's address is used without a new look. Once someone destroys the file, another
/// can get that address.
const ADDRESS_TIME: Duration = Duration::from_secs(1);

#[async_trait]
impl Files for WordPress {
    async fn download(
        &self,
        item: Id,
        name: Option<String>,
        version: Option<Version>,
    ) -> Result<Download> {
        let site = self.site().await?;
        let is_file =
            name.is_none_or(|it| it == field::BYTES) && version.is_none_or(|it| it == PRESENT);
        if let Some((url, size, read_at)) = self.memory.files.get(&item).filter(|_| is_file)
            && read_at.elapsed() < ADDRESS_TIME
            && !self.shared.have_paths_changed_since(read_at)
            && let Some(size) = self.memory.sizes.get(&item).or(size)
        {
            match self.open_file(&site, &url, Some(size)).await {
                Ok(download) if download.size == size => return Ok(download),
                Err(error) if error.kind != ErrorKind::Conflict => return Err(error),
                _ => {}
            }
        }
        let row = match self.find(&site, &item.into(), Depth::Seen).await? {
            Found::Row(it) if it.row.route.family == Family::Media && is_file => it.row,
            _ => return Err(Error::no_item(item)),
        };
        let download = self.open_file(&site, &row.file_url(), row.size).await?;
        if row.size != Some(download.size) {
            self.memory.sizes.put(item, download.size);
        }
        Ok(download)
    }

    async fn gap_in_index(&self, _: &[RepoPath]) -> Result<Option<String>> {
        let gap = "WordPress searches titles, bodies, excerpts and file names, but no meta, and not \
                   the text of files.";
        Ok(Some(gap.to_owned()))
    }

    fn file_type(&self, _: &str, _: &[String]) -> String {
        "Media".to_owned()
    }

    async fn create_file(&self, new: &NewItem, bytes: &Blob) -> Result<Item> {
        let site = self.site().await?;
        let (route, name) = (site.writable(&new.type_name)?, new.path.name());
        super::names::check_file_name(name)?;
        let mut edit = Edit { fields: new.fields.clone(), ..Edit::default() };
        let title = edit.fields.remove(field::DISPLAY_NAME);
        let call = route.item(None).with("title", title.as_ref().map_or(name, |it| it.as_text()));
        let uploaded = self.api.upload(&call, name, bytes).await?;
        let mut row = self.row(&site, route, uploaded).map_err(|_| WORDPRESS.outcome_unknown())?;
        let (id, stored_as) = (row.id, row.own_name());
        if stored_as != name {
            let fault = Error::conflict(format!(
                "WordPress would call the file {stored_as}, since the name is taken or its ending \
                 does not fit the bytes."
            ));
            return Err(self.take_back(route, id, fault).await);
        }
        if row.size.is_none() {
            self.memory.sizes.put(id, *row.size.insert(bytes.size()));
        }
        let placed = self.place(&site, vec![row], Vec::new()).await?.remove(0);
        let file = self.written(&site, placed).await;
        if edit.fields.is_empty() {
            return Ok(file);
        }
        match self.save(&file, &edit).await {
            Err(fault) => Err(self.take_back(route, id, fault).await),
            saved => saved,
        }
    }

    async fn replace_file(&self, _: &Item, _: &Blob) -> Result<Item> {
        Err(Error::unsupported("WordPress cannot replace a file's bytes."))
    }
}

impl WordPress {
    /// `size` stands in if the reply states none.
    async fn open_file(&self, site: &Site, stored: &str, size: Option<u64>) -> Result<Download> {
        let path = self.address(site, stored).ok_or_else(|| {
            Error::conflict("The file is kept on another host, which the bridge does not ask. Its Url says where.")
        })?;
        let transport = &self.api.transport;
        // Files are public, so the password is not sent.
        let attempt = || transport.open(without_body(transport.request(Method::GET, &path)));
        let reply = transport.repeat(attempt, |reply| reply.response.status).await?;
        let (status, length) = (reply.response.status, reply.response.content_length());
        let Some(size) = length.or(size).filter(|_| status == 200) else {
            let status = status.as_u16();
            return Err(Error::conflict(format!(
                "The site does not serve the file (HTTP {status})."
            )));
        };
        let mime_type = mime_type_of(stored.rsplit('/').next().unwrap_or_default()).to_owned();
        Ok(Download { mime_type, size, revision: None, bytes: reply.into_stream() })
    }

    /// The path at which the site itself serves a file. No other host is asked, whatever the row says.
    fn address(&self, site: &Site, stored: &str) -> Option<String> {
        let stored = Url::parse(stored).ok()?;
        let mut own = site.addresses.iter().map(String::as_str).chain([self.api.transport.base()]);
        let is_own =
            own.any(|address| Url::parse(address).is_ok_and(|it| it.host() == stored.host()));
        is_own.then(|| stored.path().to_owned())
    }

    /// Gives each file its size. WordPress has none for old uploads and for the original of a scaled
    /// picture.
    pub async fn measure(&self, site: &Site, rows: &mut [Row]) -> Result<()> {
        let mut reads = Vec::new();
        for row in rows.iter_mut().filter(|row| row.route.family == Family::Media) {
            row.size = self.memory.sizes.get(&row.id).or(row.size);
            let is_whole = row.json.get("mime_type").is_some();
            if let Some(path) =
                self.address(site, &row.file_url()).filter(|_| row.size.is_none() && is_whole)
            {
                reads.push(self.measure_one(row, path));
            }
        }
        side_by_side(AT_ONCE, reads).await.map(drop)
    }

    async fn measure_one(&self, row: &mut Row, path: String) -> Result<()> {
        let transport = &self.api.transport;
        let attempt =
            || transport.exchange(without_body(transport.request(Method::HEAD, &path)), 0);
        let reply = transport.repeat(attempt, |reply| reply.status).await?;
        let length = reply.headers.get(CONTENT_LENGTH).filter(|_| reply.status == 200);
        row.size = length.and_then(|length| length.to_str().ok()?.parse().ok());
        row.size.inspect(|size| self.memory.sizes.put(row.id, *size));
        Ok(())
    }
}
