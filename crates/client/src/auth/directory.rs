//! Finds a discovered cluster by its address, among those that its cloud lists.

use std::time::Duration;

use chandler_core::object::Problem;
use tokio::{sync::Mutex, time::Instant};

use super::is_same_server;

/// So one list serves all the members that start together.
const FRESH: Duration = Duration::from_secs(10);

/// Each address, with its cluster's name in the cloud.
pub(super) type Addresses = Vec<(String, String)>;

#[derive(Default)]
pub(super) struct Directory(Mutex<Option<(Instant, Result<Addresses, Problem>)>>);

impl Directory {
    pub async fn find(
        &self,
        server: &str,
        list: impl Future<Output = Result<Addresses, Problem>>,
    ) -> Result<Option<String>, Problem> {
        let mut known = self.0.lock().await;
        let listed = match known.take().filter(|(at, _)| at.elapsed() < FRESH) {
            Some(listed) => listed,
            None => {
                let addresses = list.await;
                (Instant::now(), addresses)
            }
        };
        let addresses = known.insert(listed).1.as_ref().map_err(Problem::clone)?;
        Ok(addresses.iter().find(|(address, _)| is_same_server(address, server)).map(|(_, name)| name.clone()))
    }
}
