//! Behaviour tests, written once against `dyn Cms`. Those in `common` hold for every backend. The
//! others need sensenet's stock types, which the embedded repository has too.

/// Makes each function, which takes a [`crate::harness::Site`], a test of each backend that has
/// the features named.
macro_rules! with_stock_types {
    ([$($feature:ident),*]: $($test:ident),* $(,)?) => {
        const NEEDED: &[cms_client::Feature] = &[$(cms_client::Feature::$feature),*];

        mod embedded {
            $(#[tokio::test]
            async fn $test() {
                crate::harness::embedded::run(super::NEEDED, super::$test).await;
            })*
        }

        mod live {
            $(#[tokio::test]
            #[ignore = "needs a sensenet at SENSENET_URL, with SENSENET_API_KEY"]
            async fn $test() {
                crate::harness::live::run(super::NEEDED, super::$test).await;
            })*
        }
    };
}

/// Likewise, and also on WordPress.
macro_rules! on_every_backend {
    ([$($feature:ident),*]: $($test:ident),* $(,)?) => {
        with_stock_types!([$($feature),*]: $($test),*);

        mod wordpress {
            $(#[tokio::test]
            #[ignore = "needs the site of tests/wordpress/run"]
            async fn $test() {
                crate::harness::wordpress::run(super::NEEDED, super::$test).await;
            })*
        }
    };
}

mod authorship;
mod common;
mod copy;
mod fields;
mod files;
mod identities;
mod items;
mod listing;
mod pages;
mod permissions;
mod restricted;
mod scans;
mod search;
mod trash;
mod tree;
mod versions;
