//! The warnings of one run. The core collects them, and the driver prints them.

use std::cell::RefCell;

use itertools::Itertools;

use crate::base::error::Error;

#[derive(Default)]
pub struct Warnings(RefCell<Vec<Error>>);

impl Warnings {
    pub fn push(&self, warning: Error) {
        self.0.borrow_mut().push(warning);
    }

    /// Hands them over in order, each message once, however many builds gave it.
    pub fn take(&self) -> Vec<Error> {
        self.0.take().into_iter().unique_by(|warning| warning.message().to_owned()).collect()
    }
}
