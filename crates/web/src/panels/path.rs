//! The picture of one copy's path from its source Secret. Pure.

use chandler_api::Delivery;
use chandler_inspect::{
    check::{Broken, Link},
    live::copies::Planned,
    status::overview::Cell,
};
use maud::{Markup, html};

use crate::widgets::{glyph, message};

/// The stops in the order in which the value passes them, each with the links that `check` tries for it.
fn stops(delivery: Delivery) -> &'static [(&'static str, &'static [Link])] {
    use Link::*;
    match delivery {
        Delivery::Direct => {
            &[("Source", &[Source]), ("Sharing", &[Sharing]), ("Cluster", &[Kubeconfig, Cluster]), ("Copy", &[Copy])]
        }
        Delivery::ExternalSecrets => &[
            ("Source", &[Source]),
            ("Account and Role", &[Account, Role]),
            ("Cluster", &[Kubeconfig, Cluster, Eso, Namespace]),
            ("Token", &[Token]),
            ("SecretStore", &[Store, Read, StoreStatus]),
            ("ExternalSecret", &[ExternalSecret]),
            ("Copy", &[Copy]),
        ],
    }
}

/// `check` stops at the first broken link, so a stop whose links come later is not known to hold.
fn states(delivery: Delivery, broken: Option<Link>, has_source: bool) -> Vec<(&'static str, Cell)> {
    let broken = match broken {
        Some(Link::Certificate) => Some(Link::Source),
        Some(Link::ExternalSecret) if !has_source => Some(Link::Source),
        other => other,
    };
    let end =
        if broken == Some(Link::Source) && delivery != Delivery::Direct { Some(Link::ExternalSecret) } else { broken };
    let holding: Vec<_> = Link::of(delivery).iter().take_while(|link| Some(**link) != end).collect();
    let state = |links: &[Link]| match links {
        _ if broken.is_some_and(|broken| links.contains(&broken)) => Cell::Failing,
        [Link::Source] => {
            if has_source {
                Cell::Ready
            } else {
                Cell::Failing
            }
        }
        _ if links.iter().all(|link| holding.contains(&link)) => Cell::Ready,
        _ => Cell::Standby,
    };
    stops(delivery).iter().map(|(name, links)| (*name, state(links))).collect()
}

/// For a cluster of which it is not known what it is to get.
pub fn undeclared(cluster: &Markup, cause: &str) -> Markup {
    html! {
        figure.path {
            figcaption { "To " (cluster) }
            ol { (stop("Entry in secrets", Cell::Failing)) (stop("Source", Cell::Standby)) (stop("Copy", Cell::Standby)) }
            p.banner.failing { (message(cause)) ". " strong { "Next:" } " correct that. Until then, the cluster keeps the copies that it has." }
        }
    }
}

pub fn stop(name: &str, state: Cell) -> Markup {
    let word = match state {
        Cell::Ready => "holds",
        Cell::Failing => "broken",
        _ => "not checked",
    };
    html! { li.(state) { span.glyph aria-hidden="true" { (glyph(state)) } (name) " " small { (word) } } }
}

/// `remark` follows the copy's name.
pub fn picture(
    (cluster, copy, remark): (&Markup, &Planned, &str),
    broken: Option<&Broken>,
    has_source: bool,
) -> Markup {
    html! {
        figure.path {
            figcaption { "To " (cluster) " as " code { (copy.key.namespace) "/" (copy.key.name) } (remark) " " small { (copy.delivery) } }
            ol { @for (name, state) in states(copy.delivery, broken.map(|it| it.link), has_source) { (stop(name, state)) } }
            @if let Some(Broken { cause, remedy, .. }) = broken {
                p.banner.failing { (message(cause)) ". " strong { "Next:" } " " (message(remedy)) "." }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(delivery: Delivery, broken: Option<Link>, has_source: bool) -> String {
        states(delivery, broken, has_source).into_iter().map(|(_, state)| glyph(state)).collect()
    }

    #[test]
    fn the_broken_stop_is_marked_and_what_was_not_tried_is_not_said_to_hold() {
        let eso = Delivery::ExternalSecrets;
        assert_eq!(drawn(eso, None, true), "✓✓✓✓✓✓✓");
        assert_eq!(drawn(eso, Some(Link::Kubeconfig), true), "✓○✕○○○○");
        assert_eq!(drawn(eso, Some(Link::Read), true), "✓✓✓✓✕○○");
        assert_eq!(drawn(eso, Some(Link::ExternalSecret), false), "✕✓✓✓✓○○");
        assert_eq!(drawn(Delivery::Direct, Some(Link::Source), false), "✕○✓○");
    }

    #[test]
    fn every_link_that_can_break_marks_a_stop() {
        for delivery in [Delivery::Direct, Delivery::ExternalSecrets] {
            for link in Link::of(delivery) {
                assert!(drawn(delivery, Some(*link), true).contains('✕'), "{link}");
            }
        }
    }
}
