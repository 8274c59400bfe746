//! An epoch is an unbroken run of working tokens for one account. ESO is made to retry when a new one begins.

use chandler_api::Name;
use jiff::Timestamp;

pub fn new_epoch(start: Timestamp, account_uid: &str) -> Name {
    smol_str::format_smolstr!("{}-{account_uid:.8}", start.as_millisecond())
}

pub fn is_epoch_of(epoch: &str, account_uid: &str) -> bool {
    epoch.split_once('-').is_some_and(|(_, start_of_uid)| account_uid.starts_with(start_of_uid))
}
