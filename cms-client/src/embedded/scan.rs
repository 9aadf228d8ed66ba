//! Hands the hits of one transaction to a visitor, a batch at a time.

use std::mem::take;

use tokio::sync::mpsc;

use super::Embedded;
use crate::{Budget, Hit, Result, Scan, Visitor};

const HITS_AT_ONCE: usize = 500;

impl Embedded {
    pub(super) async fn scan_hits(&self, scan: Scan, visit: &mut Visitor<'_>) -> Result<bool> {
        let (sender, mut batches) = mpsc::channel::<Vec<Hit>>(1);
        let read = self.read(move |tx| {
            let (mut batch, mut budget) = (Vec::new(), Budget::default());
            tx.scan(&scan, |hit| {
                let has_room = hit.item.as_ref().is_none_or(|item| budget.admits(item));
                batch.push(hit);
                if has_room && batch.len() < HITS_AT_ONCE {
                    return true;
                }
                budget = Budget::default();
                sender.blocking_send(take(&mut batch)).is_ok()
            })?;
            Ok(batch)
        });
        let show = async {
            while let Some(batch) = batches.recv().await {
                if !batch.into_iter().all(&mut *visit) {
                    batches.close();
                    return false;
                }
            }
            true
        };
        let (last_batch, goes_on) = tokio::join!(read, show);
        Ok(goes_on && last_batch?.into_iter().all(visit))
    }
}
