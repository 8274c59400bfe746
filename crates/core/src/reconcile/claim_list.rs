//! The claims on one object.

use std::ops::Deref;

use crate::plan::{Claim, Claims};

/// Most objects have one claim, and the plan has that already.
pub enum ClaimList {
    InPlan { claims: Claims, index: u32 },
    Copied(Box<[Claim]>),
}

impl ClaimList {
    /// Refers to the plan's claim at `index`, if that is all that it has.
    pub fn share(&mut self, claims: &Claims, index: u32) {
        let shared = Self::InPlan { claims: claims.clone(), index };
        if *shared == **self {
            *self = shared;
        }
    }

    pub fn exchange<'a>(&mut self, old: &[&Claim], new: impl IntoIterator<Item = &'a Claim>) {
        let mut claims = self.to_vec();
        for claim in old {
            if let Some(at) = claims.iter().position(|held| held == *claim) {
                claims.remove(at);
            }
        }
        *self = Self::Copied(claims.into_iter().chain(new.into_iter().cloned()).collect());
    }
}

impl Default for ClaimList {
    fn default() -> Self {
        Self::Copied(Box::default())
    }
}

impl Deref for ClaimList {
    type Target = [Claim];

    fn deref(&self) -> &[Claim] {
        match self {
            Self::InPlan { claims, index } => std::slice::from_ref(&claims[*index as usize].1),
            Self::Copied(claims) => claims,
        }
    }
}
