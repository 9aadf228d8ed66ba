//! The bridge in front of a real WordPress. `tests/wordpress/run` starts one, and runs these tests.

/// Makes a test of each `async fn name(site: &Site)`.
macro_rules! on_wordpress {
    ($($test:ident),* $(,)?) => {
        mod site {
            $(#[tokio::test]
            #[ignore = "needs the site of tests/wordpress/run"]
            async fn $test() {
                super::$test(&$crate::wordpress::site::Site::start().await).await;
            })*
        }
    };
}

mod connecting;
mod deleting;
mod faults;
mod lists;
mod media;
mod publishing;
mod roles;
mod saving;
mod site;
mod story;
mod trees;
mod uses;
