//! The links of a secret's chain, and what is said of one that is broken.

use std::fmt::Display;

use chandler_api::Delivery;
use chandler_core::{
    clip::one_line,
    object::{Owner, Problem},
};
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(into = "String")]
#[strum(serialize_all = "lowercase")]
pub enum Link {
    Kubeconfig,
    Cluster,
    #[strum(to_string = "ESO")]
    Eso,
    Namespace,
    Account,
    Role,
    Token,
    #[strum(to_string = "store URL and CA")]
    Store,
    Read,
    #[strum(to_string = "store status")]
    StoreStatus,
    #[strum(to_string = "ExternalSecret")]
    ExternalSecret,
    #[strum(to_string = "Certificate")]
    Certificate,
    Source,
    Sharing,
    Copy,
}

impl Link {
    /// The links of a chain, in the order in which they are walked.
    pub fn of(delivery: Delivery) -> &'static [Self] {
        use Link::*;
        match delivery {
            Delivery::ExternalSecrets => &[
                Kubeconfig,
                Cluster,
                Eso,
                Namespace,
                Account,
                Role,
                Token,
                Store,
                Read,
                StoreStatus,
                ExternalSecret,
                Certificate,
                Copy,
            ],
            Delivery::Direct => &[Kubeconfig, Cluster, Source, Sharing, Copy],
        }
    }
}

impl From<Link> for String {
    fn from(link: Link) -> Self {
        link.to_string()
    }
}

#[derive(Clone, Serialize)]
pub struct Broken {
    pub link: Link,
    pub cause: String,
    pub remedy: String,
}

impl Broken {
    pub fn new(link: Link, cause: impl Display, remedy: impl Display) -> Self {
        Self { link, cause: one_line(&cause.to_string(), 900), remedy: remedy.to_string() }
    }

    /// A problem's message ends with the next step.
    pub fn from_problem(link: Link, problem: &Problem) -> Self {
        let (cause, remedy) = problem.two_lines().unwrap_or((&problem.message, "see `chandler status`"));
        Self::new(link, cause, remedy)
    }
}

/// The remedy for what the operator would put right by itself.
pub fn repair(frozen: Option<&Owner>) -> String {
    match frozen {
        Some(owner) => {
            format!("{owner} is suspended or stalled here: `chandler status` says which; resume or correct it")
        }
        None => {
            "the operator repairs this: check that it is running, and read the problems in `chandler status`".into()
        }
    }
}
