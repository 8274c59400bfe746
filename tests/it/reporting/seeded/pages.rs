//! The web view's pages, against what the commands printed.

use regex::Regex;

use super::*;

/// The inner markup of each element that opens with `start`, which must not nest.
fn elements<'a>(html: &'a str, start: &str, tag: &str) -> Vec<&'a str> {
    let inner = |rest: &'a str| Some(rest.split_once('>')?.1.split_once(&format!("</{tag}>"))?.0);
    html.split(start).skip(1).filter_map(inner).collect()
}

fn text(html: &str) -> String {
    squeezed(&Regex::new("<[^>]*>").unwrap().replace_all(html, " "))
}

async fn get(view: &WebView, path: &str) -> Result<String> {
    let answer = view.send("GET", &format!("{}{path}", view.root()), &[], "").await;
    ensure!(answer.status() == 200, "{path}: {}", answer.status());
    Ok(answer.into_body())
}

pub async fn check(view: &WebView, platform: &Value, column: &Value, status: &Value, rows: &[&Value]) -> Result<()> {
    let name = column["name"].as_str().unwrap();
    check_fleet(&get(view, "/").await?, platform, column).context("the fleet's page")?;
    check_service(&get(view, &format!("/service/{name}")).await?, status, rows)
        .with_context(|| format!("{name}'s page"))
}

fn check_fleet(page: &str, platform: &Value, column: &Value) -> Result<()> {
    let heading = text(elements(page, "<h1", "h1").first().context("there is no heading")?);
    ensure!(heading.contains(platform["health"]["state"].as_str().unwrap()), "{heading}");
    for (title, counts) in [("Clusters", "clusters"), ("Services", "services")] {
        let tile =
            format!("{title} {} of {} ready", platform["counts"][counts]["ready"], platform["counts"][counts]["total"]);
        ensure!(text(page).contains(&tile), "no tile says {tile}");
    }
    let grid = *elements(page, "<table class=\"grid", "table").first().context("there is no grid")?;
    let lines = elements(grid, "<tr", "tr");
    let link = format!("/service/{}\"", column["name"].as_str().unwrap());
    let at =
        elements(lines[0], "<th", "th").iter().skip(1).position(|it| it.contains(&link)).context("it has no column")?;
    for (cluster, state) in column["clusters"].as_object().unwrap() {
        let line = lines.iter().find(|it| text(it).starts_with(cluster)).context("a cluster has no row")?;
        let cell = text(elements(line, "<td", "td")[at]);
        ensure!(cell.contains(state.as_str().unwrap()), "{cluster} is {state}, and its cell says {cell}");
    }
    Ok(())
}

fn check_service(page: &str, status: &Value, rows: &[&Value]) -> Result<()> {
    let card =
        |id: &str| elements(page, &format!(" id=\"{id}\""), "section").first().copied().context("a card is missing");
    let phase = status["rollout"]["phase"].as_str().unwrap().to_lowercase();
    let rollout = text(card("rollout")?);
    ensure!(rollout.to_lowercase().replace(' ', "").contains(&phase), "it is {phase}: {rollout}");
    let (facts, counts) = (text(card("facts")?), format!("Ready on {} of 3", status["readyClusters"]));
    ensure!(phase == "rolledback" || facts.contains(&counts), "{counts}: {facts}");
    let lines: Vec<_> = elements(card("sources")?, "<tr", "tr").into_iter().map(text).collect();
    for row in rows {
        let line = lines
            .iter()
            .find(|it| it.contains(row["cluster"].as_str().unwrap()))
            .context("a cluster has no version")?;
        ensure!(line.starts_with(&format!("app {}", row["version"].as_str().unwrap())), "{row}: {line}");
    }
    Ok(())
}
