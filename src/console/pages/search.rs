//! The search field on every page. It works out what it was given, and leads to the page for that.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, extract};
use serde::Deserialize;

use super::filter::rule_glob;
use crate::console::failure::page;
use crate::console::format;
use crate::console::link::link;
use crate::console::visit::Visit;
use crate::policy::Fingerprint;
use crate::protocol::Reference;
use crate::record::{Query, actors_called};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    q: String,
}

#[derive(Template)]
#[template(path = "nothing_found.html")]
pub struct NothingFound<'a> {
    pub visit: &'a Visit,
    pub wanted: &'a str,
}

pub async fn find(
    Extension(visit): Extension<Visit>,
    extract::Query(search): extract::Query<Search>,
) -> Response {
    visit
        .answer(move |visit| {
            let wanted = search.q.trim();
            Ok(match destination(visit, wanted)? {
                Some(address) => Redirect::to(&address).into_response(),
                None => page(&NothingFound { visit, wanted }),
            })
        })
        .await
}

fn destination(visit: &Visit, wanted: &str) -> anyhow::Result<Option<String>> {
    let decision = |reference: &Reference| Some(format!("/decisions/{reference}"));
    if wanted.is_empty() {
        return Ok(Some("/findings".into()));
    }
    if let Some(reference) = reference_in(wanted) {
        return Ok(decision(&reference));
    }
    for (path, field, query) in readings(visit, wanted) {
        match visit.log().reader().decisions(&query, 2)?.as_slice() {
            [] => {}
            [only] if field == "request" => return Ok(decision(&only.reference)),
            _ => return Ok(Some(link(path, &[(field, wanted)]))),
        }
    }
    // Without its prefix, a reference looks like any other id.
    Ok(Reference::parse(wanted).as_ref().and_then(decision))
}

/// A reference as the member saw it, alone or within the pasted text of a ticket.
fn reference_in(text: &str) -> Option<Reference> {
    let text = text.to_ascii_uppercase();
    // A group of the reference may itself end in these letters.
    let prefixes = text.match_indices("FG-");
    let mut after_prefixes = prefixes.filter_map(|(at, prefix)| text.get(at + prefix.len()..));
    let symbols =
        |rest: &str| String::from_iter(rest.chars().filter(char::is_ascii_alphanumeric).take(16));
    let whole = Reference::parse(&text).filter(|_| text.starts_with("FG"));
    whole.or_else(|| after_prefixes.find_map(|rest| Reference::parse(&symbols(rest))))
}

/// What else the text may be, the most exact first: a listing, its field, and a query that tests it.
fn readings(visit: &Visit, wanted: &str) -> Vec<(&'static str, &'static str, Query)> {
    let (text, any) = (Some(wanted.to_owned()), Query::default);
    let actors = actors_called(&visit.adjustments.directory, wanted);
    let rule = Some(rule_glob(visit, wanted.to_owned()));
    let mut readings = vec![
        (
            "/decisions",
            "request",
            Query {
                request_id: text.clone(),
                ..any()
            },
        ),
        (
            "/decisions",
            "session",
            Query {
                session: text,
                ..any()
            },
        ),
        ("/findings", "person", Query { actors, ..any() }),
        ("/findings", "rule", Query { rule, ..any() }),
    ];
    if let fingerprint @ Some(_) = wanted.parse::<Fingerprint>().ok() {
        readings.push((
            "/findings",
            "value",
            Query {
                fingerprint,
                ..any()
            },
        ));
    }
    readings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_found_in_a_ticket() {
        let expected = Reference::parse("FG-01AB-CDEF-0011-ZZZZ");
        for ticket in [
            "fg 01ab cdef 0011 zzzz",
            "It said \"Reference: FG-01AB-CDEF-0011-ZZZZ\". Can you help?",
            "参考编号：fg-o1ab-cdef-\n0011-zzzz。",
        ] {
            assert_eq!(reference_in(ticket), expected, "{ticket}");
        }
        assert_eq!(reference_in("01ABCDEF0011ZZZZ"), None);
    }

    #[test]
    fn a_reference_may_hold_its_own_prefix() {
        for reference in ["FG-01FG-CDEF-0011-ZZZZ", "FG-FGFG-FGFG-FGFG-FGFG"] {
            let found = reference_in(&format!("Reference: {reference}. Can you help?"));
            assert_eq!(found.unwrap().as_str(), reference);
        }
    }
}
