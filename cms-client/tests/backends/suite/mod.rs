//! Behaviour tests, written once against `dyn Cms`.

/// Makes each function, which takes a [`crate::harness::Site`], a test of each backend.
macro_rules! on_every_backend {
    ($($test:ident),* $(,)?) => {
        mod embedded {
            $(#[tokio::test]
            async fn $test() {
                crate::harness::embedded::run(super::$test).await;
            })*
        }

        mod live {
            $(#[tokio::test]
            #[ignore = "needs a sensenet at SENSENET_URL, with SENSENET_API_KEY"]
            async fn $test() {
                crate::harness::live::run(super::$test).await;
            })*
        }
    };
}

mod fields;
mod files;
mod identities;
mod items;
mod listing;
mod permissions;
mod restricted;
mod search;
mod trash;
mod tree;
mod versions;
