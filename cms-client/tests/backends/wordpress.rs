//! What only WordPress's backend has to look out for.

use std::time::Duration;

use crate::harness::{self, *};

#[tokio::test]
#[ignore = "needs the site of tests/wordpress/run"]
async fn a_destroyed_file_does_not_get_the_bytes_of_the_next_at_its_address() {
    harness::wordpress::run(&[], async |site: &Site| {
        let path = RepoPath::stored(format!("/Root/Content/Media/{}.txt", site.tag));
        let (new, other) = (NewItem::new(&path, "Media"), site.backend.administrator());
        let file = site.cms.create_file(&new, &blob("old")).await.unwrap();
        other.destroy(file.id).await.unwrap();
        let next = other.create_file(&new, &blob("new")).await.unwrap();
        assert_eq!(next.path, file.path);

        tokio::time::sleep(Duration::from_secs(1)).await;
        let download = site.cms.download(file.id, None, None).await;
        assert_eq!(download.err().map(|error| error.kind), Some(NotFound));
    })
    .await;
}
