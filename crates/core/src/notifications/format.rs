//! A message as each type of receiver takes it.
//!
//! A cause may quote a team or a cluster. It goes only into elements that have no markup, and what could mention someone
//! is broken up besides, since other chat programs take these formats and read them their own way.

use chandler_api::ReceiverType;
use serde_json::{Value, json};

use super::Message;
use crate::clip::one_line;

/// Slack refuses a section of over 3000 characters.
const MAX_SLACK_BYTES: usize = 3000;

pub(super) fn body(type_: ReceiverType, message: &Message) -> Value {
    match type_ {
        ReceiverType::Webhook => json!(message),
        ReceiverType::Slack => slack(message),
        ReceiverType::Teams => teams(message),
    }
}

/// The title, and then each fact.
fn lines(message: &Message) -> Vec<String> {
    let list = |title: &str, names: Vec<&str>, count: usize| {
        let rest = count.saturating_sub(names.len());
        let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
        (!names.is_empty()).then(|| format!("{title}: {}{more}", names.join(", ")))
    };
    let others = message.other_subjects.iter().map(String::as_str).collect();
    let lines = [
        Some(format!("{}: {}", message.platform, message.summary)),
        Some(format!("Owner: {}/{}", message.owner.kind, message.owner.name)),
        list("Also", others, message.subject_count.saturating_sub(1)),
        list("Clusters", message.clusters.iter().map(|it| it.as_str()).collect(), message.cluster_count),
        Some(format!("Cause: {}", message.cause)),
        Some(format!("Next: {}", message.command)),
    ];
    lines.into_iter().flatten().map(|line| inert(&line)).collect()
}

/// Puts a space of no width into each mention, tag, link and template.
fn inert(text: &str) -> String {
    let breaks = [("@", "@\u{200b}"), ("<", "<\u{200b}"), ("](", "]\u{200b}("), ("{", "{\u{200b}")];
    breaks.iter().fold(text.to_owned(), |text, (markup, broken)| text.replace(markup, broken))
}

fn slack(message: &Message) -> Value {
    let escaped = |line: &String| line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let lines: Vec<_> = lines(message).iter().map(|line| one_line(&escaped(line), MAX_SLACK_BYTES)).collect();
    let section =
        |line: &String| json!({ "type": "section", "text": { "type": "plain_text", "text": line, "emoji": false } });
    json!({
        "text": lines.join("\n"),
        "blocks": lines.iter().map(section).collect::<Value>(),
        "mrkdwn": false,
        "parse": "none",
        "link_names": false,
        "unfurl_links": false,
        "unfurl_media": false,
    })
}

/// An Adaptive Card. Unlike a `TextBlock`, a `TextRun` has no Markdown.
fn teams(message: &Message) -> Value {
    let paragraph = |(at, line): (usize, String)| {
        let weight = if at == 0 { "Bolder" } else { "Default" };
        json!({ "type": "RichTextBlock", "inlines": [{ "type": "TextRun", "text": line, "weight": weight }] })
    };
    let body: Value = lines(message).into_iter().enumerate().map(paragraph).collect();
    let card = json!({ "type": "AdaptiveCard", "version": "1.4", "body": body, "msteams": { "width": "Full" } });
    json!({
        "type": "message",
        "attachments": [{ "contentType": "application/vnd.microsoft.card.adaptive", "content": card }],
    })
}
